// Recognises number types without including their headers, which are slow to compile.
#pragma once

#include <concepts>

struct __half;         // NOLINT(bugprone-reserved-identifier, readability-identifier-naming): CUDA's, from cuda_fp16.h
struct __nv_bfloat16;  // NOLINT(bugprone-reserved-identifier, readability-identifier-naming): likewise

// g++ 12 for Arm defines the macro, but has the type in C only.
#if defined(__FLT16_MAX__) && (defined(__x86_64__) || defined(__clang__) || __GNUC__ >= 13)
#define VF_HAS_FLOAT16
#endif

namespace viewfuse::detail {

/// CUDA's 16-bit floats.
template <class T>
concept half_precision = std::same_as<T, __half> || std::same_as<T, __nv_bfloat16>;

/// IEEE binary16.
template <class T>
concept half_number = std::same_as<T, __half>
#ifdef VF_HAS_FLOAT16
                      || std::same_as<T, _Float16>
#endif
    ;

/// `std::complex`, `cuda::std::complex`, `thrust::complex`, and whatever else is laid out as they are.
template <class T>
concept complex_number = requires(const T z) {
  { z.real() } -> std::convertible_to<typename T::value_type>;
  { z.imag() } -> std::convertible_to<typename T::value_type>;
} && sizeof(T) == 2 * sizeof(typename T::value_type);

template <class T>
struct real_part {
  using type = T;
};
template <complex_number T>
struct real_part<T> {
  using type = typename T::value_type;
};

template <class T>
concept inexact = std::floating_point<T> || half_precision<T>;

template <class Complex, class Real>
struct rebound;
template <template <class> class Complex, class Old, class Real>
struct rebound<Complex<Old>, Real> {
  using type = Complex<Real>;
};

}  // namespace viewfuse::detail
