// The usual functions, element by element. Missing values propagate.
#pragma once

#include <viewfuse/detail/numbers/functions.hpp>
#include <viewfuse/views/operators.hpp>

namespace viewfuse {
namespace detail {

template <class F>
inline constexpr adaptor unary{[](view auto x) { return elementwise<F>(std::move(x)); }};

template <class F>
struct binary_function {
  template <class A, class B>
    requires view<A> || view<B>
  auto operator()(const A& a, const B& b) const {
    return binary<F>(a, b);
  }
};

}  // namespace detail

inline constexpr auto abs = detail::unary<detail::math::magnitude_of>;
inline constexpr auto sqrt = detail::unary<detail::math::sqrt_of>;
inline constexpr auto exp = detail::unary<detail::math::exp_of>;
inline constexpr auto log = detail::unary<detail::math::log_of>;
inline constexpr auto log2 = detail::unary<detail::math::log2_of>;
inline constexpr auto log10 = detail::unary<detail::math::log10_of>;
inline constexpr auto log1p = detail::unary<detail::math::log1p_of>;
inline constexpr auto sin = detail::unary<detail::math::sin_of>;
inline constexpr auto cos = detail::unary<detail::math::cos_of>;
inline constexpr auto tan = detail::unary<detail::math::tan_of>;
inline constexpr auto asin = detail::unary<detail::math::asin_of>;
inline constexpr auto acos = detail::unary<detail::math::acos_of>;
inline constexpr auto atan = detail::unary<detail::math::atan_of>;
inline constexpr auto sinh = detail::unary<detail::math::sinh_of>;
inline constexpr auto cosh = detail::unary<detail::math::cosh_of>;
inline constexpr auto tanh = detail::unary<detail::math::tanh_of>;
inline constexpr auto floor = detail::unary<detail::math::floor_of>;
inline constexpr auto ceil = detail::unary<detail::math::ceil_of>;
inline constexpr auto rint = detail::unary<detail::math::rint_of>;
inline constexpr auto isnan = detail::unary<detail::math::isnan_of>;
inline constexpr auto isfinite = detail::unary<detail::math::isfinite_of>;

inline constexpr auto real = detail::unary<detail::math::real_of>;
inline constexpr auto imag = detail::unary<detail::math::imag_of>;
inline constexpr auto arg = detail::unary<detail::math::arg_of>;
inline constexpr auto conj = detail::unary<detail::math::conj_of>;
/// The squared magnitude, as `std::norm`.
inline constexpr auto norm = detail::unary<detail::math::norm_of>;

inline constexpr detail::binary_function<detail::math::pow_of> pow;
inline constexpr detail::binary_function<detail::math::atan2_of> atan2;
inline constexpr detail::binary_function<detail::math::hypot_of> hypot;
inline constexpr detail::binary_function<detail::math::extreme_of<true>> maximum;
inline constexpr detail::binary_function<detail::math::extreme_of<false>> minimum;

/// `clip(x, low, high)` is `numpy.clip`.
inline constexpr detail::adaptor clip{
    [](const view auto& x, const auto& low, const auto& high) { return minimum(maximum(x, low), high); },
    detail::step_may_take_view<>{}};

}  // namespace viewfuse
