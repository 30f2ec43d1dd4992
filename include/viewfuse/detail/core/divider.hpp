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
    shift_ = 63 - __builtin_clzll(divisor - 1);
    const auto rounded_down = static_cast<std::uint64_t>((__uint128_t{1} << (64 + shift_)) / divisor);
    multiplier_ = rounded_down + 1;
    short_multiplier_ = static_cast<std::uint32_t>(rounded_down >> 32) + 1;
  }

  [[nodiscard]] VF_INLINE index_t divisor() const { return divisor_; }

  /// Divides `n`, and returns the remainder. An `int` takes a fifth of the instructions, and needs an `int` divisor.
  template <std::signed_integral I>
  VF_INLINE I take_remainder(I& n) const {
    const auto divisor = static_cast<I>(divisor_);
    const I quotient = divisor == 1 ? n : high_product(n) >> shift_;
    const I remainder = n - quotient * divisor;
    n = quotient;
    return remainder;
  }

 private:
  [[nodiscard]] VF_INLINE int high_product(int n) const {
    return static_cast<int>(std::uint64_t{static_cast<std::uint32_t>(n)} * short_multiplier_ >> 32);
  }
  [[nodiscard]] VF_INLINE index_t high_product(index_t n) const {
    return static_cast<index_t>(__uint128_t{static_cast<std::uint64_t>(n)} * multiplier_ >> 64);
  }

  index_t divisor_ = 1;
  std::uint64_t multiplier_ = 0;
  std::uint32_t short_multiplier_ = 0;
  int shift_ = 0;
};

}  // namespace viewfuse::detail
