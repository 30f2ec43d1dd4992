// Adds or removes an axis of extent 1.
#pragma once

#include <viewfuse/detail/views/select_rule.hpp>

namespace viewfuse {

/// `expanded(x, axis)` is `numpy.expand_dims`.
inline constexpr detail::adaptor expanded{[]<view P>(P x, integer axis) {
  const index_t added = detail::checked_axis("expanded", axis, rank_v<P> + 1);
  detail::select_rule<rank_v<P>> rule{"expanded"};
  for (const index_t k : detail::axes<rank_v<P>>()) rule.follow(k, k < added ? k : k + 1);
  const auto shape = detail::with_axis(detail::shape_of(x), added, 1);
  return remap(shape, rule, std::move(x));
}};

/// `squeezed(x, axis)` is `numpy.squeeze`. The axis must be named, as the rank is part of the type.
inline constexpr detail::adaptor squeezed{[]<view P>(P x, integer axis) {
  static_assert(rank_v<P> > 0, "viewfuse: a rank-0 view has no axis to squeeze");
  const auto shape = detail::shape_of(x);
  const index_t dropped = detail::checked_axis("squeezed", axis, rank_v<P>);
  if (shape[dropped] != 1) detail::fail("squeezed: axis ", axis.value(), " of shape ", shape, " is not of extent 1");
  detail::select_rule<rank_v<P>> rule{"squeezed"};
  for (const index_t k : detail::axes<rank_v<P> - 1>()) rule.follow(k < dropped ? k : k + 1, k);
  return remap(detail::without_axis(shape, dropped), rule, std::move(x));
}};

}  // namespace viewfuse
