// Division by a run-time constant, as a multiplication.
#pragma once

#include <viewfuse/core/index.hpp>

namespace viewfuse::detail {

/// Exact for every non-negative 64-bit numerator (Granlund and Montgomery, 1994).
class divider {
 public:
  divider() = default;
  explicit divider(index_t divisor) : divisor_(divisor) {
    if (divisor <= 1) return;
    shift_ = 63 - __builtin_clzll(divisor - 1);
    multiplier_ = static_cast<std::uint64_t>((wide{1} << (64 + shift_)) / divisor) + 1;
  }

  [[nodiscard]] VF_INLINE index_t divisor() const { return divisor_; }

  /// Divides `n`, and returns the remainder.
  VF_INLINE index_t take_remainder(index_t& n) const {
    const auto high = static_cast<std::uint64_t>(wide{static_cast<std::uint64_t>(n)} * multiplier_ >> 64);
    const index_t quotient = multiplier_ == 0 ? n : static_cast<index_t>(high >> shift_);
    const index_t remainder = n - quotient * divisor_;
    n = quotient;
    return remainder;
  }

 private:
  using wide = __uint128_t;
  index_t divisor_ = 1;
  std::uint64_t multiplier_ = 0;
  int shift_ = 0;
};

}  // namespace viewfuse::detail
