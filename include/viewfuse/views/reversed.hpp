// Axes run backwards.
#pragma once

#include <viewfuse/detail/core/adaptor.hpp>
#include <viewfuse/views/strided.hpp>

namespace viewfuse {
namespace detail {

template <std::size_t R>
struct reverse_rule {
  static constexpr bool one_to_one = true;
  static constexpr int bends = 0;
  index<R> last;  ///< 0 for an axis that stays as it is
  [[nodiscard]] static const char* name() { return "reversed"; }

  VF_INLINE auto operator()(auto i) const {
    VF_UNROLL
    for (const index_t k : axes<R>()) i[k] = last[k] == 0 ? i[k] : last[k] - i[k];
    return i;
  }

  /// For a row, whose branches a compiler would leave inside the loop.
  [[nodiscard]] VF_INLINE stride_rule<R> without_branches() const {
    stride_rule<R> equal{last, {}};
    VF_UNROLL
    for (const index_t k : axes<R>()) equal.step[k] = 1 - 2 * index_t{last[k] != 0};
    return equal;
  }
};

template <view P>
auto reverse(P x, const integer_list auto& axes) {
  const auto shape = shape_of(x);
  const auto chosen = chosen_axes<rank_v<P>>("reversed", axes);
  reverse_rule<rank_v<P>> rule{};
  for (const index_t k : detail::axes<rank_v<P>>()) rule.last[k] = chosen[k] ? shape[k] - 1 : 0;
  return remap(shape, rule, std::move(x));
}

}  // namespace detail

template <view P>
using reversed_view = remap<rank_v<P>, detail::reverse_rule<rank_v<P>>, P>;

/// `reversed(x[, {axes...}])` is `numpy.flip`.
inline constexpr detail::adaptor reversed{
    []<view P>(P x, const integer_list auto& axes) { return detail::reverse(std::move(x), axes); },
    []<view P>(P x) { return detail::reverse(std::move(x), detail::axes<rank_v<P>>()); }};

}  // namespace viewfuse
