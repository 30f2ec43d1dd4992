// Repeats a view along new axes and axes of extent 1.
#pragma once

#include <viewfuse/detail/views/select_rule.hpp>

namespace viewfuse {

/// `broadcast(x, {n...})` is `numpy.broadcast_to`.
inline constexpr detail::adaptor broadcast{[]<view P>(P x, const integer_list auto& extents) {
  const auto from = detail::shape_of(x);
  const auto shape = detail::to_index(extents);
  detail::checked_size("broadcast", shape, sizeof(element_t<P>));
  detail::check_broadcasts_to("broadcast", from, shape);
  detail::select_rule<rank_v<P>, false> rule{"broadcast"};
  for (const index_t k : detail::axes<rank_v<P>>())
    rule.follow(k, shape.size() - rank_v<P> + k, 0, from[k] == 1 ? 0 : 1);
  return remap(shape, rule, std::move(x));
}};

}  // namespace viewfuse
