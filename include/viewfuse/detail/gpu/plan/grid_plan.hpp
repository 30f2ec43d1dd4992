// What the GPU's grid kernel is told.
#pragma once

#include <viewfuse/detail/gpu/plan/gpu_facts.hpp>

#include <viewfuse/detail/lower/locator.hpp>

namespace viewfuse::detail {

/// The rows of so many fit in a block's shared memory.
inline constexpr std::size_t most_grid_channels = 128;

struct grid_plan {
  static constexpr int block_columns = block_threads - warp_threads;
  static constexpr int batch = 4;                         ///< rows that a thread evaluates together
  static constexpr int most_rows = warp_threads - batch;  ///< in whole batches, with a lane to spare

  axis_group columns;
  axis_group rows;
  divider blocks_across;
  int block_rows = 0;  ///< 0 if there is no plan
  index<most_grid_channels, bool> ignores_rows{};
  index<most_grid_channels, bool> ignores_columns{};

  [[nodiscard]] index_t blocks() const { return blocks_across.divisor() * ceil_div(rows.size, block_rows); }

  /// Whether so many channels from `first` on all depend on the column alone, or all on the row.
  [[nodiscard]] VF_INLINE bool follow_one_side(std::size_t first, std::size_t count) const {
    bool follow_columns = true;
    bool follow_rows = true;
    for (std::size_t c = first; c < first + count; ++c) {
      follow_columns &= ignores_rows[c];
      follow_rows &= ignores_columns[c];
    }
    return follow_columns || follow_rows;
  }
};

/// The columns are the fewest of the first axes that fill their blocks, and are tied to no row.
template <class = on_demand>
VF_PLANNER grid_plan plan_grid(const layout& l, const gpu_traits& gpu) {
  constexpr grid_tuning tuned;
  for (const linear_sum& offset : l.addresses.offsets) {
    if (!interval{INT32_MIN, INT32_MAX}.holds(range_of(l.addresses.steps, offset))) return {};
  }
  const axis_list axes = l.folded.axes;
  for (index_t count = 1; count < axes.size(); ++count) {
    const index_t columns = size_of(axes.first(count));
    const index_t rows = size_of(axes.after(count));
    if (columns < grid_plan::block_columns || rows < tuned.least_rows || !can_split(axes, count, false)) continue;
    const index_t across = ceil_div(columns, grid_plan::block_columns);
    const index_t wanted = ceil_div(across * rows, tuned.blocks_a_multiprocessor * gpu.multiprocessors);
    grid_plan plan{
        axis_group(axes.first(count)), axis_group(axes.after(count)), divider(across),
        static_cast<int>(clamped(round_up(wanted, grid_plan::batch), tuned.least_rows, grid_plan::most_rows))};
    for (index_t c = 0; c < l.channels(); ++c) {
      const axis_set followed = l.addresses.steps.axes_of(l.addresses.offsets[c]);
      plan.ignores_rows[c] = (followed & plan.rows.members) == 0;
      plan.ignores_columns[c] = (followed & plan.columns.members) == 0;
    }
    return plan;
  }
  return {};
}

}  // namespace viewfuse::detail
