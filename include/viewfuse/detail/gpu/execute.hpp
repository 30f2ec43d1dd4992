// Runs a job on the GPU, as one kernel.
#pragma once

#include <viewfuse/detail/gpu/plan/gpu_plan.hpp>
#include <viewfuse/detail/lower/dispatch.hpp>

#ifndef __CUDACC__

namespace viewfuse::detail::inline VF_BUILD {

template <class Destination, class Source>
__attribute__((unavailable("viewfuse: device views are collected by nvcc: move this call to a .cu file"))) void execute(
    const job<device, Destination, Source>& j, bool in_place, stream on);

}  // namespace viewfuse::detail::inline VF_BUILD

#else

#include <viewfuse/detail/core/unflatten.hpp>
#include <viewfuse/detail/gpu/current_traits.hpp>
#include <viewfuse/detail/gpu/kernels/runs_kernel.hpp>
#include <viewfuse/detail/gpu/kernels/tile_kernel.hpp>
#include <viewfuse/detail/gpu/launch.hpp>

namespace viewfuse::detail::inline VF_BUILD {

/// Blocks that a multiprocessor must have room for, which caps their registers. Fewer would leave too few loads in
/// flight, unless each thread has many. The oldest GPUs hold only 1,024 threads.
#if __CUDA_ARCH__ == 750
inline constexpr int most_blocks = 4;
#else
inline constexpr int most_blocks = 6;
#endif
template <class Task>
inline constexpr int min_blocks = Task::inputs <= 1 && Task::widest <= 16 && Task::widest != 3 ? most_blocks
                                  : Task::inputs <= 8 && Task::widest <= 16                    ? 4
                                                                                               : 2;

extern __shared__ __align__(16) std::byte shared_memory[];  // NOLINT

template <class Task, class Locator>
__global__ void __launch_bounds__(block_threads, min_blocks<Task>)
    viewfuse_tiles(const __grid_constant__ Task task, const __grid_constant__ Locator locator,
                   const __grid_constant__ tile_plan<Task::inputs> plan) {
  run_tile(task, locator, plan, shared_memory);
}

template <class Task, class Locator>
__global__ void __launch_bounds__(block_threads, is_folded<Locator> ? 0 : lesser(min_blocks<Task>, 5))
    viewfuse_runs(const __grid_constant__ Task task, const __grid_constant__ Locator locator,
                  const __grid_constant__ runs_plan plan) {
  runs_block(task, locator, plan, shared_memory).run();
}

/// The fallback, which evaluates the whole tree once an element.
template <class Job>
__global__ void __launch_bounds__(block_threads)
    viewfuse_elements(const __grid_constant__ Job j, const __grid_constant__ unflattener<Job::rank> unflatten) {
  wait_for_previous_kernel();
  const index_t flat = index_t{blockIdx.x} * block_threads + thread_number();
  if (flat < unflatten.size()) j.assign(unflatten(flat));
}

struct gpu_backend {
  bool in_place;
  stream on;
  index_t min_planned_elements = min_gpu_planned_elements;

  template <class Job>
  void by_elements(const Job& j, const char* /*reason*/) const {
    const index_t size = size_of(j.shape());
    launch<viewfuse_elements<Job>>(ceil_div(size, block_threads), 0, on, j, unflattener(j.shape()));
  }

  template <class Task, class WithLocator>
  void planned(const Task& task, layout<Task::channel_count>& l, const WithLocator& with_locator) const {
    const gpu_plan<Task::channel_count, Task::inputs> plan(l, facts_of<Task>, in_place, current_traits());
    with_locator([&]<class Locator>(const Locator& locator) {
      if (plan.tiles) {
        launch<viewfuse_tiles<Task, Locator>>(plan.tiles->tiles(), plan.tiles->shared_bytes, on, task, locator,
                                              *plan.tiles);
      } else {
        launch<viewfuse_runs<Task, Locator>>(plan.runs.blocks, runs_block<Task, Locator>::shared_bytes, on, task,
                                             locator, plan.runs);
      }
    });
  }
};

template <class Destination, class Source>
void execute(const job<device, Destination, Source>& j, bool in_place, stream on) {
  dispatch(j, gpu_backend{in_place, on});
}

}  // namespace viewfuse::detail::inline VF_BUILD

#endif
