// NumPy's .npy files.
#pragma once

#include <viewfuse/detail/file/npy_saving.hpp>
#include <viewfuse/detail/file/npy_source.hpp>
#include <viewfuse/views/permuted.hpp>

namespace viewfuse {
namespace detail {

inline void check_same_size(const char* call, npy_dtype dtype, std::size_t element_bytes) {
  if (dtype.bytes != element_bytes)
    fail(call, ": ", dtype.name(), " cannot stand for elements of ", element_bytes, " bytes");
}

template <class T, std::size_t R, class Demand = on_demand>
shared<npy_source<Demand>> open_source(const char* call, const file_path& path, npy_dtype dtype) {
  check_same_size(call, dtype, sizeof(T));
  npy_reader<Demand> reader(call, path);
  reader.require(dtype, R);
  return shared<npy_source<Demand>>(new npy_source<Demand>(std::move(reader), R));
}

/// The permutation from the order of a file's bytes to that of its axes.
template <std::size_t R>
index<R> axes_of(const npy_header& header) {
  index<R> order = axes<R>();
  for (index_t& axis : order) axis = header.column_major ? index_t{R} - 1 - axis : axis;
  return order;
}

template <class T, std::size_t R, class Demand>
auto view_of(const shared<npy_source<Demand>>& source, memory_limit limit) {
  source->limit = limit;
  const file_view<T, R> stored(shared<distant_source>(source.get()));
  if constexpr (R > 1) {
    return permuted(stored, axes_of<R>(source->header()));
  } else {
    return stored;
  }
}

}  // namespace detail

/// The dtype and shape of a file, for programs that learn them at run time.
template <class Demand = detail::on_demand>
npy_header inspect_npy(const file_path& path) {
  return detail::npy_reader<Demand>("inspect_npy", path).header();
}

/// A lazy view of a file that `load_npy` would load. Only its header is read now. The limit holds for each call that
/// reads the view and is given none of its own.
template <class T, std::size_t R>
auto open_npy(const file_path& path, npy_dtype dtype = npy_dtype_of<T>, memory_limit limit = {}) {
  return detail::view_of<T, R>(detail::open_source<T, R>("open_npy", path, dtype), limit);
}
template <class T, std::size_t R>
auto open_npy(const file_path& path, std::same_as<memory_limit> auto limit) {
  return open_npy<T, R>(path, npy_dtype_of<T>, limit);
}

inline namespace VF_BUILD {

/// Loads a file of rank `R` into a row-major array, whatever its order of axes and of bytes. Values are never
/// converted: the file must hold `dtype`. Give another than `T`'s own to read its elements bit for bit as `T`.
template <class T, std::size_t R>
host_array<T, R> load_npy(const file_path& path, npy_dtype dtype = npy_dtype_of<T>) {
  const auto source = detail::open_source<T, R>("load_npy", path, dtype);
  const detail::index_box whole = detail::whole_box(source->shape);
  host_array<T, R> stored(detail::box_shape<R>(whole), uninitialized);
  source->read({source->shape, whole}, reinterpret_cast<char*>(stored.data()));
  if constexpr (R > 1) {
    if (source->header().column_major) return collect(permuted(stored, detail::axes_of<R>(source->header())));
  }
  return stored;
}

/// Saves a view from either memory space, a part at a time. If it throws, a file that was at `path` is as it was,
/// unless the message says otherwise. Give another `dtype` than the elements' own to store them bit for bit under that
/// name. The options are a `memory_limit`, an `npy_rank`, and a function of the share that is done, which may return
/// false to cancel.
template <view V, detail::save_option... Options>
void save_npy(const file_path& path, const V& source, npy_dtype dtype, Options... options) {
  detail::check_same_size("save_npy", dtype, sizeof(element_t<V>));
  const auto shape = detail::shape_of(source);
  detail::save_options chosen(shape, detail::streamed<detail::home_t<V>>::limit_of(source));
  (chosen.set(options), ...);
  detail::npy_saving<> file(path, dtype, chosen);
  detail::write_elements(file, source, chosen.limit);
  file.finish();
}
template <view V, detail::save_option... Options>
void save_npy(const file_path& path, const V& source, Options... options) {
  save_npy(path, source, npy_dtype_of<element_t<V>>, std::move(options)...);
}

/// `collect` and `to_device` of a view that reads files. The limit does not count the result.
template <view V>
  requires detail::reads_distant<V>
auto collect(const V& v, std::same_as<memory_limit> auto limit) {
  host_array<element_t<V>, rank_v<V>> result(detail::shape_of(v), uninitialized);
  detail::streamed<space_t<V>>::fill(result.borrow(), v, limit);
  return result;
}
template <view V>
  requires detail::reads_distant<V>
auto to_device(const V& v, std::same_as<memory_limit> auto limit, stream on = {}) {
  return detail::streamed<space_t<V>>::template upload<device>(v, limit, on);
}

}  // namespace VF_BUILD
}  // namespace viewfuse
