// One pass of a reduction. The reduced positions are cut into segments, and each output gets a partial result for each
// segment; further passes reduce those. Short segments keep the machine full and floating-point sums accurate.
#pragma once

#include <viewfuse/detail/lower/layout.hpp>

namespace viewfuse::detail {

/// A running result, which may still be empty, so that an operation needs no identity.
template <class T, class Where>
struct partial {
  bytes_of<T> value{};
  bool started = false;

  [[nodiscard]] VF_INLINE T get() const { return pun<T>(value); }

  template <class Op>
  VF_INLINE void add(const Op& op, const T& next) {
    value = pun<bytes_of<T>>(started ? T(call<Where>(op, get(), next)) : next);
    started = true;
  }
};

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
struct reduction_plan {
  axis_group reduced;  ///< both in the order of the lead input
  axis_group kept;
  bool reduces_fastest_axis = false;
  index_t segment_length = 0;
  index_t segments = 0;

  template <std::size_t C>
  reduction_plan(layout<C>& l, axis_set reduced_axes) {
    const std::size_t lead = l.lead();
    const auto step = [&](const axis& a) { return l.slope(a, lead) == 0 ? unbounded : magnitude(l.slope(a, lead)); };
    auto order = l.axes.axes;
    sort_few(order.data(), l.axes.count, step);
    for (axis& a : span_of(order.data(), l.axes.count)) {
      if (l.folded.exact) l.folded.straighten(a, lead);
      ((reduced_axes >> a.id & 1) != 0 ? reduced : kept).add(a);
    }
    reduces_fastest_axis = (reduced_axes >> order[0].id & 1) != 0;
    for (axis_group* group : {&reduced, &kept}) {
      if (l.folded.exact && group->count > 0) *group = l.folded.merged(*group, l.operands);
    }
  }

  void cut_segments(index_t length) {
    segment_length = length;
    segments = ceil_div(reduced.size, length);
  }

  [[nodiscard]] static axis_group join(axis_group inner, const axis_group& outer) {
    for (const axis& a : outer) inner.add(a);
    return inner;
  }
};

/// The value so many steps along a run.
template <class Task>
VF_INLINE typename Task::values load_along(const Task& task, const place<Task::channel_count>& start, index_t steps) {
  typename Task::values loaded{};
  for_numbers<Task::inputs>([&](auto k) {
    constexpr std::size_t c = Task::outputs + k;
    if (!task.hidden(c, start.filled))
      at<k>(loaded) = Task::template load<k>(task.operands[c].address + start.offset[c] + steps * start.slope[c]);
  });
  return loaded;
}

}  // namespace viewfuse::detail
