// The element types of .npy files, and the C++ types that they stand for.
#pragma once

#include <concepts>
#include <cstddef>
#include <string>

#include <viewfuse/detail/core/number_kinds.hpp>

namespace viewfuse {

/// A NumPy dtype, without its byte order.
struct npy_dtype {
  /// The values are NumPy's letters.
  enum class kind_type : char {
    boolean = 'b',
    signed_integer = 'i',
    unsigned_integer = 'u',
    real = 'f',
    complex = 'c'
  };

  kind_type kind = kind_type::boolean;
  std::size_t bytes = 1;

  friend constexpr bool operator==(npy_dtype, npy_dtype) = default;

  /// As NumPy spells it: `float32`.
  std::string name() const {
    const std::string bits = std::to_string(8 * bytes);
    switch (kind) {
      case kind_type::signed_integer: return "int" + bits;
      case kind_type::unsigned_integer: return "uint" + bits;
      case kind_type::real: return "float" + bits;
      case kind_type::complex: return "complex" + bits;
      case kind_type::boolean: break;
    }
    return "bool";
  }
};

namespace detail {

// Not long double, whose format differs from machine to machine under one dtype.
template <class T>
concept single_or_double = std::same_as<T, float> || std::same_as<T, double>;

template <class T>
consteval npy_dtype::kind_type npy_kind_of() {
  using kind = npy_dtype::kind_type;
  if constexpr (std::same_as<T, bool>) {
    return kind::boolean;
  } else if constexpr (std::integral<T> && sizeof(T) <= 8) {
    return std::signed_integral<T> ? kind::signed_integer : kind::unsigned_integer;
  } else if constexpr (single_or_double<T> || half_number<T>) {
    return kind::real;
  } else {
    static_assert(
        complex_number<T> && requires { requires single_or_double<typename T::value_type>; },
        "viewfuse: .npy holds bool, integers, half, float, double and their complex; cast other elements first");
    return kind::complex;
  }
}

}  // namespace detail

template <class T>
inline constexpr npy_dtype npy_dtype_of{detail::npy_kind_of<T>(), sizeof(T)};

}  // namespace viewfuse
