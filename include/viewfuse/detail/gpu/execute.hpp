// Runs a job on the GPU, as one kernel.
#pragma once

#include <viewfuse/detail/gpu/plan/gpu_plan.hpp>
#include <viewfuse/detail/lower/plan_memory.hpp>

#ifndef __CUDACC__

namespace viewfuse::detail::inline VF_BUILD {

template <class Destination, class Source>
shared_plan<gpu_plan> plan_for(const job<device, Destination, Source>& j, const outline& o, bool in_place);
template <class Destination, class Source>
void assign_by_elements(const job<device, Destination, Source>& j, stream on);
template <class Destination, class Source>
void execute(const job<device, Destination, Source>& /*job*/, const outline& /*outline*/, const gpu_plan* /*plan*/,
             stream /*on*/) {
  static_assert(never<Source>, "viewfuse: device views are collected by nvcc: move this call to a .cu file");
}

}  // namespace viewfuse::detail::inline VF_BUILD

#else

#include <viewfuse/detail/core/unflatten.hpp>
#include <viewfuse/detail/gpu/current_traits.hpp>
#include <viewfuse/detail/gpu/kernels/run_plan.hpp>
#include <viewfuse/detail/gpu/launch.hpp>

namespace viewfuse::detail::inline VF_BUILD {

/// Room for a kernel's `min_blocks` on a multiprocessor caps its registers. The oldest GPUs hold only 1,024 threads.
#if __CUDA_ARCH__ == 750
inline constexpr int most_blocks = 4;
#else
inline constexpr int most_blocks = 6;
#endif

extern __shared__ __align__(16) std::byte shared_memory[];  // NOLINT

template <class Kernel, class Task, class Locator, class Plan>
__global__ void __launch_bounds__(block_threads, lesser(Kernel::min_blocks, most_blocks))
    viewfuse_kernel(const __grid_constant__ Task task, const __grid_constant__ Locator locator,
                    const __grid_constant__ Plan plan) {
  Kernel::run(task, locator, plan, shared_memory);
}

struct gpu_launcher {
  stream on;

  template <class Kernel, class Task, class Locator, class Plan>
  void start(launch_size size, int shared_bytes, const Task& task, const Locator& locator, const Plan& plan) const {
    launch<viewfuse_kernel<Kernel, Task, Locator, Plan>>(size, shared_bytes, on, task, locator, plan);
  }
};

/// The fallback, which evaluates the whole tree once an element.
template <class Job>
__global__ void __launch_bounds__(block_threads)
    viewfuse_elements(const __grid_constant__ Job j, const __grid_constant__ unflattener<Job::rank> unflatten) {
  wait_for_previous_kernel();
  const index_t flat = index_t{blockIdx.x} * block_threads + thread_number();
  if (flat < unflatten.size()) j.assign(unflatten(flat));
}

template <class Destination, class Source>
void assign_by_elements(const job<device, Destination, Source>& j, stream on) {
  const index_t blocks = ceil_div(size_of(j.shape()), block_threads);
  launch<viewfuse_elements<job<device, Destination, Source>>>(blocks, 0, on, j, unflattener(j.shape()));
}

/// Null for one element at a time.
template <class Destination, class Source>
shared_plan<gpu_plan> plan_for(const job<device, Destination, Source>& /*job*/, [[maybe_unused]] const outline& o,
                               [[maybe_unused]] bool in_place) {
  using job_type = job<device, Destination, Source>;
  using kernels = gpu_kernels_for<job_type>;
  if constexpr (kernels::any) {
    if (repays_gpu_planning<job_type>(o)) {
      const auto facts = reinterpret_cast<index_t>(&facts_of<typename kernels::task>);
      const gpu_request request{facts_of<typename kernels::task>, in_place, current_traits()};
      return remembered(o, {facts, in_place, current_gpu()}, kernels::planner(), request);
    }
  }
  return nullptr;
}

template <class Destination, class Source>
void execute(const job<device, Destination, Source>& j, [[maybe_unused]] const outline& o,
             [[maybe_unused]] const gpu_plan* plan, stream on) {
  if constexpr (gpu_kernels_for<job<device, Destination, Source>>::any) {
    if (plan != nullptr && plan->method != gpu_plan::elements) return run_plan(j, o, *plan, gpu_launcher{on});
  }
  assign_by_elements(j, on);
}

}  // namespace viewfuse::detail::inline VF_BUILD

#endif
