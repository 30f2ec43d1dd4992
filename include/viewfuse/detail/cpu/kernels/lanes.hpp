// Accumulators that advance side by side, in vector registers where they can.
#pragma once

#include <viewfuse/detail/cpu/kernels/fusion_rules.hpp>

namespace viewfuse::detail::cpu {

/// Whether the kernels of a reduction run none of a user's code. See `is_plain`.
template <class Term, class Accumulator, class Op>
inline constexpr bool reduces_plainly = built_in_functor<Op> && numeric<Term> && numeric<Accumulator>;

/// Gives term k of a dense array.
template <class T>
struct dense_terms {
  index_t array;
  index_t first = 0;

  VF_SIMD_INLINE T operator()(index_t k) const { return load_element<T>(array, first + k); }
};

template <class Accumulator, index_t Count>
class lanes {
 public:
  VF_SIMD_INLINE Accumulator operator()(index_t k) const {
    if constexpr (has_two_parts<Accumulator>) {
      return Accumulator(parts_[2 * k], parts_[2 * k + 1]);
    } else if constexpr (std::same_as<Accumulator, bool>) {
      return parts_[k] != 0;
    } else {
      return pun<Accumulator>(parts_[k]);
    }
  }

  /// Lane k takes `terms(k)`.
  template <class Terms>
  VF_SIMD_INLINE void start(const Terms& terms) {
    VF_VECTORS_IN_REGISTERS
    for (index_t k = 0; k < Count; ++k) set(k, converted<Accumulator>(terms(k)));
  }

  template <class Op, class Terms>
  VF_SIMD_INLINE void add(const Op& op, const Terms& terms) {
    VF_VECTORS_IN_REGISTERS
    for (index_t k = 0; k < Count; ++k)
      set(k, converted<Accumulator>(op((*this)(k), converted<Accumulator>(terms(k)))));
  }

  template <bool Starts, class Op, class Terms>
  VF_SIMD_INLINE void start_or_add([[maybe_unused]] const Op& op, const Terms& terms) {
    if constexpr (Starts) {
      start(terms);
    } else {
      add(op, terms);
    }
  }

  VF_SIMD_INLINE void store(index_t array, index_t first) const {
    VF_VECTORS_IN_REGISTERS
    for (index_t k = 0; k < Count; ++k) store_element(array, first + k, (*this)(k));
  }

  /// Combines the upper half of the lanes with the lower, until the first so many hold everything.
  template <index_t Left, index_t From = Count, class Op>
  VF_SIMD_INLINE void halve([[maybe_unused]] const Op& op) {
    if constexpr (From > Left) {
      VF_INDEPENDENT_ITERATIONS
      for (index_t k = 0; k < From / 2; ++k) set(k, converted<Accumulator>(op((*this)(k), (*this)(From / 2 + k))));
      halve<Left, From / 2>(op);
    }
  }

 private:
  VF_SIMD_INLINE void set(index_t k, const Accumulator& value) {
    if constexpr (has_two_parts<Accumulator>) {
      parts_[2 * k] = value.real();
      parts_[2 * k + 1] = value.imag();
    } else if constexpr (std::same_as<Accumulator, bool>) {
      parts_[k] = value ? 1 : 0;
    } else {
      parts_[k] = pun<part>(value);
    }
  }

  /// Compilers vectorise numbers, but not structs of them.
  using part = std::conditional_t<has_two_parts<Accumulator>, real_part_t<Accumulator>, carrier<Accumulator>>;
  index<Count * sizeof(Accumulator) / sizeof(part), part> parts_;
};

inline constexpr std::size_t avx2_bytes = vector_width(instruction_set::avx2);
inline constexpr std::size_t lane_bytes = 8 * avx2_bytes;  ///< half of AVX2's registers
inline constexpr index_t least_vectorised_lanes = 16;      ///< g++ unrolls fewer, as `VF_VECTORS_IN_REGISTERS` says

/// As many as fill `lane_bytes`, and at least `Few`. Accumulators wider than a vector go one at a time.
template <class Accumulator, index_t Few>
inline constexpr index_t many_lanes = sizeof(Accumulator) > avx2_bytes
                                          ? 1
                                          : greater<index_t>(std::bit_floor(lane_bytes / sizeof(Accumulator)), Few);

}  // namespace viewfuse::detail::cpu
