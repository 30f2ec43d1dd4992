// Arrays in pinned and in managed memory. Needs the CUDA runtime.
#pragma once

#include <viewfuse/detail/core/config.hpp>

VF_BEGIN_PUBLIC_HEADER

#include <viewfuse/detail/memory/adopt.hpp>
#include <viewfuse/detail/memory/array.hpp>
#include <viewfuse/detail/memory/device_memory.hpp>

namespace viewfuse {

/// A zeroed host array in page-locked memory, which `copy_async` reads and writes without waiting.
template <class T, std::size_t R, integer_list Shape>
host_array<T, R> pinned_array(const Shape& extents) {
  const auto shape = detail::to_index<R>(extents);
  const std::size_t bytes = detail::checked_size("pinned_array", shape, sizeof(T)) * sizeof(T);
  const auto allocate = [](void** data, std::size_t size) { return cudaHostAlloc(data, size, cudaHostAllocPortable); };
  const auto owner = detail::adopt_allocation<host>(bytes, allocate, cudaFreeHost, "allocating pinned memory");
  if (bytes > 0) detail::memory<host>::zero(*owner.get(), {});
  return {detail::unchecked, shape, owner};
}
template <class T, std::size_t R, std::size_t N>
host_array<T, R> pinned_array(const braces<N>& shape) {
  return pinned_array<T, R>(detail::to_index(shape));
}

/// A zeroed device array in managed memory. Once its stream is synchronised, `host_ref(a.data(), a.shape())` reads it.
template <class T, std::size_t R, integer_list Shape>
device_array<T, R> managed_array(const Shape& extents, stream on = {}) {
  const auto shape = detail::to_index<R>(extents);
  const std::size_t bytes = detail::checked_size("managed_array", shape, sizeof(T)) * sizeof(T);
  if (detail::is_capturing(on)) detail::fail("cannot allocate while the stream is capturing: do so before the capture");
  const auto allocate = [](void** data, std::size_t size) { return cudaMallocManaged(data, size); };
  const auto owner = detail::adopt_allocation<device>(bytes, allocate, cudaFree, "allocating managed memory");
  detail::memory<device>::zero(*owner.get(), on);
  return {detail::unchecked, shape, owner};
}
template <class T, std::size_t R, std::size_t N>
device_array<T, R> managed_array(const braces<N>& shape, stream on = {}) {
  return managed_array<T, R>(detail::to_index(shape), on);
}

}  // namespace viewfuse

VF_END_PUBLIC_HEADER
