// The element types of DLPack, and the C++ types that they stand for.
#pragma once

#include <dlpack/dlpack.h>

#include <string>
#include <viewfuse/detail/core/error.hpp>
#include <viewfuse/detail/core/number_kinds.hpp>

#if DLPACK_MAJOR_VERSION != 1
#error "viewfuse needs the dlpack.h of DLPack 1.x"
#endif

namespace viewfuse {
namespace detail {

template <class T>
consteval DLDataTypeCode dlpack_code_of() {
  if constexpr (std::same_as<T, bool>) {
    return kDLBool;
  } else if constexpr (std::integral<T>) {
    return std::signed_integral<T> ? kDLInt : kDLUInt;
  } else if constexpr (std::same_as<T, __nv_bfloat16>) {
    return kDLBfloat;
  } else if constexpr (complex_number<T>) {
    static_assert(dlpack_code_of<typename T::value_type>() == kDLFloat,
                  "viewfuse: DLPack's complex numbers are of half, float or double");
    return kDLComplex;
  } else {
    static_assert(half_number<T> || std::same_as<T, float> || std::same_as<T, double>,
                  "viewfuse: DLPack holds bool, integers, half, bfloat16, float, double and complex: cast or split "
                  "other elements first");
    return kDLFloat;
  }
}

/// As NumPy spells it, such as `float32`. Two types are the same if their names are.
inline std::string dlpack_name(DLDataType dtype) {
  const auto kind = [&]() -> std::string {
    switch (dtype.code) {
      case kDLInt: return "int";
      case kDLUInt: return "uint";
      case kDLFloat: return "float";
      case kDLBfloat: return "bfloat";
      case kDLComplex: return "complex";
      case kDLBool: return "bool";
      default: return text("type ", dtype.code, " of width ");
    }
  };
  return text(kind(), dtype.bits, dtype.lanes == 1 ? "" : text("x", dtype.lanes));
}

}  // namespace detail

template <class T>
inline constexpr DLDataType dlpack_dtype_of{detail::dlpack_code_of<std::remove_const_t<T>>(), 8 * sizeof(T), 1};

}  // namespace viewfuse
