// Which elements may be written to which, without a cast.
#pragma once

#include <viewfuse/detail/numbers/compounds.hpp>
#include <viewfuse/detail/numbers/promotion.hpp>

namespace viewfuse::detail {

template <class From, class To>
constexpr bool is_lossless();

template <class From, class To, std::size_t... Ks>
constexpr bool parts_are_lossless(std::index_sequence<Ks...> /*parts*/) {
  return (is_lossless<part_t<Ks, From>, part_t<Ks, To>>() && ...);
}

template <class From, class To>
constexpr bool is_lossless() {
  if constexpr (std::same_as<From, To>) {
    return true;
  } else if constexpr (numeric<From> && numeric<To>) {
    return holds_all<real_part_t<To>, real_part_t<From>> && (complex_number<To> || !complex_number<From>);
  } else if constexpr (optional_like<From> && optional_like<To>) {
    return is_lossless<wrapped_t<From>, wrapped_t<To>>();
  } else if constexpr (wrapper_for<To, From>) {
    return is_lossless<From, wrapped_t<To>>();
  } else if constexpr (matching_tuples<From, To>) {
    return parts_are_lossless<From, To>(parts_of<To>{});
  } else {
    // For users' own types. Braces refuse narrowing, but would let an optional become a bool.
    return requires(From value) { To{value}; } && sizeof(From) <= sizeof(To) && !is_optional<From>;
  }
}

/// Whether `converted<To>` keeps every value of `From`.
template <class From, class To>
concept fits_in = is_lossless<From, To>();

}  // namespace viewfuse::detail
