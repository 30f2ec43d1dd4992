// One pass of a reduction on the CPU. A row of accumulators advances along the source's fastest axis: several for one
// output where that axis is reduced, and one for each of several outputs where it is kept.
#pragma once

#include <viewfuse/cpu/parallel.hpp>
#include <viewfuse/plan/reduction.hpp>

namespace viewfuse::detail {

struct cpu_reduction_pass {
  static constexpr int row = 512;
  bool across_outputs;
  axis_group axes;  ///< the side that the row lies along comes first
  index_t outputs;
  index_t reduced_size;
  index_t segment_length;
  index_t segments;

  explicit cpu_reduction_pass(reduction_plan& plan)
      : across_outputs(!plan.reduces_fastest_axis || plan.reduced.size < 16),
        axes(across_outputs ? reduction_plan::join(plan.kept, plan.reduced)
                            : reduction_plan::join(plan.reduced, plan.kept)),
        outputs(plan.kept.size),
        reduced_size(plan.reduced.size) {
    plan.cut_segments(across_outputs ? 256 : 1 << 14);
    segment_length = plan.segment_length;
    segments = plan.segments;
  }
};

/// Sets, or adds to, `count` accumulators from consecutive positions.
template <class Task, class Locator, class Op, class Accumulator>
void accumulate_row(const Task& task, const Locator& locator, const axis_group& axes, index_t flat, index_t count,
                    bool fresh, const Op& op, bytes_of<Accumulator>* __restrict totals) {
  for (index_t done = 0; done < count;) {
    auto start = locator.template locate<true>(axes, flat + done);
    const index_t run = lesser(start.run, count - done);
    const auto sweep = [&](const auto& from) {
      auto* const into = reinterpret_cast<Accumulator*>(totals) + done;
      const auto value = [&](index_t k) { return task.evaluate(load_along(task, from, k), from.filled); };
      for (index_t k = 0; fresh && k < run; ++k) into[k] = value(k);
      for (index_t k = 0; !fresh && k < run; ++k) into[k] = op(into[k], value(k));
    };
    // With constant slopes and no fills the compiler can vectorise the loop.
    auto dense = start;
    dense.filled = 0;
    for_numbers<Task::inputs>(
        [&](auto k) { dense.slope[Task::outputs + k] = sizeof(typename Task::template input<k>); });
    start.filled == 0 && dense.slope == start.slope ? sweep(dense) : sweep(start);
    done += run;
  }
}

template <class Task, class Locator, class Target>
void reduce_pass(const Task& task, const Locator& locator, const cpu_reduction_pass& pass, const Target& target,
                 stream /*on*/) {
  using accumulator = typename Target::accumulator;
  const index_t rows = pass.across_outputs ? ceil_div(pass.outputs, pass.row) : pass.outputs;
  parallel_for(rows * pass.segments, pass.axes.size >= 1 << 16, [&](index_t share) {
    const index_t segment = share / rows;
    const index_t begin = segment * pass.segment_length;
    const index_t length = lesser(pass.segment_length, pass.reduced_size - begin);
    index<cpu_reduction_pass::row, bytes_of<accumulator>> totals;
    const auto accumulate = [&](index_t flat, index_t count, bool fresh) {
      accumulate_row<Task, Locator, decltype(target.op), accumulator>(task, locator, pass.axes, flat, count, fresh,
                                                                      target.op, totals.data());
    };
    if (pass.across_outputs) {
      const index_t first = share % rows * pass.row;
      const index_t count = lesser<index_t>(pass.row, pass.outputs - first);
      for (index_t r = 0; r < length; ++r) accumulate((begin + r) * pass.outputs + first, count, r == 0);
      for (index_t k = 0; k < count;) {
        const auto start = locator.template locate<true>(pass.axes, first + k);
        for (index_t step = 0; step < start.run && k < count; ++step, ++k) {
          target.template store<host>(start.offset[0] + step * start.slope[0], segment, pun<accumulator>(totals[k]));
        }
      }
    } else {
      const index_t first = share % rows * pass.reduced_size + begin;
      index_t width = clamped(length / 16, 8, pass.row);
      for (index_t r = 0; r < length; r += width) accumulate(first + r, lesser(width, length - r), r == 0);
      auto* const all = reinterpret_cast<accumulator*>(totals.data());
      for (width = lesser(width, length); width > 1; width -= width / 2) {
        for (index_t k = 0; k < width / 2; ++k) all[k] = target.op(all[k], all[width - width / 2 + k]);
      }
      target.template store<host>(locator.template locate<true>(pass.axes, first).offset[0], segment, all[0]);
    }
  });
}

}  // namespace viewfuse::detail
