// Transposes a matrix of words in vector registers.
#pragma once

#include <viewfuse/detail/cpu/kernels/lookahead.hpp>
#include <viewfuse/detail/cpu/kernels/simd.hpp>

namespace viewfuse::detail::cpu {

/// A box as a matrix. Its columns are the destination's fastest axes, and its rows are the rest. Rows that are close in
/// the input share a window, which is one vector to load from each column. Their order in it does not matter, so
/// reversals, wraps and short axes are free, and a stride costs only the lanes that it skips.
struct matrix {
  span_of<const spot> columns;
  /// For each window, its address in the input and then the offset in the result of each lane's row.
  span_of<const index_t> windows;
  index_t last_safe_window;  ///< a later address would be loaded past the input's end
  index_t unused_row;        ///< where the lanes with no row go
};

template <class Word>
struct transpose_kernel {
  static constexpr auto widest_set = instruction_set::avx512;
  static constexpr index_t size = sizeof(Word);
  /// Shuffles are cheapest within 16 bytes, so a vector holds several squares of this side, one below the other.
  static constexpr int side = 16 / size;

  /// `shift` is added to the windows' addresses.
  template <int Width>
  VF_SIMD_INLINE static void run(const matrix* shared, index_t to, index_t shift, lookahead* shared_ahead) {
    constexpr index_t lanes = Width / size;
    constexpr index_t columns_a_report = greater<index_t>(side, lookahead::stride / Width);
    const matrix m = *shared;
    const index_t columns = m.columns.size();
    lookahead ahead = *shared_ahead;
    for (const index_t* window = m.windows.data(); window != m.windows.data() + m.windows.size(); window += 1 + lanes) {
      const index_t from = *window + shift;
      if (from > m.last_safe_window || columns < side) {
        move_words(*shared, to, window + 1, from, lanes);
        continue;
      }
      for (index_t next = 0; next < columns; next += side) {
        if (next % columns_a_report == 0) ahead.report(lesser(columns - next, columns_a_report) * Width);
        if (next + columns_ahead + side <= columns) prefetch_ends(from + Width - 1, &m.columns[next + columns_ahead]);
        const index_t column = lesser(next, columns - side);  // the last squares overlap those before
        move_squares<Width>(to + column * size, window + 1, from, &m.columns[column]);
      }
    }
    *shared_ahead = ahead;
  }

 private:
  static constexpr index_t columns_ahead = 32;

  /// Strides near a power of two push prefetched lines out of the second-level cache. This brings them back in time.
  VF_SIMD_INLINE static void prefetch_ends(index_t from, const spot* columns) {
    VF_UNROLL
    for (int k = 0; k < side; ++k) __builtin_prefetch(pointer_to(from + columns[k].offset));
  }

  template <int Width>
  VF_SIMD_INLINE static void move_squares(index_t to, const index_t* rows, index_t from, const spot* columns) {
    using words = simd<Word, Width>;
    typename words::vector v[side], shuffled[side];  // NOLINT(modernize-avoid-c-arrays)
    VF_UNROLL
    for (int k = 0; k < side; ++k) words::load(v[k], from + columns[k].offset);
    VF_UNROLL
    for (int round = 1; round < side; round *= 2) {
      VF_UNROLL
      for (int k = 0; k < side / 2; ++k) {
        words::template interleave<0>(shuffled[2 * k], v[k], v[k + side / 2]);
        words::template interleave<1>(shuffled[2 * k + 1], v[k], v[k + side / 2]);
      }
      VF_UNROLL
      for (int k = 0; k < side; ++k) v[k] = shuffled[k];
    }
    VF_UNROLL
    for (int k = 0; k < side; ++k) {
      VF_UNROLL
      for (int square = 0; square < Width / 16; ++square) words::store_part(to + rows[square * side + k], v[k], square);
    }
  }

  /// Without vectors, for a matrix narrower than a square or a window at the input's end.
  __attribute__((noinline)) static void move_words(const matrix& m, index_t to, const index_t* rows, index_t from,
                                                   index_t lanes) {
    for (index_t lane = 0; lane < lanes; ++lane) {
      if (rows[lane] == m.unused_row) continue;
      index_t out = to + rows[lane];
      for (const spot& column : m.columns)
        copy_bytes(std::exchange(out, out + size), from + lane * size + column.offset, size);
    }
  }
};

}  // namespace viewfuse::detail::cpu
