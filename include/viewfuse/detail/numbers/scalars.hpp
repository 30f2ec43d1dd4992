// What a scalar becomes beside a view's elements. This happens once, on the host, when the view is made.
#pragma once

#include <viewfuse/detail/core/convert.hpp>
#include <viewfuse/detail/core/error.hpp>
#include <viewfuse/detail/numbers/promotion.hpp>

namespace viewfuse::detail {

/// `given` as an integer of type T. Throws if that would change it.
template <whole_number T, real_number Number>
T exactly(const Number& given) {
  using limits = std::numeric_limits<T>;
  if constexpr (!holds_all<T, Number>) {
    const auto value = converted<long double>(given);  // exact for 64-bit integers too
    const bool in_range = value >= limits::min() && value <= limits::max();
    if (!in_range || value != static_cast<T>(value)) {
      fail("the fill or scalar ", std::to_string(converted<working_t<Number>>(given)),
           " does not fit elements that are integers in [", +limits::min(), ", ", +limits::max(),
           "]: convert the view with vf::cast<T>");
    }
  }
  return converted<T>(given);
}

/// What an operation does with a scalar.
enum class scalar_role {
  condition,    ///< of `&&` and `||`
  compared,     ///< by `<` and its kin
  argument,     ///< of `pow` and its kin
  term,         ///< of `+`, `*`, `/` and `%`
  difference,   ///< either side of `-`
  choice,       ///< of `where` and `^`
  mask,         ///< of `&`
  lower_bound,  ///< of `maximum`
  upper_bound,  ///< of `minimum`
};

/// Whether a scalar beside 16-bit floats stays a `float`, so that only the result is rounded to 16 bits.
template <scalar_role Role, class Element, class Scalar>
concept rounds_afterwards =
    short_float<Element> && real_number<Scalar> &&
    (Role == scalar_role::argument || Role == scalar_role::term || Role == scalar_role::difference);

/// An integer in a type that leaves the elements their sign. Throws, as NumPy does, if the result could not be right.
template <scalar_role Role, whole_number Element, whole_number Scalar>
auto integer_beside(Scalar scalar) {
  // Narrow unsigned elements subtract as `int`, and so count as signed there.
  using element = std::conditional_t<Role == scalar_role::difference, working_t<Element>, Element>;
  constexpr bool signs_differ = std::is_signed_v<element> != std::is_signed_v<Scalar>;
  constexpr bool signed_type_holds_both = std::is_signed_v<std::common_type_t<element, Scalar>>;
  if constexpr (Role == scalar_role::compared || Role == scalar_role::argument || !signs_differ ||
                signed_type_holds_both) {
    return scalar;
  } else if constexpr (std::is_signed_v<element>) {
    constexpr std::uint64_t highest = INT64_MAX;
    const bool bounds_nothing = Role == scalar_role::upper_bound && std::uint64_t{scalar} > highest;
    return bounds_nothing ? INT64_MAX : exactly<std::int64_t>(scalar);
  } else if constexpr (Role == scalar_role::mask) {
    return static_cast<Element>(scalar);  // as in `x & ~7`
  } else {
    const bool bounds_nothing = Role == scalar_role::lower_bound && scalar < 0;
    return bounds_nothing ? Element{0} : exactly<Element>(scalar);
  }
}

/// A scalar as an operand beside these elements. It never widens floating-point or complex ones.
template <scalar_role Role, class Element, class Scalar>
auto scalar_beside(const Scalar& scalar) {
  using precision = real_part_t<Element>;
  if constexpr (Role == scalar_role::condition && numeric<Element> && numeric<Scalar>) {
    return converted<bool>(scalar);
  } else if constexpr (whole_number<Element> && whole_number<Scalar>) {
    return integer_beside<Role, Element>(scalar);
  } else if constexpr (rounds_afterwards<Role, Element, Scalar>) {
    return converted<float>(scalar);
  } else if constexpr (inexact<precision> && real_number<Scalar>) {
    return converted<precision>(scalar);
  } else if constexpr (inexact<precision> && numeric<Scalar>) {
    return converted<rebound_t<Scalar, working_t<precision>>>(scalar);
  } else {
    return scalar;
  }
}

/// Whether one of the two scalars of a `where` treats the other as it would a view's elements.
template <class Scalar, class Other>
concept defers_to = whole_number<Scalar> && numeric<Other> &&
                    (!whole_number<Other> || (std::is_unsigned_v<Scalar> && std::is_signed_v<Other>));

}  // namespace viewfuse::detail
