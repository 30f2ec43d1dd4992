// Loads from an address, in a way that lets a GPU keep many loads in flight.
#pragma once

#include <viewfuse/detail/core/bytes.hpp>

namespace viewfuse::detail {

#ifdef __CUDA_ARCH__
/// One instruction. CUDA's intrinsics also choose a cache policy, and `__cvta_global_to_generic` can hang nvcc 13.0.
template <std::size_t Size>
__device__ __forceinline__ bytes<Size> load_global_unit(index_t address) {
  index<4, std::uint32_t> words{};
  if constexpr (Size == 1) asm volatile("ld.global.u8 %0, [%1];" : "=r"(words[0]) : "l"(address));
  if constexpr (Size == 2) asm volatile("ld.global.u16 %0, [%1];" : "=r"(words[0]) : "l"(address));
  if constexpr (Size == 4) asm volatile("ld.global.u32 %0, [%1];" : "=r"(words[0]) : "l"(address));
  if constexpr (Size == 8)
    asm volatile("ld.global.v2.u32 {%0, %1}, [%2];" : "=r"(words[0]), "=r"(words[1]) : "l"(address));
  if constexpr (Size == 16)
    asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "l"(address));
  if constexpr (Size < 4) __builtin_assume(words[0] >> 8 * Size == 0);
  bytes<Size> unit;
  VF_UNROLL
  for (std::size_t k = 0; k < greater<std::size_t>(Size / 4, 1); ++k) unit.words[k] = words[k];
  return unit;
}
#endif

/// The bytes at an address, which in a kernel must be in global memory. Unless it is told so, the assembler expects a
/// load to be quick, and waits for some before it issues the rest.
template <class Bytes>
VF_INLINE Bytes load_at(index_t address) {
#ifdef __CUDA_ARCH__
  constexpr std::size_t unit = alignof(Bytes);
  index<sizeof(Bytes) / unit, bytes<unit>> units;
  VF_UNROLL
  for (std::size_t k = 0; k < units.size(); ++k) units[k] = load_global_unit<unit>(address + k * unit);
  return pun<Bytes>(units);
#else
  return memory_at<const Bytes>(address);
#endif
}

}  // namespace viewfuse::detail
