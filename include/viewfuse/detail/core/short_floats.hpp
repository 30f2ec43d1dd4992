// Casts between `float` and the floats of 16 bits, for the host. They have no branch and no call, so loops over them
// are vectorised. They give the bits that CUDA's functions and the compiler's casts give.
#pragma once

#include <viewfuse/detail/core/bytes.hpp>
#include <viewfuse/detail/core/number_kinds.hpp>

namespace viewfuse::detail::short_floats {

inline constexpr std::int32_t dropped_digits = 13;  ///< that a float has more than a half
inline constexpr std::int32_t float_infinity = 0xff << 23;
inline constexpr std::int32_t half_infinity = 0x1f << 10;
inline constexpr std::int32_t least_normal_half = 1 << 10;
inline constexpr std::int32_t rebias = (127 - 15) << 23;
/// CUDA has one NaN. The compiler's type keeps the sign and the payload.
inline constexpr std::int32_t cuda_nan = 0x7fff;

/// A `?:` that never becomes a branch.
VF_INLINE std::int32_t blend(bool condition, std::int32_t a, std::int32_t b) {
  return b ^ ((a ^ b) & -std::int32_t{condition});
}

/// `bits`, raised so that dropping its last digits rounds it to the nearest, with ties to even.
VF_INLINE std::int32_t rounded_up_for(std::int32_t bits, int digits) {
  const std::uint32_t under_half = (1U << (digits - 1)) - 1;
  const std::uint32_t is_odd = bits >> digits & 1;
  return static_cast<std::int32_t>(bits + under_half + is_odd);
}

template <short_float Short>
VF_INLINE float widened(const Short& value) {
  const std::int32_t all = pun<std::uint16_t>(value);
  if constexpr (!half_number<Short>) {
    return pun<float>(all << 16);
  } else {
    constexpr std::int32_t quiet = 1 << 22;
    const std::int32_t size = all & 0x7fff;
    const std::int32_t normal = (size << dropped_digits) + blend(size >= half_infinity, 2 * rebias, rebias);
    const auto subnormal = pun<std::int32_t>(static_cast<float>(size) * 0x1p-24F);
    const std::int32_t number = (all >> 15 << 31) | blend(size < least_normal_half, subnormal, normal);
    return pun<float>(blend(size > half_infinity, half_precision<Short> ? INT32_MAX : number | quiet, number));
  }
}

template <short_float Short>
VF_INLINE Short narrowed(float value) {
  const auto all = pun<std::int32_t>(value);
  const std::int32_t size = all & INT32_MAX;
  if constexpr (!half_number<Short>) {
    // Shifting last leaves one value to pack into 16 bits, and not a value and a mask.
    const std::uint32_t bits = blend(size > float_infinity, cuda_nan << 16, rounded_up_for(all, 16));
    return pun<Short>(static_cast<std::uint16_t>(bits >> 16));
  } else {
    std::int32_t nan = cuda_nan;
    // Beside 0.5, the last digit of a float is worth that of a subnormal half, so this sum does the rounding.
    const std::int32_t subnormal = pun<std::int32_t>(pun<float>(size) + 0.5F) - pun<std::int32_t>(0.5F);
    const std::int32_t rounded = rounded_up_for(size - rebias, dropped_digits) >> dropped_digits;
    const std::int32_t normal = lesser(rounded, half_infinity);
    const std::int32_t sign = all >> 16 & 0x8000;
    const std::int32_t number = sign | blend(size < rebias + (least_normal_half << dropped_digits), subnormal, normal);
    constexpr std::int32_t quiet_nan = 0x7e00;
    if constexpr (!half_precision<Short>) nan = sign | quiet_nan | (size >> dropped_digits & (least_normal_half - 1));
    return pun<Short>(static_cast<std::uint16_t>(blend(size > float_infinity, nan, number)));
  }
}

}  // namespace viewfuse::detail::short_floats
