// Any order of visiting a job's indices will do, so axes may be joined and split. The right ones need no division: a
// reshape, a `tiled` or a `repeated` then becomes plain strides.
#pragma once

#include <numeric>
#include <viewfuse/detail/lower/addressing.hpp>

namespace viewfuse::detail {

/// Whether every sum sees two axes only as `outer * extent(inner) + inner`.
VF_PLANNER inline bool can_join(const addressing& a, index_t outer, index_t inner) {
  bool in_step = outer != inner;
  a.for_each_sum([&](const linear_sum& s) {
    in_step &= a.steps.factor_of(s, outer) == __int128_t{a.steps.factor_of(s, inner)} * a.steps.shape[inner];
  });
  return in_step;
}

/// `inner` runs on over `outer`, which is dropped. Needs `can_join`.
VF_PLANNER inline addressing joined(const addressing& a, index_t outer, index_t inner) {
  assert(can_join(a, outer, inner));
  list_of<index_t> shape = a.steps.shape;
  shape[inner] *= shape[outer];
  shape[outer] = 1;
  substitution next(a, shape);
  for (index_t axis = 0; axis < a.steps.rank(); ++axis) next.add(axis, axis);
  return tidied(std::move(next).finish());
}

/// An axis becomes two: its rows of `row` positions, and a position in a row. Needs `row` to divide its extent.
VF_PLANNER inline addressing split_into_rows(const addressing& a, index_t axis, index_t row) {
  assert(a.steps.shape[axis] % row == 0);
  list_of<index_t> shape;
  for (index_t k = 0; k < a.steps.rank(); ++k) {
    if (k == axis) shape.push_back(a.steps.shape[k] / row);
    shape.push_back(k == axis ? row : a.steps.shape[k]);
  }
  substitution next(a, shape);
  for (index_t k = 0; k < a.steps.rank(); ++k) next.add(k, k < axis ? k : k + 1);
  next.add(axis, axis, row);
  return tidied(std::move(next).finish());
}

/// Joins, as far as it can, the axes that something divides, and any others while there are more than `most_axes`.
VF_PLANNER inline addressing with_axes_joined(const addressing& a, index_t most_axes) {
  axis_set wanted = a.steps.rank() > most_axes ? all_axes : 0;
  for (const step& s : a.steps.steps) wanted |= s.operation == step::quotient ? s.depends : 0;
  for (index_t outer = 0; outer < a.steps.rank(); ++outer) {
    for (index_t inner = 0; inner < a.steps.rank(); ++inner) {
      const bool is_wanted = (wanted & (only_axis(outer) | only_axis(inner))) != 0;
      if (is_wanted && can_join(a, outer, inner)) return with_axes_joined(joined(a, outer, inner), most_axes);
    }
  }
  return a;
}

/// Splits axes, up to `most_axes`, wherever whole rows of one would pass by a quotient.
VF_PLANNER inline addressing with_axes_split(const addressing& a, index_t most_axes) {
  for (const step& s : a.steps.steps) {
    if (s.operation != step::quotient || a.steps.rank() >= most_axes) continue;
    for (const summand& part : a.steps.parts_of(s.a)) {
      if (!a.steps.is_axis(part.variable)) continue;
      const index_t extent = a.steps.shape[part.variable];
      const index_t row = s.b.constant / std::gcd(s.b.constant, part.factor);
      if (row < extent && extent % row == 0) return with_axes_split(split_into_rows(a, part.variable, row), most_axes);
    }
  }
  return a;
}

}  // namespace viewfuse::detail
