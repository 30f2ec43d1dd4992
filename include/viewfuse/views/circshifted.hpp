// Shifts that wrap round.
#pragma once

#include <viewfuse/detail/views/varying_shift.hpp>

namespace viewfuse {
namespace detail {

template <std::size_t R>
struct circshift_rule {
  static constexpr bool one_to_one = true;
  static constexpr int bends = 1;
  index<R> shift;  ///< in [0, extent)
  index<R> shape;
  [[nodiscard]] static const char* name() { return "circshifted"; }

  VF_INLINE auto operator()(auto i) const {
    VF_UNROLL
    for (const index_t k : axes<R>()) {
      // The test spares a planner or a kernel work, but keeps a host loop from being vectorised.
      if (in_host_loop<typename decltype(i)::value_type> || shift[k] != 0)
        i[k] = i[k] - shift[k] + if_less(i[k], shift[k], shape[k], 0);
    }
    return i;
  }
};

template <view P>
auto circshift(P x, const index<rank_v<P>, integer>& amounts) {
  circshift_rule<rank_v<P>> rule{{}, shape_of(x)};
  for (const index_t k : axes<rank_v<P>>()) rule.shift[k] = amounts[k].modulo(greater<index_t>(rule.shape[k], 1));
  return remap(rule.shape, rule, std::move(x));
}

template <int Direction, view P>
auto shift_by_half(P x, const integer_list auto& axes) {
  const auto chosen = chosen_axes<rank_v<P>>(Direction > 0 ? "fftshifted" : "ifftshifted", axes);
  index<rank_v<P>, integer> amounts{};
  for (const index_t k : detail::axes<rank_v<P>>()) amounts[k] = chosen[k] ? Direction * (shape_of(x)[k] / 2) : 0;
  return circshift(std::move(x), amounts);
}

template <int Direction>
inline constexpr adaptor half_shifted{
    []<view P>(P x, const integer_list auto& axes) { return shift_by_half<Direction>(std::move(x), axes); },
    []<view P>(P x) { return shift_by_half<Direction>(std::move(x), axes<rank_v<P>>()); }};

}  // namespace detail

template <view P>
using circshifted_view = remap<rank_v<P>, detail::circshift_rule<rank_v<P>>, P>;

/// `circshifted(x, {s...})` is `numpy.roll` with one amount an axis. `circshifted(x, s, vf::along{axis})` shifts one
/// axis, by an integer or by a view of integers that broadcasts to `x`.
inline constexpr detail::adaptor circshifted{
    []<view P>(P x, const integer_list auto& amounts) {
      return detail::circshift(std::move(x), detail::per_axis<rank_v<P>>(amounts));
    },
    []<view P>(P x, integer amount, along axis) {
      return detail::circshift(std::move(x), detail::on_axis<rank_v<P>>("circshifted", amount, axis));
    },
    [](view auto x, detail::integer_view auto amounts, along axis) {
      return detail::shift_by_array("circshifted", std::move(x), std::move(amounts), axis, pad::wrap);
    },
    detail::step_may_take_view<along>{}};

/// `fftshifted(x[, {axes...}])` is `numpy.fft.fftshift`.
inline constexpr auto fftshifted = detail::half_shifted<1>;
/// `ifftshifted(x[, {axes...}])` is `numpy.fft.ifftshift`.
inline constexpr auto ifftshifted = detail::half_shifted<-1>;

}  // namespace viewfuse
