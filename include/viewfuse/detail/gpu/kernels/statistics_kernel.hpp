// The kernel for a tree that uses statistics of its rows.
#pragma once

#include <viewfuse/detail/gpu/kernels/batch.hpp>
#include <viewfuse/detail/gpu/kernels/input_packets.hpp>
#include <viewfuse/detail/gpu/kernels/packet.hpp>
#include <viewfuse/detail/gpu/kernels/program_statistics.hpp>
#include <viewfuse/detail/gpu/kernels/team.hpp>
#include <viewfuse/detail/gpu/kernels/threadwise_kernel.hpp>
#include <viewfuse/detail/gpu/plan/statistics_job.hpp>

namespace viewfuse::detail {

/// A thread's share of a row, which is some of the packets of `Width` elements in its block's slice. It moves from one
/// of those to the next.
template <class Task, int Width>
class row_share {
  using where = typename Task::where;
  using program = decltype(Task::program);
  static constexpr std::size_t channels = Task::channel_count;

 public:
  __device__ __forceinline__ row_share(const Task& task, const statistics_locator<channels>& locator,
                                       const row_teams& plan, int row, int lane)
      : task_(task),
        locator_(locator),
        plan_(plan),
        start_(locator.locate(plan.rows, row)),
        slice_start_(plan.start_of_slice(lane / block_threads)),
        first_(slice_start_ + lane % block_threads),
        moves_(((plan.start_of_slice(lane / block_threads + 1) - first_ - 1) >> plan.log_lanes) + 1),
        program_(task.program) {
    VF_UNROLL
    for (std::size_t c = 0; c < channels; ++c) start_.offset[c] += task.addresses[c];
  }

  /// Copies its share of the kept read to shared memory, and reads it there from then on. No other thread reads that
  /// share, so there is no barrier.
  __device__ __forceinline__ void keep_read(std::byte* shared) {
    const kept_read& kept = plan_.kept;
    if (Width == 1 || kept.channels == 0 || task_.hidden(kept.channel, start_.filled)) return;
    std::byte* const slice = shared + (thread_number() >> plan_.log_lanes) * kept.slice_bytes;
    const index_t kept_start = reinterpret_cast<index_t>(slice) - index_t{slice_start_} * kept.packet_bytes;
    index_t start = 0;
    VF_UNROLL
    for (std::size_t c = Task::outputs; c < channels; ++c) {
      if ((kept.channels >> c & 1) == 0) continue;
      start = start_.offset[c];
      start_.offset[c] = kept_start;
    }
    VF_UNROLL_BY(2)
    for (int move = 0; move < moves_; ++move) {
      const index_t from = address_of(packet_after(move), start, kept.packet_bytes, kept.part_bytes);
      std::byte* const to = slice + (packet_after(move) - slice_start_) * kept.packet_bytes;
      start_copying_chunk(to, from);
      if (kept.packet_bytes > chunk_bytes) start_copying_chunk(to + chunk_bytes, from + chunk_bytes);
    }
    await_copies();
  }

  /// Single elements keep few bytes in flight, so L2 is asked for the whole share at once.
  __device__ __forceinline__ void prefetch() const {
    constexpr int lanes = lanes_a_sector<Task>;
    if (plan_.prefetched_inputs == 0) return;
    VF_UNROLL_BY(1)
    for (int move = thread_number() % lanes; move < moves_; move += lanes)
      prefetch_inputs<Task>(plan_.prefetched_inputs, [&](std::size_t c) { return address_after(c, move); });
  }

  __device__ __forceinline__ void find_statistics(thread_team<where>& team) {
    const auto find = [&](auto input, auto fill, auto& part) {
      if (part.f.is_known) return;
      make_known(program_, part.f, team.total(own_total<input, fill>(part.f.op, at<0>(part.arguments)), part.f.op));
    };
    for_each_statistic(find, program_);
  }

  __device__ __forceinline__ void store_row() const {
    for_each_packet<0, 0>(program_, [&](const auto& results, int move) {
      // In place, one output's cell may be another's input.
      if constexpr (Task::outputs > 1) asm volatile("" ::: "memory");
      store_results<Width != 1>(task_, results, 0, [&](std::size_t c) { return address_after(c, move); });
    });
  }

  /// For a program that is the same all along a row.
  __device__ __forceinline__ void store_once() const {
    const auto value =
        program_.template evaluate<where, 0, 0>(typename Task::values{}, {start_.filled, task_.marks_of_fill.data()});
    memory_at<bytes_of<typename Task::result>>(start_.offset[0]) = pun<bytes_of<typename Task::result>>(value);
  }

 private:
  template <std::size_t Input, std::size_t Fill, class Op, class Terms>
  [[nodiscard]] __device__ __forceinline__ auto own_total(const Op& op, const Terms& terms) const {
    using accumulator = typename Op::accumulator;
    partial<accumulator, where> total;
    for_each_packet<Input, Fill>(terms, [&](const auto& values, int /*move*/) {
      partial<accumulator, where> of_packet;
      VF_UNROLL
      for (int v = 0; v < Width; ++v) of_packet.add(op, converted<accumulator>(values[v]));
      total.add(op, of_packet.get());
    });
    return total.get();
  }

  [[nodiscard]] __device__ __forceinline__ int packet_after(int moves) const {
    return first_ + (moves << plan_.log_lanes);
  }

  [[nodiscard]] __device__ __forceinline__ index_t address_of(int packet, index_t start, int packet_bytes,
                                                              int part_bytes) const {
    if constexpr (Width == 1) return stepped(start, packet_bytes, packet);
    const int within_part = plan_.part_packets.take_remainder(packet);
    return stepped(stepped(start, part_bytes, packet), packet_bytes, within_part);
  }

  [[nodiscard]] __device__ __forceinline__ index_t address_after(std::size_t channel, int moves) const {
    const auto slope = [&](int axis) { return static_cast<int>(locator_.pieces[axis].slope[channel]); };
    return address_of(packet_after(moves), start_.offset[channel], slope(0) * Width, slope(1));
  }

  /// The `Place` of `input_packets`.
  struct moves_from {
    static constexpr bool may_be_shared = Width > 1;
    const row_share& share;
    int first;

    [[nodiscard]] __device__ __forceinline__ bool is_wanted(std::size_t c) const {
      return program::fills == 0 || !share.task_.hidden(c, share.start_.filled);
    }
    [[nodiscard]] __device__ __forceinline__ index_t address(std::size_t c, int move) const {
      return share.address_after(c, first + move);
    }
  };

  /// Calls `visit(results, move)` on a part of the program for each packet. A batch has no branch, as the assembler
  /// would move loads past it.
  template <std::size_t Input, std::size_t Fill, class Part, class Visit>
  __device__ __forceinline__ void for_each_packet(const Part& part, const Visit& visit) const {
    constexpr std::uint64_t used = live_inputs<Part> << Input;
    constexpr int batch = Width > 1 && (used & (used - 1)) != 0 ? 2 : 4;
    int move = 0;
    if (Width == 1 || (plan_.still_inputs & used) == 0) {
      VF_UNROLL_BY(1)
      for (; move + batch <= moves_; move += batch) visit_batch<batch, Input, Fill>(part, move, 0, visit);
    }
    VF_UNROLL_BY(1)
    for (; move < moves_; ++move) visit_batch<1, Input, Fill>(part, move, plan_.still_inputs, visit);
  }

  /// The compiler drops the loads of inputs that the part does not use.
  template <int Batch, std::size_t Input, std::size_t Fill, class Part, class Visit>
  __device__ __forceinline__ void visit_batch(const Part& part, int first, std::uint32_t still_inputs,
                                              const Visit& visit) const {
    using loaded_batch = input_packets<Task, Batch, Width>;
    const loaded_batch loaded(followed<Batch, Input, Fill>(task_, part, moves_from{*this, first}, start_.filled),
                              still_inputs);
    VF_UNROLL
    for (int move = 0; move < Batch; ++move) {
      const typename loaded_batch::at_move inputs{loaded, move};
      visit(evaluate_batch<Width, Input, Fill>(task_, part, inputs, start_.filled), first + move);
    }
  }

  const Task& task_;
  const statistics_locator<channels>& locator_;
  const row_teams& plan_;
  place<channels> start_;  ///< of the row; its offsets are addresses
  int slice_start_;        ///< this and the next count packets
  int first_;
  int moves_;
  program program_;  ///< a copy, whose statistics become known
};

template <class Task, int Width, bool HasOneResultARow>
struct statistics_kernel {
  static constexpr int min_blocks = 4;

  __device__ __forceinline__ static void run(const Task& task, const statistics_locator<Task::channel_count>& locator,
                                             const row_teams& plan, std::byte* shared) {
    thread_team<typename Task::where> team(plan.log_team, Width == 1 && plan.is_interleaved, shared);
    const int row = team.number();
    const int lane = team.lane();
    const auto rows = static_cast<int>(plan.rows.size);
    // Spare teams take the last row again, as all threads must reach the barriers.
    row_share<Task, Width> own(task, locator, plan, lesser(row, rows - 1), lane);
    wait_for_previous_kernel();
    if constexpr (Width == 1) own.prefetch();
    own.keep_read(shared + team_shared_bytes);
    own.find_statistics(team);
    team.stop_reading();
    if constexpr (HasOneResultARow) {
      if (row < rows && lane == 0) own.store_once();
    } else {
      if (row < rows) own.store_row();
    }
    team.await_readers();
  }
};

inline namespace VF_BUILD {

/// @pre the job has a plan
template <class Where, class Destination, class Tree, class Launcher>
void run_plan(const statistics_job<Where, Destination, Tree>& whole, const Launcher& launcher) {
  using whole_type = statistics_job<Where, Destination, Tree>;
  if (whole.threadwise != nullptr)
    return run_threadwise<has_result_a_row<Tree>>(whole.job, whole.outline, *whole.threadwise, launcher);
  using task_type = task_for<typename whole_type::job_type, false>;
  const task_type task = make_task<false>(whole.job, whole.outline, whole.plan->bindings);
  const row_teams& teams = whole.plan->teams;
  const auto start = [&](auto width) {
    launcher.template start<statistics_kernel<task_type, width, has_result_a_row<Tree>>>(
        teams.size(), team_shared_bytes + teams.kept.bytes, task,
        whole.plan->locator.template as<statistics_locator<task_type::channel_count>>(), teams);
  };
  teams.in_packets ? start(number<statistics_packet<task_type>>{}) : start(number<1>{});
}

}  // namespace VF_BUILD
}  // namespace viewfuse::detail
