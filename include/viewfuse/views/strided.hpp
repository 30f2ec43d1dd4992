// Every n-th element along each axis.
#pragma once

#include <viewfuse/detail/core/adaptor.hpp>
#include <viewfuse/detail/core/remap.hpp>

namespace viewfuse {
namespace detail {

template <std::size_t R>
struct stride_rule {
  static constexpr bool one_to_one = true;
  static constexpr int bends = 0;
  index<R> start;
  index<R> step;
  [[nodiscard]] static const char* name() { return "strided"; }

  VF_INLINE auto operator()(auto i) const {
    VF_UNROLL
    for (const index_t k : axes<R>()) i[k] = start[k] + i[k] * step[k];
    return i;
  }
};

}  // namespace detail

template <view P>
using strided_view = remap<rank_v<P>, detail::stride_rule<rank_v<P>>, P>;

/// `strided(x, {s0, s1})` is `x[::s0, ::s1]`. A negative step starts from the end.
inline constexpr detail::adaptor strided{[]<view P>(P x, const integer_list auto& steps) {
  auto shape = detail::shape_of(x);
  detail::stride_rule<rank_v<P>> rule{{}, detail::to_index<rank_v<P>>(steps)};
  for (const index_t k : detail::axes<rank_v<P>>()) {
    index_t& step = rule.step[k];
    if (step == 0) detail::fail("strided: a step is 0 in ", detail::to_index(steps));
    if (step < 0) rule.start[k] = shape[k] - 1;
    shape[k] = detail::ceil_div(shape[k], detail::magnitude(detail::greater(step, -detail::unbounded)));
    if (shape[k] <= 1) step = 0;
  }
  return strided_view<P>(shape, rule, std::move(x));
}};

}  // namespace viewfuse
