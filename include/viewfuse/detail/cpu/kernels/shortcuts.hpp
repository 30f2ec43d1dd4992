// Stand-ins for the operations that compilers do not vectorise. Each gives the very result of its operation, or else
// sets bits in `doubt`, and the loop is then run again with the operations themselves.
#pragma once

#include <viewfuse/detail/cpu/instruction_set.hpp>
#include <viewfuse/detail/numbers/operators.hpp>

namespace viewfuse::detail::cpu {

/// An operation that needs no stand-in.
template <class F, class... Ts>
VF_SIMD_INLINE auto by_shortcut(std::uint32_t& /*doubt*/, const F& f, const Ts&... values) {
  return call<host>(f, values...);
}

/// No CPU divides vectors of integers. The inverse of a scalar is found outside the loop.
template <class F, class T>
VF_SIMD_INLINE T divided_in_floats(T dividend, T divisor) {
  // More than the roundings lose, and less than it takes to reach the next integer.
  constexpr double just_over_one = 1 + 0x1p-40;
  const safe_divisor<T> safe{divisor};
  const double inverse = just_over_one / safe.stand_in();
  const auto quotient = static_cast<T>(dividend * inverse);
  if constexpr (std::same_as<F, divide>) {
    return computed_in<multiply, T>(quotient, safe.traps() ? divisor : 1);
  } else {
    return dividend - quotient * safe.stand_in();
  }
}

/// 0 for a long integer that, with any other such, divides in 32 bits.
template <class T>
VF_SIMD_INLINE std::uint64_t bits_beyond_int(T value) {
  constexpr std::uint64_t to_positive = std::is_signed_v<T> ? 1 << 30 : 0;
  return (static_cast<std::uint64_t>(value) + to_positive) >> 31;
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
