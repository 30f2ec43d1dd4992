// Arithmetic on bytes gives `int`s, but its values seldom need more than 16 bits, of which a vector holds twice as
// many. Whether they do depends on the scalars, so it is found for each job, from the range of every part.
#pragma once

#include <limits>
#include <viewfuse/detail/core/constant.hpp>
#include <viewfuse/detail/core/convert.hpp>
#include <viewfuse/detail/core/formula.hpp>
#include <viewfuse/detail/cpu/kernels/shortcuts.hpp>

namespace viewfuse::detail::cpu {

/// What a value is held in. Truths stay as they are, and become masks.
template <class T>
using shortened_t = std::conditional_t<std::same_as<T, bool>, bool, std::int16_t>;

template <std::integral T>
inline constexpr interval range_of_type{
    std::is_signed_v<T> ? -(index_t{1} << (8 * lesser<std::size_t>(sizeof(T), 4) - 1)) : 0,
    std::same_as<T, bool> ? 1 : (index_t{1} << (8 * lesser<std::size_t>(sizeof(T), 4) - std::is_signed_v<T>)) - 1};

/// The range of a part that does not fit.
inline constexpr interval too_wide = range_of_type<int>;
inline bool fits_in_short(const interval& range) { return range_of_type<std::int16_t>.holds(range); }

// The range of each operation's true results, from those of its arguments. Any other has no short form.

template <std::integral T>
interval range_after(const constant<T>& f) {
  const bool is_small =
      static_cast<T>(static_cast<int>(f.value)) == f.value && !(std::is_unsigned_v<T> && static_cast<int>(f.value) < 0);
  return is_small ? interval{static_cast<int>(f.value), static_cast<int>(f.value)} : too_wide;
}
template <std::integral T>
interval range_after(const convert<T>& /*f*/, interval a) {
  return range_of_type<T>.holds(a) ? a : range_of_type<T>;
}
inline interval range_after(const add& /*f*/, interval a, interval b) { return a + b; }
inline interval range_after(const subtract& /*f*/, interval a, interval b) { return a + b * -1; }
inline interval range_after(const multiply& /*f*/, interval a, interval b) { return a * b; }
inline interval range_after(const negative& /*f*/, interval a) { return a * -1; }
inline interval range_after(const math::magnitude_of& /*f*/, interval a) { return {0, greater(-a.low, a.high)}; }
template <bool Greater>
interval range_after(const math::extreme_of<Greater>& /*f*/, interval a, interval b) {
  return Greater ? interval{greater(a.low, b.low), greater(a.high, b.high)}
                 : interval{lesser(a.low, b.low), lesser(a.high, b.high)};
}
inline interval range_after(const choose& /*f*/, interval /*condition*/, interval a, interval b) { return hull(a, b); }
interval range_after(const one_of<equal, not_equal, less, less_equal, more, more_equal, logical_and, logical_or,
                                  logical_not> auto& /*f*/,
                     std::same_as<interval> auto... /*arguments*/) {
  return {0, 1};
}
interval range_after(const one_of<bitwise_and, bitwise_xor> auto& /*f*/, interval a, interval b) {
  if (a.low < 0 || b.low < 0) return too_wide;
  return {0, static_cast<index_t>(std::bit_ceil(static_cast<std::uint64_t>(greater(a.high, b.high) + 1))) - 1};
}
template <one_of<divide, remainder> F>
interval range_after(const F& /*f*/, interval a, interval b) {
  if (a.low == INT16_MIN || b.low < 2 || b.low != b.high) return too_wide;
  if constexpr (std::same_as<F, divide>) return {a.low / b.low, a.high / b.low};
  return {a.low < 0 ? 1 - b.low : 0, b.low - 1};
}

template <class F, class... Ranges>
concept has_range = built_in_functor<F> && requires(const F& f, Ranges... ranges) { range_after(f, ranges...); };

/// `too_wide` unless the arguments fit, and the true results fit both in 16 bits and in their own type.
template <class Result, class F, class... Ranges>
interval short_range(const F& f, const Ranges&... arguments) {
  if (!(fits_in_short(arguments) && ...)) return too_wide;
  const interval found = range_after(f, arguments...);
  return fits_in_short(found) && range_of_type<Result>.holds(found) ? found : too_wide;
}

/// An operation on values that fit, whose result fits too.
template <class Result, class F, class... Ts>
VF_SIMD_INLINE shortened_t<Result> in_short(const F& f, const Ts&... values) {
  std::uint32_t never_set = 0;
  return static_cast<shortened_t<Result>>(by_shortcut(never_set, f, values...));
}

/// The upper half of a product, which is one instruction.
VF_SIMD_INLINE std::uint16_t high_product(std::uint16_t a, std::uint16_t b) {
  return static_cast<std::uint16_t>(std::uint32_t{a} * b >> 16);
}

/// The divisor is a scalar, so its inverse is found outside the loop. Rounded up to 16 bits, that is exact for
/// dividends of 15 (Granlund and Montgomery).
template <class Result, one_of<divide, remainder> F, class A, class B>
VF_SIMD_INLINE std::int16_t in_short(const F& /*f*/, const A& dividend, const B& divisor) {
  const int digits = 32 - __builtin_clz(static_cast<unsigned>(divisor - 1) | 1);
  const auto inverse = static_cast<std::uint16_t>(static_cast<int>(((1 << (15 + digits)) + (divisor - 1.0)) / divisor));
  const auto size = static_cast<std::int16_t>(dividend < 0 ? -dividend : +dividend);
  const std::uint16_t scaled = high_product(static_cast<std::uint16_t>(2 * size), inverse);
  const auto whole = static_cast<std::int16_t>(high_product(scaled, static_cast<std::uint16_t>(1 << (16 - digits))));
  const auto quotient = static_cast<std::int16_t>(dividend < 0 ? -whole : whole);
  return std::same_as<F, divide> ? quotient : static_cast<std::int16_t>(dividend - quotient * divisor);
}

}  // namespace viewfuse::detail::cpu
