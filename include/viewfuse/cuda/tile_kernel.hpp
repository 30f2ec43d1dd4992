// The tile kernel: tables, staging, evaluation and writing. Each step has its own order, so all of them coalesce.
#pragma once

#include <viewfuse/cuda/tile_evaluate.hpp>
#include <viewfuse/cuda/tile_write.hpp>

namespace viewfuse::detail {

template <class Task, class Locator>
__device__ __forceinline__ void run_tile(const Task& task, const Locator& locator, const tile_plan<Task::inputs>& plan,
                                         std::byte* shared) {
  const tile t(plan, shared);
  const bool has_fills = __syncthreads_or(t.fill_tables(task, locator)) != 0;

  int staged = 0;
  VF_UNROLL_BY(1)
  for (int k = 0; k < int{Task::inputs}; ++k) {
    if (plan.stages[k].capacity == 0) continue;
    const int channel = int{Task::outputs} + k;
    staged += stage(t, plan.stages[k], task.operands[channel], channel, k) ? 1 : 0;
    finish_copies();
    __syncthreads();
  }

  if (Task::has_narrow_input && staged == Task::inputs) {
    tile_evaluator<Task, Task::has_narrow_input>(task, t).run();
  } else {
    tile_evaluator<Task, false>(task, t).run();
  }
  __syncthreads();
  if (Task::only_moves && has_fills) {
    paint_fills(task, t);
    __syncthreads();
  }

  if (Task::outputs == 1 && plan.dense_rows) {
    write_dense_rows<bytes_of<typename Task::result>>(t);
  } else {
    write_elements(task, t);
  }
}

}  // namespace viewfuse::detail
