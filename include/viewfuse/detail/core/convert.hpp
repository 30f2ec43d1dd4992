// Conversions between element types.
#pragma once

#include <viewfuse/detail/core/callable.hpp>
#include <viewfuse/detail/core/number_kinds.hpp>

namespace viewfuse::detail {

/// A number whose type mentions `Half`, so that a call on it finds CUDA's conversions without their header here.
template <class Half, class Number>
struct findable {
  Number number;
  VF_INLINE operator Number() const { return number; }  // NOLINT(google-explicit-constructor)
};

/// `static_cast`, and also where half precision's own conversions are disabled, as in PyTorch extensions.
template <class To, class From>
VF_INLINE To converted(const From& from) {
  using wide = std::conditional_t<std::same_as<From, float> || sizeof(From) < 4, float, double>;
  if constexpr (std::same_as<To, From>) {
    return from;
  } else if constexpr (std::same_as<From, __half>) {
    return converted<To>(__half2float(from));
  } else if constexpr (std::same_as<From, __nv_bfloat16>) {
    return converted<To>(__bfloat162float(from));
  } else if constexpr (std::same_as<To, __half> && std::same_as<wide, float>) {
    return __float2half(findable<To, wide>{static_cast<wide>(from)});
  } else if constexpr (std::same_as<To, __half>) {
    return __double2half(findable<To, wide>{static_cast<wide>(from)});
  } else if constexpr (std::same_as<To, __nv_bfloat16> && std::same_as<wide, float>) {
    return __float2bfloat16(findable<To, wide>{static_cast<wide>(from)});
  } else if constexpr (std::same_as<To, __nv_bfloat16>) {
    return __double2bfloat16(findable<To, wide>{static_cast<wide>(from)});
  } else if constexpr (std::is_arithmetic_v<From> && complex_number<To>) {
    return To(converted<typename To::value_type>(from));
  } else {
    return static_cast<To>(from);
  }
}

template <class T>
struct convert {
  using author = library;
  [[nodiscard]] static const char* name() { return "cast"; }
  template <class From>
  VF_INLINE T operator()(const From& from) const {
    return converted<T>(from);
  }
};

}  // namespace viewfuse::detail
