// The tile kernel: tables, staging, evaluation and writing. Each step has its own order, so all of them coalesce.
#pragma once

#include <viewfuse/cuda/tile_evaluate.hpp>
#include <viewfuse/cuda/tile_write.hpp>

namespace viewfuse::detail {

template <class Task, class Locator>
__device__ __forceinline__ void run_tile(const Task& task, const Locator& locator, const tile_plan<Task::inputs>& plan,
                                         std::byte* shared) {
  const tile t(plan, shared);
  t.fill_tables(task, locator);
  __syncthreads();

  bool all_staged = true;
  VF_UNROLL_BY(1)
  for (int k = 0; k < int{Task::inputs}; ++k) {
    const int channel = int{Task::outputs} + k;
    const bool wanted = plan.stages[k].capacity > 0;
    all_staged &= wanted && stage(t, plan.stages[k], task.operands[channel], channel, k);
    if (k + 1 == Task::inputs) finish_copies();
    if (wanted || k + 1 == Task::inputs) __syncthreads();
  }

  VF_UNROLL_BY(1)
  for (int first_row = 0; first_row < t.rows; first_row += plan.pass_rows) {
    if (first_row > 0) __syncthreads();
    if (Task::has_narrow_input && all_staged) {
      tile_evaluator<Task, Task::has_narrow_input>(task, t, first_row).run();
    } else {
      tile_evaluator<Task, false>(task, t, first_row).run();
    }
    __syncthreads();
    if (Task::outputs == 1 && plan.dense_rows) {
      write_dense_rows(t, first_row, sizeof(typename Task::result));
    } else {
      write_elements(task, t, first_row);
    }
  }
}

}  // namespace viewfuse::detail
