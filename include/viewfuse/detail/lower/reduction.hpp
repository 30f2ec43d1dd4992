// One pass of a reduction on the GPU. The reduced positions are cut into segments, and each output gets a partial
// result for each segment; further passes reduce those. Short segments keep the machine full and floating-point sums
// accurate.
#pragma once

#include <viewfuse/detail/lower/lookups.hpp>
#include <viewfuse/detail/lower/task.hpp>
#include <viewfuse/detail/reduce/partial.hpp>

namespace viewfuse::detail {

/// Where a pass leaves its results. `Op` has `operator()` on two accumulators, and `finish`, from one to a result.
template <class Accumulator, class Result, class Op>
struct reduction_target {
  using accumulator = Accumulator;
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

/// `Pass` is how a backend shares out the work.
template <class Pass>
struct reduction_plan {
  bool is_possible = false;  ///< if not, the source must be collected first
  Pass pass;
  mark_meanings marks;
  stored_locator locator;
};

template <class Pass, std::size_t C, bool MayNotFold>
VF_PLANNER reduction_plan<Pass> plan_reduction(const outline& o) {
  const layout l = layout_maker::of(o, reduction_locator<C>::capacity);
  if (l.obstacle != nullptr || !(l.folded.exact || packed_formula<C>::fits(l.addresses))) return {};
  const index_t lead = l.lead();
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
  return {true, Pass(axes), mark_meanings(l),
          stored_locator::of<C, reduction_locator<C>, MayNotFold>(l, reduced, kept)};
}

}  // namespace viewfuse::detail
