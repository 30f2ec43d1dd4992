// Vectorised casts between float and half precision, for which compilers would call a function on each element.
#pragma once

#include <viewfuse/detail/core/convert.hpp>
#include <viewfuse/detail/cpu/kernels/simd.hpp>
#include <viewfuse/detail/lower/task.hpp>

namespace viewfuse::detail::cpu {

/// A `?:` that never becomes a branch.
VF_SIMD_INLINE std::int32_t blend(bool condition, std::int32_t a, std::int32_t b) {
  return b ^ ((a ^ b) & -std::int32_t{condition});
}

struct from_half {
  template <class Half>
  VF_SIMD_INLINE float operator()(const Half& value) const {
    constexpr std::int32_t infinity = 0x1f << 10;
    constexpr std::int32_t rebias = (127 - 15) << 23;
    const std::int32_t all = pun<std::uint16_t>(value);
    const std::int32_t bits = all & 0x7fff;
    const std::int32_t normal = (bits << 13) + blend(bits >= infinity, 2 * rebias, rebias);
    const auto subnormal = pun<std::int32_t>(static_cast<float>(bits) * 0x1p-24F);
    const std::int32_t number = (all >> 15) * INT32_MIN | blend(bits < 0x400, subnormal, normal);
    // CUDA has one NaN; the compiler's type keeps the sign and the payload.
    return pun<float>(blend(bits > infinity, half_precision<Half> ? INT32_MAX : number | 1 << 22, number));
  }
};

/// The functor that stands in for F, from these arguments to this result.
template <class Result, class... Arguments, class F>
const F& vectorisable_functor(const F& f) {
  return f;
}
template <std::same_as<float> Result, half_number Argument>
from_half vectorisable_functor(const convert<Result>& /*cast*/) {
  return {};
}

template <class Program>
using program_result = typename Program::result;

/// A program with its casts from half precision replaced.
template <class Result, class F, class... Arguments>
auto vectorisable(const applied<Result, F, Arguments...>& node);
template <class T>
input<T> vectorisable(const input<T>& leaf) {
  return leaf;
}
template <class T, class Inner>
auto vectorisable(const filled_with<T, Inner>& node) {
  return filled_with<T, decltype(vectorisable(node.inner))>{node.fill, vectorisable(node.inner)};
}
template <class Result, class F, class... Arguments>
auto vectorisable(const applied<Result, F, Arguments...>& node) {
  const auto& f = vectorisable_functor<Result, program_result<Arguments>...>(node.f);
  using type = applied<Result, std::remove_cvref_t<decltype(f)>, decltype(vectorisable(std::declval<Arguments>()))...>;
  return [&]<std::size_t... Ks>(std::index_sequence<Ks...>) {
    return type(f, vectorisable(at<Ks>(node.arguments))...);
  }(std::index_sequence_for<Arguments...>{});
}

/// Whether a program ends with a cast to half precision from a type that float holds exactly.
template <class Program>
inline constexpr bool ends_in_half = false;
template <half_number Half, class Argument>
inline constexpr bool ends_in_half<applied<Half, convert<Half>, Argument>> =
    std::same_as<program_result<Argument>, float> ||
    (std::integral<program_result<Argument>> && sizeof(program_result<Argument>) < sizeof(float));

/// Stores eight floats as halves, with an instruction that every CPU with AVX2 has.
template <class Half>
VF_AVX2 inline void store_halves([[maybe_unused]] index_t to, [[maybe_unused]] const float* from) {
#ifdef __x86_64__
  using floats = simd<float, 32>;
  floats::vector v;
  floats::load(v, address_of(from));
  // CUDA has one NaN.
  if constexpr (half_precision<Half>) v = v == v ? v : pun<float>(INT32_MAX);  // NOLINT(misc-redundant-expression)
  simd<std::uint16_t, 16>::vector halves;
  asm("vcvtps2ph $0, %1, %0" : "=x"(halves) : "x"(v));
  simd<std::uint16_t, 16>::store(to, halves);
#endif
}

}  // namespace viewfuse::detail::cpu
