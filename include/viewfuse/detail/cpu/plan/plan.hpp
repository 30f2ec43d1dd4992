// Chooses how the CPU walks a job.
#pragma once

#include <viewfuse/detail/cpu/plan/box_grid.hpp>
#include <viewfuse/detail/cpu/plan/item_grid.hpp>
#include <viewfuse/detail/lower/strided_take.hpp>
#include <viewfuse/detail/lower/task.hpp>

namespace viewfuse::detail {

template <class = on_demand>
struct basic_cpu_plan {
  enum kind : std::uint8_t {
    nothing,   ///< the destination's fills hide every element
    elements,  ///< the whole tree, once an element
    boxes,     ///< box by box through scratch memory
    rows,      ///< strip by strip along the rows
  };

  kind method = elements;
  const char* reason = "";
  bool is_blocked = false;  ///< an operand is transposed, so the walk leaves the destination's order
  bool is_folded = true;
  cpu::choices choices{};
  list_of<fill_mask> marks_of_fill{};
  cpu::read_list reads{};

  // For boxes.
  list_of<cpu::route> routes{};  ///< of each output, of each read, and last of the fills
  cpu::box_grid<> grid{};

  // For rows.
  cpu::row_plan<> by_rows{};
  bool is_in_order = false;  ///< row after row, they are the destination's memory from start to end
};
using cpu_plan = basic_cpu_plan<>;

namespace cpu {

/// What a planner is asked for, beside the job.
struct request {
  tuning limits;
  bool only_moves;  ///< the job's program is a `move_program`
  bool joins_parts;
  bool is_stage = false;  ///< it may have to run some rows at a time
};

/// Whether parts of a join take turns along a short axis, as colour planes do. It is then walked as rows, so that a
/// strip lies in one part, and works out no other.
inline bool alternates_parts(const folded_axis& a) {
  constexpr index_t few = 8;
  bool marks_differ = false;
  for (const piece& p : a.pieces) marks_differ |= p.filled != a.pieces[0].filled;
  return a.extent <= few && marks_differ;
}

/// Columns are the destination's fastest axes, with any that are tied to them. Rows are in the order of an input.
VF_PLANNER inline split choose_columns(const layout& l, folded_axes axes, const request& asked) {
  folded_axes planes;
  if (asked.joins_parts && alternates_parts(axes[0]) && can_split(axes, 1, l.folded.exact)) {
    planes.push_back(axes[0]);
    axes = {axes.begin() + 1, axes.end()};
  }
  index_t count = count_column_axes(l, axes, asked.limits);
  while (count < std::ssize(axes) && !can_split(axes, count, l.folded.exact)) ++count;
  split made = split_after(axes, count, l.lead());
  made.rows = joined_lists(planes, made.rows);
  return made;
}

/// Whether a program that waits for memory gains from boxes, which are prefetched: its few reads bend or stride, so
/// rows would gather them too.
VF_PLANNER inline bool gains_from_prefetching(const layout& l, const folded_axis& fastest, const read_list& reads) {
  constexpr std::size_t few_reads = 8;
  bool is_gathered = fastest.pieces.size() > 1;
  for (const int c : reads.channels) {
    if (l.operands[c].size == 0 || usual_slope(fastest, c) == 0) return false;  // a box would have to spread it out
    is_gathered |= !l.is_contiguous(fastest, c);
  }
  return is_gathered && l.outputs == 1 && l.fill_marks.empty() && reads.channels.size() <= few_reads;
}

/// Whether each column has an index of its own, and the rows are too few to repay evaluating the formula for it.
VF_PLANNER inline bool looks_up_each_element(const layout& l, const split& sides) {
  constexpr index_t least_rows = 3;
  bool varies = false;
  for (const step& s : l.addresses.steps.steps)
    varies |= s.operation == step::lookup && (s.depends & only_axis(sides.columns[0].id)) != 0;
  return varies && size_of(axis_list(sides.rows)) < least_rows;
}

template <class Plan>
VF_PLANNER void add_boxes(Plan& plan, const layout& l, axis_list axes, const tuning& limits) {
  plan.method = Plan::boxes;
  for (index_t c = 0; c < l.outputs; ++c) plan.routes.emplace_back(l, axes, c);
  for (const int c : plan.reads.channels) plan.routes.emplace_back(l, axes, index_t{c});
  plan.grid = box_grid<>(plan.routes, limits);
  plan.routes.emplace_back(l, axes, l.channels());
}

/// The job must not be empty, and its type must be plannable.
template <class Demand = on_demand>
VF_PLANNER basic_cpu_plan<Demand> make_plan(const outline& o, const request& asked) {
  using plan_type = basic_cpu_plan<Demand>;
  layout l = layout_maker::of(o, folder::max_pieces);
  if (l.obstacle != nullptr) return {plan_type::elements, l.obstacle};
  if (l.writes_nothing) return {plan_type::nothing, "the destination's fills hide every element"};

  const folded_axes axes = l.merged_axes();
  const bool crosses = any_is_transposed(l, axes);
  // Only rows can shuffle a source that is shorter than a vector.
  const bool moves_in_boxes = asked.only_moves && !asked.is_stage && l.operands.back().span.size() >= cache_line;
  const char* const reason = crosses ? "an operand is far from contiguous along the destination's fastest axes"
                                     : "every operand is close to contiguous along the destination's fastest axes";
  plan_type plan{plan_type::rows,          reason,       crosses,     l.folded.exact,
                 choices(asked.limits, l), l.fill_marks, read_list(l)};
  const bool prefetches_boxes =
      !asked.only_moves && !asked.is_stage && plan.choices.prefetches && gains_from_prefetching(l, axes[0], plan.reads);
  if (l.folded.exact && l.size() >= asked.limits.min_boxed_elements &&
      (crosses || moves_in_boxes || prefetches_boxes)) {
    add_boxes(plan, l, axes, asked.limits);
  } else {
    split sides = choose_columns(l, axes, asked);
    if (looks_up_each_element(l, sides))
      return {plan_type::elements, "it has no fold, and its formula would serve few elements"};
    [[maybe_unused]] const index_t outputs = l.outputs;  // nvcc overlooks its use
    plan.is_in_order = walks_in_order(l, joined_lists(sides.columns, sides.rows), l.operands[0].size);
    plan.by_rows = {std::move(l), std::move(sides), outputs, 1, asked.limits};
  }
  return plan;
}

}  // namespace cpu

template <class Job>
cpu::request cpu_request_for(const cpu::tuning& limits) {
  using program = decltype(program_of<true>(std::declval<const Job&>()));
  return {limits, is_move<program>, has_join<program>};
}

template <class Job>
bool repays_cpu_planning([[maybe_unused]] const outline& o, [[maybe_unused]] const cpu::tuning& limits) {
  return Job::plannable && o.size() >= limits.min_planned_elements;
}

/// Whether a job that is run in `Where` is first changed by `with_cpu_form`.
template <class Where, class Job>
concept has_cpu_form = std::same_as<Where, host> && Job::plannable && has_strided_takes<decltype(Job::source)>;

/// Calls `use` on the job that the CPU runs in place of one.
template <class Job, class Use>
auto with_cpu_form(const Job& j, const Use& use) {
  if constexpr (has_cpu_form<host, Job>) {
    if (takes_few_elements(j.source, cpu::few_elements_an_index))
      return use(with_source(j, with_strided_reads(j.source)));
  }
  return use(j);
}

/// The plan for a job that is not empty.
template <class Job>
cpu_plan plan_on_cpu(const Job& /*job*/, const outline& o, const cpu::tuning& limits) {
  if (!repays_cpu_planning<Job>(o, limits)) return {cpu_plan::elements, why_unplanned<Job>};
  return cpu::make_plan(o, cpu_request_for<Job>(limits));
}

}  // namespace viewfuse::detail
