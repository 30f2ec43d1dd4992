// The plan for a tree that uses statistics of its rows. A team of threads takes a row, and passes over it once for each
// statistic and once for the results. Only the first pass goes to main memory.
#pragma once

#include <viewfuse/detail/gpu/plan/gpu_facts.hpp>
#include <viewfuse/detail/gpu/plan/packet_check.hpp>
#include <viewfuse/detail/gpu/plan/reuse.hpp>
#include <viewfuse/detail/gpu/plan/row_axes.hpp>

namespace viewfuse::detail {

/// A row is some equal parts, each of which is straight. The pieces along a part and across the parts come first, and
/// their starts are in the locator's own.
template <std::size_t C>
using statistics_locator = folded_locator<C, 2 * max_planned_rank>;
inline constexpr int row_axes = 2;

/// Two slots for each warp of a block, in which the warps of a team combine their totals.
inline constexpr int team_shared_bytes = 2 * block_threads / warp_threads * max_planned_element;

/// A read that stays in shared memory between passes, where the parts of its rows lie end to end.
struct kept_read {
  std::uint32_t channels = 0;  ///< a bit for each that makes it
  std::size_t channel = 0;     ///< one of those
  int packet_bytes = 0;
  int part_bytes = 0;  ///< from one part to the next in global memory
  int slice_bytes = 0;
  int bytes = 0;  ///< in a block
};

/// Each block of a team takes a *slice* of the row, which is all of it unless the team is a cluster.
struct row_teams {
  axis_group rows;
  int length = 0;  ///< of a row; 0 if there is no plan
  int packets = 0;
  divider part_packets;
  int log_team = 0;
  int log_lanes = 0;               ///< that a team has in one block
  bool in_packets = false;         ///< if not, a row is one part, and a packet one element
  std::uint32_t still_inputs = 0;  ///< bit k: input k is the same all along a part
  kept_read kept{};
  /// If so, neighbouring threads take neighbouring rows, and a team's threads are spread evenly over their block.
  bool is_interleaved = false;
  std::uint64_t prefetched_inputs = 0;  ///< a bit for each

  [[nodiscard]] VF_INLINE int team() const { return 1 << log_team; }
  [[nodiscard]] VF_INLINE int start_of_slice(int slice) const { return slice * packets >> (log_team - log_lanes); }
  [[nodiscard]] launch_size size() const {
    return {ceil_div(rows.size << log_team, block_threads), greater(team() / block_threads, 1)};
  }
};

struct statistics_plan {
  row_teams teams;
  task_bindings bindings;
  stored_locator locator;
};

struct statistics_request {
  index_t length;              ///< of a row
  index_t numbering_channels;  ///< a bit for each whose offset is the number of the row
  index_t packet;
  index_t most_cluster_blocks;
  index_t most_kept_bytes;
  index_t l2_bytes;
  index_t interleaved_share;  ///< the elements of a thread, if rows lie side by side
};

/// The threads for a row of so many loads, each of `load_bytes`. Each thread has at least one.
inline index_t team_for(index_t loads, index_t load_bytes, index_t rows, index_t most_cluster_blocks) {
  constexpr statistics_tuning tuned;
  const index_t share = clamped(tuned.lane_bytes / load_bytes, 1, tuned.lane_loads);
  index_t team = greater(power_of_two_from(ceil_div(loads, share)), ceil_div(chunk_bytes, load_bytes));
  // Teams of several warps need barriers, and those of several blocks slower ones.
  if (team == 2 * warp_threads || team == 2 * block_threads) team /= 2;
  while (team * rows < tuned.enough_threads && team < block_threads) team *= 2;
  return power_of_two_to(lesser(lesser(team, loads), most_cluster_blocks * block_threads));
}

/// The threads for a row that lies beside others.
inline index_t interleaved_team_for(const statistics_request& request, index_t element_bytes, index_t rows) {
  constexpr statistics_tuning tuned;
  const index_t share = lesser(request.interleaved_share, rows * request.length / tuned.enough_threads);
  const index_t wanted = power_of_two_from(ceil_div(request.length, greater(share, tuned.least_interleaved_share)));
  return power_of_two_to(lesser(wanted, block_threads / ceil_div(tuned.least_interleaved_bytes, element_bytes)));
}

/// Two axes along the rows, each of one piece; none if the rows are not so simple.
template <class = on_demand>
VF_PLANNER row_axis_lists axes_for_teams(const layout& l, const statistics_request& request) {
  row_axis_lists found = axes_of_rows(l, request.length, request.numbering_channels);
  if (found.along.empty()) return {};
  while (found.along.size() < row_axes) found.along.push_back(unit_axis(l.channels()));

  bool is_simple = count_pieces(found.along) == row_axes;
  is_simple &= request.length <= longest_int_axis && size_of(found.across) <= INT32_MAX - block_threads;
  for (const folded_axis& a : found.along) {
    for (const line& channel : a.pieces[0].lines) is_simple &= magnitude(channel.slope) <= INT32_MAX / request.packet;
  }
  return is_simple ? found : row_axis_lists{};
}

/// The largest input, if several channels read it. The first-level cache would lose it to other rows or to a cluster's
/// barrier, and a copy has all its loads in flight at once.
template <class = on_demand>
VF_PLANNER kept_read read_to_keep(const layout& l, const folded_axis& parts, const row_teams& teams,
                                  const statistics_request& request) {
  const index_t lead = l.largest_input();
  const index_t packet_bytes = request.packet * l.operands[lead].size;
  const bool is_still = (teams.still_inputs >> (lead - l.outputs) & 1) != 0;
  constexpr statistics_tuning tuned;
  const bool stays_in_l2 = l.operands[lead].span.size() <= request.l2_bytes / 2 && teams.team() <= block_threads;
  if (stays_in_l2 || l.operands[lead].indirect_grain != 0 || teams.team() < tuned.least_keeping_team) return {};
  if (!teams.in_packets || is_still || packet_bytes == 0 || packet_bytes % chunk_bytes != 0) return {};
  std::uint32_t channels = 0;
  for (index_t c = l.outputs; c < l.channels(); ++c)
    channels |= std::uint32_t{l.operands[c].read == l.operands[lead].read} << c;
  const index_t slice_bytes = ceil_div(teams.packets, teams.team() >> teams.log_lanes) * packet_bytes;
  const index_t bytes = slice_bytes * (block_threads >> teams.log_lanes);
  if (std::popcount(channels) < 2 || bytes > request.most_kept_bytes) return {};
  return {channels,
          static_cast<std::size_t>(lead),
          static_cast<int>(packet_bytes),
          static_cast<int>(parts.pieces[0].lines[lead].slope),
          static_cast<int>(slice_bytes),
          static_cast<int>(bytes)};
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
  const index_t row_stride = l.stride_along(axes.across[0], lead);
  const bool rows_lie_side_by_side = !in_packets && axes.across[0].extent >= warp_threads && row_stride != 0 &&
                                     row_stride < l.stride_along(part, lead);
  const index_t width = in_packets ? request.packet : 1;
  const index_t loads = request.length / width;
  const index_t load_bytes = width * greater(l.operands[lead].size, 1);
  const index_t rows = size_of(axes.across);
  const index_t team = rows_lie_side_by_side ? interleaved_team_for(request, load_bytes, rows)
                                             : team_for(loads, load_bytes, rows, request.most_cluster_blocks);
  const index_t longest_share = team * rows < tuned.enough_threads ? tuned.longest_lone_share : tuned.longest_share;
  if (ceil_div(loads, team) > longest_share) return {};
  row_teams teams{axis_group(axes.across, row_axes),
                  static_cast<int>(request.length),
                  static_cast<int>(loads),
                  divider(part.extent / width),
                  floor_log2(team),
                  floor_log2(lesser<index_t>(team, block_threads)),
                  in_packets,
                  still_inputs(l, part)};
  teams.kept = read_to_keep(l, axes.along[1], teams, request);
  teams.is_interleaved = rows_lie_side_by_side;
  if (rows_lie_side_by_side && l.indirect_strides.empty()) teams.prefetched_inputs = large_reads(l);
  return teams;
}

template <std::size_t C>
VF_PLANNER statistics_plan plan_statistics(const outline& o, const statistics_request& request) {
  const layout l = layout_maker::of(o, statistics_locator<C>::capacity - row_axes - 1);
  const row_axis_lists axes = axes_for_teams(l, request);
  if (axes.along.empty()) return {};
  statistics_locator<C> locator(l.folded, axes.along, axes.across);
  for (const auto& along : span_of(locator.pieces.data(), row_axes)) {
    for (std::size_t c = 0; c < C; ++c) locator.start[c] += along.offset[c];
    locator.always_filled |= along.filled;
  }
  const row_teams teams = choose_teams(l, axes, request);
  for (std::size_t c = 0; c < C; ++c) {
    if ((teams.kept.channels >> c & 1) != 0)
      locator.pieces[1].slope[c] = teams.part_packets.divisor() * teams.kept.packet_bytes;
  }
  return {teams, task_bindings(l), stored_locator(locator, true)};
}

}  // namespace viewfuse::detail
