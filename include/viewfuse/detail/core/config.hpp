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

#ifdef __NVCC__
// By default nvcc only warns of a host function called from device code, and drops the call.
#pragma nv_diag_error 20011, 20013, 20014, 20015
#define VF_NO_EXEC_CHECK _Pragma("nv_exec_check_disable")
#else
#define VF_NO_EXEC_CHECK
#endif
