// Chooses how the CPU walks a job.
#pragma once

#include <viewfuse/detail/cpu/plan/box_grid.hpp>
#include <viewfuse/detail/cpu/plan/choices.hpp>
#include <viewfuse/detail/lower/locator.hpp>
#include <viewfuse/detail/lower/task.hpp>

namespace viewfuse::detail {

template <std::size_t C>
using cpu_locator = folded_locator<C, folder::max_pieces>;

struct cpu_plan {
  enum kind : std::uint8_t {
    nothing,   ///< the destination's fills hide every element
    elements,  ///< the whole tree, once an element
    boxes,     ///< box by box through scratch memory
    runs,      ///< run by run, in blocks of columns and rows
  };

  kind method = elements;
  const char* reason = "";
  bool is_blocked = false;  ///< the walk leaves the destination's order
  cpu::choices choices{};
  mark_meanings marks{};

  // For boxes.
  list_of<cpu::route> routes{};  ///< of each output, of each distinct read, and last of the fills
  list_of<int> route_of{};       ///< each channel
  cpu::box_grid<> grid{};

  // For runs.
  axis_group column_axes{};
  axis_group row_axes{};  ///< none for runs that share nothing
  index_t columns = 0;    ///< of a block
  index_t rows = 0;
  stored_locator locator{};
};

/// Whether the destination's fastest axis takes an operand to another cache line at nearly each step.
inline bool crosses_lines(const layout& l, const folded_axis& fastest) {
  for (index_t c = 0; c < l.channels(); ++c) {
    if (magnitude(usual_slope(fastest, c)) > greater<index_t>(l.operands[c].size, cpu::cache_line / 2)) return true;
  }
  return false;
}

/// Channels that make the same read share a route, and so one copy of each box.
template <class = on_demand>
VF_PLANNER cpu_plan plan_boxes(const layout& l, const cpu::tuning& limits) {
  const folded_axes axes = l.merged_axes();
  cpu_plan plan{cpu_plan::boxes, "every operand is close to contiguous along the destination's fastest axis",
                crosses_lines(l, axes[0]), cpu::choices(limits, l), mark_meanings(l)};
  if (plan.is_blocked) plan.reason = "an operand is far from contiguous along the destination's fastest axis";
  for (index_t c = 0; c < l.channels(); ++c) {
    index_t first_alike = lesser(c, l.outputs);
    while (first_alike < c && l.operands[first_alike].read != l.operands[c].read) ++first_alike;
    plan.route_of.push_back(first_alike < c ? plan.route_of[first_alike] : static_cast<int>(plan.routes.size()));
    if (first_alike == c) plan.routes.emplace_back(l, axes, c);
  }
  plan.grid = cpu::box_grid<>(plan.routes, limits);
  plan.routes.emplace_back(l, axes, l.channels());
  return plan;
}

/// Splits the axes, if they allow it, so that locating a row costs little beside doing it.
VF_PLANNER inline split split_for_runs(const layout& l, bool crosses, const cpu::tuning& limits) {
  constexpr index_t runs_a_row = 8;
  const index_t run = crosses ? 1 : mean_run(l.folded.axes[0]);
  split chosen{l.folded.axes, {}};
  for (index_t count = 1; run < limits.long_run && count < std::ssize(l.folded.axes); ++count) {
    if (!can_split(l.folded.axes, count, l.folded.exact)) continue;
    chosen = split_after(l.folded.axes, count, l.lead());
    if (size_of(axis_list(chosen.columns)) >= runs_a_row * run) break;
  }
  return chosen;
}

/// The job must not be empty. Its type has C channels, and is plannable.
template <std::size_t C, bool MayNotFold>
VF_PLANNER cpu_plan plan_on_cpu(const outline& o, const cpu::tuning& limits) {
  const layout l = layout_maker::of(o, cpu_locator<C>::capacity);
  if (l.obstacle != nullptr) return {cpu_plan::elements, l.obstacle};
  if (l.writes_nothing) return {cpu_plan::nothing, "the destination's fills hide every element"};
  if (l.folded.exact && l.size() >= limits.min_boxed_elements) return plan_boxes(l, limits);
  if (!l.folded.exact && !packed_formula<C>::fits(l.addresses)) return {cpu_plan::elements, "its rules are very long"};

  const bool crosses = crosses_lines(l, l.folded.axes[0]);
  const split sides = split_for_runs(l, crosses, limits);
  const char* const reason =
      l.folded.exact ? "it is too small to repay vector shuffles" : "without a fold, runs are found as they come";
  cpu_plan plan{cpu_plan::runs, reason, !sides.rows.empty(), cpu::choices(limits, l), mark_meanings(l)};
  plan.column_axes = axis_group(sides.columns);
  plan.row_axes = axis_group(sides.rows, count_pieces(sides.columns));
  plan.columns = crosses && plan.is_blocked ? limits.crossing_block : limits.block_columns;
  plan.rows = crosses && plan.is_blocked ? limits.crossing_block : limits.block_rows;
  plan.locator = stored_locator::of<C, cpu_locator<C>, MayNotFold>(l, sides.columns, sides.rows);
  return plan;
}

/// Null for a job that is too small to repay planning, or whose type cannot be planned.
template <class Job>
constexpr auto cpu_planner_for([[maybe_unused]] const outline& o, [[maybe_unused]] const cpu::tuning& limits)
    -> cpu_plan (*)(const outline&, const cpu::tuning&) {
  if constexpr (Job::plannable) {
    if (o.size() >= limits.min_planned_elements)
      return plan_on_cpu<Job::channel_count, Job::may_not_fold(folder::max_pieces)>;
  }
  return nullptr;
}

/// The plan for a job that is not empty.
template <class Job>
cpu_plan plan_on_cpu(const Job& /*job*/, const outline& o, const cpu::tuning& limits) {
  const auto planner = cpu_planner_for<Job>(o, limits);
  return planner != nullptr ? planner(o, limits) : cpu_plan{cpu_plan::elements, why_unplanned<Job>};
}

}  // namespace viewfuse::detail
