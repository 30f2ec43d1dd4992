// What a thread of any kernel needs.
#pragma once

#include <viewfuse/detail/gpu/plan/gpu_facts.hpp>
#include <viewfuse/detail/lower/locator.hpp>

namespace viewfuse::detail {

__device__ __forceinline__ int thread_number() {
  __builtin_assume(threadIdx.x < block_threads);
  return static_cast<int>(threadIdx.x);
}

__device__ __forceinline__ int log2_of(int power_of_two) { return 31 - __clz(power_of_two); }

/// From sm_90 on, `launch` lets a kernel's blocks start while the kernel before it drains. Every thread calls this
/// before it touches global memory.
__device__ __forceinline__ void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  // Only now may the next kernel start: it may read, before its own wait, what the kernel before this one wrote.
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

template <class Locator>
concept is_folded = requires(const Locator& locator) { locator.pieces; };

/// Position `flat` of a group that holds every axis.
template <class Locator>
__device__ __forceinline__ auto locate_element(const Locator& locator, const axis_group& axes, index_t flat) {
  if constexpr (is_folded<Locator>) {  // a fold is small enough to compile twice
    if (axes.size <= INT32_MAX) return locator.template locate<true>(axes, static_cast<int>(flat));
  }
  return locator.template locate<true>(axes, flat);
}

}  // namespace viewfuse::detail
