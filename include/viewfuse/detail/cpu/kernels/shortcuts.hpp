// Stand-ins for the operations that compilers do not vectorise. Each gives the very result of its operation, or else
// sets bits in `doubt`, and the loop is then run again with the operations themselves.
#pragma once

#include <limits>
#include <viewfuse/detail/core/convert.hpp>
#include <viewfuse/detail/cpu/raw_memory.hpp>
#include <viewfuse/detail/numbers/functions.hpp>

namespace viewfuse::detail::cpu {

template <class F, class... Choices>
concept one_of = (std::same_as<F, Choices> || ...);

/// An operation that needs no stand-in.
template <class F, class... Ts>
VF_SIMD_INLINE auto by_shortcut(std::uint32_t& /*doubt*/, const F& f, const Ts&... values) {
  return call<host>(f, values...);
}

template <class T>
concept machine_number = std::is_arithmetic_v<T> && !std::same_as<T, bool> && is_word_size(sizeof(T));

/// A `?:` that never becomes a branch. g++ copies what follows a branch into both its sides, and then dares not run
/// floating-point work that only one side needs.
template <machine_number T>
VF_SIMD_INLINE T blended(bool condition, T a, T b) {
  using bits = word<sizeof(T)>;
  const auto mask = static_cast<bits>(bits{0} - bits{condition});
  return pun<T>(static_cast<bits>((pun<bits>(a) & mask) | (pun<bits>(b) & ~mask)));
}

template <bool Greater, machine_number T>
  requires std::floating_point<T>
VF_SIMD_INLINE T by_shortcut(std::uint32_t& /*doubt*/, const math::extreme_of<Greater>& /*f*/, const T& a, const T& b) {
  return blended((int{Greater ? a > b : a < b} | int{a != a}) != 0, a, b);
}

template <machine_number A, machine_number B>
  requires std::floating_point<meeting_t<A, B>>
VF_SIMD_INLINE auto by_shortcut(std::uint32_t& /*doubt*/, const choose& /*f*/, const bool& first, const A& a,
                                const B& b) {
  return blended<meeting_t<A, B>>(first, a, b);
}

/// To convert a truth to a float would be a branch.
template <machine_number T>
  requires std::floating_point<T>
VF_SIMD_INLINE T by_shortcut(std::uint32_t& /*doubt*/, const convert<T>& /*f*/, const bool& truth) {
  return blended<T>(truth, 1, 0);
}
template <one_of<add, subtract, multiply> F, machine_number T>
  requires std::floating_point<T>
VF_SIMD_INLINE T by_shortcut(std::uint32_t& /*doubt*/, const F& f, const bool& truth, const T& b) {
  return f(blended<T>(truth, 1, 0), b);
}
template <one_of<add, subtract, multiply> F, machine_number T>
  requires std::floating_point<T>
VF_SIMD_INLINE T by_shortcut(std::uint32_t& /*doubt*/, const F& f, const T& a, const bool& truth) {
  return f(a, blended<T>(truth, 1, 0));
}

VF_SIMD_INLINE bool by_shortcut(std::uint32_t& /*doubt*/, const logical_and& /*f*/, const bool& a, const bool& b) {
  return (int{a} & int{b}) != 0;
}
VF_SIMD_INLINE bool by_shortcut(std::uint32_t& /*doubt*/, const logical_or& /*f*/, const bool& a, const bool& b) {
  return (int{a} | int{b}) != 0;
}

/// What takes a number from its whole part, which is nearer to 0, to its rounded value.
template <class F, class T>
VF_SIMD_INLINE int rounding_step(T fraction, int whole) {
  if constexpr (std::same_as<F, math::floor_of>) {
    return -int{fraction < 0};
  } else if constexpr (std::same_as<F, math::ceil_of>) {
    return int{fraction > 0};
  } else {
    const int is_odd = whole & 1;
    const auto passes_half = [&](T part) { return int{part > T{0.5}} | (int{part == T{0.5}} & is_odd); };
    return passes_half(fraction) - passes_half(-fraction);
  }
}

/// g++ rounds vectors only if it is told that nothing traps.
template <one_of<math::floor_of, math::ceil_of, math::rint_of> F, machine_number T>
  requires std::floating_point<T>
VF_SIMD_INLINE T by_shortcut([[maybe_unused]] std::uint32_t& doubt, const F& /*f*/, const T& x) {
  constexpr T least_without_fraction = 1 / std::numeric_limits<T>::epsilon();
  constexpr T least_beyond_int = 1 << 30;
  const bool has_fraction = std::fabs(x) < least_without_fraction;
  const bool is_small = std::fabs(x) < lesser(least_without_fraction, least_beyond_int);
  doubt |= has_fraction != is_small ? 1 : 0;
  const T small = blended<T>(is_small, x, 0);
  const auto whole = static_cast<int>(small);
  const auto rounded = static_cast<T>(whole + rounding_step<F>(small - static_cast<T>(whole), whole));
  return blended<T>(is_small, std::copysign(rounded, x), x);
}

/// No CPU divides vectors of integers. The inverse of a scalar is found outside the loop.
template <class F, class T>
VF_SIMD_INLINE T divided_in_floats(T dividend, T divisor) {
  // More than the roundings lose, and less than it takes to reach the next integer.
  constexpr double just_over_one = 1 + 0x1p-40;
  const bool traps = (int{divisor == 0} | int{std::is_signed_v<T> && divisor == static_cast<T>(-1)}) != 0;
  const T stand_in = blended<T>(traps, 1, divisor);  // as in `safe_divisor`
  const double inverse = just_over_one / stand_in;
  const auto quotient = static_cast<T>(dividend * inverse);
  if constexpr (std::same_as<F, divide>) {
    return computed_in<multiply, T>(quotient, blended<T>(traps, divisor, 1));
  } else {
    return dividend - quotient * stand_in;
  }
}

/// 0 for a long integer that, with any other such, divides in 32 bits.
template <class T>
VF_SIMD_INLINE std::uint64_t bits_beyond_int(T value) {
  constexpr std::uint64_t to_positive = std::is_signed_v<T> ? 1 << 30 : 0;
  return (static_cast<std::uint64_t>(value) + to_positive) >> 31;
}

/// Only AVX-512 converts long integers to floats, and a counter is seldom long.
VF_SIMD_INLINE int short_count(std::uint32_t& doubt, index_t count) {
  const auto bits = static_cast<std::uint64_t>(count);
  doubt |= static_cast<std::uint32_t>(bits >> 31);
  return static_cast<int>(count);
}

template <class F, whole_number A, whole_number B>
  requires(std::same_as<F, divide> || std::same_as<F, remainder>) && (!clashing_integers<A, B>)
VF_SIMD_INLINE auto by_shortcut([[maybe_unused]] std::uint32_t& doubt, const F& /*operation*/, const A& a, const B& b) {
  using result = arithmetic_t<A, B>;
  if constexpr (sizeof(result) == sizeof(int)) {
    return divided_in_floats<F, result>(a, b);
  } else {
    doubt |= (bits_beyond_int<result>(a) | bits_beyond_int<result>(b)) != 0 ? 1 : 0;
    return static_cast<result>(divided_in_floats<F>(static_cast<int>(a), static_cast<int>(b)));
  }
}

/// The complex types' own products look for an infinity where the formula gives NaN.
template <complex_number Z>
  requires numeric<Z>
VF_SIMD_INLINE Z by_shortcut(std::uint32_t& doubt, const multiply& /*operation*/, const Z& a, const Z& b) {
  const auto re = rounded_product(a.real(), b.real()) - rounded_product(a.imag(), b.imag());
  const auto im = rounded_product(a.real(), b.imag()) + rounded_product(a.imag(), b.real());
  doubt |= __builtin_isunordered(re, im) ? 1 : 0;
  return Z(re, im);
}

}  // namespace viewfuse::detail::cpu
