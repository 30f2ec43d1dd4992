// Sorts the axes of a job with reductions into those along its rows and those across them.
#pragma once

#include <bit>
#include <viewfuse/detail/lower/locator.hpp>

namespace viewfuse::detail {

struct row_axis_lists {
  folded_axes along;  ///< in the order of the largest input; empty if the job has no such rows
  folded_axes across;
};

inline bool have_same_offsets(const fold& f, index_t first, index_t second) {
  bool are_same = f.start[first] == f.start[second];
  for (const folded_axis& a : f.axes) {
    for (const piece& p : a.pieces) are_same &= p.lines[first] == p.lines[second];
  }
  return are_same;
}

/// The `numbering_channels` of a job whose destination stands still along its rows.
inline constexpr index_t numbered_by_destination = 1;

/// A layout's axes, merged. Rows have `length` elements, and `numbering_channels` has a bit for each channel whose
/// offset tells them apart.
template <class = on_demand>
VF_PLANNER row_axis_lists axes_of_rows(const layout& l, index_t length, index_t numbering_channels) {
  if (l.obstacle != nullptr || !l.folded.exact) return {};
  const index_t numbering = std::countr_zero(static_cast<std::uint64_t>(numbering_channels));
  for (index_t c = 0; c < l.channels(); ++c) {
    if ((numbering_channels >> c & 1) != 0 && !have_same_offsets(l.folded, c, numbering)) return {};
  }
  folded_axes along;
  folded_axes across;
  for (const folded_axis& a : l.folded.axes) (advances_by(a, numbering, 0) ? along : across).push_back(a);
  if (size_of(along) != length) return {};
  sort_by_slope(along, l.largest_input());
  if (along.empty()) along.push_back(unit_axis(l.channels()));
  if (across.empty()) across.push_back(unit_axis(l.channels()));
  return {merged(along, l.guards), merged(across, l.guards)};
}

}  // namespace viewfuse::detail
