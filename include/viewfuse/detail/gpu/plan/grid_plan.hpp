// What the GPU's grid kernel is told.
#pragma once

#include <viewfuse/detail/gpu/plan/reuse.hpp>
#include <viewfuse/detail/gpu/plan/walk_plan.hpp>

namespace viewfuse::detail {

struct grid_plan {
  static constexpr int most_columns = block_threads - warp_threads;
  static constexpr int batch = 4;  ///< rows that a thread evaluates together
  /// A block takes its rows in *rounds* of so many, which one warp locates: whole batches, with a lane to spare.
  static constexpr int round_rows = warp_threads - batch;

  axis_group columns;
  axis_group rows;
  divider blocks_across;
  int block_columns = 0;
  int block_rows = 0;                   ///< 0 if there is no plan
  std::uint64_t prefetched_inputs = 0;  ///< a bit for each
  bool has_tables = false;              ///< it follows from the program
  index<max_channels, bool> ignores_rows{};
  index<max_channels, bool> ignores_columns{};

  [[nodiscard]] index_t blocks() const { return blocks_across.divisor() * ceil_div(rows.size, block_rows); }

  /// The elements that the blocks could do.
  [[nodiscard]] index_t room() const { return blocks_across.divisor() * most_columns * rows.size; }

  /// Whether so many channels from `first` on all depend on the column alone, or all on the row.
  [[nodiscard]] bool follow_one_side(std::size_t first, std::size_t count) const {
    bool follow_columns = true;
    bool follow_rows = true;
    for (std::size_t c = first; c < first + count; ++c) {
      follow_columns &= ignores_rows[c];
      follow_rows &= ignores_columns[c];
    }
    return follow_columns || follow_rows;
  }
};

/// Whether some axes move a channel, or the index of the indirection that it is part of.
VF_PLANNER inline bool is_moved_by(const layout& l, axis_list axes, index_t channel) {
  axis_set members = 0;
  for (const folded_axis& a : axes) members |= only_axis(a.id);
  if (!l.folded.exact) return (l.addresses.steps.axes_of(l.addresses.offsets[channel]) & members) != 0;
  const int indirection = l.operands[channel].indirection;
  bool is_moved = false;
  for (index_t c = 0; c < l.channels(); ++c) {
    const bool is_alike = c == channel || (indirection != no_node && l.operands[c].indirection == indirection);
    is_moved |= is_alike && reach(axes, c).length() > 1;
  }
  return is_moved;
}

/// Whether every offset is one of a column plus one of a row, in an `int`, if so many of the first axes are columns.
VF_PLANNER inline bool is_grid(const layout& l, axis_list axes, index_t count) {
  // A fill may change an index along an axis that moves none of its channels.
  bool is_sum = can_split(axes, count, l.folded.exact) && !(l.folded.exact && l.has_filled_indices);
  for (index_t c = 0; c < l.channels(); ++c) {
    const operand& own = l.operands[c];
    const bool fits = interval{INT32_MIN, INT32_MAX}.holds(range_of(l.addresses.steps, l.addresses.offsets[c]));
    is_sum &= fits && (own.indirect_grain == 0 || (l.folded.exact && own.size > 0 && own.span.size() <= INT32_MAX));
    if (!l.folded.exact || own.indirection == no_node) continue;
    is_sum &=
        own.indirect_grain == 0 && !(is_moved_by(l, axes.first(count), c) && is_moved_by(l, axes.after(count), c));
  }
  return is_sum;
}

/// The columns are so many of the first axes. 0 rows if there would be too few of either.
inline grid_plan grid_of(axis_list axes, index_t count, const gpu_traits& gpu) {
  constexpr grid_tuning tuned;
  const index_t columns = size_of(axes.first(count));
  const index_t rows = size_of(axes.after(count));
  if (columns < tuned.least_columns || rows < tuned.least_rows || greater(columns, rows) > longest_int_axis) return {};
  const index_t across = ceil_div(columns, grid_plan::most_columns);
  const index_t resident_blocks = tuned.blocks_a_multiprocessor * gpu.multiprocessors;
  const index_t rounds =
      lesser(across * rows / (grid_plan::round_rows * resident_blocks * tuned.least_waves), tuned.most_rounds);
  const index_t wanted_rows = round_up(ceil_div(across * rows, resident_blocks), grid_plan::batch);
  const index_t block_rows =
      clamped(wanted_rows, tuned.least_rows, greater<index_t>(rounds, 1) * grid_plan::round_rows);
  return {axis_group(axes.first(count)), axis_group(axes.after(count), count_pieces(axes.first(count))),
          divider(across), static_cast<int>(round_up(ceil_div(columns, across), warp_threads)),
          static_cast<int>(block_rows)};
}

/// `axes` are the layout's, merged. The columns are the fewest of the first, unless more leave far fewer threads idle.
template <class = on_demand>
VF_PLANNER grid_plan plan_grid(const layout& l, axis_list axes, const gpu_traits& gpu) {
  grid_plan best;
  for (index_t count = 1; count < axes.size(); ++count) {
    const grid_plan plan = grid_of(axes, count, gpu);
    if (plan.block_rows == 0 || !is_grid(l, axes, count)) continue;
    if (best.block_rows == 0 || 100 * plan.room() < grid_tuning{}.less_room_percent * best.room()) best = plan;
  }
  for (index_t c = 0; c < l.channels() && best.block_rows > 0; ++c) {
    best.ignores_rows[c] = !is_moved_by(l, axes.after(best.columns.count), c);
    best.ignores_columns[c] = !is_moved_by(l, axes.first(best.columns.count), c);
  }
  if (l.operands[l.largest_input()].span.size() > gpu.l2_bytes / 2) best.prefetched_inputs = large_reads(l);
  return best;
}

}  // namespace viewfuse::detail
