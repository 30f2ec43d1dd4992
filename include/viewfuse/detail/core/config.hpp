// The few macros that let one set of headers serve g++, clang and nvcc.
#pragma once

#ifdef __CUDACC__
/// Marks a rule, functor or accessor that runs on both the CPU and the GPU.
#define VF_HOST_DEVICE __host__ __device__
#define VF_KERNEL_ONLY __device__
#else
#define VF_HOST_DEVICE
#define VF_KERNEL_ONLY __attribute__((unavailable("device data is read in kernels only: fetch it with vf::to_host")))
#endif

// A chain costs nothing only once it is flattened into its caller. Unoptimised builds keep their calls and compile
// faster.
#ifdef __OPTIMIZE__
#define VF_INLINE VF_HOST_DEVICE inline __attribute__((always_inline))
#else
#define VF_INLINE VF_HOST_DEVICE inline
#endif

/// For code that many places share, and that is compiled once.
#define VF_OUTLINED VF_HOST_DEVICE __attribute__((noinline))

/// For the planner. A plan is made once and used many times, so this code is optimised for size, which compiles faster.
#define VF_PLANNER __attribute__((cold, noinline))

#ifdef __CUDA_ARCH__
#define VF_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define VF_UNROLL
#else
#define VF_UNROLL _Pragma("GCC unroll 16")
#endif

/// Caps the unrolling of a loop in a kernel.
#ifdef __CUDA_ARCH__
#define VF_PRAGMA(text) _Pragma(#text)
#define VF_UNROLL_BY(factor) VF_PRAGMA(unroll(factor))
#else
#define VF_UNROLL_BY(factor)
#endif

/// Shares a function's static variables among all the shared libraries of a process, whatever they hide. The tag keeps
/// releases apart, and changes with the layout of any such variable.
#define VF_ONE_A_PROCESS __attribute__((visibility("default"), abi_tag("v0_2")))

// A linker keeps one copy of each inline function, so a file could end up launching kernels that another built for
// other GPUs. Every function that leads to a launch is in the inline namespace VF_BUILD, named after the file's
// `-arch`.
#ifdef __CUDA_ARCH_LIST__
#define VF_JOIN_16(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, ...) a##b##c##d##e##f##g##h##i##j##k##l##m##n##o##p
#define VF_JOIN(...) VF_JOIN_16(__VA_ARGS__, , , , , , , , , , , , , , , , )
#define VF_BUILD VF_JOIN(built_for_, __CUDA_ARCH_LIST__)
#else
#define VF_BUILD built_for_host
#endif

// g++ takes a name inside a template's lambda or constructor to shadow any global that a user declares later. The
// headers that users include stand between these two; Clang, and g++ on each internal header, still check our names.
#ifdef __clang__
#define VF_BEGIN_PUBLIC_HEADER
#define VF_END_PUBLIC_HEADER
#else
#define VF_BEGIN_PUBLIC_HEADER _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wshadow\"")
#define VF_END_PUBLIC_HEADER _Pragma("GCC diagnostic pop")
#endif

#ifdef __NVCC__
// By default nvcc only warns of a host function called from device code, and drops the call.
#pragma nv_diag_error 20011, 20013, 20014, 20015
#define VF_NO_EXEC_CHECK _Pragma("nv_exec_check_disable")
#else
#define VF_NO_EXEC_CHECK
#endif

namespace viewfuse::detail {

/// A parameter that makes a template of code with no type to vary on, so that only files which use it compile it.
struct on_demand;

/// For a `static_assert` that fails once it is reached.
template <class...>
inline constexpr bool never = false;

}  // namespace viewfuse::detail
