// The kernel for long reductions. A team of lanes reduces one segment of the terms of one output, or a lone thread
// reduces one segment for a packet of neighbouring outputs.
#pragma once

#include <viewfuse/detail/gpu/kernels/input_packets.hpp>
#include <viewfuse/detail/gpu/plan/reduction_plan.hpp>
#include <viewfuse/detail/reduce/partial.hpp>

namespace viewfuse::detail {

/// A running total for each of the `Width` places in a packet.
template <class Task, class Target, int Width>
class packet_totals {
  using running = typename Target::short_accumulator;
  static constexpr std::size_t channels = Task::channel_count;
  static constexpr int batch = Width == 1          ? clamped(64 / sizeof(typename Task::values), 1, 8)
                               : Task::inputs == 1 ? 4
                                                   : 2;

 public:
  __device__ __forceinline__ packet_totals(const Task& task, const Target& target) : task_(task), target_(target) {}

  /// Adds so many packets of a run, which start `1 << log_spacing` terms apart.
  __device__ __forceinline__ void add(const place<channels>& start, int packets, int log_spacing,
                                      std::uint32_t still_inputs) {
    next_packets next{task_, start.filled, packets};
    VF_UNROLL
    for (std::size_t c = 0; c < channels; ++c) {
      next.first[c] = task_.addresses[c] + start.offset[c];
      next.step[c] = start.slope[c] * (index_t{1} << log_spacing);
    }
    if constexpr (Width == 1) {
      VF_UNROLL_BY(1)
      while (next.left >= batch) add_batch<batch, true>(next, 0);
    }
    VF_UNROLL_BY(1)
    while (next.left > 0) add_batch<lesser(batch, 4), false>(next, still_inputs);
  }

  [[nodiscard]] __device__ __forceinline__ bool has_terms() const { return totals_[0].started; }
  [[nodiscard]] __device__ __forceinline__ auto operator[](int v) const {
    return converted<typename Target::accumulator>(totals_[v].get());
  }

 private:
  /// The `Place` of `input_packets`. Moves past the end repeat the last.
  struct next_packets {
    const Task& task;
    fill_mask filled;
    int left;
    index<channels> first{};
    index<channels> step{};

    [[nodiscard]] __device__ __forceinline__ bool is_wanted(std::size_t c) const { return !task.hidden(c, filled); }
    [[nodiscard]] __device__ __forceinline__ index_t address(std::size_t c, int move) const {
      return move == 0 ? first[c] : first[c] + step[c] * static_cast<std::uint32_t>(lesser(move, left - 1));
    }
  };

  template <int Count, bool IsWhole>
  __device__ __forceinline__ void add_batch(next_packets& next, std::uint32_t still_inputs) {
    next_packets own = next;
    if constexpr (IsWhole) own.left = Count;
    const input_packets<Task, Count, Width> loaded(followed<Count>(task_, task_.program, own, own.filled),
                                                   still_inputs);
    VF_UNROLL
    for (int move = 0; move < Count; ++move) {
      const bool exists = move == 0 || move < own.left;
      if (Width > 1 && !exists) break;  // the assembler would move the load of a lone element past a branch
      VF_UNROLL
      for (int v = 0; v < Width; ++v) {
        auto total = totals_[v];
        total.add(target_.op, converted<running>(task_.evaluate(loaded.values(move, v), own.filled)));
        totals_[v] = exists ? total : totals_[v];
      }
    }
    VF_UNROLL
    for (std::size_t c = 0; c < channels; ++c) next.first[c] += next.step[c] * Count;
    next.left -= Count;
  }

  const Task& task_;
  const Target& target_;
  index<Width, partial<running, typename Task::where>> totals_{};
};

template <class Task, class Target, int Width>
struct segment_kernel {
  static constexpr int min_blocks = reduction_blocks<Task>;

  template <class Locator>
  __device__ __forceinline__ static void run(const Task& task, const Locator& locator,
                                             const pack<segment_pass, Target>& given, std::byte* /*shared*/) {
    const segment_pass& pass = at<0>(given);
    const Target& target = at<1>(given);
    wait_for_previous_kernel();
    const int team = 1 << pass.log_team;
    const int lane = thread_number() & (team - 1);
    index_t segment = (index_t{blockIdx.x} * block_threads + thread_number()) >> pass.log_team;
    const bool is_active = segment < pass.teams;
    const index_t group_start = pass.output_groups.take_remainder(segment) * pass.group_positions;
    const index_t first = segment * pass.segment_length;
    const auto length = static_cast<int>(lesser(pass.segment_length, pass.stripe_length - first));

    packet_totals<Task, Target, Width> totals(task, target);
    const int log_spacing = pass.log_stripe_lanes + pass.log_packet_positions;
    const int own_first = (lane & ((1 << pass.log_stripe_lanes) - 1)) << pass.log_packet_positions;
    index_t output = 0;
    int stripe = lane >> pass.log_stripe_lanes;
    for (int done = own_first; is_active && stripe < pass.stripes && done < length;) {
      auto start = locate_element(locator, pass.axes, group_start + stripe * pass.stripe_length + first + done);
      if constexpr (decltype(task.program)::fills == 0) start.filled = 0;  // tests would keep loads from overlapping
      const auto run = static_cast<int>(lesser<index_t>(start.run, length - done));
      const int packets = ((run - 1) >> log_spacing) + 1;
      if constexpr (Width == 1 && Task::inputs > 2) prefetch(task, pass, start, packets, lane);
      totals.add(start, packets, log_spacing, pass.still_inputs);
      output = start.offset[0];
      done += packets << log_spacing;
      if (done < length) continue;
      done = own_first;
      stripe += team;
    }

    if (Width > 1 && pass.output_step != 0) {
      VF_UNROLL
      for (int v = 0; v < Width; ++v) {
        if (is_active) target.store(output + v * pass.output_step, segment, totals[v]);
      }
    } else {
      const auto total = total_of_team(totals, target.op, team, lane);
      if (is_active && lane == 0) target.store(output, segment, total.get());
    }
  }

 private:
  /// Inputs that read the same memory leave few bytes in flight. So each lane asks L2 for other moves of its run.
  __device__ __forceinline__ static void prefetch(const Task& task, const segment_pass& pass,
                                                  const place<Task::channel_count>& start, int moves, int lane) {
    if (pass.prefetched_inputs == 0) return;
    VF_UNROLL_BY(1)
    for (int move = lane; move < moves; move += 1 << pass.log_team) {
      prefetch_inputs<Task>(pass.prefetched_inputs, [&](std::size_t c) {
        return task.addresses[c] + start.offset[c] + start.slope[c] * (move << pass.log_team);
      });
    }
  }

  /// Only lane 0 gets it.
  template <class Op>
  __device__ __forceinline__ static auto total_of_team(const packet_totals<Task, Target, Width>& own, const Op& op,
                                                       int team, int lane) {
    partial<typename Target::accumulator, typename Task::where> total;
    VF_UNROLL
    for (int v = 0; v < Width; ++v) {
      if (own.has_terms()) total.add(op, own[v]);
    }
    VF_UNROLL_BY(1)
    for (int distance = team / 2; distance > 0; distance /= 2) {
      const auto other = from_lane(total, distance);
      if (lane < distance && other.started) total.add(op, other.get());
    }
    return total;
  }
};

inline namespace VF_BUILD {

/// @pre the plan was made for packets of so many terms
template <index_t Packet, class Task, class Locator, class Target, class Launcher>
void run_segments(const Task& task, const Locator& locator, const segment_pass& pass, const Target& target,
                  const Launcher& launcher) {
  const index_t blocks = ceil_div(pass.teams << pass.log_team, block_threads);
  const auto start = [&](auto width) {
    launcher.template start<segment_kernel<Task, Target, width>>(blocks, 0, task, locator,
                                                                 pack<segment_pass, Target>{{pass}, {target}});
  };
  if constexpr (Packet > 0 && !Locator::reads_memory) {
    if (pass.in_packets) return start(number<Packet>{});
  }
  start(number<1>{});
}

}  // namespace VF_BUILD
}  // namespace viewfuse::detail
