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
  folded_axes reduced;  ///< both in the order of the largest input
  folded_axes kept;
  index_t side_by_side = 1;  ///< outputs along the axes that are faster than any reduced one
};

/// With as many pieces as fill about 12 KB of a kernel's parameters.
template <std::size_t C>
using reduction_locator = folded_locator<C, (750 / C < folder::max_pieces ? 750 / C : folder::max_pieces)>;

/// A team of lanes reduces one segment for a group of outputs. That is one output, unless packets lie across them.
///
/// The terms of an output are one *stripe*, which the lanes share. But if their fastest axis is short, each position or
/// packet along it has a stripe over the other axes, and a lane takes whole stripes, so that its runs are long.
struct segment_pass {
  axis_group axes;  ///< those of a stripe, any across the stripes, and then the kept
  divider output_groups;
  index_t group_positions = 0;  ///< of those axes, from one group to the next
  index_t stripe_length = 0;
  index_t segment_length = 0;  ///< within each stripe
  index_t segments = 0;
  index_t teams = 0;
  int stripes = 1;
  int log_team = 0;          ///< lanes run along whichever of the two sides is contiguous in the source
  int log_stripe_lanes = 0;  ///< that share a stripe

  // A packet is neighbouring terms of one output, or one term each of neighbouring outputs.
  bool in_packets = false;
  int log_packet_positions = 0;    ///< along a stripe
  index_t output_step = 0;         ///< within a packet
  std::uint32_t still_inputs = 0;  ///< bit k: input k is the same all through a packet

  std::uint64_t prefetched_inputs = 0;  ///< a bit for each
};

/// The step between the outputs along an axis; 0 if that varies.
inline index_t output_step_along(const folded_axis& a) {
  const index_t step = usual_slope(a, 0);
  for (const piece& p : a.pieces) {
    if (p.lines[0].slope != step) return 0;
  }
  return step;
}

/// An axis whose positions are the packets of another.
inline folded_axis by_packets(folded_axis a, index_t packet) {
  a.extent /= packet;
  for (piece& p : a.pieces) {
    p.length /= packet;
    for (line& channel : p.lines) channel.slope *= packet;
  }
  return a;
}

template <class = on_demand>
class segment_planner {
 public:
  segment_pass pass;
  reduction_axes axes;  ///< with the reduced ones as the pass has them

  /// `packet` is the elements in one, or 0.
  VF_PLANNER segment_planner(const layout& l, index_t packet)
      : axes(sorted_axes(l)),
        layout_(l),
        lanes_reduce_(axes.side_by_side <= tuned_.few_outputs || l.size() <= tuned_.few_terms) {
    choose_packets(packet);
    has_short_runs() ? give_lanes_stripes() : share_one_stripe();
    cut_segments();
    pass.axes = axis_group(joined_lists(axes.reduced, axes.kept));
    pass.output_groups = divider(size_of(axis_list(axes.kept)) / group_);
    pass.group_positions = size_of(axis_list(axes.reduced)) * group_;
    pass.teams = pass.segments * pass.output_groups.divisor();
  }

 private:
  static constexpr reduction_tuning tuned_{};

  VF_PLANNER static reduction_axes sorted_axes(const layout& l) {
    const index_t lead = l.largest_input();
    folded_axes all = l.folded.axes;
    sort_by_slope(all, lead, unbounded);
    reduction_axes made;
    for (const folded_axis& a : all) {
      const bool is_reduced = l.addresses.steps.factor_of(l.addresses.offsets[0], a.id) == 0;
      (is_reduced ? made.reduced : made.kept).push_back(l.folded.exact ? straightened(a, lead) : a);
      if (made.reduced.empty()) made.side_by_side *= a.extent;
    }
    if (!l.folded.exact) return made;
    return {merged(made.reduced, l.guards), merged(made.kept, l.guards), made.side_by_side};
  }

  void choose_packets(index_t packet) {
    const auto has_packets_along = [&](axis_list first, axis_list rest) {
      return layout_.folded.exact && first.size() > 0 &&
             packet_check(layout_, joined_lists(first, rest), packet).passes_from(layout_.outputs);
    };
    if (axes.side_by_side == 1 && has_packets_along(axes.reduced, axes.kept)) {
      packet_terms_ = packet;
      pass.still_inputs = still_inputs(layout_, axes.reduced[0]);
    } else if (!lanes_reduce_ && has_packets_along(axes.kept, axes.reduced)) {
      pass.output_step = output_step_along(axes.kept[0]);
      group_ = pass.output_step != 0 ? packet : 1;
      pass.still_inputs = still_inputs(layout_, axes.kept[0]);
    }
    pass.in_packets = packet_terms_ > 1 || group_ > 1;
  }

  /// Whether a lane would have to locate its channels anew for every few loads, and would not along the next axis.
  [[nodiscard]] bool has_short_runs() const {
    if (!layout_.folded.exact || axes.side_by_side > 1 || axes.reduced.size() < 2) return false;
    const index_t loads = axes.reduced[0].extent / packet_terms_;
    const index_t next_run = axes.reduced[1].extent / std::ssize(axes.reduced[1].pieces);
    return loads < tuned_.long_run * warp_threads &&
           next_run * warp_threads > 2 * greater<index_t>(loads, warp_threads);
  }

  void give_lanes_stripes() {
    const folded_axis across = by_packets(axes.reduced[0], packet_terms_);
    axes.reduced = joined_lists(axis_list(axes.reduced).after(1), {&across, 1});
    pass.stripes = static_cast<int>(across.extent);
    pass.log_team = floor_log2(lesser<index_t>(power_of_two_from(across.extent), warp_threads));
  }

  void share_one_stripe() {
    const index_t term_bytes = greater(layout_.operands[layout_.largest_input()].size, 1);
    const index_t least_share =
        greater(tuned_.least_lane_share, packet_terms_ > 1 ? tuned_.least_lane_bytes / term_bytes : 0);
    const index_t lanes = lanes_reduce_ ? clamped(size_of(axis_list(axes.reduced)) / least_share, 1, warp_threads) : 1;
    pass.log_stripe_lanes = pass.log_team = floor_log2(lanes);
    pass.log_packet_positions = floor_log2(packet_terms_);
    if (axes.side_by_side > 1 || pass.in_packets) return;
    const folded_axes all = joined_lists(axes.reduced, axes.kept);
    pass.prefetched_inputs = stencil_finder(layout_, all).first_inputs();
  }

  void cut_segments() {
    const index_t enough_threads = group_ > 1 ? tuned_.enough_group_threads * group_ : tuned_.enough_threads;
    const index_t lane_terms =
        clamped(layout_.size() / enough_threads, tuned_.short_share * packet_terms_, tuned_.long_share);
    const index_t lane_loads = lane_terms / packet_terms_ / ceil_div(pass.stripes, 1 << pass.log_team);
    const int log_spacing = pass.log_stripe_lanes + pass.log_packet_positions;
    pass.stripe_length = size_of(axis_list(axes.reduced)) / pass.stripes;
    const index_t wanted_segments = ceil_div(pass.stripe_length, lane_loads << log_spacing);
    pass.segment_length = round_up(ceil_div(pass.stripe_length, wanted_segments),
                                   pass.stripes > 1 ? 1 : warp_threads << pass.log_packet_positions);
    pass.segments = ceil_div(pass.stripe_length, pass.segment_length);
  }

  const layout& layout_;
  bool lanes_reduce_;
  index_t packet_terms_ = 1;
  index_t group_ = 1;  ///< outputs
};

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
  const segment_planner<> made(l, packet);
  return {true, made.pass, task_bindings(l),
          stored_locator::of<C, reduction_locator<C>, MayNotFold>(l, made.axes.reduced, made.axes.kept)};
}

}  // namespace viewfuse::detail
