// What each operator does to one element, or to a pair.
#pragma once

#include <viewfuse/detail/core/rounding.hpp>
#include <viewfuse/detail/numbers/operation.hpp>

// NOLINTBEGIN(bugprone-crtp-constructor-accessibility): no base casts itself to its `Op`
namespace viewfuse::detail {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and symbols
#define VF_BINARY_SYMBOL(symbol, label, advice)                                 \
  VF_DESCRIBE_OPERATION(label, advice)                                          \
  template <class A, class B>                                                   \
  VF_INLINE static auto plain(const A& a, const B& b) -> decltype(a symbol b) { \
    return a symbol b;                                                          \
  }
#define VF_UNARY_SYMBOL(symbol, label, advice)                    \
  VF_DESCRIBE_OPERATION(label, advice)                            \
  template <class A>                                              \
  VF_INLINE static auto plain(const A& a) -> decltype(symbol a) { \
    return symbol a;                                              \
  }
// NOLINTEND(bugprone-macro-parentheses)

/// `Op` in `Result`. Integers wrap as NumPy's do, where C++ leaves signed overflow undefined.
template <class Op, class Result, class... Ts>
VF_INLINE Result computed_in(const Ts&... values) {
  if constexpr (whole_number<Result>) {
    return static_cast<Result>(Op::plain(static_cast<std::make_unsigned_t<Result>>(values)...));
  } else {
    return converted<Result>(Op::plain(operand_for<Result>(values)...));
  }
}

/// Narrow integers give an `int`. Floats of 16 bits keep their type.
template <class A, class B, class Meeting = meeting_t<A, B>>
using arithmetic_t = std::conditional_t<whole_number<Meeting>, working_t<Meeting>, Meeting>;

template <class Op, scalar_role Role = scalar_role::term>
struct arithmetic : operation<Op> {
  static constexpr scalar_role role = Role;

  template <class A, class B>
  VF_INLINE static auto on_numbers(const A& a, const B& b) {
    return computed_in<Op, arithmetic_t<A, B>>(a, b);
  }
};

struct add : arithmetic<add> {
  VF_BINARY_SYMBOL(+, "add", no_operator)
};

struct subtract : arithmetic<subtract, scalar_role::difference> {
  VF_BINARY_SYMBOL(-, "subtract", no_operator)
};

struct multiply : arithmetic<multiply> {
  VF_DESCRIBE_OPERATION("multiply", no_operator)
  template <class A, class B>
  VF_INLINE static auto plain(const A& a, const B& b) -> decltype(a * b) {
    return rounded_product(a, b);
  }

  template <class A, class B>
  VF_INLINE static auto on_numbers(const A& a, const B& b) {
    // The one product of narrow integers that an `int` cannot hold.
    constexpr bool both_uint16 = std::is_unsigned_v<A> && std::is_unsigned_v<B> && sizeof(A) == 2 && sizeof(B) == 2;
    return computed_in<multiply, std::conditional_t<both_uint16, std::int64_t, arithmetic_t<A, B>>>(a, b);
  }
};

struct negative : operation<negative> {
  VF_UNARY_SYMBOL(-, "negative", no_operator)

  template <class T>
  VF_INLINE static auto on_numbers(const T& x) {
    return computed_in<negative, arithmetic_t<T, T>>(x);
  }
};

template <whole_number T>
VF_INLINE bool is_negative([[maybe_unused]] T x) {
  if constexpr (std::is_signed_v<T>) {
    return x < 0;
  } else {
    return false;
  }
}

/// Right for the lowest integer too.
template <whole_number T>
VF_INLINE std::uint64_t unsigned_magnitude(T x) {
  const auto bits = static_cast<std::uint64_t>(+x);
  return is_negative(x) ? 0 - bits : bits;
}

/// Truncating division that never traps. By 0, both results are 0, as in NumPy.
/// Only the divisor is tested, so that a scalar one is tested outside the loop.
template <whole_number T>
struct safe_divisor {
  T value;

  /// 0 traps, and so does -1 under the lowest integer.
  [[nodiscard]] VF_INLINE bool traps() const {
    return value == 0 || (std::is_signed_v<T> && value == static_cast<T>(-1));
  }
  [[nodiscard]] VF_INLINE T stand_in() const { return traps() ? 1 : value; }

  [[nodiscard]] VF_INLINE T remainder_of(T dividend) const { return dividend % stand_in(); }
  [[nodiscard]] VF_INLINE T quotient_of(T dividend) const {
    const T correction = traps() ? value : 1;
    return computed_in<multiply, T>(dividend / stand_in(), correction);
  }
};

template <class Result>
VF_INLINE Result with_sign(bool is_below_zero, std::uint64_t size) {
  const auto positive = static_cast<Result>(size);
  return is_below_zero && size != 0 ? computed_in<negative, Result>(positive) : positive;
}

struct divide : arithmetic<divide> {
  VF_BINARY_SYMBOL(/, "divide", no_operator)

  template <class A, class B>
  VF_INLINE static auto on_numbers(const A& a, const B& b) {
    using result = arithmetic_t<A, B>;
    if constexpr (clashing_integers<A, B>) {
      // The quotient is no larger than the dividend, so only an unsigned dividend leaves `int64_t`.
      using quotient = std::conditional_t<std::is_signed_v<A>, std::int64_t, result>;
      const std::uint64_t size = safe_divisor<std::uint64_t>{unsigned_magnitude(b)}.quotient_of(unsigned_magnitude(a));
      return with_sign<quotient>(is_negative(a) || is_negative(b), size);
    } else if constexpr (whole_number<result>) {
      return safe_divisor<result>{converted<result>(b)}.quotient_of(converted<result>(a));
    } else {
      return computed_in<divide, result>(a, b);
    }
  }
};

struct remainder : arithmetic<remainder> {
  VF_BINARY_SYMBOL(%, "remainder", no_integers)

  template <class A, class B>
  VF_INLINE static auto on_numbers([[maybe_unused]] const A& a, [[maybe_unused]] const B& b) {
    using result = arithmetic_t<A, B>;
    if constexpr (clashing_integers<A, B>) {
      const std::uint64_t size = safe_divisor<std::uint64_t>{unsigned_magnitude(b)}.remainder_of(unsigned_magnitude(a));
      return with_sign<std::int64_t>(is_negative(a), size);
    } else if constexpr (whole_number<result>) {
      return safe_divisor<result>{converted<result>(b)}.remainder_of(converted<result>(a));
    } else {
      return refused{};
    }
  }
};

/// Bits are never widened, so that bools give bools.
template <class Op, scalar_role Role>
struct bitwise : operation<Op> {
  static constexpr scalar_role role = Role;

  template <class A, class B>
  VF_INLINE static auto on_numbers([[maybe_unused]] const A& a, [[maybe_unused]] const B& b) {
    using result = meeting_t<A, B>;
    if constexpr (whole_number<result>) {
      return converted<result>(Op::plain(converted<result>(a), converted<result>(b)));
    } else {
      return refused{};
    }
  }
};

struct bitwise_and : bitwise<bitwise_and, scalar_role::mask> {
  VF_BINARY_SYMBOL(&, "bitwise_and", no_integers)
};

struct bitwise_xor : bitwise<bitwise_xor, scalar_role::choice> {
  VF_BINARY_SYMBOL(^, "bitwise_xor", no_integers)
};

struct invert : operation<invert> {
  VF_UNARY_SYMBOL(~, "invert", no_integers)

  template <class T>
  VF_INLINE static auto on_numbers([[maybe_unused]] const T& x) {
    if constexpr (std::same_as<T, bool>) {
      return !x;
    } else if constexpr (whole_number<T>) {
      return static_cast<T>(~x);
    } else {
      return refused{};
    }
  }
};

template <class Op>
struct logical : operation<Op> {
  static constexpr scalar_role role = scalar_role::condition;

  template <class... Ts>
  VF_INLINE static bool on_numbers(const Ts&... values) {
    return Op::plain(converted<bool>(values)...);
  }
};

struct logical_and : logical<logical_and> {
  VF_BINARY_SYMBOL(&&, "logical_and", no_operator)
};
struct logical_or : logical<logical_or> {
  VF_BINARY_SYMBOL(||, "logical_or", no_operator)
};
struct logical_not : logical<logical_not> {
  VF_UNARY_SYMBOL(!, "logical_not", no_operator)
};

/// Integers compare exactly, whatever their signs.
template <class Op, bool NeedsOrder = true>
struct comparison : operation<Op> {
  static constexpr scalar_role role = scalar_role::compared;

  template <class A, class B>
  VF_INLINE static auto on_numbers([[maybe_unused]] const A& a, [[maybe_unused]] const B& b) {
    using meeting = meeting_t<A, B>;
    if constexpr (whole_number<A> && whole_number<B>) {
      using common = std::common_type_t<A, B>;
      const bool by_value = Op::plain(converted<common>(a), converted<common>(b));
      if constexpr (holds_all<common, A, B>) {
        return by_value;
      } else {
        const bool by_sign = Op::plain(std::is_signed_v<A> ? -1 : 0, std::is_signed_v<B> ? -1 : 0);
        return is_negative(a) || is_negative(b) ? by_sign : by_value;
      }
    } else if constexpr (complex_number<meeting> && NeedsOrder) {
      return refused{};
    } else {
      return Op::plain(operand_for<meeting>(a), operand_for<meeting>(b));
    }
  }
};

struct equal : comparison<equal, false> {
  VF_BINARY_SYMBOL(==, "equal", no_operator)
};
struct not_equal : comparison<not_equal, false> {
  VF_BINARY_SYMBOL(!=, "not_equal", no_operator)
};
struct less : comparison<less> {
  VF_BINARY_SYMBOL(<, "less", no_order)
};
struct less_equal : comparison<less_equal> {
  VF_BINARY_SYMBOL(<=, "less_equal", no_order)
};
struct more : comparison<more> {
  VF_BINARY_SYMBOL(>, "more", no_order)
};
struct more_equal : comparison<more_equal> {
  VF_BINARY_SYMBOL(>=, "more_equal", no_order)
};

#undef VF_BINARY_SYMBOL
#undef VF_UNARY_SYMBOL

/// The functor of `where`. Only a missing condition, or a missing choice that is taken, gives a missing element.
struct choose {
  using author = library;
  static constexpr scalar_role role = scalar_role::choice;
  static constexpr bool sees_missing = true;
  VF_DESCRIBE_OPERATION("where", no_common_type)

  template <class Condition, class A, class B>
  VF_INLINE auto operator()([[maybe_unused]] const Condition& condition, [[maybe_unused]] const A& a,
                            [[maybe_unused]] const B& b) const {
    constexpr bool has_truth = numeric<present_t<Condition>> || std::is_constructible_v<bool, present_t<Condition>>;
    if constexpr (!has_truth || !can_meet<present_t<A>, present_t<B>>) {
      return refused{};
    } else if constexpr (is_optional<Condition>) {
      using result = optional_of<decltype((*this)(*condition, a, b))>;
      return condition.has_value() ? result((*this)(*condition, a, b)) : result();
    } else {
      using meeting = meeting_t<present_t<A>, present_t<B>>;
      using result = std::conditional_t<is_optional<A> || is_optional<B>, optional_of<meeting>, meeting>;
      return converted<bool>(condition) ? converted<result>(a) : converted<result>(b);
    }
  }
};

}  // namespace viewfuse::detail
// NOLINTEND(bugprone-crtp-constructor-accessibility)
