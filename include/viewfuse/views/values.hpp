// Missing values, and users' scalars as elements and fills.
#pragma once

#include <cuda/std/variant>
#include <viewfuse/detail/numbers/lossless.hpp>
#include <viewfuse/detail/numbers/scalars.hpp>

namespace viewfuse {

/// As a fill, makes the elements optional, or picks a variant's `monostate`.
inline constexpr struct missing_t {
} missing;

namespace detail {

template <class T, class Value>
T as_element(const Value& value);

template <class T, class Value, std::size_t... Ks>
T as_parts(const Value& value, std::index_sequence<Ks...> /*parts*/) {
  return T{as_element<part_t<Ks, T>>(cuda::std::get<Ks>(value))...};
}

/// A user's scalar as an element of type T.
template <class T, class Value>
T as_element(const Value& value) {
  if constexpr (std::same_as<Value, T>) {
    return value;
  } else if constexpr (std::same_as<Value, missing_t> && is_optional<T>) {
    return T{};
  } else if constexpr (std::same_as<Value, missing_t>) {
    return T(cuda::std::monostate{});
  } else if constexpr (optional_like<T> && optional_like<Value>) {
    return value.has_value() ? as_element<T>(*value) : T();
  } else if constexpr (wrapper_for<T, Value>) {
    return T(as_element<wrapped_t<T>>(value));
  } else if constexpr (matching_tuples<T, Value>) {
    return as_parts<T>(value, parts_of<T>{});
  } else if constexpr (whole_number<T> && real_number<Value>) {
    return exactly<T>(value);
  } else if constexpr (numeric<T> && real_number<Value>) {
    return converted<T>(value);
  } else if constexpr (std::is_constructible_v<T, const Value&>) {
    return static_cast<T>(value);
  } else {
    static_assert(never<T>, "viewfuse: this fill or scalar cannot be made into the element type");
    __builtin_unreachable();
  }
}

/// The fill of a view over elements of type T. Its type is the view's element type.
template <class T, class Value>
auto as_fill(const Value& value) {
  if constexpr (std::same_as<Value, missing_t> || std::same_as<Value, cuda::std::nullopt_t>) {
    constexpr bool has_empty_alternative = requires(T variant) {
      variant.valueless_by_exception();
      variant = cuda::std::monostate{};
    };
    return as_element<std::conditional_t<has_empty_alternative, T, optional_of<T>>>(missing);
  } else {
    return as_element<T>(value);
  }
}

}  // namespace detail
}  // namespace viewfuse
