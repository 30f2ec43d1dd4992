// One pass of a reduction on the GPU. The reduced positions are cut into segments, and each output gets a partial
// result for each segment; further passes reduce those. Short segments keep the machine full and floating-point sums
// accurate.
#pragma once

#include <viewfuse/detail/gpu/plan/gpu_facts.hpp>
#include <viewfuse/detail/gpu/plan/packet_check.hpp>
#include <viewfuse/detail/gpu/plan/reuse.hpp>
#include <viewfuse/detail/lower/lookups.hpp>

namespace viewfuse::detail {

/// Where a pass leaves its results. `Op` has `operator()` on two accumulators, and `finish`, from one to a result.
template <class Accumulator, class Result, class Op, class Short>
struct reduction_target {
  using accumulator = Accumulator;
  using short_accumulator = Short;  ///< enough for the terms of one thread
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
  index_t side_by_side = 1;  ///< outputs along the axes that are faster than any reduced one

  [[nodiscard]] static axis_group join(axis_group inner, const axis_group& outer) {
    for (const axis& a : outer) inner.add(a);
    return inner;
  }
};

/// With as many pieces as fill about 12 KB of a kernel's parameters.
template <std::size_t C>
using reduction_locator = folded_locator<C, (750 / C < folder::max_pieces ? 750 / C : folder::max_pieces)>;

/// A team of lanes reduces one segment for a group of outputs. That is one output, unless packets lie across them.
struct segment_pass {
  axis_group axes;  ///< the reduced axes, then the kept
  divider output_groups;
  index_t reduced_size = 0;
  index_t group_terms = 0;
  index_t segment_length = 0;
  index_t segments = 0;
  index_t teams = 0;
  int log_team = 0;  ///< lanes run along whichever of the two sides is contiguous in the source

  // A packet is neighbouring terms of one output, or one term each of neighbouring outputs.
  int log_packet_terms = 0;
  index_t output_step = 0;         ///< within a packet
  std::uint32_t still_inputs = 0;  ///< bit k: input k is the same all through a packet

  std::uint32_t prefetched_inputs = 0;  ///< a bit for each

  [[nodiscard]] index_t blocks() const { return ceil_div(teams << log_team, block_threads); }
  [[nodiscard]] bool in_packets() const { return log_packet_terms > 0 || output_step != 0; }
};

/// The step between the outputs along an axis; 0 if that varies.
inline index_t output_step_along(const folded_axis& a) {
  const index_t step = usual_slope(a, 0);
  for (const piece& p : a.pieces) {
    if (p.lines[0].slope != step) return 0;
  }
  return step;
}

/// A bit for the first input of each stencil.
template <class = on_demand>
VF_PLANNER std::uint32_t leading_inputs(const layout& l, axis_list reduced, axis_list kept) {
  const folded_axes axes = joined_lists(reduced, kept);
  const stencil_finder stencils(l, axes);
  std::uint32_t found = 0;
  for (index_t k = 0; k < lesser<index_t>(l.channels() - l.outputs, 32); ++k)
    found |= std::uint32_t{stencils.starts_stencil(l.outputs + k)} << k;
  return found;
}

/// `packet` is the elements in one, or 0.
template <class = on_demand>
VF_PLANNER segment_pass plan_segments(const layout& l, axis_list reduced, axis_list kept, const reduction_axes& given,
                                      index_t packet) {
  constexpr reduction_tuning tuned;
  segment_pass pass{given.join(given.reduced, given.kept), {}, given.reduced.size};
  const bool lanes_reduce = given.side_by_side <= tuned.few_outputs || pass.axes.size <= tuned.few_terms;
  const auto has_packets_along = [&](axis_list first, axis_list rest) {
    return l.folded.exact && first.size() > 0 &&
           packet_check(l, joined_lists(first, rest), packet).passes_from(l.outputs);
  };
  if (given.side_by_side == 1 && has_packets_along(reduced, kept)) {
    pass.log_packet_terms = std::countr_zero(static_cast<unsigned>(packet));
    pass.still_inputs = still_inputs(l, reduced[0]);
  } else if (!lanes_reduce && has_packets_along(kept, reduced)) {
    pass.output_step = output_step_along(kept[0]);
    pass.still_inputs = still_inputs(l, kept[0]);
  }
  if (given.side_by_side == 1 && !pass.in_packets()) pass.prefetched_inputs = leading_inputs(l, reduced, kept);
  const index_t packet_terms = index_t{1} << pass.log_packet_terms;
  const index_t group = pass.output_step != 0 ? packet : 1;

  const index_t term_bytes = greater(l.operands[l.largest_input()].size, 1);
  const index_t least_share =
      greater(tuned.least_lane_share, packet_terms > 1 ? tuned.least_lane_bytes / term_bytes : 0);
  const index_t lanes = lanes_reduce ? clamped(pass.reduced_size / least_share, 1, warp_threads) : 1;
  pass.log_team = std::countr_zero(static_cast<unsigned>(power_of_two_to(lanes)));
  const index_t enough_threads = group > 1 ? tuned.enough_group_threads * group : tuned.enough_threads;
  const index_t lane_share =
      clamped(pass.axes.size / enough_threads, tuned.short_share * packet_terms, tuned.long_share);
  const index_t wanted_segments = ceil_div(pass.reduced_size, lane_share << pass.log_team);
  pass.segment_length = round_up(ceil_div(pass.reduced_size, wanted_segments), warp_threads * packet_terms);
  pass.segments = ceil_div(pass.reduced_size, pass.segment_length);
  pass.output_groups = divider(given.kept.size / group);
  pass.group_terms = pass.reduced_size * group;
  pass.teams = pass.segments * pass.output_groups.divisor();
  return pass;
}

struct gpu_reduction_plan {
  bool is_possible = false;  ///< if not, the source must be collected first
  segment_pass pass;
  task_bindings bindings;
  stored_locator locator;
};

/// The blocks of a reduction that a multiprocessor should hold. Without a number the assembler saves registers, by
/// waiting for each load before it issues the next.
template <class Task>
inline constexpr int reduction_blocks = [] {
  if (Task::inputs <= 2) return 4;
  return Task::inputs <= few_walked_inputs ? 2 : 1;
}();

/// The terms in a packet of a reduction's task; 0 if it takes none.
template <class Task>
inline constexpr int reduction_packet = [] {
  constexpr std::size_t most_inputs = 4;
  constexpr index_t widest_input = 8;
  index_t narrowest = unbounded;
  for (std::size_t c = Task::outputs; c < Task::channel_count; ++c) {
    if (Task::sizes[c] > widest_input) return 0;
    if (Task::sizes[c] > 0) narrowest = lesser(narrowest, Task::sizes[c]);
  }
  const bool needs_many_registers = Task::inputs > most_inputs || sizeof(typename Task::result) > chunk_bytes;
  if (needs_many_registers || narrowest > 4) return 0;
  return narrowest == 1 ? 8 : 4;
}();

/// `packet` is the terms in one, or 0.
template <std::size_t C, bool MayNotFold>
VF_PLANNER gpu_reduction_plan plan_reduction(const outline& o, const index_t& packet) {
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
  index_t side_by_side = 1;
  for (const folded_axis& a : all) {
    (is_reduced(a) ? reduced : kept).push_back(l.folded.exact ? straightened(a, lead) : a);
    if (reduced.empty()) side_by_side *= a.extent;
  }
  if (l.folded.exact) {
    reduced = merged(reduced, l.guards);
    kept = merged(kept, l.guards);
  }
  const reduction_axes axes{axis_group(reduced), axis_group(kept, count_pieces(reduced)), side_by_side};
  return {true, plan_segments(l, reduced, kept, axes, packet), task_bindings(l),
          stored_locator::of<C, reduction_locator<C>, MayNotFold>(l, reduced, kept)};
}

}  // namespace viewfuse::detail
