// The grid kernel, for programs that look indices up along both their columns and their rows, as a resize does. A walk
// would evaluate the formula for each element. Here a block does so once for each of its columns and rows.
#pragma once

#include <viewfuse/detail/gpu/kernels/thread.hpp>
#include <viewfuse/detail/gpu/plan/grid_plan.hpp>

namespace viewfuse::detail {

/// `MayFill` is false if nothing in the job has a fill.
template <class Task, bool MayFill>
struct grid_kernel {
  using located = place<Task::channel_count>;
  struct row_start {
    index<Task::channel_count> offset;
    fill_mask filled;
  };
  static constexpr int min_blocks = 1;
  static constexpr int shared_bytes = warp_threads * sizeof(row_start);

  template <class Locator>
  __device__ __forceinline__ static void run(const Task& task, const Locator& locator, const grid_plan& plan,
                                             std::byte* shared) {
    auto* const rows = reinterpret_cast<row_start*>(shared);
    index_t block = blockIdx.x;
    const index_t column = plan.blocks_across.take_remainder(block) * grid_plan::block_columns + thread_number();
    const index_t first_row = block * plan.block_rows;
    const auto row_count = static_cast<int>(lesser<index_t>(plan.block_rows, plan.rows.size - first_row));
    wait_for_previous_kernel();

    // The last warp locates the rows, and its spare lanes row 0, which the columns' offsets include already.
    const int lane = thread_number() - grid_plan::block_columns;
    const bool has_column = lane < 0 && column < plan.columns.size;
    const index_t flat = has_column ? column : lane >= 0 && lane < row_count ? first_row + lane : 0;
    located own = locator.locate(lane < 0 ? plan.columns : plan.rows, flat);
    if (lane >= 0) rows[lane] = {own.offset, own.filled};
    __syncthreads();
    if (!has_column) return;

    VF_UNROLL
    for (std::size_t c = 0; c < Task::channel_count; ++c) own.offset[c] -= rows[warp_threads - 1].offset[c];
    VF_UNROLL_BY(1)
    for (int r = 0; r < row_count; ++r) {
      located element{own.offset, {}, MayFill ? own.filled | rows[r].filled : 0};
      VF_UNROLL
      for (std::size_t c = 0; c < Task::channel_count; ++c) element.offset[c] += rows[r].offset[c];
      task.assign(element);
    }
  }
};

}  // namespace viewfuse::detail
