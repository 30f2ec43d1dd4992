// Conversions between element types.
#pragma once

#include <viewfuse/detail/core/callable.hpp>
#include <viewfuse/detail/core/short_floats.hpp>
#include <viewfuse/detail/numbers/compounds.hpp>

namespace viewfuse::detail {

/// A number whose type mentions `Half`, so that a call on it finds CUDA's conversions without their header here.
template <class Half, class Number>
struct findable {
  Number number;
  VF_INLINE operator Number() const { return number; }  // NOLINT(google-explicit-constructor)
};

#ifdef __CUDA_ARCH__
inline constexpr bool is_host_code = false;
#else
inline constexpr bool is_host_code = true;
#endif

template <class To, class From>
VF_INLINE To converted(const From& from);

template <class To, class From, std::size_t... Ks>
VF_INLINE To converted_parts(const From& from, std::index_sequence<Ks...> /*parts*/) {
  return To{converted<part_t<Ks, To>>(cuda::std::get<Ks>(from))...};
}

/// `static_cast`, and also where half precision's own conversions are disabled, as in PyTorch extensions. Optionals,
/// tuples and complex numbers convert part by part.
template <class To, class From>
VF_INLINE To converted(const From& from) {
  using wide = std::conditional_t<std::same_as<From, float> || sizeof(From) < 4, float, double>;
  if constexpr (std::same_as<To, From>) {
    return from;
  } else if constexpr (optional_like<To> && optional_like<From>) {
    return from.has_value() ? To(converted<typename To::value_type>(*from)) : To();
  } else if constexpr (wrapper_for<To, From>) {
    return To(converted<wrapped_t<To>>(from));
  } else if constexpr (matching_tuples<To, From>) {
    return converted_parts<To>(from, parts_of<To>{});
  } else if constexpr (is_host_code && short_float<From> && numeric<To>) {
    return converted<To>(short_floats::widened(from));
  } else if constexpr (is_host_code && short_float<To> && real_number<From> && std::same_as<wide, float>) {
    return short_floats::narrowed<To>(static_cast<float>(from));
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
  } else if constexpr (real_number<From> && complex_number<To>) {
    return To(converted<real_part_t<To>>(from));
  } else if constexpr (numeric<From> && complex_number<To> && numeric<To>) {
    return To(converted<real_part_t<To>>(from.real()), converted<real_part_t<To>>(from.imag()));
  } else if constexpr (numeric<From> && complex_number<From> && std::same_as<To, bool>) {
    return from.real() != 0 || from.imag() != 0;
  } else if constexpr (requires { static_cast<To>(from); }) {
    return static_cast<To>(from);
  } else {
    static_assert(
        never<To>,
        "viewfuse: vf::cast cannot make this type of these elements: use vf::mapped, or for complex ones vf::real");
    __builtin_unreachable();
  }
}

template <class T>
struct convert {
  using author = library;
  using space = std::conditional_t<host_only_number<T>, host, anywhere>;
  [[nodiscard]] static const char* name() { return "cast"; }
  template <class From>
  VF_INLINE T operator()(const From& from) const {
    return converted<T>(from);
  }
};

}  // namespace viewfuse::detail
