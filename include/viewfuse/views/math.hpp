// The usual functions, element by element. Missing values propagate.
#pragma once

#include <cmath>
#include <viewfuse/views/operators.hpp>

namespace viewfuse {
namespace detail {

/// Calls `Function` as NumPy would: on integers in double precision, and on half precision through `float`.
template <class Function>
struct on_reals {
  [[nodiscard]] static const char* name() { return Function::name(); }

  template <class... Ts>
  VF_INLINE auto operator()(const Ts&... values) const {
    if constexpr ((complex_number<Ts> || ...)) {
      return Function{}(values...);
    } else if constexpr ((half_precision<Ts> && ...)) {
      const auto result = Function{}(converted<float>(values)...);
      using narrowed = std::conditional_t<std::same_as<decltype(result), const float>, std::common_type_t<Ts...>, bool>;
      return converted<narrowed>(result);
    } else {
      using common = std::conditional_t<(inexact<Ts> || ...) && !(std::same_as<Ts, double> || ...), float, double>;
      return Function{}(converted<common>(values)...);
    }
  }
};

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
// The call is unqualified, so that it also finds the overloads of complex types.
#define VF_MATH_FUNCTOR(function)                                 \
  namespace detail::math {                                        \
  struct function##_of {                                          \
    [[nodiscard]] static const char* name() { return #function; } \
    VF_INLINE auto operator()(const auto&... values) const {      \
      using std::function;                                        \
      return function(values...);                                 \
    }                                                             \
  };                                                              \
  }
#define VF_UNARY_FUNCTION(function) \
  VF_MATH_FUNCTOR(function)         \
  inline constexpr auto function = detail::unary<detail::on_reals<detail::math::function##_of>>;
#define VF_BINARY_FUNCTION(function) \
  VF_MATH_FUNCTOR(function)          \
  inline constexpr detail::binary_function<detail::on_reals<detail::math::function##_of>> function;
// NOLINTEND(bugprone-macro-parentheses)

namespace detail {

template <class F>
inline constexpr adaptor unary{[](view auto x) { return zip(lifted<F>{}, std::move(x)); }};

template <class F>
struct binary_function {
  template <class A, class B>
    requires view<A> || view<B>
  auto operator()(const A& a, const B& b) const {
    return binary<F>(a, b);
  }
};

}  // namespace detail

VF_UNARY_FUNCTION(sqrt)
VF_UNARY_FUNCTION(exp)
VF_UNARY_FUNCTION(log)
VF_UNARY_FUNCTION(log2)
VF_UNARY_FUNCTION(log10)
VF_UNARY_FUNCTION(log1p)
VF_UNARY_FUNCTION(sin)
VF_UNARY_FUNCTION(cos)
VF_UNARY_FUNCTION(tan)
VF_UNARY_FUNCTION(asin)
VF_UNARY_FUNCTION(acos)
VF_UNARY_FUNCTION(atan)
VF_UNARY_FUNCTION(sinh)
VF_UNARY_FUNCTION(cosh)
VF_UNARY_FUNCTION(tanh)
VF_UNARY_FUNCTION(floor)
VF_UNARY_FUNCTION(ceil)
VF_UNARY_FUNCTION(rint)
VF_UNARY_FUNCTION(isnan)
VF_UNARY_FUNCTION(isfinite)
VF_BINARY_FUNCTION(pow)
VF_BINARY_FUNCTION(atan2)
VF_BINARY_FUNCTION(hypot)

namespace detail::math {

struct abs_of {
  [[nodiscard]] static const char* name() { return "abs"; }
  template <class T>
  VF_INLINE auto operator()(const T& x) const {
    if constexpr (complex_number<T>) {
      return std::hypot(x.real(), x.imag());
    } else if constexpr (std::is_unsigned_v<T>) {
      return x;
    } else if constexpr (std::integral<T>) {
      return x < 0 ? static_cast<T>(0 - static_cast<std::make_unsigned_t<T>>(x)) : x;
    } else {
      return converted<T>(std::fabs(converted<std::conditional_t<half_precision<T>, float, T>>(x)));
    }
  }
};

struct real_of {
  [[nodiscard]] static const char* name() { return "real"; }
  VF_INLINE auto operator()(const complex_number auto& z) const { return z.real(); }
};
struct imag_of {
  [[nodiscard]] static const char* name() { return "imag"; }
  VF_INLINE auto operator()(const complex_number auto& z) const { return z.imag(); }
};
struct arg_of {
  [[nodiscard]] static const char* name() { return "arg"; }
  VF_INLINE auto operator()(const complex_number auto& z) const { return std::atan2(z.imag(), z.real()); }
};
struct norm_of {
  [[nodiscard]] static const char* name() { return "norm"; }
  VF_INLINE auto operator()(const complex_number auto& z) const { return z.real() * z.real() + z.imag() * z.imag(); }
};
struct conj_of {
  [[nodiscard]] static const char* name() { return "conj"; }
  template <complex_number T>
  VF_INLINE T operator()(const T& z) const {
    return T(z.real(), -z.imag());
  }
};

/// The greater or the lesser of two; a NaN if either is one, as in NumPy.
template <bool Greater>
struct extreme_of {
  [[nodiscard]] static const char* name() { return Greater ? "maximum" : "minimum"; }
  template <class A, class B>
  VF_INLINE auto operator()(const A& a, const B& b) const {
    using common = std::common_type_t<A, B>;
    using compared = std::conditional_t<half_precision<common>, float, common>;
    const auto x = converted<compared>(a);
    const auto y = converted<compared>(b);
    return (Greater ? x > y : x < y) || x != x ? common(a) : common(b);  // NOLINT(misc-redundant-expression)
  }
};

}  // namespace detail::math

inline constexpr auto abs = detail::unary<detail::math::abs_of>;
inline constexpr auto real = detail::unary<detail::math::real_of>;
inline constexpr auto imag = detail::unary<detail::math::imag_of>;
inline constexpr auto arg = detail::unary<detail::math::arg_of>;
/// The squared magnitude, as `std::norm`.
inline constexpr auto norm = detail::unary<detail::math::norm_of>;
inline constexpr auto conj = detail::unary<detail::math::conj_of>;
inline constexpr detail::binary_function<detail::math::extreme_of<true>> maximum;
inline constexpr detail::binary_function<detail::math::extreme_of<false>> minimum;

/// `clip(x, low, high)` is `numpy.clip`.
inline constexpr detail::adaptor clip{
    [](const view auto& x, const auto& low, const auto& high) { return minimum(maximum(x, low), high); },
    detail::step_may_take_view<>{}};

#undef VF_MATH_FUNCTOR
#undef VF_UNARY_FUNCTION
#undef VF_BINARY_FUNCTION

}  // namespace viewfuse
