// The kernel for a tree that uses statistics of its rows.
#pragma once

#include <viewfuse/detail/gpu/kernels/packet.hpp>
#include <viewfuse/detail/gpu/kernels/team.hpp>
#include <viewfuse/detail/gpu/plan/statistics_plan.hpp>

namespace viewfuse::detail {

/// The inputs that a part of a program loads once its statistics are known.
template <class Part>
inline constexpr std::size_t live_inputs = Part::inputs;
template <class Result, class F, class... Arguments>
inline constexpr std::size_t live_inputs<applied<Result, F, Arguments...>> = (0 + ... + live_inputs<Arguments>);
template <class Result, class Op, class Terms>
inline constexpr std::size_t live_inputs<applied<Result, statistic<Op>, Terms>> = 0;
template <>
inline constexpr std::size_t live_inputs<count_input> = 0;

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

/// A thread's share of a row, `Width` elements at a time.
template <class Task, int Width>
class row_share {
  using where = typename Task::where;
  using program = decltype(Task::program);
  using located = place<Task::channel_count>;
  template <class T>
  using packet_of = std::conditional_t<Width == 1, bytes_of<T>, bytes<Width * sizeof(T)>>;

 public:
  /// `row` is the place of the row's start, and `slopes` are along it.
  __device__ __forceinline__ row_share(const Task& task, const row_teams& plan, const located& row,
                                       const index<Task::channel_count>& slopes, int lane)
      : task_(task), plan_(plan), row_(row), slopes_(slopes), lane_(lane), program_(task.program) {}

  __device__ __forceinline__ void find_statistics(const thread_team<where>& team) {
    for_each_statistic(program_, [&]<class Op>(statistic<Op>& own, const auto& terms, auto input, auto fill) {
      if (own.is_known) return;
      const auto total = team.total(own_total<input, fill>(own.op, terms), own.op);
      share(own, pun<decltype(own.value)>(own.op.finish(total)));
    });
  }

  __device__ __forceinline__ void store_row() const {
    for_each_packet<program>([&](const auto& element, int position) {
      index<Width, bytes_of<typename Task::result>> results;
      VF_UNROLL
      for (int v = 0; v < Width; ++v) results[v] = pun<bytes_of<typename Task::result>>(evaluate(program_, element(v)));
      store_results<Width != 1>(task_, results, row_.filled, [&](std::size_t c) { return address_of(c, position); });
    });
  }

  __device__ __forceinline__ void store_once() const {
    using result = bytes_of<typename Task::result>;
    if (lane_ == 0) memory_at<result>(address_of(0, 0)) = pun<result>(evaluate(program_, {}));
  }

 private:
  template <std::size_t Input = 0, std::size_t Fill = 0, class Part>
  [[nodiscard]] __device__ __forceinline__ auto evaluate(const Part& part, const typename Task::values& values) const {
    return part.template evaluate<where, Input, Fill>(values, {row_.filled, task_.marks_of_fill.data()});
  }

  template <std::size_t Input, std::size_t Fill, class Op, class Terms>
  [[nodiscard]] __device__ __forceinline__ auto own_total(const Op& op, const Terms& terms) const {
    using accumulator = typename Op::accumulator;
    partial<accumulator, where> total;
    for_each_packet<Terms>([&](const auto& element, int /*position*/) {
      partial<accumulator, where> of_packet;
      VF_UNROLL
      for (int v = 0; v < Width; ++v) of_packet.add(op, converted<accumulator>(evaluate<Input, Fill>(terms, element(v))));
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

  [[nodiscard]] __device__ __forceinline__ index_t address_of(std::size_t channel, int position) const {
    return stepped(task_.addresses[channel] + row_.offset[channel], static_cast<int>(slopes_[channel]), position);
  }

  /// Calls `visit(element, position)` for each of the thread's packets, where `element(v)` is the values of all inputs.
  /// The compiler drops the loads of those that `Part` does not use.
  template <class Part, class Visit>
  __device__ __forceinline__ void for_each_packet(const Visit& visit) const {
    constexpr int batch = (Width == 1 ? 8 : 4) / (live_inputs<Part> > 1 ? 2 : 1);
    const int stride = plan_.team() * Width;
    VF_UNROLL_BY(1)
    for (int first = lane_ * Width; first < plan_.length; first += batch * stride) {
      index<batch, int> positions;
      VF_UNROLL
      for (int k = 0; k < batch; ++k) positions[k] = first + k * stride < plan_.length ? first + k * stride : first;
      with_numbers<Task::inputs>([&](auto... input) {
        const pack<decltype(load<input>(positions))...> loaded{{load<input>(positions)}...};
        VF_UNROLL
        for (int k = 0; k < batch; ++k) {
          if (k > 0 && first + k * stride >= plan_.length) break;
          visit([&](int v) { return typename Task::values{{at<input>(loaded)[k][v]}...}; }, positions[k]);
        }
      });
    }
  }

  /// A packet of input K from each of some positions.
  template <std::size_t K, std::size_t Batch>
  [[nodiscard]] __device__ __forceinline__ auto load(const index<Batch, int>& positions) const {
    using type = typename Task::template input<K>;
    using elements = index<Width, bytes_of<type>>;
    constexpr std::size_t c = Task::outputs + K;
    index<Batch, packet_of<type>> packets{};
    if constexpr (std::same_as<type, position>) {
      VF_UNROLL
      for (std::size_t k = 0; k < Batch; ++k) {
        elements counts;
        VF_UNROLL
        for (int v = 0; v < Width; ++v) counts[v] = Task::template load<K>(address_of(c, positions[k] + v));
        packets[k] = pun<packet_of<type>>(counts);
      }
    } else if (program::fills == 0 || !task_.hidden(c, row_.filled)) {
      if (Width > 1 && slopes_[c] == 0) {
        const auto still = repeat<Width, bytes_of<type>>(Task::template load<K>(address_of(c, 0)));
        packets = repeat<Batch, packet_of<type>>(pun<packet_of<type>>(still));
      } else {
        VF_UNROLL
        for (std::size_t k = 0; k < Batch; ++k) packets[k] = memory_at<const packet_of<type>>(address_of(c, positions[k]));
      }
    }
    return pun<index<Batch, elements>>(packets);
  }

  const Task& task_;
  const row_teams& plan_;
  const located& row_;
  const index<Task::channel_count>& slopes_;
  int lane_;
  program program_;  ///< a copy, whose statistics become known
};

template <class Task, int Width, bool HasOneResultARow>
struct statistics_kernel {
  static constexpr int min_blocks = 4;

  __device__ __forceinline__ static void run(const Task& task, const statistics_locator<Task::channel_count>& locator,
                                             const row_teams& plan, std::byte* shared) {
    const index_t thread = index_t{blockIdx.x} * block_threads + thread_number();
    const index_t row = thread >> plan.log_team;
    // Spare teams take the last row again, as all threads must reach the barriers.
    auto start = locate_element(locator, plan.rows, lesser(row, plan.rows.size - 1));
    locator.add_position(start, 0, 0);
    wait_for_previous_kernel();

    row_share<Task, Width> own(task, plan, start, locator.pieces[0].slope, static_cast<int>(thread) & (plan.team() - 1));
    own.find_statistics({plan.team(), shared});
    if (row >= plan.rows.size) return;
    if constexpr (HasOneResultARow) {
      own.store_once();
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
    launcher.template start<statistics_kernel<task_type, width, whole_type::has_one_result_a_row>>(
        teams.size(), thread_team<Where>::shared_bytes, task,
        whole.plan->locator.template as<statistics_locator<task_type::channel_count>>(), teams);
  };
  teams.in_packets ? start(number<statistics_packet<task_type>>{}) : start(number<1>{});
}

}  // namespace VF_BUILD
}  // namespace viewfuse::detail
