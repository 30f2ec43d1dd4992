// Axes in another order.
#pragma once

#include <viewfuse/detail/core/adaptor.hpp>
#include <viewfuse/detail/core/remap.hpp>

namespace viewfuse {
namespace detail {

template <std::size_t R>
struct permute_rule {
  static constexpr bool one_to_one = true;
  static constexpr int bends = 0;
  index<R, int> from;  ///< the output axis that each parent axis follows
  [[nodiscard]] static const char* name() { return "permuted"; }

  VF_INLINE auto operator()(const auto& i) const {
    auto source = i;
    VF_UNROLL
    for (const index_t k : axes<R>()) source[k] = pick(i, from[k]);
    return source;
  }
};

template <view P>
auto permute(P x, const index<rank_v<P>>& order) {
  chosen_axes<rank_v<P>>("permuted", order);
  index<rank_v<P>> shape{};
  permute_rule<rank_v<P>> rule{};
  for (const index_t k : axes<rank_v<P>>()) {
    const index_t axis = checked_axis("permuted", order[k], rank_v<P>);
    shape[k] = shape_of(x)[axis];
    rule.from[axis] = static_cast<int>(k);
  }
  return remap(shape, rule, std::move(x));
}

}  // namespace detail

template <view P>
using permuted_view = remap<rank_v<P>, detail::permute_rule<rank_v<P>>, P>;

/// `permuted(x[, {axes...}])` is `numpy.transpose`.
inline constexpr detail::adaptor permuted{[]<view P>(P x, const integer_list auto& axes) {
                                            return detail::permute(std::move(x), detail::to_index<rank_v<P>>(axes));
                                          },
                                          []<view P>(P x) {
                                            auto backwards = detail::axes<rank_v<P>>();
                                            for (index_t& axis : backwards) axis = ~axis;
                                            return detail::permute(std::move(x), backwards);
                                          }};

}  // namespace viewfuse
