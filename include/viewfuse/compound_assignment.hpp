// `x += y` and its kin, which write to `x` at once, on the default stream.
#pragma once

#include <viewfuse/collect.hpp>
#include <viewfuse/views/mapped.hpp>
#include <viewfuse/views/operators.hpp>

namespace viewfuse {
namespace detail {
inline namespace VF_BUILD {

/// Writes `result`, which is `destination` combined with `operand`, back. As in NumPy, integers wrap to fit.
template <class Destination, class Result, class Operand>
void write_back(const Destination& destination, const Result& result, const Operand& operand) {
  using element = present_t<element_t<Destination>>;
  if constexpr (view<Operand>) {
    if constexpr (fits_in<element_t<Operand>, element_t<Destination>>) {
      collect_into(destination, cast<element>(result));
    } else {
      collect_into(destination, result);
    }
  } else if constexpr (std::integral<element> && std::integral<Operand>) {
    static_cast<void>(as_element<element>(operand));  // which throws unless it fits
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
