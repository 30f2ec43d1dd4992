// What each function does to one element, or to a pair.
#pragma once

#include <cmath>
#include <viewfuse/detail/core/rounding.hpp>
#include <viewfuse/detail/numbers/operators.hpp>

// NOLINTBEGIN(bugprone-crtp-constructor-accessibility): no base casts itself to its `Op`
namespace viewfuse::detail::math {

/// Integers count as `double`.
template <class A, class B = A>
struct function_result {
  using type = std::conditional_t<whole_number<meeting_t<A, B>>, double, meeting_t<A, B>>;
};

/// A function of `<cmath>`, or the overload of it that a complex type or a user's own type brings.
template <class Op>
struct standard_function : operation<Op> {
  static constexpr scalar_role role = scalar_role::argument;

  template <class... Ts>
  VF_INLINE static auto on_numbers([[maybe_unused]] const Ts&... values) {
    using result = typename function_result<Ts...>::type;
    if constexpr (requires { Op::plain(operand_for<result>(values)...); }) {
      return converted<result>(Op::plain(operand_for<result>(values)...));
    } else {
      return refused{};
    }
  }
};

/// Integers are whole already, and `double` would lose the low bits of long ones.
template <class Op>
struct rounding : operation<Op> {
  template <class T>
  VF_INLINE static auto on_numbers(const T& x) {
    if constexpr (whole_number<T>) {
      return x;
    } else {
      return standard_function<Op>::on_numbers(x);
    }
  }
};

/// A property of floats, which a complex number has if either part has it, or else only if both have.
template <class Op, bool OfIntegers>
struct classification : operation<Op> {
  template <class T>
  VF_INLINE static bool on_numbers([[maybe_unused]] const T& x) {
    if constexpr (whole_number<T>) {
      return OfIntegers;
    } else if constexpr (complex_number<T>) {
      const bool of_real = Op::plain(x.real());
      const bool of_imaginary = Op::plain(x.imag());
      return OfIntegers ? of_real && of_imaginary : of_real || of_imaginary;
    } else {
      return Op::plain(operand_for<T>(x));
    }
  }
};

template <class Op>
struct power : standard_function<Op> {
  template <class A, class B>
  VF_INLINE static auto on_numbers(const A& base, const B& exponent) {
    const auto value = standard_function<Op>::on_numbers(base, exponent);
    using result = std::remove_const_t<decltype(value)>;
    if constexpr (whole_number<A> && whole_number<B> && !holds_all<result, B>) {
      // As a `double`, a long exponent is always even.
      const bool is_odd = (exponent & 1) != 0;
      return is_negative(base) && is_odd ? -std::fabs(value) : value;
    } else if constexpr (complex_number<result>) {
      // Complex types go through the logarithm, which makes a NaN of 0 to the power 0.
      return converted<bool>(exponent) ? value : result(1);
    } else {
      return value;
    }
  }
};

template <class T>
concept casts_to_double = requires(const T& value) { static_cast<double>(value); };
template <class... Ts>
concept all_long_double = (std::same_as<Ts, long double> && ...);

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
// The call is unqualified, so that it also finds the overloads of other types. A user's type that has none is taken as
// a `double`, if it converts to one. nvcc must be told not to check the overloads for `long double`, which no kernel
// calls.
#define VF_FUNCTION(function, ...)                                                               \
  using std::function;                                                                           \
  struct function##_of : __VA_ARGS__ {                                                           \
    VF_DESCRIBE_OPERATION(#function, no_reals)                                                   \
    template <class... Ts>                                                                       \
      requires(!all_long_double<Ts...>)                                                          \
    VF_INLINE static auto plain(const Ts&... values) -> decltype(function(values...)) {          \
      return function(values...);                                                                \
    }                                                                                            \
    template <class... Ts>                                                                       \
      requires(casts_to_double<Ts> && ...) && (!requires(Ts... values) { function(values...); }) \
    VF_INLINE static auto plain(const Ts&... values) {                                           \
      return function(static_cast<double>(values)...);                                           \
    }                                                                                            \
    VF_NO_EXEC_CHECK                                                                             \
    template <class... Ts>                                                                       \
      requires all_long_double<Ts...>                                                            \
    VF_INLINE static auto plain(const Ts&... values) {                                           \
      return function(values...);                                                                \
    }                                                                                            \
  };
#define VF_STANDARD_FUNCTION(function) VF_FUNCTION(function, standard_function<function##_of>)

#define VF_COMPLEX_FUNCTION(function, value)                       \
  struct function##_of {                                           \
    using author = library;                                        \
    VF_DESCRIBE_OPERATION(#function, no_complex)                   \
    template <class T>                                             \
    VF_INLINE auto operator()([[maybe_unused]] const T& z) const { \
      if constexpr (complex_number<T>) {                           \
        return value;                                              \
      } else {                                                     \
        return refused{};                                          \
      }                                                            \
    }                                                              \
  };
// NOLINTEND(bugprone-macro-parentheses)

VF_STANDARD_FUNCTION(abs)
VF_STANDARD_FUNCTION(sqrt)
VF_STANDARD_FUNCTION(exp)
VF_STANDARD_FUNCTION(log)
VF_STANDARD_FUNCTION(log2)
VF_STANDARD_FUNCTION(log10)
VF_STANDARD_FUNCTION(log1p)
VF_STANDARD_FUNCTION(sin)
VF_STANDARD_FUNCTION(cos)
VF_STANDARD_FUNCTION(tan)
VF_STANDARD_FUNCTION(asin)
VF_STANDARD_FUNCTION(acos)
VF_STANDARD_FUNCTION(atan)
VF_STANDARD_FUNCTION(sinh)
VF_STANDARD_FUNCTION(cosh)
VF_STANDARD_FUNCTION(tanh)
VF_STANDARD_FUNCTION(atan2)
VF_STANDARD_FUNCTION(hypot)
VF_FUNCTION(pow, power<pow_of>)
VF_FUNCTION(floor, rounding<floor_of>)
VF_FUNCTION(ceil, rounding<ceil_of>)
VF_FUNCTION(rint, rounding<rint_of>)
VF_FUNCTION(isnan, classification<isnan_of, false>)
VF_FUNCTION(isfinite, classification<isfinite_of, true>)

VF_COMPLEX_FUNCTION(real, z.real())
VF_COMPLEX_FUNCTION(imag, z.imag())
VF_COMPLEX_FUNCTION(arg, atan2_of{}(z.imag(), z.real()))
VF_COMPLEX_FUNCTION(norm, rounded_product(z.real(), z.real()) + rounded_product(z.imag(), z.imag()))
VF_COMPLEX_FUNCTION(conj, T(z.real(), -z.imag()))

#undef VF_FUNCTION
#undef VF_STANDARD_FUNCTION
#undef VF_COMPLEX_FUNCTION

/// `abs`. The lowest integer of a type stays as it is, as in NumPy.
struct magnitude_of : abs_of {
  template <class T>
  VF_INLINE auto operator()(const T& x) const {
    if constexpr (whole_number<T>) {
      return is_negative(x) ? static_cast<T>(negative{}(x)) : x;
    } else if constexpr (complex_number<T>) {
      return hypot_of{}(x.real(), x.imag());
    } else {
      return abs_of{}(x);
    }
  }
};

/// The greater or the lesser of two; a NaN if either is one, as in NumPy.
template <bool Greater>
struct extreme_of {
  using author = library;
  using beats = std::conditional_t<Greater, more, less>;
  static constexpr scalar_role role = Greater ? scalar_role::lower_bound : scalar_role::upper_bound;
  VF_DESCRIBE_OPERATION(Greater ? "maximum" : "minimum", no_order)

  template <class A, class B>
  VF_INLINE auto operator()([[maybe_unused]] const A& a, [[maybe_unused]] const B& b) const {
    if constexpr (!can_meet<A, B> || !accepts<beats, A, B>) {
      return refused{};
    } else {
#if __CUDA_ARCH__ >= 800
      if constexpr (std::same_as<A, float> && std::same_as<B, float>) {  // one instruction for three
        float extreme;
        if constexpr (Greater) asm("max.NaN.f32 %0, %1, %2;" : "=f"(extreme) : "f"(a), "f"(b));
        if constexpr (!Greater) asm("min.NaN.f32 %0, %1, %2;" : "=f"(extreme) : "f"(a), "f"(b));
        return extreme;
      }
      if constexpr (std::same_as<A, B> && half_precision<A>) return Greater ? __hmax_nan(a, b) : __hmin_nan(a, b);
#endif
      // No integer holds both operands of a clash, but the greater is never negative, and the lesser is never huge.
      using extreme_integer = std::conditional_t<Greater, std::uint64_t, std::int64_t>;
      using result = std::conditional_t<clashing_integers<A, B>, extreme_integer, meeting_t<A, B>>;
      // Both tests are made, so that there is no branch to keep a loop from being vectorised.
      const int first_wins = int{static_cast<bool>(beats{}(a, b))} | int{is_unordered(a)};
      return first_wins != 0 ? converted<result>(a) : converted<result>(b);
    }
  }

 private:
  template <class T>
  VF_INLINE static bool is_unordered([[maybe_unused]] const T& x) {
    if constexpr (accepts<not_equal, T, T>) {
      return not_equal{}(x, x);
    } else {
      return false;
    }
  }
};

}  // namespace viewfuse::detail::math
// NOLINTEND(bugprone-crtp-constructor-accessibility)
