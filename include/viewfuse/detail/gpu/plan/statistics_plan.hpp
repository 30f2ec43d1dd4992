// The plan for a tree that uses statistics of its rows. A team of threads takes a row, and passes over it once for each
// statistic and once for the results. Only the first pass misses the caches.
#pragma once

#include <viewfuse/detail/gpu/plan/gpu_facts.hpp>
#include <viewfuse/detail/gpu/plan/packet_check.hpp>
#include <viewfuse/detail/lower/locator.hpp>

namespace viewfuse::detail {

/// A row is some equal parts, each of which is straight. The pieces along a part and across the parts come first, and
/// their starts are in the locator's own.
template <std::size_t C>
using statistics_locator = folded_locator<C, 2 * max_planned_rank>;
inline constexpr int row_axes = 2;

struct row_teams {
  axis_group rows;
  int length = 0;  ///< of a row; 0 if there is no plan
  divider part_packets;
  int log_team = 0;
  bool in_packets = false;         ///< if not, a row is one part
  std::uint32_t still_inputs = 0;  ///< bit k: input k is the same all along a part

  [[nodiscard]] VF_INLINE int team() const { return 1 << log_team; }
  [[nodiscard]] launch_size size() const {
    return {ceil_div(rows.size << log_team, block_threads), greater(team() / block_threads, 1)};
  }
};

struct statistics_plan {
  row_teams teams;
  mark_meanings marks;
  stored_locator locator;
};

struct statistics_request {
  index_t length;             ///< of a row
  index_t numbering_channel;  ///< whose offset is the number of the row
  index_t packet;
  index_t most_cluster_blocks;
};

/// The threads for a row of so many loads, each of `load_bytes`. Each thread has at least one.
inline index_t team_for(index_t loads, index_t load_bytes, index_t rows, index_t most_cluster_blocks) {
  constexpr statistics_tuning tuned;
  const index_t share = clamped(tuned.lane_bytes / load_bytes, 1, tuned.lane_loads);
  index_t team = greater(power_of_two_from(ceil_div(loads, share)), ceil_div(sector_bytes, load_bytes));
  // Teams of several warps need barriers, and those of several blocks slower ones.
  if (team == 2 * warp_threads || team == 2 * block_threads) team /= 2;
  while (team * rows < tuned.enough_threads && team < block_threads) team *= 2;
  return power_of_two_to(lesser(lesser(team, loads), most_cluster_blocks * block_threads));
}

/// A layout's axes, merged: two along the rows, in the order of the largest input, and at least one across them.
struct row_axis_lists {
  folded_axes along;  ///< empty if the rows are not so simple
  folded_axes across;
};

template <class = on_demand>
VF_PLANNER row_axis_lists axes_of_rows(const layout& l, const statistics_request& request) {
  folded_axes along;
  folded_axes across;
  for (const folded_axis& a : l.folded.axes)
    (advances_by(a, request.numbering_channel, 0) ? along : across).push_back(a);
  sort_by_slope(along, l.largest_input());
  row_axis_lists found{merged(along, l.guards), merged(across, l.guards)};
  while (found.along.size() < row_axes) found.along.push_back(unit_axis(l.channels()));
  if (found.across.empty()) found.across.push_back(unit_axis(l.channels()));

  bool is_simple = count_pieces(found.along) == row_axes && size_of(found.along) == request.length;
  is_simple &= request.length <= longest_int_axis && size_of(found.across) <= INT32_MAX - block_threads;
  for (const folded_axis& a : found.along) {
    for (const line& channel : a.pieces[0].lines) is_simple &= magnitude(channel.slope) <= INT32_MAX / request.packet;
  }
  return is_simple ? found : row_axis_lists{};
}

template <class = on_demand>
VF_PLANNER row_teams choose_teams(const layout& l, const row_axis_lists& axes, const statistics_request& request) {
  constexpr statistics_tuning tuned;
  const folded_axis& part = axes.along[0];
  const index_t first_moving = advances_by(part, 0, 0) ? l.outputs : 0;
  const bool in_packets =
      request.packet > 1 &&
      packet_check(l, joined_lists(axes.along, axes.across), request.packet).passes_from(first_moving);
  if (!in_packets && part.extent < request.length) return {};

  const index_t lead = l.largest_input();
  const index_t row_stride = magnitude(usual_slope(axes.across[0], lead));
  const bool rows_lie_side_by_side =
      axes.across[0].extent >= warp_threads && row_stride != 0 && row_stride < magnitude(usual_slope(part, lead));
  const index_t width = in_packets ? request.packet : 1;
  const index_t loads = request.length / width;
  const index_t load_bytes = width * greater(l.operands[lead].size, 1);
  const index_t rows = size_of(axes.across);
  const index_t team = rows_lie_side_by_side ? 1 : team_for(loads, load_bytes, rows, request.most_cluster_blocks);
  const index_t longest_share = team * rows < tuned.enough_threads ? tuned.longest_lone_share : tuned.longest_share;
  if (ceil_div(loads, team) > longest_share) return {};
  return {axis_group(axes.across, row_axes),
          static_cast<int>(request.length),
          divider(part.extent / width),
          std::countr_zero(static_cast<unsigned>(team)),
          in_packets,
          still_inputs(l, part)};
}

template <std::size_t C>
VF_PLANNER statistics_plan plan_statistics(const outline& o, const statistics_request& request) {
  const layout l = layout_maker::of(o, statistics_locator<C>::capacity - row_axes - 1);
  if (l.obstacle != nullptr || !l.folded.exact) return {};
  const row_axis_lists axes = axes_of_rows(l, request);
  if (axes.along.empty()) return {};
  statistics_locator<C> locator(l.folded, axes.along, axes.across);
  for (const auto& along : span_of(locator.pieces.data(), row_axes)) {
    for (std::size_t c = 0; c < C; ++c) locator.start[c] += along.offset[c];
    locator.always_filled |= along.filled;
  }
  return {choose_teams(l, axes, request), mark_meanings(l), stored_locator(locator, true)};
}

}  // namespace viewfuse::detail
