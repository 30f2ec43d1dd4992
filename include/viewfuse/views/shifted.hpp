// Shifts that leave a border behind.
#pragma once

#include <viewfuse/detail/views/varying_shift.hpp>

namespace viewfuse {
namespace detail {

template <view P, class Border>
[[gnu::noinline]] auto shift(P x, const index<rank_v<P>, integer>& amounts, const Border& border) {
  const auto shape = shape_of(x);
  index<rank_v<P>> offset{};
  for (const index_t k : axes<rank_v<P>>()) offset[k] = offset_for_shift<mode_of<Border>>(amounts[k], shape[k]);
  return window("shifted", std::move(x), shape, offset, border);
}

template <int Direction>
inline constexpr adaptor lagged{
    []<view P, class Border = missing_t>(P x, integer steps = 1, along axis = {0}, const Border& border = {}) {
      const index_t amount = Direction * greater(steps.value(), -unbounded);
      return shift(std::move(x), on_axis<rank_v<P>>(Direction > 0 ? "lag" : "lead", amount, axis), border);
    }};

}  // namespace detail

template <view P, class Fill = element_t<P>>
using shifted_view = remap<rank_v<P>, detail::filling<detail::window_rule<rank_v<P>, detail::open_border>, Fill>, P>;

/// `shifted(x, {s...}[, border])` has `out[i] = x[i - s]`. The border is a fill (`T{}` by default), `vf::missing` or a
/// pad mode. `shifted(x, s, vf::along{axis}[, border])` shifts one axis, by an integer or by a view of integers that
/// broadcasts to `x`.
inline constexpr detail::adaptor shifted{
    []<view P, class Border = element_t<P>>(P x, const integer_list auto& amounts, const Border& border = {}) {
      return detail::shift(std::move(x), detail::per_axis<rank_v<P>>(amounts), border);
    },
    []<view P, class Border = element_t<P>>(P x, integer amount, along axis, const Border& border = {}) {
      return detail::shift(std::move(x), detail::on_axis<rank_v<P>>("shifted", amount, axis), border);
    },
    []<view P, class Border = element_t<P>>(P x, detail::integer_view auto amounts, along axis,
                                            const Border& border = {}) {
      return detail::shift_by_array("shifted", std::move(x), std::move(amounts), axis, border);
    },
    detail::step_may_take_view<along>{}};

/// `lag(x[, steps[, vf::along{axis}[, border]]])` has `out[i] = x[i - steps]`, missing where there is no such element.
inline constexpr auto lag = detail::lagged<1>;
/// Like `lag`, with `out[i] = x[i + steps]`.
inline constexpr auto lead = detail::lagged<-1>;

}  // namespace viewfuse
