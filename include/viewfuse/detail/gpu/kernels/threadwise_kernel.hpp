// The kernel for many short rows, whose reductions are the statistics in a program. A thread walks across the rows.
#pragma once

#include <viewfuse/detail/gpu/kernels/input_packets.hpp>
#include <viewfuse/detail/gpu/kernels/packet.hpp>
#include <viewfuse/detail/gpu/kernels/program_statistics.hpp>
#include <viewfuse/detail/gpu/kernels/walk_locate.hpp>
#include <viewfuse/detail/gpu/plan/short_rows_job.hpp>
#include <viewfuse/detail/reduce/partial.hpp>

namespace viewfuse::detail {

/// As many as a thread has registers for, of the inputs that have a bit in `Used`.
template <class Task, std::uint64_t Used>
inline constexpr int terms_loaded_together = [] {
  constexpr index_t register_bytes = 4;
  index_t row_bytes = 0;
  for (std::size_t k = 0; k != Task::inputs; ++k)
    row_bytes += (Used >> k & 1) != 0 ? greater(Task::sizes[Task::outputs + k], register_bytes) : 0;
  return static_cast<int>(clamped(threadwise_tuning{}.loaded_row_bytes / greater(row_bytes, register_bytes), 1, 4));
}();

/// A thread's work on one leg of its walk. It takes the rows `Ns` together, each with its own copy of the program.
template <class Task, class Table, bool InPackets, class Rows = std::make_index_sequence<threadwise_rows<Task>>>
class row_walker;

template <class Task, class Table, bool InPackets, std::size_t... Ns>
class row_walker<Task, Table, InPackets, std::index_sequence<Ns...>> {
  using where = typename Task::where;
  using program = decltype(Task::program);
  static constexpr std::size_t channels = Task::channel_count;
  static constexpr std::size_t rows = sizeof...(Ns);
  static constexpr int width = InPackets ? rows : 1;
  static constexpr int moves = rows / width;
  using loaded_term = input_packets<Task, moves, width>;

 public:
  __device__ __forceinline__ row_walker(const Task& task, const Table& table, const walk_plan& plan,
                                        const walk_leg<channels>& leg)
      : task_(task), table_(table), still_inputs_(plan.still_inputs), filled_(leg.filled), cursor_(leg, table.steps) {
    if constexpr (Table::has_cases) first_term_ = table.first_terms[leg.filled];
  }

  template <bool HasOneResultARow>
  __device__ __forceinline__ void run() {
    VF_UNROLL_BY(1)
    do {
      index<rows, program> copies{(static_cast<void>(Ns), task_.program)...};
      find_statistics(copies);
      if constexpr (HasOneResultARow) {
        const loaded_term loaded = load_term<0, 0>(task_.program, 0);
        store({evaluate<0, 0, Ns>(copies[Ns], loaded, 0)...}, 0);
      } else {
        for_each_term<0, 0>(task_.program, [&](const loaded_term& loaded, int term, bool /*is_first*/) {
          store({evaluate<0, 0, Ns>(copies[Ns], loaded, term)...}, term);
        });
      }
    } while (cursor_.advance(moves));
  }

 private:
  __device__ __forceinline__ void find_statistics(index<rows, program>& copies) const {
    const auto find = [&](auto input, auto fill, auto&... parts) {
      if ((parts.f.is_known && ...)) return;
      const auto totals = totals_of<input, fill>(parts...);
      (make_known(copies[Ns], parts.f, totals[Ns]), ...);
    };
    for_each_statistic(find, copies[Ns]...);
  }

  /// Of the same statistic in each copy.
  template <std::size_t Input, std::size_t Fill, class Result, class Op, class Terms, class... Others>
  [[nodiscard]] __device__ __forceinline__ auto totals_of(const applied<Result, statistic<Op>, Terms>& first,
                                                          const Others&... others) const {
    const index<rows, const Terms*> terms{&at<0>(first.arguments), &at<0>(others.arguments)...};
    using running = few_terms_t<Op, typename Terms::result>;
    static_assert(threadwise_tuning{}.most_terms <= most_terms_in_int);
    index<rows, partial<running, where>> totals{};
    for_each_term<Input, Fill>(*terms[0], [&](const loaded_term& loaded, int term, bool is_first) {
      ((totals[Ns].started = !is_first), ...);
      (totals[Ns].add(first.f.op, converted<running>(evaluate<Input, Fill, Ns>(*terms[Ns], loaded, term))), ...);
    });
    return index<rows, typename Op::accumulator>{converted<typename Op::accumulator>(totals[Ns].get())...};
  }

  [[nodiscard]] __device__ __forceinline__ fill_mask marks_of([[maybe_unused]] int term) const {
    if constexpr (program::fills == 0) {
      return 0;
    } else if constexpr (Table::has_cases) {
      return table_.term_marks[first_term_ + term];
    } else {
      return filled_;
    }
  }

  [[nodiscard]] __device__ __forceinline__ index_t address_of(std::size_t channel, int move, int term) const {
    return cursor_.address(channel, move, table_.term_offsets[first_term_ + term][channel]);
  }

  /// A part of the program, at one term of row N.
  template <std::size_t Input, std::size_t Fill, std::size_t N, class Part>
  [[nodiscard]] __device__ __forceinline__ auto evaluate(const Part& part, const loaded_term& loaded, int term) const {
    return part.template evaluate<where, Input, Fill>(loaded.values(N / width, N % width),
                                                      {marks_of(term), task_.marks_of_fill.data()});
  }

  /// The `Place` of `input_packets`, for the inputs that have a bit in `Used`.
  template <std::uint64_t Used>
  struct term_place {
    const row_walker& walker;
    int term;

    [[nodiscard]] __device__ __forceinline__ bool is_wanted(std::size_t c) const {
      return (Used >> (c - Task::outputs) & 1) != 0 &&
             (Table::has_cases || !walker.task_.hidden(c, walker.marks_of(term)));
    }
    [[nodiscard]] __device__ __forceinline__ index_t address(std::size_t c, int move) const {
      return walker.address_of(c, move, term);
    }
  };

  /// The inputs of a part of the program.
  template <std::size_t Input, std::size_t Fill, class Part>
  [[nodiscard]] __device__ __forceinline__ loaded_term load_term(const Part& part, int term) const {
    const term_place<(live_inputs<Part> << Input)> place{*this, term};
    return loaded_term(followed<moves, Input, Fill>(task_, part, place, marks_of(term)), still_inputs_);
  }

  /// Calls `visit(loaded, term, is_first)` with the inputs of a part of the program. The loads of a group of terms are
  /// in flight together.
  template <std::size_t Input, std::size_t Fill, class Part, class Visit>
  __device__ __forceinline__ void for_each_term(const Part& part, const Visit& visit) const {
    constexpr std::uint64_t used = live_inputs<Part> << Input;
    constexpr int group = terms_loaded_together<Task, used & ~Task::index_inputs>;
    index<group, loaded_term> loaded;
    const auto load_from = [&](int first) {
      VF_UNROLL
      for (int k = 0; k < group; ++k) {
        if (k > 0 && first + k >= table_.terms) break;
        loaded[k] = load_term<Input, Fill>(part, first + k);
      }
    };
    // The loads end the loop's body. At its start the assembler would mix them with their uses, and wait several times.
    load_from(0);
    VF_UNROLL_BY(1)
    for (int first = 0; true;) {
      VF_UNROLL
      for (int k = 0; k < group; ++k) {
        visit(loaded[k], first + k, k == 0 && first == 0);
        if (first + k + 1 == table_.terms) return;
      }
      first += group;
      load_from(first);
    }
  }

  __device__ __forceinline__ void store(const index<rows, typename Task::result>& results, int term) const {
    const auto store_move = [&](const auto& packet, int move) {
      store_results<InPackets>(task_, packet, 0, [&](std::size_t c) { return address_of(c, move, term); });
    };
    if constexpr (InPackets) {
      store_move(results, 0);
    } else {
      ((cursor_.has_move(Ns) ? store_move(index<1, typename Task::result>{results[Ns]}, Ns) : void()), ...);
    }
  }

  const Task& task_;
  const Table& table_;
  std::uint32_t still_inputs_;
  fill_mask filled_;    ///< with cases, the number of the leg's
  int first_term_ = 0;  ///< of its case
  leg_cursor<channels> cursor_;
};

template <class Task, class Table, bool HasOneResultARow>
struct threadwise_kernel {
  static constexpr int min_blocks = Task::inputs <= 2 ? 4 : walk_blocks<Task::channel_count + 5>;

  __device__ __forceinline__ static void run(const Task& task, const Table& table, const walk_plan& plan,
                                             std::byte* /*shared*/) {
    const int thread = static_cast<int>(blockIdx.x) * block_threads + thread_number();
    wait_for_previous_kernel();
    if (thread >= plan.threads) return;
    VF_UNROLL_BY(1)
    for (int done = 0; done < plan.moves;) {
      const auto leg = locate_leg(task, table.folded, plan, thread, done);
      if (leg.moves == 0) return;
      done += leg.moves;
      if constexpr (threadwise_rows<Task> > 1) {
        if (plan.in_packets) {
          row_walker<Task, Table, true>(task, table, plan, leg).template run<HasOneResultARow>();
          continue;
        }
      }
      row_walker<Task, Table, false>(task, table, plan, leg).template run<HasOneResultARow>();
    }
  }
};

inline namespace VF_BUILD {

template <bool HasOneResultARow, bool HasCases = false, class Job, class Launcher>
void run_threadwise(const Job& j, const outline& o, const threadwise_plan& plan, const Launcher& launcher) {
  using table =
      std::conditional_t<HasCases, bordered_row_table<Job::channel_count>, plain_row_table<Job::channel_count>>;
  launcher.template start<threadwise_kernel<task_for<Job, false>, table, HasOneResultARow>>(
      plan.walk.blocks(), 0, make_task<false>(j, o, plan.bindings), plan.locator.as<table>(), plan.walk);
}

/// @pre the job has a plan
template <class Where, class Destination, class Tree, class Launcher>
void run_plan(const short_rows_job<Where, Destination, Tree>& whole, const Launcher& launcher) {
  run_threadwise<true, short_rows_job<Where, Destination, Tree>::has_cases>(whole.job, whole.outline, *whole.plan,
                                                                            launcher);
}

}  // namespace VF_BUILD
}  // namespace viewfuse::detail
