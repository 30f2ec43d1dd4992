// `x += y` and its kin, which write to `x` at once, on the default stream.
#pragma once

#include <viewfuse/collect.hpp>
#include <viewfuse/views/mapped.hpp>
#include <viewfuse/views/operators.hpp>

namespace viewfuse {
namespace detail {

template <class Destination, class Operand>
concept holds_elements_of = view<Operand> && fits_in<element_t<Operand>, element_t<Destination>>;

inline namespace VF_BUILD {

/// Writes `result`, which is `destination` combined with `operand`, back. As in NumPy, a real result is rounded to real
/// elements, and integers wrap if the operand is of a type or a value that they hold.
template <class Destination, class Result, class Operand>
void write_back(const Destination& destination, const Result& result, const Operand& operand) {
  using element = present_t<element_t<Destination>>;
  constexpr bool is_whole_scalar = std::integral<element> && std::integral<Operand>;
  constexpr bool is_held = holds_elements_of<Destination, Operand>;
  constexpr bool stays_real = inexact<element> && inexact<present_t<element_t<Result>>>;
  if constexpr (is_whole_scalar) static_cast<void>(as_element<element>(operand));  // which throws unless it fits
  if constexpr (is_whole_scalar || is_held || stays_real) {
    collect_into(destination, cast<element>(result));
  } else {
    collect_into(destination, result);
  }
}

}  // namespace VF_BUILD
}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators
#define VF_COMPOUND_ASSIGNMENT(compound, symbol)                                   \
  template <detail::builtin_view Destination, class Operand>                       \
  void operator compound(const Destination& destination, const Operand& operand) { \
    detail::write_back(destination, destination symbol operand, operand);          \
  }
// NOLINTEND(bugprone-macro-parentheses)

inline namespace VF_BUILD {
VF_COMPOUND_ASSIGNMENT(+=, +)
VF_COMPOUND_ASSIGNMENT(-=, -)
VF_COMPOUND_ASSIGNMENT(*=, *)
VF_COMPOUND_ASSIGNMENT(/=, /)
VF_COMPOUND_ASSIGNMENT(%=, %)
VF_COMPOUND_ASSIGNMENT(&=, &)
VF_COMPOUND_ASSIGNMENT(^=, ^)
}  // namespace VF_BUILD

#undef VF_COMPOUND_ASSIGNMENT

}  // namespace viewfuse
