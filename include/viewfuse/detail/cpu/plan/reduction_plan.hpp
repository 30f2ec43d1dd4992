// How the CPU walks a reduction. Columns follow the memory of the largest input. If they are kept axes, whole rows are
// added to one another. If they are reduced ones, each row is folded.
#pragma once

#include <viewfuse/detail/cpu/plan/item_grid.hpp>

namespace viewfuse::detail::cpu {

/// Shorter runs are gathered and added as rows, since they would not fill a vector.
inline constexpr index_t shortest_fold = 16;

template <class = on_demand>
struct reduction_plan {
  bool is_possible = false;  ///< if not, the terms must be stored first
  row_plan<> grid{};
  grouping groups{};
  folded_axes kept{};        ///< in the order of the walk
  bool is_in_order = false;  ///< which is that of the results in memory
  bool threads = false;
  /// Where items are few, each is cut into so many shares. No result depends on the number of threads.
  index_t shares = 1;
  bool shares_bands = false;  ///< a share is some bands, and else some rows

  [[nodiscard]] item_grid<> items() const { return {grid, groups}; }
};

template <class Demand = on_demand>
class reduction_planner {
 public:
  /// The job is one of `make_reduction_job`, and not empty.
  VF_PLANNER static reduction_plan<Demand> of(const outline& o, const tuning& limits) {
    layout l = layout_maker::of(o, folder::max_pieces);
    if (l.obstacle != nullptr) return {};
    const reduction_planner planner(l, limits);
    // Where axes are tied, as look-ups tie them, only the last order is sure to have columns.
    const walk_order adding_rows{{}, {}, planner.kept_, planner.reduced_};
    const walk_order folding_rows{{}, planner.reduced_, planner.kept_, {}};
    for (const walk_order& order : {planner.preferred_order(), adding_rows}) {
      if (const index_t count = planner.count_columns(order); count > 0)
        return make(std::move(l), order, count, limits);
    }
    const index_t count = planner.count_columns(folding_rows);
    return make(std::move(l), folding_rows, count, limits);
  }

 private:
  /// The axes that may be columns are the first three lists, in turn.
  struct walk_order {
    folded_axes interleaved;  ///< short kept axes inside the reduced ones, such as the colours of pixels
    folded_axes folded;
    folded_axes kept;
    folded_axes added;  ///< reduced axes that are always rows

    [[nodiscard]] folded_axes unit() const { return joined_lists(interleaved, folded); }
  };

  reduction_planner(const layout& l, const tuning& limits) : layout_(l), limits_(limits), lead_(l.largest_input()) {
    folded_axes all = l.folded.axes;
    sort_by_slope(all, lead_, unbounded);
    for (const folded_axis& a : all) {
      const bool is_reduced = l.addresses.steps.factor_of(l.addresses.offsets[0], a.id) == 0;
      (is_reduced ? reduced_ : kept_).push_back(is_reduced && l.folded.exact ? straightened(a, lead_) : a);
    }
    if (!l.folded.exact) return;
    reduced_ = merged(reduced_, l.guards);
    kept_ = merged(kept_, l.guards);
  }

  [[nodiscard]] index_t stride_of(const folded_axis& a) const {
    const index_t slope = magnitude(usual_slope(a, lead_));
    return slope == 0 ? unbounded : slope;
  }

  /// How many of some axes have a shorter stride than another.
  [[nodiscard]] index_t count_inside(axis_list axes, const folded_axis& other) const {
    index_t count = 0;
    while (count < axes.size() && stride_of(axes[count]) < stride_of(other)) ++count;
    return count;
  }

  static folded_axes copy_of(axis_list axes) { return {axes.begin(), axes.end()}; }

  [[nodiscard]] VF_PLANNER walk_order preferred_order() const {
    const axis_list kept = kept_;
    const axis_list reduced = reduced_;
    if (reduced.size() == 0) return {{}, {}, kept_, {}};
    if (kept.size() == 0) return {{}, reduced_, {}, {}};
    const bool results_are_few = size_of(kept) < strip_rules::sliver && size_of(kept) < size_of(reduced);

    if (const index_t inside = count_inside(kept, reduced[0]); inside > 0) {
      const index_t period = size_of(kept.first(inside));
      const bool is_long = period * reduced[0].extent >= limits_.longest_strip / 2;
      if (2 * period <= limits_.shortest_strip && (is_long || results_are_few))
        return {copy_of(kept.first(inside)), reduced_, copy_of(kept.after(inside)), {}};
    } else if (results_are_few) {
      return {{}, reduced_, kept_, {}};
    } else if (const index_t run = count_inside(reduced, kept[0]); size_of(reduced.first(run)) >= shortest_fold) {
      return {{}, copy_of(reduced.first(run)), kept_, copy_of(reduced.after(run))};
    }
    return {{}, {}, kept_, reduced_};
  }

  /// 0 if the order cannot be cut into rows and columns, as axes are tied.
  [[nodiscard]] VF_PLANNER index_t count_columns(const walk_order& order) const {
    const index_t interleaved = std::ssize(order.interleaved);
    const folded_axes unit = order.unit();
    const folded_axes candidates = interleaved > 0 ? unit : joined_lists(unit, order.kept);
    if (candidates.empty()) return 0;
    const folded_axes all = joined_lists(joined_lists(unit, order.kept), order.added);
    const axis_list other_rows = axis_list(all).after(std::ssize(candidates));
    const index_t wanted = count_column_axes(layout_, candidates, limits_, other_rows);
    const auto can_have = [&](index_t count) {
      return count == std::ssize(all) || can_split(all, count, layout_.folded.exact);
    };
    for (index_t count = greater(wanted, interleaved + 1); count <= std::ssize(candidates); ++count) {
      if (can_have(count)) return count;
    }
    // The indices of rows that are looked up and added tie the later axes.
    for (index_t count = wanted - 1; count > interleaved; --count) {
      if (can_have(count)) return count;
    }
    return 0;
  }

  VF_PLANNER static reduction_plan<Demand> make(layout l, const walk_order& order, index_t count,
                                                const tuning& limits) {
    const folded_axes all = joined_lists(order.unit(), order.kept);
    const index_t unit_axes = lesser(count, std::ssize(all) - std::ssize(order.kept));
    const axis_list outside = axis_list(all).after(count);
    const index_t reduced_rows = std::ssize(all) - std::ssize(order.kept) - unit_axes;
    const folded_axes combined_rows = joined_lists(outside.first(reduced_rows), order.added);

    reduction_plan<Demand> plan{true};
    plan.groups = {size_of(axis_list(combined_rows)), size_of(axis_list(all).first(unit_axes)),
                   size_of(axis_list(order.interleaved))};
    plan.kept = joined_lists(order.interleaved, order.kept);
    plan.is_in_order = walks_in_order(l, plan.kept, 1);
    plan.threads = l.size() >= limits.min_threaded_elements;
    split sides{copy_of(axis_list(all).first(count)), joined_lists(combined_rows, outside.after(reduced_rows))};
    const index_t unbroken = count > unit_axes ? plan.groups.unit : plan.groups.period;
    plan.grid = {std::move(l), std::move(sides), 0, unbroken, limits};
    if (plan.threads) share_out(plan, limits);
    return plan;
  }

  static void share_out(reduction_plan<Demand>& plan, const tuning& limits) {
    constexpr index_t enough_tasks = 32;
    constexpr index_t least_terms = 32;  // of a result in a share, to repay keeping it
    const row_plan<>& grid = plan.grid;
    const index_t items = plan.items().count();
    const index_t terms = plan.groups.depth * plan.groups.unit / plan.groups.period;
    const index_t worth_a_thread = 2 * grid.geometry.size() / limits.min_threaded_elements;
    plan.shares_bands = plan.groups.unit == grid.column_count && grid.bands() > plan.groups.depth;
    const index_t possible = lesser(plan.shares_bands ? grid.bands() : plan.groups.depth, terms / least_terms);
    plan.shares = clamped(lesser(enough_tasks, worth_a_thread) / items, 1, greater<index_t>(possible, 1));
  }

  const layout& layout_;
  const tuning& limits_;
  index_t lead_;
  folded_axes reduced_;  ///< both in the order of the lead's memory
  folded_axes kept_;
};

}  // namespace viewfuse::detail::cpu
