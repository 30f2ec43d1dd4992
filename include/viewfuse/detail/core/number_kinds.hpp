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
using real_part_t = typename real_part<T>::type;

template <class Complex, class Real>
struct rebound;
template <template <class> class Complex, class Old, class Real>
struct rebound<Complex<Old>, Real> {
  using type = Complex<Real>;
};
/// The same family of complex numbers, in another precision.
template <class Complex, class Real>
using rebound_t = typename rebound<Complex, Real>::type;

/// Includes `bool`. Wider integers are left to the compiler's own operators.
template <class T>
concept whole_number = std::integral<T> && sizeof(T) <= sizeof(long long);

/// A float of 16 bits, which is stored but never computed in.
template <class T>
concept short_float = half_precision<T> || half_number<T>;

template <class T>
concept inexact = std::floating_point<T> || short_float<T>;

template <class T>
concept real_number = whole_number<T> || inexact<T>;

/// The types that the library's rule of arithmetic covers. Any other brings its own operators.
template <class T>
concept numeric = real_number<T> || (complex_number<T> && std::floating_point<typename T::value_type> &&
                                     requires { typename rebound_t<T, double>; });

/// A kernel would take the bytes of a `long double` for a `double`.
template <class T>
concept host_only_number = std::same_as<real_part_t<T>, long double>;

}  // namespace viewfuse::detail
