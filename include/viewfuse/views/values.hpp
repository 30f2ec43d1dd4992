// Missing values, and users' scalars as elements and fills.
#pragma once

#include <cuda/std/optional>
#include <cuda/std/variant>
#include <limits>
#include <viewfuse/detail/core/concepts.hpp>
#include <viewfuse/detail/core/convert.hpp>

namespace viewfuse {

/// As a fill, makes the elements optional, or picks a variant's `monostate`.
inline constexpr struct missing_t {
} missing;

namespace detail {

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<cuda::std::optional<T>> = true;

template <class T>
struct present {
  using type = T;
};
template <class T>
struct present<cuda::std::optional<T>> {
  using type = T;
};
/// T without its optional.
template <class T>
using present_t = typename present<T>::type;
/// Optionals never nest.
template <class T>
using optional_of = cuda::std::optional<present_t<T>>;

/// Braces refuse narrowing between built-in types only, and let an optional become a bool.
template <class From, class To>
concept fits_in = requires(From value) { To{value}; } && sizeof(present_t<From>) <= sizeof(present_t<To>) &&
                  (is_optional<To> || !is_optional<From>);

template <std::integral T, class Number>
void check_representable(Number given) {
  using limits = std::numeric_limits<T>;
  const long double value = given;  // exact for 64-bit integers too
  if (value >= limits::min() && value <= limits::max() && value == static_cast<T>(value)) return;
  fail("the fill or scalar ", std::to_string(given), " does not fit elements that are integers in [", +limits::min(),
       ", ", +limits::max(), "]");
}

/// A user's scalar as an element of type T.
template <class T, class Value>
T as_element(const Value& value) {
  if constexpr (std::integral<present_t<T>> && std::is_arithmetic_v<Value>) check_representable<present_t<T>>(value);
  if constexpr (std::same_as<Value, missing_t> && is_optional<T>) {
    return T{};
  } else if constexpr (std::same_as<Value, missing_t>) {
    return T(cuda::std::monostate{});
  } else if constexpr (std::is_arithmetic_v<Value> && half_precision<present_t<T>>) {
    return T(converted<present_t<T>>(value));
  } else {
    static_assert(std::is_constructible_v<T, const Value&>,
                  "viewfuse: this fill or scalar cannot be made into the element type");
    return static_cast<T>(value);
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

/// `F`, but missing if any argument is.
template <class F>
struct lifted : F {
  using author = library;

  template <class... Args>
    requires std::invocable<const F&, const present_t<Args>&...>
  VF_INLINE auto operator()(const Args&... args) const {
    const F& f = *this;
    if constexpr ((is_optional<Args> || ...)) {
      using result = optional_of<decltype(f(payload(args)...))>;
      return (is_present(args) && ...) ? result(f(payload(args)...)) : result();
    } else {
      return f(args...);
    }
  }

 private:
  template <class T>
  VF_INLINE static bool is_present([[maybe_unused]] const T& value) {
    if constexpr (is_optional<T>) {
      return value.has_value();
    } else {
      return true;
    }
  }
  template <class T>
  VF_INLINE static const present_t<T>& payload(const T& value) {
    if constexpr (is_optional<T>) {
      return *value;
    } else {
      return value;
    }
  }
};

}  // namespace detail
}  // namespace viewfuse
