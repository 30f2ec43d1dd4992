// Repeats a whole view, or each of its elements.
#pragma once

#include <viewfuse/detail/core/adaptor.hpp>
#include <viewfuse/views/border.hpp>

namespace viewfuse {
namespace detail {

template <std::size_t R>
struct repeat_rule {
  index<R> counts;
  [[nodiscard]] static const char* name() { return "repeated"; }

  VF_INLINE auto operator()(auto i) const {
    VF_UNROLL
    for (const index_t k : axes<R>()) i[k] = counts[k] == 1 ? i[k] : i[k] / counts[k];
    return i;
  }
};

template <view P>
auto multiplied_shape(const char* call, const P& x, const index<rank_v<P>>& counts) {
  auto shape = shape_of(x);
  for (const index_t k : axes<rank_v<P>>()) {
    if (counts[k] < 0) fail(call, ": a count is negative in ", counts);
    shape[k] = saturating_mul(shape[k], counts[k]);
  }
  checked_size(call, shape, sizeof(element_t<P>));
  return shape;
}

}  // namespace detail

/// `tiled(x, {counts...})` is `numpy.tile`, with one count an axis.
inline constexpr detail::adaptor tiled{[]<view P>(P x, const integer_list auto& counts) {
  const auto shape = detail::multiplied_shape("tiled", x, detail::to_index<rank_v<P>>(counts));
  return detail::window("tiled", std::move(x), shape, {}, pad::wrap);
}};

/// `repeated(x, {counts...})` is `numpy.repeat` along each axis in turn: nearest-neighbour upsampling.
inline constexpr detail::adaptor repeated{[]<view P>(P x, const integer_list auto& counts) {
  const detail::repeat_rule<rank_v<P>> rule{detail::to_index<rank_v<P>>(counts)};
  const auto shape = detail::multiplied_shape("repeated", x, rule.counts);
  return remap(shape, rule, std::move(x));
}};

}  // namespace viewfuse
