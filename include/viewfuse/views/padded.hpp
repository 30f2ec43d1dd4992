// Borders round an array, and centred crops.
#pragma once

#include <viewfuse/detail/core/adaptor.hpp>
#include <viewfuse/views/border.hpp>

namespace viewfuse {

/// `padded(x, {before...}, {after...}[, border])` is `numpy.pad`. The border is a fill (`T{}` by default),
/// `vf::missing` or a pad mode.
inline constexpr detail::adaptor padded{[]<view P, class Border = element_t<P>>(P x, const integer_list auto& before,
                                                                                const integer_list auto& after,
                                                                                const Border& border = {}) {
  auto shape = detail::shape_of(x);
  auto offset = detail::to_index<rank_v<P>>(before);
  const auto behind = detail::to_index<rank_v<P>>(after);
  for (const index_t k : detail::axes<rank_v<P>>()) {
    if (offset[k] < 0 || behind[k] < 0)
      detail::fail("padded: a width is negative in ", detail::to_index(before), " and ", behind);
    shape[k] = detail::saturating_add(detail::saturating_add(shape[k], offset[k]), behind[k]);
    offset[k] = -offset[k];
  }
  return detail::window("padded", std::move(x), shape, offset, border);
}};

/// `region(x, {n...}[, border])` crops or pads to a shape, keeping the centre (`extent / 2`) in the centre.
inline constexpr detail::adaptor region{
    []<view P, class Border = element_t<P>>(P x, const integer_list auto& extents, const Border& border = {}) {
      const auto shape = detail::to_index<rank_v<P>>(extents);
      auto offset = detail::shape_of(x);
      for (const index_t k : detail::axes<rank_v<P>>()) offset[k] = offset[k] / 2 - shape[k] / 2;
      return detail::window("region", std::move(x), shape, offset, border);
    }};

}  // namespace viewfuse
