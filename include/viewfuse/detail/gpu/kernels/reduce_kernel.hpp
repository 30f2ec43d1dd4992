// One pass of a reduction on the GPU. A team of lanes reduces one segment for one output.
#pragma once

#include <viewfuse/detail/gpu/launch.hpp>
#include <viewfuse/detail/gpu/plan/reduction_pass.hpp>

#ifdef __CUDACC__
#include <cub/util_ptx.cuh>
#include <viewfuse/detail/gpu/kernels/thread.hpp>
#endif

namespace viewfuse::detail::inline VF_BUILD {

#ifdef __CUDACC__

/// Adds every `team`-th value of a run from `first` on, up to `Count` of them. `Whole` promises that so many exist.
template <int Count, bool Whole, class Total, class Op, class Task>
__device__ __forceinline__ void add_batch(Total& total, const Op& op, const Task& task,
                                          const place<Task::channel_count>& start, int first, int team, int run) {
  index<Count, typename Task::values> loaded;
  VF_UNROLL
  for (int k = 0; k < Count; ++k) {
    if (Whole || first + k * team < run) loaded[k] = task.load_along(start, first + k * team);
  }
  VF_UNROLL
  for (int k = 0; k < Count; ++k) {
    if (Whole || first + k * team < run) total.add(op, task.evaluate(loaded[k], start.filled));
  }
}

template <class Task, class Locator, class Target>
__global__ void __launch_bounds__(block_threads)
    viewfuse_reduce(const __grid_constant__ Task task, const __grid_constant__ Locator locator,
                    const __grid_constant__ gpu_reduction_pass pass, const __grid_constant__ Target target) {
  using accumulator = typename Target::accumulator;
  constexpr int batch = clamped(64 / sizeof(typename Task::values), 1, 8);
  constexpr int short_batch = lesser(batch, 4);
  wait_for_previous_kernel();
  const int team = 1 << pass.log_team;
  const int lane = thread_number() & (team - 1);
  index_t segment = (index_t{blockIdx.x} * block_threads + thread_number()) >> pass.log_team;
  const bool active = segment < pass.teams;
  const index_t first = pass.outputs.take_remainder(segment) * pass.reduced_size;
  const index_t end = first + lesser((segment + 1) * pass.segment_length, pass.reduced_size);

  partial<accumulator, device> total;
  index_t output = 0;
  for (index_t flat = first + segment * pass.segment_length + lane; active && flat < end;) {
    const auto start = locate_element(locator, pass.axes, flat);
    const auto run = static_cast<int>(pass.reduced_size == 1 ? 1 : lesser(start.run, end - flat));
    output = start.offset[0];
    // Whole batches need no tests, and short runs are spared most of a batch.
    int step = 0;
    VF_UNROLL_BY(1)
    for (; step + (batch - 1) * team < run; step += batch * team)
      add_batch<batch, true>(total, target.op, task, start, step, team, run);
    VF_UNROLL_BY(1)
    for (; step < run; step += short_batch * team)
      add_batch<short_batch, false>(total, target.op, task, start, step, team, run);
    flat += (run + team - 1) & -team;
  }

  for (int distance = team / 2; distance > 0; distance /= 2) {
    const auto other = cub::ShuffleDown<warp_threads>(total, distance, warp_threads - 1, ~0U);
    if (lane < distance && other.started) total.add(target.op, other.get());
  }
  if (active && lane == 0) target.store(output, segment, total.get());
}

template <class Task, class Locator, class Target>
void reduce_pass(const Task& task, const Locator& locator, const gpu_reduction_pass& pass, const Target& target,
                 stream on) {
  launch<viewfuse_reduce<Task, Locator, Target>>(ceil_div(pass.teams << pass.log_team, block_threads), 0, on, task,
                                                 locator, pass, target);
}

#else

template <class Task, class Locator, class Target>
__attribute__((unavailable("viewfuse: device views are reduced by nvcc: move this call to a .cu file"))) void
reduce_pass(const Task& task, const Locator& locator, const gpu_reduction_pass& pass, const Target& target, stream on);

#endif

}  // namespace viewfuse::detail::inline VF_BUILD
