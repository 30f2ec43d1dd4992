// Combines a run of a task's elements into a row of accumulators.
#pragma once

#include <viewfuse/detail/cpu/kernels/evaluate.hpp>
#include <viewfuse/detail/cpu/kernels/lookahead.hpp>
#include <viewfuse/detail/lower/reduction.hpp>

namespace viewfuse::detail::cpu {

template <class Task, class Op>
struct accumulate_kernel {
  static constexpr auto widest_set = widest_set_for<Task, built_in_functor<Op>>;
  /// As in `evaluate_kernel`, a loop of constant length.
  static constexpr index_t batch = 16;
  using accumulator = typename Task::result;
  using located = place<Task::channel_count>;

  const Task& task;
  const Op& op;
  instruction_set set;
  index<Task::channel_count> ahead{};  ///< from an element, in bytes, to one that will soon be wanted

  /// Sets `totals[k]` to element k of a run if it is `Fresh`, and else combines that with `totals[k & mask]`.
  template <bool Fresh>
  void add_run(const located& start, index_t count, accumulator* totals, index_t mask) const {
    const bool vectorises = start.filled == 0 && start.slope == dense(start).slope && (mask & batch / 2) != 0;
    const index_t batched = vectorises ? count / batch * batch : 0;
    if (batched > 0) run_on<accumulate_kernel>(set, this, &start, batched, totals, mask, number<Fresh>{});
    const located local = start;  // which no store can alias
    for (index_t k = batched; k < count; ++k) add<Fresh>(totals[k & mask], local, k);
  }

  template <int Width, std::size_t Fresh>
  VF_SIMD_INLINE static void run(const accumulate_kernel* shared, const located* start, index_t count,
                                 accumulator* __restrict totals, index_t mask, number<Fresh> /*fresh*/) {
    const loop_copy<Task> task = shared->task;
    const accumulate_kernel self{task, shared->op, shared->set, shared->ahead};
    const located from = dense(*start);
    for (index_t first = 0; first < count; first += batch) {
      self.prefetch(from, first);
      accumulator* const into = totals + (first & mask);
      VF_INDEPENDENT_ITERATIONS
      for (index_t k = 0; k < batch; ++k) self.add<Fresh>(into[k], from, first + k);
    }
  }

 private:
  /// With constant slopes and no fills, which lets the compiler vectorise a loop.
  VF_SIMD_INLINE static located dense(located start) {
    start.filled = 0;
    for_numbers<Task::inputs>(
        [&](auto k) { start.slope[Task::outputs + k] = sizeof(typename Task::template input<k>); });
    return start;
  }

  VF_SIMD_INLINE void prefetch(const located& start, index_t first) const {
    VF_UNROLL
    for (std::size_t c = Task::outputs; c < Task::channel_count; ++c) {
      const index_t address = task.addresses[c] + start.offset[c] + first * start.slope[c] + ahead[c];
      for (index_t k = 0; k < batch * start.slope[c]; k += cache_line) prefetch_line(address + k);
    }
  }

  template <bool Fresh>
  VF_SIMD_INLINE void add(accumulator& total, const located& start, index_t k) const {
    const accumulator value = task.evaluate(task.load_along(start, k), start.filled);
    if constexpr (Fresh) {
      total = value;
    } else {
      total = op(total, value);
    }
  }
};

}  // namespace viewfuse::detail::cpu
