// The walk kernel, which runs any program.
#pragma once

#include <viewfuse/detail/gpu/kernels/batch.hpp>
#include <viewfuse/detail/gpu/kernels/input_packets.hpp>
#include <viewfuse/detail/gpu/kernels/packet.hpp>
#include <viewfuse/detail/gpu/kernels/walk_locate.hpp>

namespace viewfuse::detail {

/// A thread's work on one leg of its walk, `Width` elements at a time. With `HasSteadyCounters` none of those changes
/// along the leg, so the compiler works out what follows from them only once.
template <class Task, int Width, bool InPackets, bool HasSteadyCounters = false>
class leg_walker {
  using leg = walk_leg<Task::channel_count>;
  using steps = index<Task::channel_count, int>;
  using result = typename Task::result;
  static constexpr walk_facts facts = walk_facts_of<Task, HasSteadyCounters>;
  static constexpr int batch = InPackets ? facts.packet_batch : facts.batch;

  using loaded_batch = input_packets<Task, batch, Width, InPackets>;

  /// The `Inputs` of a `batch_evaluator`, for one move.
  struct inputs_at {
    const loaded_batch& loaded;
    int move;

    template <std::size_t K>
    [[nodiscard]] __device__ __forceinline__ auto get(int number) const {
      return narrowed<K>(loaded.template get<K>(move, number));
    }
  };

 public:
  /// `filled` is the leg's marks, or a constant that spares the tests.
  __device__ __forceinline__ leg_walker(const Task& task, const walk_plan& plan, const steps& usual, const leg& own,
                                        fill_mask filled)
      : task_(task), plan_(plan), leg_(own), filled_(filled), cursor_(own, usual) {}

  /// Issues the loads of a batch before it uses any.
  __device__ __forceinline__ void run() {
    prefetcher<Task> ahead(plan_);
    // The loads end the loop's body. At its start the assembler would mix them with their uses, and wait several times.
    loaded_batch loaded = load_batch();
    VF_UNROLL_BY(1)
    while (true) {
      ahead.keep_ahead_of(cursor_, batch);
      VF_UNROLL
      for (int move = 0; move < batch; ++move) {
        if (!cursor_.has_move(move)) break;
        store(evaluate_batch<Width>(task_, task_.program, inputs_at{loaded, move}, filled_), move);
      }
      if (!cursor_.advance(batch)) return;
      loaded = load_batch();
    }
  }

  /// Loads an input only where the program reaches it, and so spends nothing on parts that fills hide.
  __device__ __forceinline__ void run_lazily() {
    constexpr int moves = lazy_batch<Task>;
    prefetcher<Task> ahead(plan_);
    VF_UNROLL_BY(1)
    do {
      ahead.keep_ahead_of(cursor_, moves);
      const auto results = evaluate_batch<moves>(task_, task_.program, *this, filled_);
      VF_UNROLL
      for (int move = 0; move < moves; ++move) {
        if (cursor_.has_move(move)) store({results[move]}, move);
      }
    } while (cursor_.advance(moves));
  }

  template <std::size_t K>
  [[nodiscard]] __device__ __forceinline__ auto get(int move) const {
    return narrowed<K>(Task::template load<K>(address(Task::outputs + K, move)));
  }

  [[nodiscard]] __device__ __forceinline__ bool is_wanted(std::size_t channel) const {
    return !task_.hidden(channel, filled_);
  }

  [[nodiscard]] __device__ __forceinline__ index_t address(std::size_t channel, int move) const {
    const bool is_steady = HasSteadyCounters && Task::is_counter(channel);
    return is_steady ? leg_.address[channel] : cursor_.address(channel, move);
  }

 private:
  /// Tells the compiler that a walk's counters fit in an `int`, which becomes a float four times as fast.
  template <std::size_t K, class Value>
  __device__ __forceinline__ static Value narrowed(const Value& value) {
    if constexpr (Task::is_counter(Task::outputs + K)) {
      return pun<Value>(index_t{static_cast<int>(pun<index_t>(value))});
    } else {
      return value;
    }
  }

  [[nodiscard]] __device__ __forceinline__ loaded_batch load_batch() const {
    return loaded_batch(followed<batch>(task_, task_.program, *this, filled_), plan_.still_inputs);
  }

  __device__ __forceinline__ void store(const index<Width, result>& results, int move) const {
    store_results<InPackets>(task_, results, filled_, [&](std::size_t c) { return cursor_.address(c, move); });
  }

  const Task& task_;
  const walk_plan& plan_;
  const leg& leg_;
  fill_mask filled_;
  leg_cursor<Task::channel_count> cursor_;
};

/// `MayFill` is false if nothing in the job has a fill.
template <class Task, class Data, bool MayFill>
struct walk_kernel {
  static constexpr int min_blocks = walk_blocks<Task::channel_count>;

  __device__ __forceinline__ static void run(const Task& task, const walk_locator<Task::channel_count, Data>& locator,
                                             const walk_plan& plan, std::byte* shared) {
    const auto& table = locator.table;
    wait_for_previous_kernel();
    const int thread = static_cast<int>(blockIdx.x) * block_threads + thread_number();
    if (thread >= plan.threads) return;
    VF_UNROLL_BY(1)
    for (int done = 0; done < plan.moves;) {
      const auto leg = table.is_folded
                           ? locate_leg(task, table.folded, plan, thread, done)
                           : locate_leg(task, table.formula, table.steps, locator.data, plan, thread, done, shared);
      if (leg.moves == 0) return;
      walk(task, plan, table.steps, leg);
      done += leg.moves;
    }
  }

 private:
  __device__ __forceinline__ static void walk(const Task& task, const walk_plan& plan,
                                              const index<Task::channel_count, int>& steps,
                                              const walk_leg<Task::channel_count>& leg) {
    constexpr int packet = walk_facts_of<Task>.packet;
    const fill_mask filled = MayFill ? leg.filled : 0;
    if constexpr (packet > 0) {
      if (plan.in_packets) return leg_walker<Task, packet, true>(task, plan, steps, leg, filled).run();
    }
    if constexpr (Task::counters >= walk_tuning{}.many_counters) {
      if (plan.has_steady_counters) return leg_walker<Task, 1, false, true>(task, plan, steps, leg, filled).run();
    }
    using by_elements = leg_walker<Task, 1, false>;
    // With more than a few inputs, legs that no fill touches repay a loop of their own. A warp takes one loop or the
    // other, as it would else take the time of both.
    if constexpr (MayFill && !Task::joins_parts && Task::inputs > few_walked_inputs / 2) {
      if (all_lanes_agree(filled == 0)) return by_elements(task, plan, steps, leg, 0).run();
    }
    if constexpr (MayFill && Task::inputs > few_walked_inputs && Task::indirections == 0) {
      by_elements(task, plan, steps, leg, filled).run_lazily();
    } else {
      by_elements(task, plan, steps, leg, filled).run();
    }
  }
};

}  // namespace viewfuse::detail
