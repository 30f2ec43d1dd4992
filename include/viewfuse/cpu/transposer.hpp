// Reads a box of an input whose fastest axes are not the destination's, by transposing it in vector registers.
#pragma once

#include <viewfuse/cpu/lookahead.hpp>

namespace viewfuse::detail::cpu {

/// A box as a matrix. Its columns are the destination's fastest axes, and its rows are the rest. Rows that are close in
/// the input share a window, which is one vector to load from each column. Their order in it does not matter, so
/// reversals, wraps and short axes are free, and a stride costs only the lanes that it skips.
struct matrix {
  std::span<const spot> columns;
  /// For each window, its address in the input and then the offset in the result of each lane's row.
  std::span<const index_t> windows;
  index_t last_safe_window;  ///< a later address would be loaded past the input's end
  index_t unused_row;        ///< where the lanes with no row go
};

template <class Word>
struct transpose_kernel {
  static constexpr auto widest = instruction_set::avx512;
  static constexpr index_t size = sizeof(Word);
  /// Shuffles are cheapest within 16 bytes, so a vector holds several squares of this side, one below the other.
  static constexpr int side = 16 / size;

  template <int Width>
  VF_SIMD_INLINE static void run(const matrix* shared, index_t to, index_t shift, lookahead* shared_ahead) {
    constexpr index_t lanes = Width / size;
    constexpr index_t columns_a_report = greater<index_t>(side, lookahead::stride / Width);
    const matrix m = *shared;
    const index_t columns = std::ssize(m.columns);
    lookahead ahead = *shared_ahead;
    for (const index_t* window = m.windows.data(); window != std::to_address(m.windows.end()); window += 1 + lanes) {
      const index_t from = *window + shift;
      if (from > m.last_safe_window || columns < side) {
        move_words(*shared, to, window + 1, from, lanes);
        continue;
      }
      for (index_t next = 0; next < columns; next += side) {
        if (next % columns_a_report == 0) ahead.report(lesser(columns - next, columns_a_report) * Width);
        const index_t column = lesser(next, columns - side);  // the last squares overlap those before
        move_squares<Width>(to + column * size, window + 1, from, &m.columns[column]);
      }
    }
    *shared_ahead = ahead;
  }

 private:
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

template <class = on_demand>
class transposer {
 public:
  /// Axes along which the input is dense make up one word. The destination's next axes become columns, and the input's
  /// become rows, whichever are fewer, until the two meet.
  transposer(const route& r, const box& full, instruction_set set)
      : route_(&r), set_(set), cell_(r.dense_cell(full)), end_of_columns_(cell_.axes) {
    index_t columns = 1;
    index_t rows = 1;
    axis_set in_rows = 0;
    const auto add_columns = [&] {
      if (end_of_columns_ == r.rank || (in_rows >> end_of_columns_ & 1) != 0) return false;
      columns *= full.extent[end_of_columns_++];
      return true;
    };
    auto next = r.own_order().begin();
    const auto add_rows = [&] {
      while (next != r.own_order().end() && *next < cell_.axes) ++next;
      if (next == r.own_order().end() || r.slope[*next] == 0) return false;
      if (*next < end_of_columns_ && (rows > 1 || *next > cell_.axes || full.extent[*next] > few)) return false;
      if (*next >= end_of_columns_) {
        in_rows |= axis_set{1} << *next;
        if (magnitude(r.slope[*next]) <= few * cell_.bytes * rows) rows *= full.extent[*next];
      }
      ++next;
      return true;
    };
    while (rows < columns ? add_rows() || add_columns() : add_columns() || add_rows()) {
    }
    pays_ = is_word_size(cell_.bytes) && columns > few && columns * cell_.bytes >= 16 && rows > few;
  }

  /// If columns or rows are few or far apart, shuffles do better.
  [[nodiscard]] bool pays() const { return pays_; }

  /// The bytes after the result that `read` may fill with rubbish.
  [[nodiscard]] index_t overrun(const box& b) const {
    return route_->memory.size * b.size(route_->destination_order().first(end_of_columns_));
  }

  void read(const box& b, index_t to, lookahead& ahead) {
    if (route_->hides(route_->always_filled)) return;
    if (memo_.is_new(*route_, b)) list_matrix(b);
    with_size(cell_.bytes, [&]<class Size>(Size) {
      if constexpr (!std::integral<Size>)
        run_on<transpose_kernel<word<Size{}>>>(set_, &matrix_, to, memo_.shift(), &ahead);
    });
  }

 private:
  static constexpr index_t few = 4;

  /// Where a row starts in the input and in the result.
  struct row {
    index_t from;
    index_t to;
  };

  void list_matrix(const box& b) {
    const axis_order axes = route_->destination_order();
    matrix_.columns = list_spots(*route_, b, axes.first(end_of_columns_).subspan(cell_.axes), columns_);
    matrix_.unused_row = route_->memory.size * b.size(axes);
    matrix_.windows = list_windows(list_rows(b));
    index_t farthest = -unbounded;
    for (const spot& column : matrix_.columns) farthest = greater(farthest, column.offset);
    matrix_.last_safe_window = route_->memory.span.end - vector_width(set_) - farthest;
  }

  /// Those that are not hidden, in the order of their addresses as far as the axes' strides allow.
  [[nodiscard]] std::span<const row> list_rows(const box& b) {
    const axis_order axes = route_->destination_order();
    row* const rows = rows_.reserve(2 * b.size(axes.subspan(end_of_columns_)));
    std::span<row> known(rows, 1);
    known[0] = {route_->origin + cell_.offset, 0};
    for (const index_t axis : route_->own_order()) {
      if (axis < end_of_columns_) continue;
      const index_t stride = route_->memory.size * b.size(axes.first(axis));
      index<max_segments, segment> parts;
      const std::span<segment> visible = route_->visible_segments(b, axis, parts);
      sort_few(visible.data(), static_cast<int>(visible.size()), [](const segment& s) { return s.offset; });
      row* const first = b.extent[axis] == 1 ? known.data() : std::to_address(known.end());
      row* out = first;
      for (const segment& s : visible) {
        for (index_t k = 0; k < s.count(); ++k) {
          const index_t i = s.slope < 0 ? s.end - 1 - k : s.begin + k;
          const row here{s.offset_at(i), (i - b.first[axis]) * stride};
          for (const row& r : known) *out++ = {r.from + here.from, r.to + here.to};
        }
      }
      known = {first, out};
    }
    return known;
  }

  [[nodiscard]] std::span<const index_t> list_windows(std::span<const row> rows) {
    const index_t width = vector_width(set_);
    const int shift = __builtin_ctzll(cell_.bytes);
    const index_t lanes = width >> shift;
    index_t used = 0;
    index_t before = 0;
    for (auto r = rows.begin(); r != rows.end(); used += 1 + lanes) {
      index_t* const window = windows_.reserve(used + 1 + lanes) + used;
      // The last of a series of windows is moved back to end with its rows. Loads past them would miss the cache.
      index_t start = r->from;
      if (start > before && start <= before + 2 * width) {
        auto last = r;
        while (last + 1 != rows.end() && last[1].from > last->from && last[1].from + cell_.bytes <= start + width)
          ++last;
        start -= (start - greater(before, last->from + cell_.bytes - width)) >> shift << shift;
      }
      before = window[0] = start;
      for (index_t lane = 0; lane < lanes; ++lane) {
        const bool taken = r != rows.end() && r->from == start + (lane << shift);
        window[1 + lane] = taken ? r++->to : matrix_.unused_row;
      }
    }
    return {windows_.reserve(used), static_cast<std::size_t>(used)};
  }

  const route* route_;
  instruction_set set_;
  route::cell cell_;
  int end_of_columns_;
  bool pays_;

  box_memo memo_;
  matrix matrix_{};
  table<spot> columns_;
  table<row> rows_;
  table<index_t> windows_;
};

}  // namespace viewfuse::detail::cpu
