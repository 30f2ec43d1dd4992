// NumPy's .npy files.
#pragma once

#include <concepts>
#include <cstddef>

#include <viewfuse/collect.hpp>
#include <viewfuse/detail/core/concepts.hpp>
#include <viewfuse/detail/core/error.hpp>
#include <viewfuse/detail/core/index.hpp>
#include <viewfuse/detail/file/npy_file.hpp>
#include <viewfuse/detail/memory/array.hpp>
#include <viewfuse/transfer.hpp>
#include <viewfuse/views/permuted.hpp>

namespace viewfuse {
namespace detail {

inline void check_same_size(const char* call, npy_dtype dtype, std::size_t element_bytes) {
  if (dtype.bytes != element_bytes)
    fail(call, ": ", dtype.name(), " cannot stand for elements of ", element_bytes, " bytes");
}

}  // namespace detail

/// The dtype and shape of a file, for programs that learn them at run time.
template <class Demand = detail::on_demand>
npy_header inspect_npy(const file_path& path) {
  return detail::npy_reader<Demand>("inspect_npy", path).header();
}

inline namespace VF_BUILD {

/// Loads a file of rank `R` into a row-major array, whatever its order of axes and of bytes. Values are never
/// converted: the file must hold `dtype`. Give another than `T`'s own to read its elements bit for bit as `T`.
template <class T, std::size_t R>
host_array<T, R> load_npy(const file_path& path, npy_dtype dtype = npy_dtype_of<T>) {
  detail::check_same_size("load_npy", dtype, sizeof(T));
  detail::npy_reader<> reader("load_npy", path);
  reader.require(dtype, R);
  const npy_header& header = reader.header();

  // A column-major file is the row-major file of the transpose.
  index<R> axes{}, stored_shape{};
  for (std::size_t k = 0; k != R; ++k) {
    axes[k] = static_cast<index_t>(header.column_major ? R - 1 - k : k);
    stored_shape[k] = header.shape[axes[k]];
  }
  host_array<T, R> stored(stored_shape, uninitialized);
  reader.read_data(stored.data());
  if constexpr (R > 1) {
    if (header.column_major) return collect(permuted(stored, axes));
  }
  return stored;
}

/// Saves a view from either memory space. If it throws, a file that was at `path` is as it was, unless the
/// message says otherwise. Give another `dtype` than the elements' own to store them bit for bit under that name.
template <view V>
void save_npy(const file_path& path, const V& source, npy_dtype dtype = npy_dtype_of<element_t<V>>) {
  detail::check_same_size("save_npy", dtype, sizeof(element_t<V>));
  if constexpr (std::same_as<V, host_array<element_t<V>, rank_v<V>>>) {
    const auto& shape = source.shape();
    detail::await_on_host(detail::access::read, source);
    detail::write_npy(path, {dtype, {shape.begin(), shape.end()}}, source.data(), source.size() * dtype.bytes);
  } else {
    save_npy(path, to_host(source), dtype);
  }
}

}  // namespace VF_BUILD
}  // namespace viewfuse
