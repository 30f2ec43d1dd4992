// The tile kernel: tables, evaluation into shared memory, and writing. Each step has its own order, so all coalesce.
#pragma once

#include <viewfuse/detail/gpu/kernels/tile_evaluate.hpp>
#include <viewfuse/detail/gpu/kernels/tile_narrow.hpp>
#include <viewfuse/detail/gpu/kernels/tile_paint.hpp>
#include <viewfuse/detail/gpu/kernels/tile_write.hpp>

namespace viewfuse::detail {

template <class Task, class Locator>
struct tile_kernel {
  /// Fewer would leave too few loads in flight, unless each thread has many.
  static constexpr int min_blocks = Task::widest > 16 ? 2 : Task::widest == 3 ? 4 : 6;

  __device__ __forceinline__ static void run(const Task& task, const Locator& locator, const tile_plan& plan,
                                             std::byte* shared) {
    const tile t(plan, shared);
    if constexpr (Locator::reads_memory) wait_for_previous_kernel();
    const bool met_fill = t.fill_tables(task, locator);
    if constexpr (facts_of<Task>.moves_narrow) {
      if (plan.by_octets) narrow_mover(task, t).classify_entries();
    }
    [[maybe_unused]] const bool has_fills = __syncthreads_or(met_fill) != 0;
    if constexpr (!Locator::reads_memory) wait_for_previous_kernel();

    if constexpr (facts_of<Task>.moves_narrow) {
      plan.by_octets ? narrow_mover(task, t).run() : tile_evaluator(task, t).run();
    } else {
      tile_evaluator(task, t).run();
    }
    __syncthreads();

    if constexpr (Task::only_moves) {
      if (has_fills) paint_fills(task, t);
    }

    if (plan.dense_rows) {
      dense_writer<bytes_of<typename Task::result>, facts_of<Task>.word>(t).run();
    } else {
      write_elements(task, t);
    }
  }
};

}  // namespace viewfuse::detail
