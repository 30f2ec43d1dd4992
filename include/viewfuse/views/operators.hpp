// Arithmetic, comparisons and `where`, element by element.
#pragma once

#include <viewfuse/views/generated.hpp>

namespace viewfuse {
namespace detail {

/// What stands left of the operator in `x | step - y`. Operators accept it only to say what is wrong.
template <class T>
inline constexpr bool lacks_parent = is_pipeable<T>;
template <class... Makers>
inline constexpr bool lacks_parent<adaptor<Makers...>> = true;

/// An operand as a view. A number beside floating-point or complex `Peer` elements takes their precision.
template <class Peer, class Operand>
auto as_operand(const Operand& operand) {
  static_assert(!lacks_parent<Operand>, "viewfuse: `|` binds more loosely than arithmetic: write `(x | step) - y`");
  using precision = typename real_part<present_t<Peer>>::type;
  if constexpr (view<Operand>) {
    return operand;
  } else if constexpr (inexact<precision> && std::is_arithmetic_v<Operand>) {
    return scalar(converted<precision>(operand));
  } else if constexpr (std::floating_point<precision> && complex_number<Operand>) {
    return scalar(typename rebound<Operand, precision>::type(operand));
  } else {
    return scalar(operand);
  }
}

template <class Operand>
struct operand_element {
  using type = bool;  // it lends no precision
};
template <view Operand>
struct operand_element<Operand> {
  using type = element_t<Operand>;
};
template <class Operand, class Peer>
auto beside(const Operand& operand, const Peer& /*peer*/) {
  if constexpr (std::same_as<Operand, missing_t> || std::same_as<Operand, cuda::std::nullopt_t>) {
    return scalar(optional_of<std::conditional_t<view<Peer>, typename operand_element<Peer>::type, Peer>>{});
  } else {
    return as_operand<typename operand_element<Peer>::type>(operand);
  }
}

template <class Op, class A, class B>
auto binary(const A& a, const B& b) {
  return zip(lifted<Op>{}, beside(a, b), beside(b, a));
}

template <class A, class B>
concept operands = lacks_parent<A> || lacks_parent<B> ||
                   ((builtin_view<A> || builtin_view<B>) && (view<A> || std::is_trivially_copyable_v<A>) &&
                    (view<B> || std::is_trivially_copyable_v<B>));

struct choose {
  using author = library;
  [[nodiscard]] static const char* name() { return "where"; }

  template <class Condition, class A, class B>
  VF_INLINE auto operator()(const Condition& condition, const A& a, const B& b) const {
    using common = std::common_type_t<present_t<A>, present_t<B>>;
    using result =
        std::conditional_t<is_optional<Condition> || is_optional<A> || is_optional<B>, optional_of<common>, common>;
    if constexpr (is_optional<Condition>) {
      return !condition.has_value() ? result() : *condition ? result(a) : result(b);
    } else {
      return condition ? result(a) : result(b);
    }
  }
};

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define VF_BINARY_OPERATOR(symbol, functor)                                           \
  namespace detail {                                                                  \
  struct functor {                                                                    \
    [[nodiscard]] static const char* name() { return #functor; }                      \
    template <class A, class B>                                                       \
    VF_INLINE auto operator()(const A& a, const B& b) const -> decltype(a symbol b) { \
      return a symbol b;                                                              \
    }                                                                                 \
  };                                                                                  \
  }                                                                                   \
  template <class A, class B>                                                         \
    requires detail::operands<A, B>                                                   \
  auto operator symbol(const A& a, const B& b) {                                      \
    return detail::binary<detail::functor>(a, b);                                     \
  }                                                                                   \
  namespace detail {                                                                  \
  using viewfuse::operator symbol; /* where a step finds it */                        \
  }

#define VF_UNARY_OPERATOR(symbol, functor)                              \
  namespace detail {                                                    \
  struct functor {                                                      \
    [[nodiscard]] static const char* name() { return #functor; }        \
    template <class A>                                                  \
    VF_INLINE auto operator()(const A& a) const -> decltype(symbol a) { \
      return symbol a;                                                  \
    }                                                                   \
  };                                                                    \
  }                                                                     \
  template <detail::builtin_view A>                                     \
  auto operator symbol(const A& a) {                                    \
    return zip(detail::lifted<detail::functor>{}, a);                   \
  }
// NOLINTEND(bugprone-macro-parentheses)

// `|` is the pipe, and `<<` prints: for those use `||` or `mapped`.
VF_BINARY_OPERATOR(+, add)
VF_BINARY_OPERATOR(-, subtract)
VF_BINARY_OPERATOR(*, multiply)
VF_BINARY_OPERATOR(/, divide)
VF_BINARY_OPERATOR(%, remainder)
VF_BINARY_OPERATOR(&, bitwise_and)
VF_BINARY_OPERATOR(^, bitwise_xor)
VF_BINARY_OPERATOR(&&, logical_and)
VF_BINARY_OPERATOR(||, logical_or)
VF_BINARY_OPERATOR(==, equal)
VF_BINARY_OPERATOR(!=, not_equal)
VF_BINARY_OPERATOR(<, less)
VF_BINARY_OPERATOR(<=, less_equal)
VF_BINARY_OPERATOR(>, more)
VF_BINARY_OPERATOR(>=, more_equal)
VF_UNARY_OPERATOR(-, negative)
VF_UNARY_OPERATOR(!, logical_not)
VF_UNARY_OPERATOR(~, invert)

#undef VF_BINARY_OPERATOR
#undef VF_UNARY_OPERATOR

/// `numpy.where`. Either choice may be a scalar or `vf::missing`, and a missing condition gives a missing element.
template <view Condition, class A, class B>
auto where(const Condition& condition, const A& a, const B& b) {
  return zip(detail::choose{}, condition, detail::beside(a, b), detail::beside(b, a));
}

}  // namespace viewfuse
