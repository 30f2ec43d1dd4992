// The kernel for a tree that uses statistics of its rows.
#pragma once

#include <viewfuse/detail/gpu/kernels/batch.hpp>
#include <viewfuse/detail/gpu/kernels/packet.hpp>
#include <viewfuse/detail/gpu/kernels/team.hpp>
#include <viewfuse/detail/gpu/plan/statistics_job.hpp>

namespace viewfuse::detail {

/// A bit for each input that a part of a program loads once its statistics are known, from its own first input on.
template <class Part>
inline constexpr std::uint64_t live_inputs = (std::uint64_t{1} << Part::inputs) - 1;
template <class Result, class F, class... Arguments>
inline constexpr std::uint64_t live_inputs<applied<Result, F, Arguments...>> = [] {
  std::uint64_t all = 0;
  [[maybe_unused]] std::size_t first = 0;
  ((all |= live_inputs<Arguments> << first, first += Arguments::inputs), ...);
  return all;
}();
template <class Result, class Op, class Terms>
inline constexpr std::uint64_t live_inputs<applied<Result, statistic<Op>, Terms>> = 0;
template <>
inline constexpr std::uint64_t live_inputs<count_input> = 0;

/// Calls `visit(statistic, terms, first input, first fill)` for each statistic of a program, the innermost first.
template <std::size_t Input = 0, std::size_t Fill = 0, class Part, class Visit>
__device__ __forceinline__ void for_each_statistic(Part& /*part*/, const Visit& /*visit*/) {}

template <std::size_t Input = 0, std::size_t Fill = 0, class Result, class F, class... Arguments, class Visit>
__device__ __forceinline__ void for_each_statistic(applied<Result, F, Arguments...>& part, const Visit& visit) {
  for_numbers<sizeof...(Arguments)>([&](auto k) {
    for_each_statistic<Input + sum_of_first<Arguments::inputs...>(k), Fill + sum_of_first<Arguments::fills...>(k)>(
        at<k>(part.arguments), visit);
  });
  if constexpr (requires { part.f.identity.serial; })
    visit(part.f, at<0>(part.arguments), number<Input>{}, number<Fill>{});
}

/// Some packets of each input, as the `Inputs` of a `batch_evaluator` for one of them.
template <class Packets>
struct packet_of_batch {
  const Packets& packets;
  int number;

  template <std::size_t K>
  [[nodiscard]] __device__ __forceinline__ auto get(int element) const {
    return at<K>(packets)[number][element];
  }
};

/// A thread's share of a row: every `team`-th packet of `Width` elements. It moves from one of those to the next.
template <class Task, int Width>
class row_share {
  using where = typename Task::where;
  using program = decltype(Task::program);
  static constexpr std::size_t channels = Task::channel_count;
  template <class T>
  using packet_of = std::conditional_t<Width == 1, bytes_of<T>, bytes<Width * sizeof(T)>>;

 public:
  __device__ __forceinline__ row_share(const Task& task, const statistics_locator<channels>& locator,
                                       const row_teams& plan, int row, int lane)
      : task_(task),
        locator_(locator),
        plan_(plan),
        start_(locator.locate(plan.rows, row)),
        lane_(lane),
        moves_(((plan.length / Width - lane - 1) >> plan.log_team) + 1),
        program_(task.program) {
    VF_UNROLL
    for (std::size_t c = 0; c < channels; ++c) start_.offset[c] += task.addresses[c];
  }

  __device__ __forceinline__ void find_statistics(const thread_team<where>& team) {
    for_each_statistic(program_, [&]<class Op>(statistic<Op>& own, const auto& terms, auto input, auto fill) {
      if (own.is_known) return;
      const auto total = team.total(own_total<input, fill>(own.op, terms), own.op);
      share(own, pun<decltype(own.value)>(own.op.finish(total)));
    });
  }

  __device__ __forceinline__ void store_row() const {
    for_each_packet<0, 0>(program_, [&](const auto& results, int move) {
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

  /// Gives a value to every copy of a statistic.
  template <class Op>
  __device__ __forceinline__ void share(const statistic<Op>& own, const decltype(own.value)& value) {
    for_each_statistic(program_, [&]<class Other>(statistic<Other>& other, const auto&... /*unused*/) {
      if constexpr (std::same_as<Op, Other>) {
        if (&other != &own && !(other.identity == own.identity)) return;
        other.value = value;
        other.is_known = true;
      }
    });
  }

  /// Along a part for axis 0, and across the parts for axis 1.
  [[nodiscard]] __device__ __forceinline__ int slope_of(std::size_t channel, int axis) const {
    return static_cast<int>(locator_.pieces[axis].slope[channel]);
  }
  [[nodiscard]] __device__ __forceinline__ index_t address_after(std::size_t channel, int moves) const {
    int packet = lane_ + (moves << plan_.log_team);
    if constexpr (Width == 1) {
      return stepped(start_.offset[channel], slope_of(channel, 0), packet);
    } else {
      const int within_part = plan_.part_packets.take_remainder(packet);
      return stepped(stepped(start_.offset[channel], slope_of(channel, 1), packet), slope_of(channel, 0) * Width,
                     within_part);
    }
  }

  /// Calls `visit(results, move)` on a part of the program for each packet. A batch has no branch, as the assembler
  /// would move loads past it.
  template <std::size_t Input, std::size_t Fill, class Part, class Visit>
  __device__ __forceinline__ void for_each_packet(const Part& part, const Visit& visit) const {
    constexpr std::uint64_t used = live_inputs<Part> << Input;
    constexpr int batch = Width > 1 && (used & (used - 1)) != 0 ? 2 : 4;
    int move = 0;
    if (Width == 1 || (plan_.still_inputs & used) == 0) {
      VF_UNROLL_BY(1)
      for (; move + batch <= moves_; move += batch) visit_batch<batch, Input, Fill>(part, move, visit);
    }
    VF_UNROLL_BY(1)
    for (; move < moves_; ++move) visit_batch<1, Input, Fill>(part, move, visit);
  }

  /// The compiler drops the loads of inputs that the part does not use.
  template <int Batch, std::size_t Input, std::size_t Fill, class Part, class Visit>
  __device__ __forceinline__ void visit_batch(const Part& part, int first, const Visit& visit) const {
    const auto loaded = with_numbers<Task::inputs>(
        [&](auto... k) { return pack<decltype(load<k, Batch>(first))...>{{load<k, Batch>(first)}...}; });
    VF_UNROLL
    for (int k = 0; k < Batch; ++k)
      visit(
          evaluate_batch<Width, Input, Fill>(task_, part, packet_of_batch<decltype(loaded)>{loaded, k}, start_.filled),
          first + k);
  }

  /// Packets of input K from move `first` on. Only a batch of one may be still.
  template <std::size_t K, int Batch>
  [[nodiscard]] __device__ __forceinline__ auto load(int first) const {
    using type = typename Task::template input<K>;
    using elements = index<Width, bytes_of<type>>;
    constexpr std::size_t c = Task::outputs + K;
    index<Batch, elements> packets{};
    if (program::fills > 0 && task_.hidden(c, start_.filled)) return packets;
    VF_UNROLL
    for (int k = 0; k < Batch; ++k) {
      const index_t address = address_after(c, first + k);
      if constexpr (std::same_as<type, position>) {
        VF_UNROLL
        for (int v = 0; v < Width; ++v) packets[k][v] = Task::template load<K>(address + index_t{v} * slope_of(c, 0));
      } else if (Width > 1 && Batch == 1 && (plan_.still_inputs >> K & 1) != 0) {
        packets[k] = repeat<Width, bytes_of<type>>(Task::template load<K>(address));
      } else {
        packets[k] = pun<elements>(memory_at<const packet_of<type>>(address));
      }
    }
    return packets;
  }

  const Task& task_;
  const statistics_locator<channels>& locator_;
  const row_teams& plan_;
  place<channels> start_;  ///< of the row; its offsets are addresses
  int lane_;
  int moves_;
  program program_;  ///< a copy, whose statistics become known
};

template <class Task, int Width, bool HasOneResultARow>
struct statistics_kernel {
  static constexpr int min_blocks = 4;

  __device__ __forceinline__ static void run(const Task& task, const statistics_locator<Task::channel_count>& locator,
                                             const row_teams& plan, std::byte* shared) {
    const index_t thread = index_t{blockIdx.x} * block_threads + thread_number();
    const auto row = static_cast<int>(thread >> plan.log_team);
    const auto rows = static_cast<int>(plan.rows.size);
    const int lane = static_cast<int>(thread) & (plan.team() - 1);
    // Spare teams take the last row again, as all threads must reach the barriers.
    row_share<Task, Width> own(task, locator, plan, lesser(row, rows - 1), lane);
    wait_for_previous_kernel();
    own.find_statistics({plan.team(), shared});
    if (row >= rows) return;
    if constexpr (HasOneResultARow) {
      if (lane == 0) own.store_once();
    } else {
      own.store_row();
    }
  }
};

inline namespace VF_BUILD {

/// @pre the job has a plan
template <class Where, class Destination, class Tree, class Launcher>
void run_plan(const statistics_job<Where, Destination, Tree>& whole, const Launcher& launcher) {
  using whole_type = statistics_job<Where, Destination, Tree>;
  using task_type = task_for<typename whole_type::job_type, false>;
  const task_type task = make_task<false>(whole.job, whole.outline, whole.plan->marks);
  const row_teams& teams = whole.plan->teams;
  const auto start = [&](auto width) {
    launcher.template start<statistics_kernel<task_type, width, has_result_a_row<Tree>>>(
        teams.size(), thread_team<Where>::shared_bytes, task,
        whole.plan->locator.template as<statistics_locator<task_type::channel_count>>(), teams);
  };
  teams.in_packets ? start(number<statistics_packet<task_type>>{}) : start(number<1>{});
}

}  // namespace VF_BUILD
}  // namespace viewfuse::detail
