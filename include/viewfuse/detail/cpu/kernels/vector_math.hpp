// Mathematical functions over dense arrays. A compiler does not vectorise them by itself, as they may set `errno`.
// Square roots are instructions, and the rest come from glibc's libmvec, which is within 4 units in the last place.
#pragma once

#include <viewfuse/detail/cpu/kernels/dense_access.hpp>
#include <viewfuse/detail/cpu/kernels/simd.hpp>
#include <viewfuse/detail/numbers/functions.hpp>

namespace viewfuse::detail::cpu {

/// Where F has a vector form, this has `apply(result, arguments...)` for floats and doubles, in 32 and 64 bytes.
template <class F>
struct vector_form;

template <class F>
concept has_vector_form = vector_form<F>::exists;

#ifdef __x86_64__

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and attributes
#define VF_SQUARE_ROOT(set, lane, width, instruction)                                          \
  set static void apply(simd<lane, width>::vector& root, const simd<lane, width>::vector& x) { \
    asm(instruction " %1, %0" : "=v"(root) : "v"(x));                                          \
  }

template <>
struct vector_form<math::sqrt_of> {
  static constexpr bool exists = true;
  VF_SQUARE_ROOT(VF_AVX2, float, 32, "vsqrtps")
  VF_SQUARE_ROOT(VF_AVX2, double, 32, "vsqrtpd")
  VF_SQUARE_ROOT(VF_AVX512, float, 64, "vsqrtps")
  VF_SQUARE_ROOT(VF_AVX512, double, 64, "vsqrtpd")
};

// The symbols are named as x86's vector function ABI says.
#define VF_VECTOR_SYMBOL(set, lane, width, symbol, ...)                           \
  set static simd<lane, width>::vector in_library(__VA_ARGS__) asm(symbol);       \
  template <class... Vectors>                                                     \
  set static void apply(simd<lane, width>::vector& result, const Vectors&... x) { \
    result = in_library(x...);                                                    \
  }
#define VF_ONE_VECTOR(lane, width) simd<lane, width>::vector
#define VF_TWO_VECTORS(lane, width) simd<lane, width>::vector, simd<lane, width>::vector
#define VF_FROM_LIBMVEC(function, letters, parameters)                                                  \
  template <>                                                                                           \
  struct vector_form<math::function##_of> {                                                             \
    static constexpr bool exists = true;                                                                \
    VF_VECTOR_SYMBOL(VF_AVX2, float, 32, "_ZGVdN8" letters "_" #function "f", parameters(float, 32))    \
    VF_VECTOR_SYMBOL(VF_AVX2, double, 32, "_ZGVdN4" letters "_" #function, parameters(double, 32))      \
    VF_VECTOR_SYMBOL(VF_AVX512, float, 64, "_ZGVeN16" letters "_" #function "f", parameters(float, 64)) \
    VF_VECTOR_SYMBOL(VF_AVX512, double, 64, "_ZGVeN8" letters "_" #function, parameters(double, 64))    \
  };
// NOLINTEND(bugprone-macro-parentheses)

#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 22
VF_FROM_LIBMVEC(exp, "v", VF_ONE_VECTOR)
VF_FROM_LIBMVEC(log, "v", VF_ONE_VECTOR)
VF_FROM_LIBMVEC(sin, "v", VF_ONE_VECTOR)
VF_FROM_LIBMVEC(cos, "v", VF_ONE_VECTOR)
VF_FROM_LIBMVEC(pow, "vv", VF_TWO_VECTORS)
#endif
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 35
VF_FROM_LIBMVEC(log2, "v", VF_ONE_VECTOR)
VF_FROM_LIBMVEC(log10, "v", VF_ONE_VECTOR)
VF_FROM_LIBMVEC(log1p, "v", VF_ONE_VECTOR)
VF_FROM_LIBMVEC(tan, "v", VF_ONE_VECTOR)
VF_FROM_LIBMVEC(asin, "v", VF_ONE_VECTOR)
VF_FROM_LIBMVEC(acos, "v", VF_ONE_VECTOR)
VF_FROM_LIBMVEC(atan, "v", VF_ONE_VECTOR)
VF_FROM_LIBMVEC(sinh, "v", VF_ONE_VECTOR)
VF_FROM_LIBMVEC(cosh, "v", VF_ONE_VECTOR)
VF_FROM_LIBMVEC(tanh, "v", VF_ONE_VECTOR)
VF_FROM_LIBMVEC(atan2, "vv", VF_TWO_VECTORS)
VF_FROM_LIBMVEC(hypot, "vv", VF_TWO_VECTORS)
#endif

#undef VF_SQUARE_ROOT
#undef VF_VECTOR_SYMBOL
#undef VF_ONE_VECTOR
#undef VF_TWO_VECTORS
#undef VF_FROM_LIBMVEC

#endif

/// F over `Arity` arrays of `Real`s. The last few elements go through a vector too, so that a result does not depend
/// on where its element lies.
template <class F, class Real, std::size_t Arity>
struct function_loop {
  static constexpr auto widest_set = instruction_set::avx512;

  static void evaluate(const void* /*part*/, const index_t* operands, index_t result, index_t count,
                       instruction_set set) {
    run_on<function_loop>(set, operands, result, count * index_t{sizeof(Real)});
  }

  template <int Width>
  VF_SIMD_INLINE static void run(const index_t* operands, index_t result, index_t bytes) {
    const index_t first = operands[0];
    const index_t last = operands[Arity - 1];
    if constexpr (Width == baseline_width) {
      for (index_t k = 0; k < bytes / index_t{sizeof(Real)}; ++k)
        store_element(result, k, one(load_element<Real>(first, k), load_element<Real>(last, k)));
    } else {
      index_t done = 0;
      for (; done + Width <= bytes; done += Width) some<Width>(result + done, first + done, last + done, Width);
      if (done < bytes) some<Width>(result + done, first + done, last + done, bytes - done);
    }
  }

 private:
  static Real one(Real x, [[maybe_unused]] Real y) {
    if constexpr (Arity == 1) {
      return F{}(x);
    } else {
      return F{}(x, y);
    }
  }

  /// libmvec does lanes with a base of 0 or less one by one. Squares need no library at all.
  template <int Width, class Vector>
  VF_SIMD_INLINE static void raise(Vector& found, const Vector& x, const Vector& y) {
    using bits = typename simd<word<sizeof(Real)>, Width>::vector;
    constexpr Real has_no_fraction = std::same_as<Real, float> ? 0x1p23 : 0x1p52;
    constexpr Real rounder = 1.5 * has_no_fraction;
    Vector one{};
    one += 1;
    const Vector twos = one + one;
    const bits differences = (bits)y ^ (bits)twos;
    word<sizeof(Real)> differs = 0;
    for (int k = 0; k < simd<Real, Width>::lanes; ++k) differs |= differences[k];
    found = x * x;
    if (differs == 0) return;

    const Vector modest = y * y < has_no_fraction ? y : one / 2;  // larger ones go to the library as they are
    const Vector whole = modest + rounder;
    const bits sign_bit = (bits)one ^ (bits)-one;
    const bits sign_of_x = whole - rounder == modest ? (bits)x & sign_bit : bits{};
    const bits sign_if_odd = sign_of_x & ((bits)whole << (8 * sizeof(Real) - 1));
    const Vector base = (Vector)((bits)x ^ sign_of_x);
    const Vector zero_if_result_is = (modest == y ? y : -one) > 0 ? base : one;
    Vector raised;
    vector_form<F>::apply(raised, Vector(zero_if_result_is == 0 ? one : base), y);
    raised = (Vector)((bits)(zero_if_result_is == 0 ? Vector{} : raised) | sign_if_odd);
    found = y == 2 ? found : raised;
  }

  template <int Width>
  VF_SIMD_INLINE static void some(index_t result, index_t first, [[maybe_unused]] index_t last, index_t bytes) {
    using vector = typename simd<Real, Width>::vector;
    vector harmless{};
    harmless += 1;  // nvcc crashes on a constant vector
    vector x = harmless;
    vector found;
    copy_bytes(address_of(&x), first, bytes);
    if constexpr (Arity == 2) {
      vector y = harmless;
      copy_bytes(address_of(&y), last, bytes);
      if constexpr (std::same_as<F, math::pow_of>) {
        raise<Width>(found, x, y);
      } else {
        vector_form<F>::apply(found, x, y);
      }
    } else if constexpr (std::same_as<F, math::exp_of>) {
      // libmvec does lanes that underflow one by one, and a masked softmax is full of them.
      constexpr Real gives_zero = std::same_as<Real, float> ? -104 : -746;
      vector_form<F>::apply(found, vector(x < gives_zero ? harmless : x));
      found = x < gives_zero ? vector{} : found;
    } else {
      vector_form<F>::apply(found, x);
    }
    copy_bytes(result, address_of(&found), bytes);
  }
};

}  // namespace viewfuse::detail::cpu
