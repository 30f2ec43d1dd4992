// One pass of a reduction on the GPU: by teams of lanes, or with whole outputs for each thread.
#pragma once

#include <viewfuse/detail/gpu/execute.hpp>
#include <viewfuse/detail/gpu/plan/reduction_plan.hpp>

#ifdef __CUDACC__
#include <viewfuse/detail/gpu/kernels/segment_kernel.hpp>
#include <viewfuse/detail/gpu/kernels/threadwise_kernel.hpp>
#endif

namespace viewfuse::detail::inline VF_BUILD {

#ifdef __CUDACC__

template <reduction_kernels Kernels, class Task, class Locator, class Target>
void reduce_pass(const Task& task, const Locator& locator, const gpu_reduction_plan& plan, const Target& target,
                 stream on) {
  if constexpr (Kernels.has_threadwise != 0 && !Locator::reads_memory) {
    if (plan.is_threadwise) return run_threadwise(task, locator, plan, target, gpu_launcher{on});
  }
  run_segments<Kernels.packet>(task, locator, plan.pass, target, gpu_launcher{on});
}

#else

template <reduction_kernels Kernels, class Task, class Locator, class Target>
__attribute__((unavailable("viewfuse: device views are reduced by nvcc: move this call to a .cu file"))) void
reduce_pass(const Task& task, const Locator& locator, const gpu_reduction_plan& plan, const Target& target, stream on);

#endif

}  // namespace viewfuse::detail::inline VF_BUILD
