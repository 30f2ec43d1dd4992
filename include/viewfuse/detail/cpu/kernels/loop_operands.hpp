// How a loop reads its operands: dense arrays, some of which may stand still.
#pragma once

#include <viewfuse/detail/cpu/kernels/dense_access.hpp>

namespace viewfuse::detail::cpu {

/// Element k of the batches that start at `first`.
struct batch_position {
  index_t first;
  index_t k;
};

template <std::size_t Count>
struct loop_operands {
  /// More would not stay in registers.
  static constexpr bool may_stand_still = Count <= 6;

  index<greater<std::size_t>(Count, 1)> arrays;
  index<may_stand_still ? greater<std::size_t>(Count, 1) : 1> moves;  ///< all ones, or 0 for one that stands still

  template <std::size_t... Ks>
  VF_SIMD_INLINE static loop_operands of([[maybe_unused]] const index_t* given, std::index_sequence<Ks...> /*all*/) {
    if constexpr (may_stand_still) {
      return {{magnitude(given[Ks])...}, {index_t{given[Ks] < 0 ? 0 : -1}...}};
    } else {
      return {{given[Ks]...}, {}};
    }
  }

  [[nodiscard]] VF_SIMD_INLINE bool any_stands_still() const {
    index_t all_move = -1;
    VF_UNROLL
    for (std::size_t k = 0; k != (may_stand_still ? Count : 0); ++k) all_move &= moves[k];
    return all_move == 0;
  }

  template <class T, std::size_t Operand>
  [[nodiscard]] VF_SIMD_INLINE index_t start_of(index_t first) const {
    if constexpr (may_stand_still) first &= moves[Operand];
    return arrays[Operand] + first * index_t{sizeof(T)};
  }
  template <class T, std::size_t Operand>
  [[nodiscard]] VF_SIMD_INLINE T load(batch_position at) const {
    return load_element<T>(start_of<T, Operand>(at.first), at.k);
  }
};

/// Operands of one byte, taken as words of two. Picking a half is cheaper than widening a vector, which crosses lanes.
template <int Half, class Operands>
struct halves_of_words {
  const Operands& all;

  /// `at.k` counts words.
  template <class T, std::size_t Operand>
  [[nodiscard]] VF_SIMD_INLINE std::int16_t load(batch_position at) const {
    using pair = std::conditional_t<std::is_signed_v<T>, std::int16_t, std::uint16_t>;
    const auto both = load_element<pair>(all.template start_of<T, Operand>(at.first), at.k);
    if constexpr (std::is_signed_v<T>) {
      return static_cast<std::int16_t>(static_cast<pair>(both << 8 * (1 - Half)) >> 8);
    } else {
      return static_cast<std::int16_t>(Half == 0 ? both & 0xff : both >> 8);
    }
  }
};

/// No batch is longer. An operand that stands still is so many copies of its value, and its address is negated.
inline constexpr index_t longest_batch = cache_line;

}  // namespace viewfuse::detail::cpu
