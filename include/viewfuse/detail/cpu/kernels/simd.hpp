// The few vector operations that kernels need, on the compiler's own vector types.
#pragma once

#include <utility>
#include <viewfuse/detail/cpu/raw_memory.hpp>

namespace viewfuse::detail::cpu {

/// `Width` bytes of `Lane`s. Vectors are passed by reference, as the way to pass values differs between instruction
/// sets.
template <class Lane, int Width>
struct simd {
  static constexpr int lanes = Width / sizeof(Lane);
  typedef Lane vector __attribute__((vector_size(Width)));  // NOLINT(modernize-use-using): g++ would drop the attribute

  VF_SIMD_INLINE static void load(vector& v, index_t from) { __builtin_memcpy(&v, pointer_to(from), Width); }
  VF_SIMD_INLINE static void store(index_t to, const vector& v) { __builtin_memcpy(pointer_to(to), &v, Width); }

  /// Stores the 16 bytes of `v` that start at byte `16 * part`.
  VF_SIMD_INLINE static void store_part(index_t to, const vector& v, int part) {
    using halves = simd<std::uint64_t, Width>;
    const auto all = (typename halves::vector)v;
    simd<std::uint64_t, 16>::store(to, typename simd<std::uint64_t, 16>::vector{all[2 * part], all[2 * part + 1]});
  }

  /// Within each 16 bytes, alternates the lanes of the lower (0) or upper (1) halves of `a` and `b`.
  template <int Half>
  VF_SIMD_INLINE static void interleave(vector& out, const vector& a, const vector& b) {
    interleave<Half>(out, a, b, std::make_integer_sequence<int, lanes>{});
  }

 private:
  template <int Half, int K, int Group = 16 / sizeof(Lane)>
  static constexpr Lane interleaved = K % 2 * lanes + K / Group * Group + Half * Group / 2 + K % Group / 2;

  template <int Half, int... Ks>
  VF_SIMD_INLINE static void interleave(vector& out, const vector& a, const vector& b,
                                        std::integer_sequence<int, Ks...> /*lanes*/) {
#ifdef __clang__
    out = __builtin_shufflevector(a, b, interleaved<Half, Ks>...);
#else
    out = __builtin_shuffle(a, b, vector{interleaved<Half, Ks>...});
#endif
  }
};

// `v[k] = v[picks[k]]`. On x86 the instruction is named, as Clang would move the bytes one by one.
#ifdef __x86_64__
VF_AVX2 inline void shuffle_bytes(simd<std::uint8_t, 16>::vector& v, const simd<std::uint8_t, 16>::vector& picks) {
  asm("vpshufb %2, %1, %0" : "=x"(v) : "x"(v), "x"(picks));
}
VF_AVX512 inline void shuffle_bytes(simd<std::uint8_t, 64>::vector& v, const simd<std::uint8_t, 64>::vector& picks) {
  asm("vpermb %1, %2, %0" : "=v"(v) : "v"(v), "v"(picks));
}
#else
VF_SIMD_INLINE void shuffle_bytes(simd<std::uint8_t, 16>::vector& v, const simd<std::uint8_t, 16>::vector& picks) {
#ifdef __clang__
  v = __builtin_shufflevector(v, picks);
#else
  v = __builtin_shuffle(v, picks);
#endif
}
#endif

/// Completes a vector that `picks` has shuffled: where a pick is negative, it takes the byte of `others`. Those come
/// from earlier shuffles, none of which had a pick where this one has.
template <class Vector>
VF_SIMD_INLINE void merge_shuffled(Vector& shuffled, const Vector& others, const Vector& picks) {
  if constexpr (has_wider_sets && sizeof(Vector) == 16) {
    shuffled |= others;  // this instruction has left zeros
  } else {
    shuffled = (typename simd<std::int8_t, sizeof(Vector)>::vector)picks < 0 ? others : shuffled;
  }
}

}  // namespace viewfuse::detail::cpu
