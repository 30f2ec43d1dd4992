// Writes any view to a .npy file, a part at a time.
#pragma once

#include <viewfuse/detail/distant/streamed.hpp>
#include <viewfuse/detail/file/npy_file.hpp>

namespace viewfuse {

/// Saves a view as a file of fewer axes, by dropping leading ones of extent 1.
struct npy_rank {
  std::size_t value;
};

}  // namespace viewfuse

namespace viewfuse::detail {

template <class F>
concept progress_callback = std::invocable<F&, double>;

template <class T>
concept save_option = std::same_as<T, memory_limit> || std::same_as<T, npy_rank> || progress_callback<T>;

/// The options of one call of `save_npy`, which must outlive this.
class save_options {
 public:
  span_of<const index_t> shape;
  memory_limit limit;

  save_options(span_of<const index_t> whole, memory_limit usual) : shape(whole), limit(usual) {}

  void set(memory_limit given) { limit = given; }
  void set(npy_rank given) {
    const index_t dropped = shape.size() - static_cast<index_t>(given.value);
    if (dropped < 0 || dropped > shape.size() || box_size(whole_box(shape.first(dropped))) != 1)
      fail("save_npy: dropping leading axes of extent 1 cannot give shape ", shape, " rank ", given.value);
    shape = shape.after(dropped);
  }
  template <progress_callback F>
  void set(F& callback) {
    callback_ = static_cast<void*>(std::addressof(callback));
    call_ = [](void* erased, double done) {
      F& own = *static_cast<F*>(erased);
      if constexpr (std::is_void_v<decltype(own(done))>) {
        own(done);
        return true;
      } else {
        return static_cast<bool>(own(done));
      }
    };
  }

  /// False cancels.
  [[nodiscard]] bool report(double done) const { return call_ == nullptr || call_(callback_, done); }

 private:
  void* callback_ = nullptr;
  bool (*call_)(void*, double) = nullptr;
};

/// Counts the elements as they are written, in any order.
template <class Demand = on_demand>
class npy_saving {
 public:
  npy_saving(const file_path& path, npy_dtype dtype, const save_options& options)
      : size_(box_size(whole_box(options.shape))),
        element_bytes_(static_cast<index_t>(dtype.bytes)),
        writer_(path, {dtype, {options.shape.begin(), options.shape.end()}}, size_ * element_bytes_),
        options_(options) {}

  void write(const excerpt& part, const void* elements) {
    part.for_each_run(0, part.size(), [&](const excerpt::run& r) {
      writer_.write_data(r.in_array * element_bytes_,
                         static_cast<const char*>(elements) + r.in_excerpt * element_bytes_, r.length * element_bytes_);
    });
    written_ += part.size();
    if (written_ < size_) report(static_cast<double>(written_) / static_cast<double>(size_));
  }

  void finish() {
    assert(written_ == size_);
    report(1);
    writer_.commit();
  }

 private:
  void report(double done) const {
    if (!options_.report(done)) fail(writer_.context(), ": cancelled");
  }

  index_t size_;
  index_t element_bytes_;
  npy_writer<Demand> writer_;
  const save_options& options_;
  index_t written_ = 0;
};

inline namespace VF_BUILD {

/// An array needs no kernel, so a file that nvcc does not compile can save one from the device.
template <class T, std::size_t R, class Space>
void write_elements(npy_saving<>& file, const array<T, R, Space>& source, memory_limit limit) {
  const index<1> flat{source.size()};
  const index_t step = greater<index_t>(lesser(limit.bytes, distant_tuning::bytes_a_transfer) / index_t{sizeof(T)}, 1);
  for (index_t first = 0; first < flat[0]; first += step) {
    const auto part = flat_part(source, first, lesser(step, flat[0] - first));
    const excerpt place(flat, {{first, first + part.size() - 1}});
    if constexpr (std::same_as<Space, host>) {
      await_on_host(access::read, part);
      file.write(place, part.data());
    } else {
      device_memory<T>::start_transfer({});
      const array<T, 1, host> downloaded(part.shape(), uninitialized);
      copy_dense(downloaded, part, {});
      file.write(place, downloaded.data());
    }
  }
}

template <view V>
void write_elements(npy_saving<>& file, const V& source, memory_limit limit) {
  if constexpr (std::same_as<space_t<V>, device> && has_reductions<V>) {
    write_elements(file, collect(source), limit);  // each part would work the reductions out again
  } else {
    streamed<home_t<V>>::for_each_part(source, limit, distant_tuning::seek_cost,
                                       [&](const excerpt& part, const void* elements) { file.write(part, elements); });
  }
}

}  // namespace VF_BUILD
}  // namespace viewfuse::detail
