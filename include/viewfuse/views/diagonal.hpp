// The diagonal of two axes.
#pragma once

#include <viewfuse/detail/views/select_rule.hpp>

namespace viewfuse {

/// `diagonal(x[, offset[, axis1, axis2]])` is `numpy.diagonal`: the diagonal becomes the last axis. It is writable.
inline constexpr detail::adaptor diagonal{[]<view P>(P x, integer offset = 0, integer axis1 = 0, integer axis2 = 1) {
  constexpr std::size_t rank = rank_v<P>;
  static_assert(rank >= 2, "viewfuse: a diagonal needs two axes");
  const auto from = detail::shape_of(x);
  const auto paired = detail::chosen_axes<rank>("diagonal", index<2, integer>{axis1, axis2});
  const index_t row = detail::checked_axis("diagonal", axis1, rank);
  const index_t column = detail::checked_axis("diagonal", axis2, rank);
  const index_t shift = clamped(offset.value(), -from[row], from[column]);

  detail::select_rule<rank> rule{"diagonal"};
  index<rank - 1> shape{};
  index_t kept = 0;
  for (const index_t k : detail::axes<rank>()) {
    if (paired[k]) continue;
    shape[kept] = from[k];
    rule.follow(k, kept++);
  }
  rule.follow(row, kept, detail::greater<index_t>(-shift, 0));
  rule.follow(column, kept, detail::greater<index_t>(shift, 0));
  shape[kept] = detail::lesser(from[row] - rule.start[row], from[column] - rule.start[column]);
  return remap(shape, rule, std::move(x));
}};

}  // namespace viewfuse
