// Elements as plain words, so that they need no default constructor and move in the widest loads.
#pragma once

#include <viewfuse/detail/core/index.hpp>

namespace viewfuse::detail {

/// The largest power of two, up to 16, that divides `size`.
VF_INLINE constexpr std::size_t natural_alignment(std::size_t size) { return lesser<std::size_t>(size & -size, 16); }

template <std::size_t Size, std::size_t Alignment = natural_alignment(Size)>
struct __attribute__((aligned(Alignment), may_alias)) bytes {
  using word = std::conditional_t<Alignment == 1, std::uint8_t,
                                  std::conditional_t<Alignment == 2, std::uint16_t, std::uint32_t>>;
  word words[Size / sizeof(word)];  // NOLINT(modernize-avoid-c-arrays)
};

template <class T>
using bytes_of = bytes<sizeof(T), lesser<std::size_t>(alignof(T), 16)>;

template <class To, class From>
VF_INLINE To pun(const From& from) {
  return __builtin_bit_cast(To, from);
}

/// Multiplying by this spreads each bit of a number over the higher ones, for a hash. It is the golden ratio's
/// fraction.
inline constexpr std::uint64_t hash_factor = 0x9e37'79b9'7f4a'7c15;

/// The memory at an address.
template <class Bytes>
VF_INLINE Bytes& memory_at(index_t address) {
  return *reinterpret_cast<Bytes*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace viewfuse::detail
