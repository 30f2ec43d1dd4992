// Chooses the axis that the GPU's threads walk along, and how they cover the others.
#pragma once

#include <viewfuse/detail/gpu/plan/packet_check.hpp>
#include <viewfuse/detail/gpu/plan/reuse.hpp>
#include <viewfuse/detail/gpu/plan/walk_plan.hpp>
#include <viewfuse/detail/gpu/tuning.hpp>

namespace viewfuse::detail {

struct walk_choice {
  walk_plan walk;          ///< no threads if there would be too many
  list_of<index_t> steps;  ///< of each channel, for a move
};

template <std::size_t C>
index<C, int> narrowed_steps(span_of<const index_t> steps) {
  index<C, int> narrowed{};
  for (const index_t c : axes<C>()) narrowed[c] = static_cast<int>(steps[c]);
  return narrowed;
}

/// Whether lanes along an axis, after `leading` along others, would take different branches of a long program, and so
/// each wait for all of them.
inline bool would_split_warps(const layout& l, const folded_axis& a, index_t leading) {
  const bool is_long_program = l.channels() - l.outputs > index_t{few_walked_inputs};
  return is_long_program && leading * a.extent < warp_threads / 2 && a.pieces[0].filled != a.pieces.back().filled;
}

/// `wanted`, unless the last group of so many along an axis would leave many threads idle.
inline index_t evenly(index_t extent, index_t wanted) {
  constexpr index_t most_idle_share = 8;
  const index_t idle = round_up(extent, wanted) - extent;
  return idle * most_idle_share <= extent ? wanted : ceil_div(extent, ceil_div(extent, wanted));
}

class walker {
 public:
  /// `axes` are the layout's, merged if it is exact. `overlaps`, if there are any, give each the depth of a stencil
  /// that the layout does not show.
  VF_PLANNER static walk_choice choose(const layout& l, axis_list axes, const walk_facts& facts, const gpu_traits& gpu,
                                       span_of<const index_t> overlaps = {}) {
    walker search(l, axes, facts, gpu);
    for (index_t k = 0; k < overlaps.size(); ++k) search.overlaps_[k] = overlaps[k];
    candidate best = search.along(0);
    for (index_t k = 1; k < axes.size(); ++k) {
      if (const candidate next = search.along(k); next.cost < best.cost) best = next;
    }
    return search.complete(best);
  }

 private:
  static constexpr walk_tuning tuned_{};

  using per_axis = index<max_planned_rank>;

  struct candidate {
    index_t walked;
    per_axis near;  ///< neighbouring threads along each axis
    index_t moves = 1;
    index_t moves_a_run = 1;
    double cost = 0;
  };

  walker(const layout& l, axis_list axes, const walk_facts& facts, const gpu_traits& gpu)
      : layout_(l),
        axes_(axes),
        facts_(facts),
        gpu_(gpu),
        stencils_(l, axes),
        in_packets_(packet_check(l, axes, facts.packet).passes_from(0)) {
    for (index_t k = 0; k < axes.size(); ++k) extents_[k] = axes[k].extent;
    extents_[0] /= width();
  }

  [[nodiscard]] index_t width() const { return in_packets_ ? facts_.packet : 1; }

  [[nodiscard]] VF_PLANNER candidate along(index_t walked) const {
    const index_t enough_threads = tuned_.threads_a_multiprocessor * gpu_.multiprocessors;
    const index_t affordable = round_up(ceil_div(size_of(axes_) / width(), enough_threads), batch());
    const index_t wanted = lesser(usual_moves(walked), affordable);

    const index_t run = greater<index_t>(typical_run(walked) / (walked == 0 ? width() : 1), 1);
    candidate made{walked, block_shape(walked, run / wanted)};
    const index_t all_moves = ceil_div(extents_[walked], made.near[walked]);
    made.moves = round_up(ceil_div(all_moves, ceil_div(all_moves, wanted)), batch());
    made.moves_a_run = lesser(lesser(made.moves, all_moves), ceil_div(run, made.near[walked]));

    const auto moves = static_cast<double>(made.moves_a_run);
    const double locating = layout_.folded.exact ? tuned_.folded_locating : tuned_.formula_locating;
    const double idle_loads = static_cast<double>(round_up(made.moves_a_run, batch())) / moves;
    made.cost = locating / static_cast<double>(lesser(made.moves_a_run, wanted)) + idle_loads -
                tuned_.reread_byte * spared_traffic(walked, moves);
    // Memory serves many arrays slowly if a block takes several short ranges of each.
    const bool scatters = walked == 0 && made.near[0] < lesser<index_t>(block_threads, extents_[0]);
    if (scatters && layout_.channels() > index_t{few_walked_inputs}) made.cost += tuned_.scattered_block;
    return made;
  }

  [[nodiscard]] index_t usual_moves(index_t walked) const {
    if (facts_.elements > 0) return ceil_div(facts_.elements, width());
    if (stencil_depth(walked) > 0) return tuned_.stencil_moves;
    const index_t locating = ceil_div(axes_.size(), tuned_.usual_axes);
    const index_t results_a_word = greater(4 / layout_.operands[0].size, 1);
    if (layout_.folded.exact)
      return in_packets_ ? tuned_.packet_moves : greater(locating, results_a_word) * tuned_.moves;
    return in_packets_ ? tuned_.formula_packet_moves : tuned_.formula_moves;
  }

  [[nodiscard]] index_t batch() const { return in_packets_ ? facts_.packet_batch : facts_.batch; }

  [[nodiscard]] index_t typical_run(index_t k) const {
    if (layout_.folded.exact) {
      index_t legs = 0;
      for (const piece& p : axes_[k].pieces) legs += takes_usual_steps(layout_, axes_[k], p) ? 1 : p.length;
      return axes_[k].extent / legs;
    }
    const auto run_from = [&](index_t position) {
      return position < axes_[k].extent ? trace(layout_.addresses, only_axis(axes_[k].id), position).length : 0;
    };
    const index_t start = axes_[k].extent / 3;
    const index_t first = run_from(start);
    return greater(greater(first, run_from(start + first)), run_from(0));
  }

  [[nodiscard]] index_t stencil_depth(index_t k) const {
    index_t deepest = overlaps_[k];
    for (index_t c = 0; c < layout_.channels(); ++c)
      deepest = greater(deepest, stencils_.starts_stencil(c) ? stencils_.depth(c, k) : 0);
    return deepest;
  }

  /// The loads that a walk along an axis finds in the first-level cache, as a share of the bytes of all stencils.
  [[nodiscard]] double spared_traffic(index_t walked, double moves) const {
    double spared = 0;
    double all = layout_.operands[0].size;
    for (index_t c = 0; c < layout_.channels(); ++c) {
      if (!stencils_.starts_stencil(c)) continue;
      const int size = layout_.operands[c].size;
      const bool is_still = usual_slope(axes_[walked], c) == 0;
      // Neighbouring lanes already share what lies along the first axis.
      const index_t depth =
          walked == 0 ? 0 : lesser(greater(stencils_.depth(c, walked), overlaps_[walked]), tuned_.stencil_moves / 2);
      spared += size * (1 - 1 / moves) * static_cast<double>(is_still ? 1 : depth);
      all += size;
    }
    // Of two axes that spare as much, the slower is the one that a block's threads cannot cover.
    return spared / all * (1 + static_cast<double>(walked) / 64);
  }

  /// A slower axis, along which the threads of a block should be neighbours too, and how many along each side.
  struct second_side {
    index_t axis = no_axis;
    index_t leading_threads = block_threads;
    index_t threads = 1;
  };

  [[nodiscard]] second_side second_side_for(index_t walked) const {
    // A channel that strides along the first axis has the rest of its sectors along another.
    for (index_t c = layout_.channels() - 1; c >= 0; --c) {
      const index_t stride = layout_.stride_along(axes_[0], c);
      if (layout_.operands[c].size == 0 || stride <= layout_.operands[c].size) continue;
      index_t finest = 0;
      for (index_t k = 1; k < axes_.size(); ++k) {
        const index_t slope = layout_.stride_along(axes_[k], c);
        if (slope != 0 && slope < layout_.stride_along(axes_[finest], c)) finest = k;
      }
      if (finest == 0) continue;
      const index_t sector_of_results = clamped(sector_bytes / layout_.operands[0].size, 4, warp_threads / 2);
      const index_t leading = stride < sector_bytes ? 2 * warp_threads : sector_of_results;
      return {finest, leading, block_threads / sector_of_results};
    }
    // A stencil's rows are shared only within a block.
    index_t before = extents_[0];
    for (index_t k = 1; k < walked; before *= extents_[k++]) {
      const bool is_past_a_warp = before >= warp_threads;
      if (is_past_a_warp && stencil_depth(k) > 0) return {k, block_threads / tuned_.stencil_rows, tuned_.stencil_rows};
    }
    return {};
  }

  /// Threads follow the destination's order, up to a second side or the walked axis. Along that at most `few_lanes`
  /// are neighbours, unless a warp needs more to fill its lines.
  [[nodiscard]] per_axis block_shape(index_t walked, index_t few_lanes) const {
    const second_side second = second_side_for(walked);
    per_axis near = repeat<max_planned_rank>(1);
    index_t leading = 1;
    for (index_t k = 0; k < axes_.size() && k != second.axis; leading *= near[k++]) {
      if (k != walked && would_split_warps(layout_, axes_[k], leading)) continue;
      const index_t missing = ceil_div(second.leading_threads, leading);
      if (k == walked) {
        const index_t least = ceil_div(lesser<index_t>(fewest_lanes(), second.leading_threads), leading);
        near[k] = lesser(extents_[k],
                         power_of_two_from(clamped(power_of_two_to(greater<index_t>(few_lanes, 1)), least, missing)));
        break;
      }
      near[k] = second.axis == no_axis ? extents_[k] : evenly(extents_[k], missing);
      if (near[k] < extents_[k]) break;
    }
    if (second.axis != no_axis) near[second.axis] = evenly(extents_[second.axis], second.threads);
    return near;
  }

  /// That together write a line.
  [[nodiscard]] index_t fewest_lanes() const {
    return clamped(line_bytes / (width() * layout_.operands[0].size), 1, warp_threads);
  }

  [[nodiscard]] VF_PLANNER walk_choice complete(const candidate& chosen) const {
    walk_plan plan;
    const axis_group numbered(axes_);
    plan.count = numbered.count;
    plan.walked = static_cast<int>(chosen.walked);
    plan.moves = static_cast<int>(chosen.moves);
    plan.moves_a_leg = static_cast<int>(chosen.moves_a_run);
    plan.in_packets = in_packets_;
    index_t near_threads = 1;
    index_t threads = 1;
    for (index_t k = 0; k < axes_.size(); ++k) {
      const index_t near_step = k == 0 ? width() : 1;
      const index_t move = near_step * chosen.near[k];
      const index_t far_step = k == chosen.walked ? move * chosen.moves : move;
      const index_t far = ceil_div(axes_[k].extent, far_step);
      const axis& a = numbered.axes[k];
      plan.axes[k] = {divider(chosen.near[k]), divider(far), near_step, far_step, axes_[k].extent, a.id, a.first_piece};
      if (k == chosen.walked) plan.move = static_cast<int>(move);
      near_threads *= chosen.near[k];
      threads = saturating_mul(threads, chosen.near[k] * far);
    }
    if (threads > INT32_MAX - block_threads) return {};
    plan.near_threads = divider(near_threads);
    plan.threads = static_cast<int>(threads);

    const index_t variables = layout_.addresses.steps.variables();
    if (!layout_.folded.exact && variables <= tuned_.most_shared_variables)
      plan.shared_bytes = static_cast<int>(variables * index_t{sizeof(line)} * block_threads);
    if (in_packets_) plan.still_inputs = still_inputs(layout_, axes_[0]);
    list_of<index_t> steps = usual_steps(axes_[chosen.walked], plan.move);
    plan.has_steady_counters = true;
    for (index_t c = 0; c < layout_.channels(); ++c)
      plan.has_steady_counters &= layout_.operands[c].size > 0 || steps[c] == 0;
    index_t new_bytes = 0;  // of a move
    for (index_t c = 0; c < layout_.channels(); ++c) {
      if (!stencils_.starts_stencil(c) || steps[c] == 0) continue;
      const index_t input = stencils_.foremost(c, chosen.walked) - layout_.outputs;
      new_bytes += layout_.operands[c].size;
      plan.prefetched_inputs |= input < index_t{input_bits} ? std::uint64_t{1} << input : 0;
    }
    if (new_bytes * batch() >= index_t{bytes_in_flight}) plan.prefetched_inputs = 0;
    plan.prefetch_moves = static_cast<int>(tuned_.prefetch_moves);
    return {plan, std::move(steps)};
  }

  /// Without a fold they are those of a sample, as a move may pass over whole periods of a quotient.
  [[nodiscard]] list_of<index_t> usual_steps(const folded_axis& walked, index_t move) const {
    list_of<index_t> steps;
    for (index_t c = 0; c < layout_.channels(); ++c) steps.push_back(usual_slope(walked, c) * move);
    if (layout_.folded.exact) return steps;
    for (const index_t fifths : {0, 4, 1, 3, 2}) {
      const piece sample = trace(layout_.addresses, only_axis(walked.id), walked.extent * fifths / 5, move);
      for (index_t c = 0; c < layout_.channels(); ++c) {
        if (sample.lines[c].slope != 0) steps[c] = sample.lines[c].slope;
      }
    }
    return steps;
  }

  const layout& layout_;
  axis_list axes_;
  walk_facts facts_;
  gpu_traits gpu_;
  stencil_finder stencils_;
  bool in_packets_;
  per_axis overlaps_{};
  per_axis extents_{};  ///< the first in packets
};

}  // namespace viewfuse::detail
