// Keeps the CPU's rounding the same on every machine.
#pragma once

#include <concepts>
#include <type_traits>
#include <viewfuse/detail/core/config.hpp>
#include <viewfuse/detail/core/number_kinds.hpp>

namespace viewfuse::detail {

/// Whether g++ would fuse a product with a sum, as it does across statements and functions wherever it can.
#if defined(__FP_FAST_FMA) && !defined(__CUDA_ARCH__)
inline constexpr bool host_fuses_products = true;
#else
inline constexpr bool host_fuses_products = false;
#endif

template <class T>
concept fusable = host_fuses_products && (std::same_as<T, float> || std::same_as<T, double>);

/// `a * b`, rounded before anything is added to it. On the GPU it is a plain product, which nvcc may fuse.
template <class A, class B>
VF_INLINE auto rounded_product(const A& a, const B& b) -> decltype(a * b) {
  using result = decltype(a * b);
  using real = typename real_part<result>::type;
  if constexpr (fusable<real> && std::is_arithmetic_v<A> && std::is_arithmetic_v<B>) {
    // Adding -0 changes no value, and leaves no product to fuse. Unlike an `asm` barrier, it is vectorised.
    if constexpr (std::same_as<real, float>) {
      return __builtin_fmaf(static_cast<real>(a), static_cast<real>(b), -0.0F);
    } else {
      return __builtin_fma(static_cast<real>(a), static_cast<real>(b), -0.0);
    }
  } else if constexpr (fusable<real> && complex_number<A> && complex_number<B>) {
    const real re = rounded_product(a.real(), b.real()) - rounded_product(a.imag(), b.imag());
    const real im = rounded_product(a.real(), b.imag()) + rounded_product(a.imag(), b.real());
    // The type's own product recovers an infinity from two NaNs.
    return __builtin_isnan(re) && __builtin_isnan(im) ? a * b : result(re, im);
  } else if constexpr (fusable<real> && complex_number<A> && std::is_arithmetic_v<B>) {
    return result(rounded_product(a.real(), b), rounded_product(a.imag(), b));
  } else if constexpr (fusable<real> && std::is_arithmetic_v<A> && complex_number<B>) {
    return rounded_product(b, a);
  } else {
    return a * b;
  }
}

}  // namespace viewfuse::detail
