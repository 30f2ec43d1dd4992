// One pass of a reduction on the GPU: by teams of lanes, or with whole outputs for each thread.
#pragma once

#include <viewfuse/detail/gpu/execute.hpp>
#include <viewfuse/detail/gpu/plan/reduction_plan.hpp>
#include <viewfuse/detail/reduce/partial.hpp>

#ifdef __CUDACC__
#include <cub/util_ptx.cuh>
#include <viewfuse/detail/gpu/kernels/threadwise_kernel.hpp>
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

/// Adds every `team`-th term of a run. Whole batches need no tests, and short runs are spared most of a batch.
template <class Total, class Op, class Task>
__device__ __forceinline__ void add_terms(Total& total, const Op& op, const Task& task,
                                          const place<Task::channel_count>& start, int team, int run) {
  constexpr int batch = clamped(64 / sizeof(typename Task::values), 1, 8);
  constexpr int short_batch = lesser(batch, 4);
  int step = 0;
  VF_UNROLL_BY(1)
  for (; step + (batch - 1) * team < run; step += batch * team)
    add_batch<batch, true>(total, op, task, start, step, team, run);
  VF_UNROLL_BY(1)
  for (; step < run; step += short_batch * team) add_batch<short_batch, false>(total, op, task, start, step, team, run);
}

/// A packet of input K, so many terms along a run.
template <std::size_t K, int Width, class Task>
__device__ __forceinline__ auto load_packet(const Task& task, const place<Task::channel_count>& start, int first) {
  using element = bytes_of<typename Task::template input<K>>;
  constexpr std::size_t c = Task::outputs + K;
  const index_t address = task.addresses[c] + start.offset[c] + first * start.slope[c];
  index<Width, element> packet{};
  if (task.hidden(c, start.filled)) return packet;
  if (Task::sizes[c] == 0 || start.slope[c] == 0) {
    VF_UNROLL
    for (int v = 0; v < Width; ++v)
      packet[v] = Task::template load<K>(address + (Task::sizes[c] == 0 ? v * start.slope[c] : 0));
    return packet;
  }
  return pun<index<Width, element>>(memory_at<const bytes<sizeof packet>>(address));
}

/// Adds every `team`-th packet of a run.
template <class Short, class Total, class Op, class Task, std::size_t... Ks>
__device__ __forceinline__ void add_packets(Total& total, const Op& op, const Task& task,
                                            const place<Task::channel_count>& start, int team, int run,
                                            std::index_sequence<Ks...> /*inputs*/) {
  constexpr int width = reduction_packet<Task>;
  constexpr int batch = Task::inputs == 1 ? 4 : 2;
  VF_UNROLL_BY(1)
  for (int step = 0; step < run; step += batch * team * width) {
    index<batch, pack<index<width, bytes_of<typename Task::template input<Ks>>>...>> loaded;
    VF_UNROLL
    for (int k = 0; k < batch; ++k) {
      const int first = step + k * team * width;
      loaded[k] = {{load_packet<Ks, width>(task, start, first < run ? first : step)}...};
    }

    VF_UNROLL
    for (int k = 0; k < batch; ++k) {
      if (step + k * team * width >= run) break;
      partial<Short, device> part;
      VF_UNROLL
      for (int v = 0; v < width; ++v)
        part.add(op, converted<Short>(task.evaluate({{at<Ks>(loaded[k])[v]}...}, start.filled)));
      total.add(op, converted<typename Task::result>(part.get()));
    }
  }
}

template <bool InPackets, class Task, class Locator, class Target>
__global__ void __launch_bounds__(block_threads)
    viewfuse_reduce(const __grid_constant__ Task task, const __grid_constant__ Locator locator,
                    const __grid_constant__ gpu_reduction_pass pass, const __grid_constant__ Target target) {
  using accumulator = typename Target::accumulator;
  constexpr int packet = InPackets ? reduction_packet<Task> : 1;
  wait_for_previous_kernel();
  const int team = 1 << pass.log_team;
  const int lane = thread_number() & (team - 1);
  index_t segment = (index_t{blockIdx.x} * block_threads + thread_number()) >> pass.log_team;
  const bool active = segment < pass.teams;
  const index_t first = pass.outputs.take_remainder(segment) * pass.reduced_size;
  const index_t end = first + lesser((segment + 1) * pass.segment_length, pass.reduced_size);

  partial<accumulator, device> total;
  index_t output = 0;
  for (index_t flat = first + segment * pass.segment_length + lane * packet; active && flat < end;) {
    auto start = locate_element(locator, pass.axes, flat);
    if constexpr (decltype(task.program)::fills == 0) start.filled = 0;  // tests would keep loads from overlapping
    const auto run = static_cast<int>(pass.reduced_size == 1 ? 1 : lesser(start.run, end - flat));
    output = start.offset[0];
    flat += (run + team * packet - 1) & -(team * packet);
    if constexpr (InPackets) {
      add_packets<typename Target::short_accumulator>(total, target.op, task, start, team, run,
                                                      std::make_index_sequence<Task::inputs>{});
    } else {
      add_terms(total, target.op, task, start, team, run);
    }
  }

  for (int distance = team / 2; distance > 0; distance /= 2) {
    const auto other = cub::ShuffleDown<warp_threads>(total, distance, warp_threads - 1, ~0U);
    if (lane < distance && other.started) total.add(target.op, other.get());
  }
  if (active && lane == 0) target.store(output, segment, total.get());
}

template <class Task, class Locator, class Target>
void reduce_pass(const Task& task, const Locator& locator, const gpu_reduction_plan& plan, const Target& target,
                 stream on) {
  if constexpr (!Locator::reads_memory) {
    if (plan.is_threadwise) return run_threadwise(task, locator, plan, target, gpu_launcher{on});
  }
  const index_t blocks = ceil_div(plan.pass.teams << plan.pass.log_team, block_threads);
  if constexpr (reduction_packet<Task> > 0 && !Locator::reads_memory) {
    if (plan.pass.packet > 1)
      return launch<viewfuse_reduce<true, Task, Locator, Target>>(blocks, 0, on, task, locator, plan.pass, target);
  }
  launch<viewfuse_reduce<false, Task, Locator, Target>>(blocks, 0, on, task, locator, plan.pass, target);
}

#else

template <class Task, class Locator, class Target>
__attribute__((unavailable("viewfuse: device views are reduced by nvcc: move this call to a .cu file"))) void
reduce_pass(const Task& task, const Locator& locator, const gpu_reduction_plan& plan, const Target& target, stream on);

#endif

}  // namespace viewfuse::detail::inline VF_BUILD
