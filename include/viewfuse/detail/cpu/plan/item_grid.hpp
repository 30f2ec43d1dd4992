// The work of a row plan as a sequence of items, each of which gives some results whole. Threads share them out, and
// a stage asks for those of an earlier one that it reads.
#pragma once

#include <viewfuse/detail/cpu/plan/row_plan.hpp>

namespace viewfuse::detail::cpu {

/// How the elements of a row plan combine into results. By default each is one.
struct grouping {
  index_t depth = 1;   ///< so many consecutive rows combine
  index_t unit = 1;    ///< and so many consecutive columns,
  index_t period = 1;  ///< into so many results, which take turns along them
};

/// An item is a band, or the whole width if that is one unit, of the rows that combine.
template <class = on_demand>
class item_grid {
 public:
  item_grid(const row_plan<>& plan, const grouping& groups)
      : plan_(&plan), groups_(groups), across_(groups.unit == plan.column_count ? 1 : plan.bands()) {}

  [[nodiscard]] const row_plan<>& plan() const { return *plan_; }
  [[nodiscard]] index_t count() const { return plan_->row_count / groups_.depth * across_; }

  /// Results are numbered in the order of the walk.
  [[nodiscard]] index_t result_at(index_t row, index_t column) const {
    return (row / groups_.depth * plan_->column_count + column) / groups_.unit * groups_.period;
  }
  [[nodiscard]] index_t first_result_of(index_t item) const {
    return result_at(item / across_ * groups_.depth, plan_->start_of_band(item % across_));
  }
  [[nodiscard]] index_t item_of(index_t result) const {
    interval left{0, count() - 1};
    while (left.low < left.high) {
      const index_t middle = (left.low + left.high + 1) / 2;
      left = first_result_of(middle) <= result ? interval{middle, left.high} : interval{left.low, middle - 1};
    }
    return left.low;
  }

  template <class Visit>
  void for_each_patch(index_t first, index_t end, const Visit& visit) const {
    if (first == end) return;
    if (across_ == 1) return visit(patch{first * groups_.depth, end * groups_.depth, 0, plan_->column_count});
    for (index_t item = first; item < end; ++item) {
      const index_t row = item / across_ * groups_.depth;
      const index_t band = item % across_;
      visit(patch{row, row + groups_.depth, plan_->start_of_band(band), plan_->start_of_band(band + 1)});
    }
  }

  /// The offsets that some items touch in the followed channel k. The range is inverted if fills hide them all.
  /// @pre the plan is listed
  [[nodiscard]] byte_range reach_of(index_t k, index_t first, index_t end, run_finder<>& finder) const {
    byte_range all = nothing;
    for_each_patch(first, end, [&](const patch& area) {
      const byte_range along = reach_of_columns(k, area);
      const byte_range down = reach_of_rows(k, area, finder);
      if (along.begin <= along.end && down.begin <= down.end)
        all = hull(all, {along.begin + down.begin, along.end + down.end});
    });
    return all;
  }

  static constexpr byte_range nothing{unbounded, -unbounded};

 private:
  [[nodiscard]] byte_range reach_of_columns(index_t k, const patch& area) const {
    const strip_list<>& lists = plan_->strips;
    byte_range all = nothing;
    for (const strip* s = &lists.at(area.first_column); s != lists.strips.end() && s->first < area.end_column; ++s) {
      const placement& p = lists.placements[s->first_placement + k];
      if (p.stretch_count == 0) continue;
      for (const index_t column : {greater(area.first_column, s->first), lesser(area.end_column, s->end()) - 1}) {
        const index_t moved = (column - s->first) / s->length * p.step;
        all = hull(all, {p.reach.begin + moved, p.reach.end + moved});
      }
    }
    return all;
  }

  /// From the least that a row adds to the greatest.
  [[nodiscard]] byte_range reach_of_rows(index_t k, const patch& area, run_finder<>& finder) const {
    const index_t origin = finder.locate({}, 0).lines[k].value;
    const fill_mask guards = plan_->geometry.guards[plan_->rules.channels[k]];
    const index_t cycle_rows = std::ssize(plan_->cycle.marks);
    const byte_range of_cycle = reach_of_cycle(k, guards);
    byte_range all = nothing;
    for (index_t row = area.first_row; row < area.end_row;) {
      const bool by_cycles = row % cycle_rows == 0 && row + cycle_rows <= area.end_row;
      const index_t unit = by_cycles ? cycle_rows : 1;
      const piece& run = finder.locate(axis_list(plan_->rows).after(by_cycles ? plan_->cycle.axes : 0), row / unit);
      const index_t length = lesser(run.length, (area.end_row - row) / unit);
      row += length * unit;
      const byte_range within = by_cycles ? of_cycle : byte_range{0, 0};
      if ((run.filled & guards) != 0 || within.begin > within.end) continue;
      for (const index_t offset : {run.lines[k].value, run.lines[k].after(length - 1)})
        all = hull(all, {offset - origin + within.begin, offset - origin + within.end});
    }
    return all;
  }

  [[nodiscard]] byte_range reach_of_cycle(index_t k, fill_mask guards) const {
    const row_cycle& cycle = plan_->cycle;
    byte_range all = nothing;
    for (std::size_t row = 0; row < cycle.marks.size(); ++row) {
      const index_t offset = cycle.offsets[k * cycle.marks.size() + row];
      if ((cycle.marks[row] & guards) == 0) all = hull(all, {offset, offset});
    }
    return all;
  }

  const row_plan<>* plan_;
  grouping groups_;
  index_t across_;  ///< items side by side
};

/// Whether a walk over some axes meets a dense destination's elements, of `size` each, in order.
VF_PLANNER inline bool walks_in_order(const layout& l, axis_list axes, index_t size) {
  bool in_order = l.destination_start(axes) == l.operands[0].address;
  for (const folded_axis& a : axes) {
    in_order &= advances_by(a, 0, size);
    size *= a.extent;
  }
  return in_order;
}

}  // namespace viewfuse::detail::cpu
