// Where each index of a job lies in every channel, and the same under other axes.
#pragma once

#include <viewfuse/detail/core/formula_builder.hpp>

namespace viewfuse::detail {

struct addressing {
  formula steps;
  list_of<linear_sum> offsets;  ///< of each channel, in bytes from its element 0

  /// Calls `visit` on every sum: the offsets, and the operands of the steps.
  template <class Visit>
  void for_each_sum(const Visit& visit) const {
    for (const linear_sum& offset : offsets) visit(offset);
    for (const step& s : steps.steps) {
      visit(s.a);
      visit(s.b);
    }
  }
};

/// Builds an addressing anew over other axes, with the steps that still matter.
class substitution {
 public:
  /// Until `set` says otherwise, each old axis is 0.
  VF_PLANNER substitution(const addressing& old, span_of<const index_t> shape)
      : old_(old), builder_(shape), variables_(old.steps.variables()), is_dropped_(old.steps.variables()) {}

  /// Adds `factor` times a new axis to what an old one stands for.
  VF_PLANNER void add(index_t old_axis, index_t new_axis, index_t factor = 1) {
    variables_[old_axis] = builder_.add_multiple(variables_[old_axis], factor, builder_.variable(new_axis));
  }
  /// Lets an old axis stand for a constant, to which `add` may add.
  void set(index_t old_axis, index_t constant) { variables_[old_axis] = bounded_sum::constant(constant); }
  /// Lets a step stand for 0.
  void drop(index_t variable) { is_dropped_[variable] = 1; }

  /// Keeps the marks in `noticed`.
  /// @post each offset and mark at a new index is the old one at the index that it stands for
  VF_PLANNER addressing finish(fill_mask noticed = ~fill_mask{0}) && {
    const list_of<index_t> uses = count_uses(old_, noticed);
    for (index_t v = old_.steps.rank(); v < old_.steps.variables(); ++v) {
      if (uses[v] > 0 && is_dropped_[v] == 0) variables_[v] = replay(old_.steps.step_of(v), noticed);
    }
    addressing made;
    for (const linear_sum& offset : old_.offsets) made.offsets.push_back(replay(offset).value);
    made.steps = std::move(builder_).finish();
    return made;
  }

  /// For each variable, 0 if it affects no offset or mark, and cannot report an error.
  VF_PLANNER static list_of<index_t> count_uses(const addressing& a, fill_mask noticed = ~fill_mask{0}) {
    list_of<index_t> uses(a.steps.variables());
    const auto use = [&](const linear_sum& s) {
      for (const summand& part : a.steps.parts_of(s)) ++uses[part.variable];
    };
    for (const linear_sum& offset : a.offsets) use(offset);
    for (index_t v = a.steps.variables() - 1; v >= a.steps.rank(); --v) {
      const step& s = a.steps.step_of(v);
      if ((s.marks & noticed) != 0 || s.operation == step::checked || s.operation == step::lookup) ++uses[v];
      if (uses[v] == 0) continue;
      use(s.a);
      use(s.b);
    }
    return uses;
  }

 private:
  VF_PLANNER bounded_sum replay(const linear_sum& s) {
    bounded_sum total = bounded_sum::constant(s.constant);
    for (const summand& part : old_.steps.parts_of(s))
      total = builder_.add_multiple(total, part.factor, variables_[part.variable]);
    return total;
  }

  bounded_sum replay(const step& s, fill_mask noticed) {
    const bounded_sum a = replay(s.a);
    const bounded_sum b = replay(s.b);
    const auto within_old_range = [&](const bounded_sum& made) { return formula_builder::known_within(made, s.range); };
    switch (s.operation) {
      case step::quotient: return within_old_range(builder_.floor_quotient(a, s.b.constant));
      case step::clamp: return builder_.clamp(a, s.range, s.marks & noticed);
      case step::checked: return within_old_range(builder_.check(old_.steps.checker, a, s.b.constant));
      case step::gate: return within_old_range(builder_.gate(a, b));
      case step::product: return within_old_range(builder_.product(a, b));
      default: return builder_.add_step(s.operation, a.value, b.value, s.range);
    }
  }

  const addressing& old_;
  formula_builder builder_;
  list_of<bounded_sum> variables_;  ///< what each old one stands for
  list_of<char> is_dropped_;
};

/// `a` without its axes of extent 1, unless it has no other, and without steps that affect nothing.
VF_PLANNER inline addressing tidied(addressing a) {
  list_of<index_t> shape;
  for (const index_t extent : a.steps.shape) {
    if (extent > 1) shape.push_back(extent);
  }
  const list_of<index_t> uses = substitution::count_uses(a);
  bool is_tidy = !shape.empty() && shape == a.steps.shape;
  for (index_t v = a.steps.rank(); v < a.steps.variables(); ++v) is_tidy &= uses[v] > 0;
  if (is_tidy) return a;

  if (shape.empty()) shape.push_back(1);
  substitution next(a, shape);
  for (index_t old_axis = 0, new_axis = 0; old_axis < a.steps.rank(); ++old_axis) {
    if (a.steps.shape[old_axis] > 1) next.add(old_axis, new_axis++);
  }
  return std::move(next).finish();
}

/// Whether each look-up only adds a multiple of itself to offsets and to other look-ups, and it and that factor fit in
/// an `int`.
VF_PLANNER inline bool has_only_plain_lookups(const addressing& a) {
  const interval in_int{INT32_MIN, INT32_MAX};
  bool are_plain = true;
  for (index_t v = a.steps.rank(); v < a.steps.variables(); ++v) {
    if (a.steps.step_of(v).operation != step::lookup) continue;
    are_plain &= in_int.holds(a.steps.step_of(v).range);
    for (const step& s : a.steps.steps)
      are_plain &= s.operation == step::lookup || (a.steps.factor_of(s.a, v) == 0 && a.steps.factor_of(s.b, v) == 0);
    for (const linear_sum& offset : a.offsets) are_plain &= magnitude(a.steps.factor_of(offset, v)) <= in_int.high;
  }
  return are_plain;
}

/// Takes the look-ups out. Their factors go to `strides`, which has a row of channels for each of their `depths`.
/// @pre `has_only_plain_lookups(a)`
VF_PLANNER inline addressing without_lookups(const addressing& a, span_of<const int> depths, span_of<int> strides) {
  substitution rest(a, a.steps.shape);
  for (index_t axis = 0; axis < a.steps.rank(); ++axis) rest.add(axis, axis);
  for (index_t v = a.steps.rank(); v < a.steps.variables(); ++v) {
    const step& own = a.steps.step_of(v);
    if (own.operation != step::lookup) continue;
    int* stride = &strides[depths[own.b.constant] * std::ssize(a.offsets)];
    for (const linear_sum& offset : a.offsets) *stride++ += static_cast<int>(a.steps.factor_of(offset, v));
    rest.drop(v);
  }
  return tidied(std::move(rest).finish());
}

}  // namespace viewfuse::detail
