// Tensors from and to PyTorch, CuPy, JAX, NumPy and others, without a copy. Needs the dlpack.h of DLPack 1.x.
#pragma once

#include <viewfuse/detail/core/config.hpp>

VF_BEGIN_PUBLIC_HEADER

#include <algorithm>
#include <memory>
#include <viewfuse/detail/memory/adopt.hpp>
#include <viewfuse/detail/memory/shared_ref.hpp>
#include <viewfuse/detail/memory/use_list.hpp>
#include <viewfuse/interop/dlpack_dtype.hpp>

namespace viewfuse {

struct dlpack_deleter {
  void operator()(DLManagedTensorVersioned* tensor) const {
    if (tensor->deleter != nullptr) tensor->deleter(tensor);
  }
};

/// A tensor whose deleter has yet to be called. `release()` gives the pointer that a consumer takes over.
using dlpack_ptr = std::unique_ptr<DLManagedTensorVersioned, dlpack_deleter>;

namespace detail {

template <class Space>
void check_dlpack_device(DLDeviceType type) {
  constexpr bool on_device = std::same_as<Space, device>;
  if (type == (on_device ? kDLCUDA : kDLCPU) || type == kDLCUDAHost || type == kDLCUDAManaged) return;
  if (type == kDLCPU) fail("from_dlpack: the tensor is on the CPU: import it as vf::host");
  if (type == kDLCUDA) fail("from_dlpack: the tensor is on a GPU: import it as vf::device");
  fail("from_dlpack: device type ", static_cast<int>(type), " is neither the CPU nor CUDA");
}

template <class T, std::size_t R, class Space>
ref<T, R, Space> borrow_dlpack(const DLManagedTensorVersioned& managed) {
  // Under another major version, only the version and the deleter are where this header says.
  if (managed.version.major != DLPACK_MAJOR_VERSION) {
    fail("from_dlpack: the tensor is of DLPack ", managed.version.major, ".", managed.version.minor, ", not 1.x");
  }
  const DLTensor& tensor = managed.dl_tensor;
  check_dlpack_device<Space>(tensor.device.device_type);
  const std::string found = dlpack_name(tensor.dtype), wanted = dlpack_name(dlpack_dtype_of<T>);
  if (found != wanted || tensor.ndim != int{R}) {
    fail("from_dlpack: the tensor is ", found, " of rank ", tensor.ndim, ", not ", wanted, " of rank ", R);
  }
  if (!std::is_const_v<T> && (managed.flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0) {
    fail("from_dlpack: the tensor is read-only: import it with const elements");
  }
  if (R > 0 && tensor.shape == nullptr) fail("from_dlpack: the shape is null, but the rank is ", R);

  index<R> shape{};
  std::copy_n(tensor.shape, R, shape.begin());
  checked_size("from_dlpack", shape, sizeof(T));
  auto strides = dense_strides(shape, 1);
  if (tensor.strides != nullptr) std::copy_n(tensor.strides, R, strides.begin());
  for (index_t& stride : strides) {
    // CuPy 14 divides a negative stride in bytes by the element's size as if it were unsigned.
    std::uint64_t bytes = 0;
    if (stride > 0 && !__builtin_mul_overflow(stride, sizeof(T), &bytes))
      stride = static_cast<index_t>(bytes) / index_t{sizeof(T)};
  }
  void* const first = tensor.data == nullptr ? nullptr : static_cast<char*>(tensor.data) + tensor.byte_offset;
  return borrower<Space>("from_dlpack")(static_cast<T*>(first), shape, strides);
}

/// A tensor, with all that it points to. Its deleter deletes this.
template <owning V>
struct dlpack_export {
  using element = std::remove_pointer_t<decltype(std::declval<V>().data())>;
  static constexpr bool on_device = std::same_as<space_t<V>, device>;

  explicit dlpack_export(const V& exported) : source(exported) {
    for (index_t& stride : strides) stride /= index_t{sizeof(element)};
  }

  V source;
  index<rank_v<V>> shape = source.shape();
  index<rank_v<V>> strides = source.borrow().byte_strides();
  DLManagedTensorVersioned managed{
      .version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
      .manager_ctx = this,
      .deleter = destroy,
      .flags = std::is_const_v<element> ? DLPACK_FLAG_BITMASK_READ_ONLY : 0,
      .dl_tensor = {.data = source.size() == 0 ? nullptr : const_cast<element_t<V>*>(source.data()),
                    .device = {on_device ? kDLCUDA : kDLCPU, on_device && source.block() ? source.block()->gpu : 0},
                    .ndim = rank_v<V>,
                    .dtype = dlpack_dtype_of<element>,
                    .shape = shape.data(),
                    .strides = strides.data(),
                    .byte_offset = 0},
  };

  static void destroy(DLManagedTensorVersioned* self) { delete static_cast<dlpack_export*>(self->manager_ctx); }
};

}  // namespace detail

/// Takes over a tensor whose data is ready on `on`. Its deleter is called once: when this throws, or else when the last
/// view of it goes, which waits for the work queued on it.
template <class T, std::size_t R, memory_space Space>
shared_ref<T, R, Space> from_dlpack(dlpack_ptr tensor, [[maybe_unused]] stream on = {}) {
  if (!tensor) detail::fail("from_dlpack: the tensor is null");
  const auto elements = detail::borrow_dlpack<T, R, Space>(*tensor);
#ifdef VF_HAS_CUDA_RUNTIME
  if (tensor->dl_tensor.device.device_type != kDLCPU) {
    return {elements, detail::adopt_import<Space>(elements.span(), std::move(tensor), on)};
  }
#endif
  return {elements, detail::adopt(elements.span(), std::move(tensor))};
}

/// An array or a `shared_ref` as a tensor that keeps it alive. Its data is ready on `on`, the consumer's stream.
template <view V>
[[nodiscard]] dlpack_ptr to_dlpack(const V& v, stream on = {}) {
  static_assert(detail::owning<V>, "viewfuse: only memory that can be kept alive is exported: collect the view first");
  detail::use_list uses(detail::access::write, v);
  const detail::ordered_use<space_t<V>> order(uses.items(), on);
  return dlpack_ptr(&(new detail::dlpack_export<V>(v))->managed);
}

}  // namespace viewfuse

VF_END_PUBLIC_HEADER
