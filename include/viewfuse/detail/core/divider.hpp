// Division by a run-time constant, as a multiplication.
#pragma once

#include <concepts>
#include <viewfuse/detail/core/index.hpp>

namespace viewfuse::detail {

/// Exact for every non-negative numerator (Granlund and Montgomery, 1994).
class divider {
 public:
  divider() = default;
  explicit divider(index_t divisor) : divisor_(divisor) {
    if (divisor <= 1) return;
    bits_ = 64 - __builtin_clzll(divisor - 1);
    const auto rounded_down = static_cast<std::uint64_t>((__uint128_t{1} << (63 + bits_)) / divisor);
    multiplier_ = rounded_down + 1;
    short_multiplier_ = static_cast<std::uint32_t>(rounded_down >> 32) + 1;
  }

  [[nodiscard]] VF_INLINE index_t divisor() const { return divisor_; }

  /// Divides `n`, and returns the remainder. An `int` takes a fifth of the instructions, and needs an `int` divisor.
  template <std::signed_integral I>
  VF_INLINE I take_remainder(I& n) const {
    const I quotient = quotient_of(n);
    const I remainder = n - quotient * static_cast<I>(divisor_);
    n = quotient;
    return remainder;
  }

 private:
  // Doubling the numerator lets a divisor of 1 go the same way as any other.
  [[nodiscard]] VF_INLINE int quotient_of(int n) const {
    const std::uint32_t doubled = 2 * static_cast<std::uint32_t>(n);
#ifdef __CUDA_ARCH__
    const std::uint32_t high = __umulhi(doubled, short_multiplier_);
#else
    const auto high = static_cast<std::uint32_t>(std::uint64_t{doubled} * short_multiplier_ >> 32);
#endif
    return static_cast<int>(high >> bits_);
  }
  [[nodiscard]] VF_INLINE index_t quotient_of(index_t n) const {
    const __uint128_t product = __uint128_t{2 * static_cast<std::uint64_t>(n)} * multiplier_;
    return static_cast<index_t>(static_cast<std::uint64_t>(product >> 64) >> bits_);
  }

  index_t divisor_ = 1;
  std::uint64_t multiplier_ = std::uint64_t{1} << 63;
  std::uint32_t short_multiplier_ = std::uint32_t{1} << 31;
  int bits_ = 0;  ///< the divisor is at most 2 to this power
};

}  // namespace viewfuse::detail
