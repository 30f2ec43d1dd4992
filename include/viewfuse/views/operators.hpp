// Arithmetic, comparisons and `where`, element by element.
#pragma once

#include <viewfuse/detail/numbers/elementwise.hpp>
#include <viewfuse/detail/numbers/operators.hpp>
#include <viewfuse/views/generated.hpp>

namespace viewfuse {
namespace detail {

/// What stands left of the operator in `x | step - y`. Operators accept it only to say what is wrong.
template <class T>
inline constexpr bool lacks_parent = is_pipeable<T>;
template <class... Makers>
inline constexpr bool lacks_parent<adaptor<Makers...>> = true;

template <class Operand>
struct operand_value {
  using type = present_t<Operand>;
};
template <view Operand>
struct operand_value<Operand> {
  using type = present_t<element_t<Operand>>;
};
/// The type of a scalar, or of a view's elements, without its optional.
template <class Operand>
using operand_value_t = typename operand_value<Operand>::type;

/// An operand of `Op` as a view.
template <class Op, class Peer, class Operand>
decltype(auto) operand_beside(const Operand& operand) {
  if constexpr (view<Operand>) {
    return operand;
  } else if constexpr (std::same_as<Operand, missing_t> || std::same_as<Operand, cuda::std::nullopt_t>) {
    return scalar(optional_of<operand_value_t<Peer>>{});
  } else if constexpr (view<Peer> || defers_to<Operand, Peer>) {
    return scalar(scalar_beside<Op::role, operand_value_t<Peer>>(operand));
  } else {
    return scalar(operand);
  }
}

template <class Op, class A, class B>
[[gnu::noinline]] auto binary(const A& a, const B& b) {
  auto result = elementwise<Op>(operand_beside<Op, B>(a), operand_beside<Op, A>(b));
  // A view is not a number, so each of these holds only of a view and a scalar.
  if constexpr (rounds_afterwards<Op::role, operand_value_t<A>, B>) {
    return elementwise<convert<operand_value_t<A>>>(std::move(result));
  } else if constexpr (rounds_afterwards<Op::role, operand_value_t<B>, A>) {
    return elementwise<convert<operand_value_t<B>>>(std::move(result));
  } else {
    return result;
  }
}

/// The step stands in for the result, so that this is the only error.
template <class Op, class A, class B>
  requires lacks_parent<A> || lacks_parent<B>
auto binary([[maybe_unused]] const A& a, [[maybe_unused]] const B& b) {
  static_assert(never<Op>, "viewfuse: `|` binds more loosely than arithmetic: write `(x | step) - y`");
  if constexpr (lacks_parent<A>) {
    return a;
  } else {
    return b;
  }
}

template <class A, class B>
concept operands = lacks_parent<A> || lacks_parent<B> ||
                   ((builtin_view<A> || builtin_view<B>) && (view<A> || std::is_trivially_copyable_v<A>) &&
                    (view<B> || std::is_trivially_copyable_v<B>));

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define VF_BINARY_OPERATOR(symbol, functor)                    \
  template <class A, class B>                                  \
    requires detail::operands<A, B>                            \
  auto operator symbol(const A& a, const B& b) {               \
    return detail::binary<detail::functor>(a, b);              \
  }                                                            \
  namespace detail {                                           \
  using viewfuse::operator symbol; /* where a step finds it */ \
  }

#define VF_UNARY_OPERATOR(symbol, functor)          \
  template <detail::builtin_view A>                 \
  auto operator symbol(const A& a) {                \
    return detail::elementwise<detail::functor>(a); \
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
  using detail::choose;
  return detail::elementwise<choose>(condition, detail::operand_beside<choose, B>(a),
                                     detail::operand_beside<choose, A>(b));
}

}  // namespace viewfuse
