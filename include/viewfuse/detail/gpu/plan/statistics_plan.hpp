// The plan for a tree that uses statistics of its rows. A team of threads takes a row, and passes over it once for each
// statistic and once for the results. Only the first pass misses the caches.
#pragma once

#include <viewfuse/detail/gpu/plan/gpu_facts.hpp>
#include <viewfuse/detail/gpu/plan/packet_check.hpp>
#include <viewfuse/detail/lower/locator.hpp>
#include <viewfuse/detail/lower/plan_memory.hpp>
#include <viewfuse/detail/reduce/statistics.hpp>

namespace viewfuse::detail {

/// The row's one piece comes first, and its start is part of the locator's.
template <std::size_t C>
using statistics_locator = folded_locator<C, 2 * max_planned_rank>;

struct row_teams {
  axis_group rows;
  int length = 0;  ///< of a row; 0 if there is no plan
  int log_team = 0;
  bool in_packets = false;
  std::uint32_t still_inputs = 0;  ///< bit k: input k is the same all along a row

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
  index_t length;  ///< of a row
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

/// The last channel numbers the rows.
template <std::size_t C>
VF_PLANNER statistics_plan plan_statistics(const outline& o, const statistics_request& request) {
  constexpr statistics_tuning tuned;
  const layout l = layout_maker::of(o, statistics_locator<C>::capacity - 1);
  if (l.obstacle != nullptr || l.writes_nothing || !l.folded.exact) return {};
  folded_axes along;
  folded_axes across;
  for (const folded_axis& a : l.folded.axes) (advances_by(a, C - 1, 0) ? along : across).push_back(a);
  const index_t lead = l.largest_input();
  sort_by_slope(along, lead);
  along = merged(along, l.guards);
  across = merged(across, l.guards);
  if (count_pieces(along) != 1 || along[0].extent != request.length || request.length > INT32_MAX / 4) return {};
  if (across.empty()) across.push_back(unit_axis(C));

  const index_t stride = magnitude(usual_slope(along[0], lead));
  const index_t row_stride = magnitude(usual_slope(across[0], lead));
  const bool rows_lie_side_by_side = across[0].extent >= warp_threads && row_stride != 0 && row_stride < stride;
  const index_t first_moving = advances_by(along[0], 0, 0) ? l.outputs : 0;
  const bool in_packets = packet_check(l, joined_lists(along, across), request.packet).passes_from(first_moving);
  const index_t width = in_packets ? request.packet : 1;
  const index_t loads = request.length / width;
  const index_t load_bytes = width * greater(l.operands[lead].size, 1);
  const index_t rows = size_of(across);
  const index_t team = rows_lie_side_by_side ? 1 : team_for(loads, load_bytes, rows, request.most_cluster_blocks);
  if (ceil_div(loads, team) > (team * rows < tuned.enough_threads ? tuned.longest_lone_share : tuned.longest_share))
    return {};
  bool fits_in_ints = rows <= INT32_MAX - block_threads;
  for (const line& channel : along[0].pieces[0].lines)
    fits_in_ints &= magnitude(channel.slope) <= INT32_MAX / (team * width);
  if (!fits_in_ints) return {};

  statistics_locator<C> locator(l.folded, along, across);
  for (std::size_t c = 0; c < C; ++c) locator.start[c] += locator.pieces[0].offset[c];
  locator.always_filled |= locator.pieces[0].filled;
  return {{axis_group(across, 1), static_cast<int>(request.length), std::countr_zero(static_cast<unsigned>(team)),
           in_packets, still_inputs(l, along[0])},
          mark_meanings(l),
          stored_locator(locator, true)};
}

/// The elements in a packet of a task: enough for a wide load of its narrowest channel.
template <class Task>
inline constexpr int statistics_packet = [] {
  constexpr index_t most_elements = 8;
  constexpr index_t most_bytes = 2 * chunk_bytes;
  index_t narrowest = chunk_bytes;
  for (const index_t size : Task::sizes) narrowest = size == 0 ? narrowest : lesser(narrowest, size);
  const index_t elements = lesser(lesser(chunk_bytes / narrowest, most_bytes / index_t{Task::widest}), most_elements);
  return static_cast<int>(power_of_two_to(greater<index_t>(elements, 1)));
}();

struct first_operand {
  using author = library;
  template <class T>
  VF_INLINE T operator()(const T& first, const auto& /*unused*/) const {
    return first;
  }
};

/// `destination = tree`, where the tree `uses_statistics`. If it is a reduction, the destination is dense memory.
template <class Where, class Destination, class Tree>
class statistics_job {
  static auto terms_of(const Tree& tree) {
    if constexpr (is_reduction<Tree>) {
      return tree.parent();
    } else {
      return tree;
    }
  }
  static constexpr std::size_t rank = rank_v<decltype(terms_of(std::declval<Tree>()))>;

  static auto make(const Destination& destination, const Tree& tree, statistic_finder<rank>& finder) {
    const auto values = finder.rewritten(tree);
    const index<rank> rows = collapsed(finder.shape, finder.is_reduced);
    const auto numbers = weighted_positions(rows, numbering_of(rows));
    const zip<first_operand, std::remove_const_t<decltype(values)>, std::remove_const_t<decltype(numbers)>> numbered(
        unchecked, values.shape(), {}, values, numbers);
    if constexpr (is_reduction<Tree>) {
      using result = element_t<Destination>;
      index<rank> strides = numbering_of(rows);
      for (index_t& stride : strides) stride *= index_t{sizeof(result)};
      return make_job<Where>(ref<result, rank, Where>(unchecked, as_ref(destination).data(), finder.shape, strides),
                             numbered);
    } else {
      return make_job<Where>(destination, numbered);
    }
  }

  statistic_finder<rank> finder_;

 public:
  using job_type = decltype(make(std::declval<Destination>(), std::declval<Tree>(), finder_));
  static constexpr bool has_one_result_a_row = is_reduction<Tree>;
  static constexpr bool is_plannable = job_type::plannable && channels<decltype(job_type::destination)>::fills == 0 &&
                                       job_type::rank == rank &&
                                       job_type::channel_count <= statistics_tuning{}.most_channels;

  job_type job;
  const detail::outline outline{job};
  shared_plan<statistics_plan> plan = nullptr;  ///< null if the tree must be cut into stages after all

  statistics_job(const Destination& destination, const Tree& tree, int most_cluster_blocks)
      : job(make(destination, tree, finder_)) {
    if constexpr (is_plannable) {
      const bool has_one_shape = job.shape() == finder_.shape && job.source.shape() == finder_.shape;
      if (!finder_.all_agree || !has_one_shape || size_of(finder_.shape) == 0) return;
      const statistics_request request{size_of(collapsed(finder_.shape, finder_.is_reduced, false)),
                                       statistics_packet<task_for<job_type, false>>, most_cluster_blocks};
      const auto found = remembered(outline, plan_statistics<job_type::channel_count>, request);
      if (found->teams.length > 0) plan = found;
    }
  }
  statistics_job(const statistics_job&) = delete;
  statistics_job& operator=(const statistics_job&) = delete;
};

}  // namespace viewfuse::detail
