// Arrays in pinned and in managed memory. Needs the CUDA runtime.
#pragma once

#include <viewfuse/detail/memory/adopt.hpp>
#include <viewfuse/detail/memory/array.hpp>
#include <viewfuse/detail/memory/device_memory.hpp>

namespace viewfuse {

// `cudaFreeHost` and `cudaFree` themselves wait for the work that uses these kinds of memory.

/// A zeroed host array in page-locked memory, which `copy_async` reads and writes without waiting.
template <class T, std::size_t R, integer_list Shape>
host_array<T, R> pinned_array(const Shape& extents) {
  const auto shape = detail::to_index<R>(extents);
  const auto release = [](const detail::block& b) { detail::ignore(cudaFreeHost(b.data)); };
  const auto owner = detail::adopt(host{}, detail::in_relaxed_capture_mode(release));
  detail::block& b = *owner.get();
  b.bytes = detail::checked_size("pinned_array", shape, sizeof(T)) * sizeof(T);
  if (b.bytes > 0) {
    detail::check(cudaHostAlloc(&b.data, b.bytes, cudaHostAllocPortable), "allocating pinned memory");
    detail::memory<host>::zero(b, {});
  }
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
  const auto owner = detail::adopt(device{}, [](const detail::block& b) { detail::ignore(cudaFree(b.data)); }, on);
  detail::block& b = *owner.get();
  b.bytes = bytes;
  if (bytes > 0) detail::check(cudaMallocManaged(&b.data, bytes), "allocating managed memory");
  detail::memory<device>::zero(b, on);
  return {detail::unchecked, shape, owner};
}
template <class T, std::size_t R, std::size_t N>
device_array<T, R> managed_array(const braces<N>& shape, stream on = {}) {
  return managed_array<T, R>(detail::to_index(shape), on);
}

}  // namespace viewfuse
