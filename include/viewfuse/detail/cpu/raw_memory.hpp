// Addresses and sizes in place of pointers and types, so that all element types share one copy of the code.
#pragma once

#include <viewfuse/detail/core/bytes.hpp>
#include <viewfuse/detail/core/pack.hpp>
#include <viewfuse/detail/cpu/instruction_set.hpp>

namespace viewfuse::detail::cpu {

inline constexpr index_t cache_line = 64;

/// The unsigned integer of 1, 2, 4 or 8 bytes.
template <std::size_t Size>
using word = typename type_list<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>::type<__builtin_ctz(Size)>;

constexpr bool is_word_size(index_t size) { return size == 1 || size == 2 || size == 4 || size == 8; }

/// Calls `f(size)`, with a constant where `size` is a power of two up to `Widest`, so that a copy of so many bytes is
/// no call. A closure that is not a local copy would be read again after each byte that is stored.
template <std::size_t Widest = sizeof(std::uint64_t), class F>
[[gnu::flatten]] void with_size(index_t size, const F f) {
  if constexpr (Widest == 0) {
    f(static_cast<std::size_t>(size));
  } else {
    size == index_t{Widest} ? f(number<Widest>{}) : with_size<Widest / 2>(size, f);
  }
}

VF_SIMD_INLINE void* pointer_to(index_t address) { return &memory_at<char>(address); }
VF_SIMD_INLINE index_t address_of(const void* pointer) { return reinterpret_cast<index_t>(pointer); }
VF_SIMD_INLINE void copy_bytes(index_t to, index_t from, std::size_t count) {
  __builtin_memcpy(pointer_to(to), pointer_to(from), count);
}

}  // namespace viewfuse::detail::cpu
