// Vector code is written once, on the compiler's vector types, and compiled for each instruction set below.
#pragma once

#include <utility>
#include <viewfuse/core/pack.hpp>
#include <viewfuse/plan/bytes.hpp>

/// Code takes on the instruction set of the function that it is inlined into.
#define VF_SIMD_INLINE inline __attribute__((always_inline))

#ifdef __x86_64__
#define VF_X86_TARGET(features) __attribute__((target(features)))
#else
#define VF_X86_TARGET(features)
#endif

/// Spares the loop that follows its checks for overlapping arrays.
#ifdef __clang__
#define VF_INDEPENDENT_ITERATIONS
#else
#define VF_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

namespace viewfuse::detail::cpu {

/// A parameter that makes a template of code with no type to vary on, so that a file which collects nothing on the host
/// does not compile it.
struct on_demand;

inline constexpr index_t cache_line = 64;

/// `baseline` is whatever the program is compiled for: at least SSE2, or Neon.
enum class instruction_set : std::uint8_t { baseline, avx2, avx512 };

inline instruction_set best_instruction_set() {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vl")) return instruction_set::avx512;
  if (__builtin_cpu_supports("avx2")) return instruction_set::avx2;
#endif
  return instruction_set::baseline;
}

constexpr int vector_width(instruction_set set) { return 16 << static_cast<int>(set); }
/// The most bytes that one instruction can put in any order. AVX2 shuffles only within halves of its vectors.
constexpr int shuffle_width(instruction_set set) { return set == instruction_set::avx512 ? 64 : 16; }

#ifdef __x86_64__
inline constexpr bool baseline_shuffles_bytes = false;
#else
inline constexpr bool baseline_shuffles_bytes = true;
#endif

template <class Kernel, class... Arguments>
void run_baseline(Arguments... arguments) {
  Kernel::template run<16>(arguments...);
}
/// FMA is left out, so that a functor rounds here as it does everywhere else in the program.
template <class Kernel, class... Arguments>
VF_X86_TARGET("avx2")
void run_avx2(Arguments... arguments) {
  Kernel::template run<32>(arguments...);
}
template <class Kernel, class... Arguments>
VF_X86_TARGET("avx512f,avx512bw,avx512vl,avx512vbmi")
void run_avx512(Arguments... arguments) {
  Kernel::template run<64>(arguments...);
}

/// Calls `Kernel::run<bytes in a vector>(arguments...)`, compiled for `set` or else for `Kernel::widest`.
template <class Kernel, class... Arguments>
void run_on([[maybe_unused]] instruction_set set, Arguments... arguments) {
#ifdef __x86_64__
  if constexpr (Kernel::widest == instruction_set::avx512) {
    if (set == instruction_set::avx512) return run_avx512<Kernel>(arguments...);
  }
  if (set != instruction_set::baseline) return run_avx2<Kernel>(arguments...);
#endif
  run_baseline<Kernel>(arguments...);
}

/// The unsigned integer of 1, 2, 4 or 8 bytes.
template <std::size_t Size>
using word = typename type_list<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>::type<__builtin_ctz(Size)>;

constexpr bool is_word_size(index_t size) { return size == 1 || size == 2 || size == 4 || size == 8; }

/// Calls `f(size)`, with a constant where `size` is that of a word, so that a copy of one is a single move.
template <class F>
void with_size(index_t size, const F& f) {
  switch (size) {
    case 1: return f(number<1>{});
    case 2: return f(number<2>{});
    case 4: return f(number<4>{});
    case 8: return f(number<8>{});
    default: return f(static_cast<std::size_t>(size));
  }
}

VF_SIMD_INLINE void* pointer_to(index_t address) { return &memory_at<char>(address); }
VF_SIMD_INLINE index_t address_of(const void* pointer) { return reinterpret_cast<index_t>(pointer); }
VF_SIMD_INLINE void copy_bytes(index_t to, index_t from, std::size_t count) {
  __builtin_memcpy(pointer_to(to), pointer_to(from), count);
}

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

  /// `v[k] = v[picks[k]]`.
  VF_SIMD_INLINE static void shuffle(vector& v, const vector& picks) {
#ifdef __clang__
    v = __builtin_shufflevector(v, picks);
#else
    v = __builtin_shuffle(v, picks);
#endif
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

}  // namespace viewfuse::detail::cpu
