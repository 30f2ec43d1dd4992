// Compiles a kernel once for each instruction set, and chooses among them at run time.
#pragma once

#include <cstdint>

/// Code takes on the instruction set of the function that it is inlined into.
#define VF_SIMD_INLINE inline __attribute__((always_inline))

#ifdef __x86_64__
#define VF_AVX2 __attribute__((target("avx2")))
#define VF_AVX512 __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi")))
#else
#define VF_AVX2
#define VF_AVX512
#endif

// Has the loop that follows vectorised. It is not unrolled first, and g++ is spared its checks for overlapping arrays.
#if defined(__clang__)
#define VF_INDEPENDENT_ITERATIONS _Pragma("clang loop unroll(disable)")
#elif defined(__CUDACC__)
#define VF_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#else
#define VF_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#endif

// The same for a loop of a few vectors, which is then unrolled, so that an array that it updates stays in registers.
// g++ would unroll a loop of up to 8 elements first, and not vectorise it.
#if defined(__clang__)
#define VF_VECTORS_IN_REGISTERS
#elif defined(__CUDACC__)
#define VF_VECTORS_IN_REGISTERS _Pragma("GCC ivdep")
#else
#define VF_VECTORS_IN_REGISTERS _Pragma("GCC ivdep") _Pragma("GCC unroll 8")
#endif

// Keeps g++ to what Clang does anyway: it rounds each product, as code without FMA does, and works out both sides of a
// choice, which its scalar passes would otherwise turn into branches. At -O3 it would unroll loops and vectorise fewer.
// Nor may a loop become a `memcpy`, which would take its array out of registers, or stay scalar where g++ loses
// sight of its length being whole vectors.
#ifdef __clang__
#define VF_VECTORISED
#else
#define VF_VECTORISED                                                                                     \
  __attribute__((optimize("O2", "fp-contract=off", "no-trapping-math", "no-thread-jumps", "no-tree-sink", \
                          "vect-cost-model=cheap", "no-tree-loop-distribute-patterns"),                   \
                 flatten))
#endif

/// For a loop that moves one element at a time. nvcc does not know the pragma.
#ifdef __CUDACC__
#define VF_UNROLL_ON_HOST
#else
#define VF_UNROLL_ON_HOST _Pragma("GCC unroll 4")
#endif

namespace viewfuse::detail::cpu {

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

inline constexpr int baseline_width = 16;
constexpr int vector_width(instruction_set set) { return baseline_width << static_cast<int>(set); }
/// The most bytes that one instruction can put in any order. AVX2 shuffles only within halves of its vectors.
constexpr int shuffle_width(instruction_set set) { return set == instruction_set::avx512 ? 64 : 16; }

#ifdef __x86_64__
inline constexpr bool has_wider_sets = true;
#else
inline constexpr bool has_wider_sets = false;
#endif

/// SSE2 has no shuffle of bytes by a run-time pattern.
constexpr bool shuffles_bytes(int width) { return width > baseline_width || !has_wider_sets; }

template <class Kernel, class... Arguments>
void run_baseline(Arguments... arguments) {
  Kernel::template run<baseline_width>(arguments...);
}
template <class Kernel, class... Arguments>
VF_AVX2 VF_VECTORISED void run_avx2(Arguments... arguments) {
  Kernel::template run<32>(arguments...);
}
template <class Kernel, class... Arguments>
VF_AVX512 VF_VECTORISED void run_avx512(Arguments... arguments) {
  Kernel::template run<64>(arguments...);
}

/// Calls `Kernel::run<bytes in a vector>(arguments...)`, compiled for `set` or else for `Kernel::widest_set`.
template <class Kernel, class... Arguments>
void run_on([[maybe_unused]] instruction_set set, Arguments... arguments) {
#ifdef __x86_64__
  if constexpr (Kernel::widest_set == instruction_set::avx512) {
    if (set == instruction_set::avx512) return run_avx512<Kernel>(arguments...);
  }
  if constexpr (Kernel::widest_set != instruction_set::baseline) {
    if (set != instruction_set::baseline) return run_avx2<Kernel>(arguments...);
  }
#endif
  run_baseline<Kernel>(arguments...);
}

}  // namespace viewfuse::detail::cpu
