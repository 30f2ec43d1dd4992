// Which number type holds which, and so the type in which two numbers meet.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>
#include <viewfuse/detail/core/number_kinds.hpp>

namespace viewfuse::detail {

struct number_format {
  int digits;    ///< binary ones, without the sign
  int exponent;  ///< no finite magnitude exceeds two to this power
  bool has_sign;
  bool has_fractions;
};

template <class T>
inline constexpr number_format format_of{std::numeric_limits<T>::digits, std::numeric_limits<T>::max_exponent, true,
                                         true};
template <whole_number T>
inline constexpr number_format format_of<T>{std::numeric_limits<T>::digits, std::numeric_limits<T>::digits,
                                            std::is_signed_v<T>, false};
template <half_number T>
inline constexpr number_format format_of<T>{11, 16, true, true};
template <>
inline constexpr number_format format_of<__nv_bfloat16>{8, 128, true, true};

constexpr bool covers(number_format wide, number_format narrow) {
  const bool keeps_sign = wide.has_sign || !narrow.has_sign;
  const bool keeps_fractions = wide.has_fractions || !narrow.has_fractions;
  return keeps_sign && keeps_fractions && wide.digits >= narrow.digits && wide.exponent >= narrow.exponent;
}

/// Whether every value of each of the real types `Narrow` is a value of `Wide`.
template <class Wide, class... Narrow>
inline constexpr bool holds_all = (covers(format_of<Wide>, format_of<Narrow>) && ...);

/// The first candidate that holds both. Where none does, NumPy settles for `double`.
template <class A, class B, class... Candidates>
struct first_to_hold {
  using type = double;
};
template <class A, class B, class First, class... Rest>
struct first_to_hold<A, B, First, Rest...>
    : std::conditional_t<holds_all<First, A, B>, std::type_identity<First>, first_to_hold<A, B, Rest...>> {};

template <class A, class B>
auto find_meeting_type() {
  if constexpr (std::same_as<A, B>) {
    return std::type_identity<A>{};
  } else if constexpr (!numeric<A> || !numeric<B>) {
    return std::common_type<A, B>{};
  } else if constexpr (whole_number<A> && whole_number<B>) {
    return first_to_hold<A, B, std::common_type_t<A, B>, std::int64_t>{};
  } else if constexpr (real_number<A> && real_number<B>) {
    return first_to_hold<A, B, A, B, float>{};
  } else {
    using precision = typename decltype(find_meeting_type<real_part_t<A>, real_part_t<B>>())::type;
    return rebound<std::conditional_t<complex_number<A>, A, B>, precision>{};
  }
}

/// The type that takes the values of both. Users' own types meet as in C++, if at all.
template <class A, class B>
using meeting_t = typename decltype(find_meeting_type<A, B>())::type;

template <class A, class B>
concept can_meet = requires { typename meeting_t<A, B>; };

/// A signed integer and an unsigned one of 64 bits, which no integer type holds together.
template <class A, class B>
concept clashing_integers = whole_number<A> && whole_number<B> && !whole_number<meeting_t<A, B>>;

/// The type in which arithmetic on T is done.
template <class T>
using working_t =
    std::conditional_t<short_float<T>, float, std::conditional_t<whole_number<T> && sizeof(T) < sizeof(int), int, T>>;

}  // namespace viewfuse::detail
