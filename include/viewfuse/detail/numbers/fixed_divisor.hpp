// Division by an integer scalar. A GPU takes some 30 instructions to divide, but only 4 to multiply by an inverse that
// the host has found.
#pragma once

#include <bit>
#include <viewfuse/detail/numbers/operators.hpp>

namespace viewfuse::detail {

/// Gives what `divide` and `remainder` do (Granlund and Montgomery, 1994).
template <whole_number T>
class fixed_divisor {
 public:
  explicit fixed_divisor(T value) : value_(value) {
    const std::uint64_t size = greater<std::uint64_t>(unsigned_magnitude(value), 1);
    if (size > unsigned_magnitude(INT32_MIN)) return;  // any `int` is then all remainder
    const int bits = greater(static_cast<int>(std::bit_width(size - 1)), 1);
    inverse_ = static_cast<int>((std::uint64_t{1} << (31 + bits)) / size + 1);
    shift_ = bits - 1;
    size_ = static_cast<std::uint32_t>(size);
    sign_ = is_negative(value) ? -1 : value == 0 ? 0 : 1;
  }

  template <whole_number A>
  [[nodiscard]] VF_INLINE auto quotient_of(A dividend) const {
    using result = decltype(divide::on_numbers(dividend, T{}));
    if (!fits_in_int(dividend)) return divide::on_numbers(dividend, value());
    return computed_in<multiply, result>(over_size(static_cast<int>(+dividend)), sign_);
  }

  template <whole_number A>
  [[nodiscard]] VF_INLINE auto remainder_of(A dividend) const {
    using result = decltype(remainder::on_numbers(dividend, T{}));
    if (!fits_in_int(dividend)) return remainder::on_numbers(dividend, value());
    const auto whole = static_cast<int>(+dividend);
    return static_cast<result>(computed_in<subtract, int>(whole, computed_in<multiply, int>(over_size(whole), size_)));
  }

 private:
  template <class A>
  VF_INLINE static bool fits_in_int(A number) {
    return holds_all<int, A> || equal::on_numbers(number, static_cast<int>(+number));
  }

  [[nodiscard]] VF_INLINE T value() const { return static_cast<T>(value_); }

  /// Rounds towards 0.
  [[nodiscard]] VF_INLINE int over_size(int dividend) const {
    const int scaled = computed_in<add, int>(std::int64_t{dividend} * inverse_ >> 32, dividend);
    return computed_in<add, int>(scaled >> shift_, static_cast<std::uint32_t>(dividend) >> 31);
  }

  std::conditional_t<sizeof(T) < sizeof(int), int, T> value_;  ///< widened, so that there is no padding
  int inverse_ = 0;                                            ///< of the size, less 2 to the power 32
  int shift_ = 0;
  std::uint32_t size_ = 0;  ///< 1 stands in for 0
  int sign_ = 0;
};

/// Stands in for `divide` or `remainder`.
template <class Op>
struct by_fixed_divisor {
  using author = library;

  template <class A, class T>
  VF_INLINE auto operator()(A dividend, const fixed_divisor<T>& divisor) const {
    if constexpr (std::same_as<Op, divide>) {
      return divisor.quotient_of(dividend);
    } else {
      return divisor.remainder_of(dividend);
    }
  }
};

}  // namespace viewfuse::detail
