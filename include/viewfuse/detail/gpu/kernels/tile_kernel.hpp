// The tile kernel: tables, evaluation into shared memory, and writing. Each step has its own order, so all coalesce.
#pragma once

#include <viewfuse/detail/gpu/kernels/tile_evaluate.hpp>
#include <viewfuse/detail/gpu/kernels/tile_narrow.hpp>
#include <viewfuse/detail/gpu/kernels/tile_paint.hpp>
#include <viewfuse/detail/gpu/kernels/tile_stage.hpp>
#include <viewfuse/detail/gpu/kernels/tile_write.hpp>

namespace viewfuse::detail {

template <class Task, class Locator>
__device__ __forceinline__ void run_tile(const Task& task, const Locator& locator, const tile_plan<Task::inputs>& plan,
                                         std::byte* shared) {
  const tile t(plan, shared);
  if constexpr (!is_folded<Locator>) wait_for_previous_kernel();  // rules may read arrays
  const bool met_fill = t.fill_tables(task, locator);
  if constexpr (facts_of<Task>.moves_narrow) {
    if (plan.by_octets) narrow_mover(task, t).classify_entries();
  }
  [[maybe_unused]] const bool has_fills = __syncthreads_or(met_fill) != 0;
  if constexpr (is_folded<Locator>) wait_for_previous_kernel();

  if constexpr (Task::inputs > 1) {
    for_numbers<Task::inputs>([&](auto k) {
      if constexpr (!std::same_as<typename Task::template input<k>, position>) {
        if (plan.stages[k].pitch == 0) return;
        stage<k>(task, t, plan.stages[k]);
        __syncthreads();
      }
    });
  }

  if constexpr (facts_of<Task>.moves_narrow) {
    plan.by_octets ? narrow_mover(task, t).run() : tile_evaluator(task, t).run();
  } else {
    tile_evaluator(task, t).run();
  }
  if (Task::inputs > 1 && plan.stores_directly) return;
  __syncthreads();

  if constexpr (Task::only_moves && Task::has_fills) {
    if (has_fills) paint_fills(task, t);
  }

  if (Task::outputs == 1 && plan.dense_rows) {
    dense_writer<bytes_of<typename Task::result>, facts_of<Task>.word>(t).run();
  } else {
    write_elements(task, t);
  }
}

}  // namespace viewfuse::detail
