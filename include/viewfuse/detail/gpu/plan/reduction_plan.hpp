// One pass of a reduction on the GPU. The reduced positions are cut into segments, and each output gets a partial
// result for each segment; further passes reduce those. Short segments keep the machine full and floating-point sums
// accurate.
#pragma once

#include <viewfuse/detail/gpu/plan/gpu_facts.hpp>
#include <viewfuse/detail/gpu/plan/packet_check.hpp>
#include <viewfuse/detail/lower/lookups.hpp>

namespace viewfuse::detail {

/// Where a pass leaves its results. `Op` has `operator()` on two accumulators, and `finish`, from one to a result.
template <class Accumulator, class Result, class Op, class Short>
struct reduction_target {
  using accumulator = Accumulator;
  using short_accumulator = Short;  ///< enough for a packet, or the terms of a threadwise pass
  Op op;
  Result* results;
  Accumulator* partials;  ///< one row of outputs a segment; null if there is one segment only
  index_t outputs;

  VF_INLINE void store(index_t output, index_t segment, const Accumulator& value) const {
    if (partials != nullptr) {
      partials[segment * outputs + output] = value;
    } else {
      results[output] = op.finish(value);
    }
  }
};

/// The job's destination is a stand-in whose offset is the number of the output, so it is constant on reduced axes.
struct reduction_axes {
  axis_group reduced;  ///< both in the order of the lead input
  axis_group kept;
  bool reduces_fastest_axis = false;

  [[nodiscard]] static axis_group join(axis_group inner, const axis_group& outer) {
    for (const axis& a : outer) inner.add(a);
    return inner;
  }
};

/// With as many pieces as fill about 12 KB of a kernel's parameters.
template <std::size_t C>
using reduction_locator = folded_locator<C, (750 / C < folder::max_pieces ? 750 / C : folder::max_pieces)>;

/// A team of lanes reduces one segment for one output.
struct gpu_reduction_pass {
  axis_group axes;  ///< the reduced axes, then the kept
  divider outputs;
  index_t reduced_size = 0;
  index_t segment_length = 0;
  index_t segments = 0;
  index_t teams = 0;
  int packet = 1;    ///< consecutive terms that a lane takes together
  int log_team = 0;  ///< lanes run along whichever of the two sides is contiguous in the source

  gpu_reduction_pass() = default;
  gpu_reduction_pass(const reduction_axes& given, int packet_terms)
      : axes(given.join(given.reduced, given.kept)),
        outputs(given.kept.size),
        reduced_size(given.reduced.size),
        packet(packet_terms) {
    constexpr reduction_tuning tuned;
    const bool lanes_reduce =
        given.reduces_fastest_axis || given.kept.size <= tuned.few_outputs || axes.size <= tuned.few_terms;
    const index_t lanes =
        lanes_reduce ? clamped(reduced_size / greater<index_t>(tuned.least_lane_share, packet), 1, warp_threads) : 1;
    log_team = std::countr_zero(std::bit_floor(static_cast<unsigned>(lanes)));
    const index_t lane_share = clamped(axes.size / tuned.enough_threads, tuned.short_share * packet, tuned.long_share);
    const index_t wanted_segments = ceil_div(reduced_size, lane_share << log_team);
    segment_length = round_up(ceil_div(reduced_size, wanted_segments), index_t{warp_threads} * packet);
    segments = ceil_div(reduced_size, segment_length);
    teams = segments * given.kept.size;
  }
};

inline constexpr int most_threadwise_axes = 3;

/// Whether each thread should have outputs of its own. It locates those once, and then steps through their terms.
VF_PLANNER inline bool suits_threadwise(const layout& l, axis_list reduced, axis_list kept) {
  constexpr reduction_tuning tuned;
  if (!l.folded.exact || reduced.size() == 0 || reduced.size() > most_threadwise_axes) return false;
  if (size_of(kept) < tuned.least_own_results || size_of(kept) > INT32_MAX / 2) return false;
  for (const folded_axis& a : reduced) {
    if (a.pieces.size() > 1 || a.pieces[0].filled != 0) return false;
  }
  const operand& lead = l.operands[l.largest_input()];
  const bool windows_overlap = saturating_mul(l.size(), lead.size) > lead.span.size();
  return size_of(reduced) <= (windows_overlap ? tuned.most_window_terms
                              : lead.size < 4 ? tuned.most_own_narrow_terms
                                              : tuned.most_own_terms) &&
         magnitude(usual_slope(kept[0], l.largest_input())) <= tuned.widest_own_stride;
}

/// A thread's outputs lie `threads` apart. If that is whole positions of a straight axis, it locates only the first.
struct output_spread {
  int threads;
  int positions = 0;
};

struct gpu_reduction_plan {
  bool is_possible = false;  ///< if not, the source must be collected first
  bool is_threadwise = false;
  reduction_axes axes;
  gpu_reduction_pass pass;  ///< unless it is threadwise
  mark_meanings marks;
  stored_locator locator;
  index_t straight_extent = 0;  ///< of the slowest kept axis, if that is one piece

  [[nodiscard]] output_spread spread_for(int outputs_a_thread) const {
    const index_t positions = ceil_div(straight_extent, outputs_a_thread);
    const index_t idle = positions * outputs_a_thread - straight_extent;
    if (straight_extent == 0 || idle * reduction_tuning{}.most_idle_share > straight_extent)
      return {static_cast<int>(ceil_div(axes.kept.size, outputs_a_thread))};
    return {static_cast<int>(axes.kept.size / straight_extent * positions), static_cast<int>(positions)};
  }

  [[nodiscard]] index_t segments() const { return is_threadwise ? 1 : pass.segments; }
};

/// The terms in a packet of a reduction's task; 0 if it takes none.
template <class Task>
inline constexpr int reduction_packet = [] {
  constexpr std::size_t most_inputs = 4;
  index_t widest = 0;
  for (std::size_t c = Task::outputs; c < Task::channel_count; ++c) widest = greater(widest, Task::sizes[c]);
  return Task::inputs > most_inputs || widest == 0 || widest > 4 ? 0 : widest == 1 ? 8 : 4;
}();

template <std::size_t C, bool MayNotFold, int Packet>
VF_PLANNER gpu_reduction_plan plan_reduction(const outline& o) {
  const layout l = layout_maker::of(o, reduction_locator<C>::capacity);
  if (l.obstacle != nullptr || !(l.folded.exact || packed_formula<C>::fits(l.addresses))) return {};
  const index_t lead = l.largest_input();
  const auto is_reduced = [&](const folded_axis& a) {
    return l.addresses.steps.factor_of(l.addresses.offsets[0], a.id) == 0;
  };

  folded_axes all = l.folded.axes;
  sort_by_slope(all, lead, unbounded);
  folded_axes reduced;
  folded_axes kept;
  for (const folded_axis& a : all)
    (is_reduced(a) ? reduced : kept).push_back(l.folded.exact ? straightened(a, lead) : a);
  if (l.folded.exact) {
    reduced = merged(reduced, l.guards);
    kept = merged(kept, l.guards);
  }
  const reduction_axes axes{axis_group(reduced), axis_group(kept, count_pieces(reduced)), is_reduced(all[0])};
  const bool in_packets = l.folded.exact && axes.reduces_fastest_axis && !reduced.empty() &&
                          packet_check(l, joined_lists(reduced, kept), Packet).passes_from(l.outputs);
  return {true,
          suits_threadwise(l, reduced, kept),
          axes,
          gpu_reduction_pass(axes, in_packets ? Packet : 1),
          mark_meanings(l),
          stored_locator::of<C, reduction_locator<C>, MayNotFold>(l, reduced, kept),
          !kept.empty() && kept.back().pieces.size() == 1 ? kept.back().extent : 0};
}

}  // namespace viewfuse::detail
