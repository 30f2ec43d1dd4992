// Reads boxes of an input whose fastest axes are not the destination's, as matrices to transpose.
#pragma once

#include <viewfuse/detail/cpu/kernels/transpose_kernel.hpp>

namespace viewfuse::detail::cpu {

template <class = on_demand>
class transposer {
 public:
  /// The first axes along which the input is dense make up one word. Of the rest, so many become columns that the
  /// matrix is as square as can be.
  transposer(const route& r, const box& full, instruction_set set) : route_(&r), set_(set), cell_(r.dense_cell(full)) {
    if (!is_word_size(cell_.bytes)) return;
    index_t columns = 1;
    index_t shorter_side = few;
    for (int end = cell_.axes + 1; end < r.rank; ++end) {
      columns *= full.extent[end - 1];
      const index_t side = lesser(columns, close_rows(full, end));
      if (side <= shorter_side || columns * cell_.bytes < 16) continue;
      shorter_side = side;
      end_of_columns_ = end;
    }
  }

  /// If columns or rows are few or far apart, shuffles do better.
  [[nodiscard]] bool pays() const { return end_of_columns_ > 0; }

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

  /// How many rows lie close together in the input, if the axes before `end_of_columns` are not rows.
  [[nodiscard]] index_t close_rows(const box& b, int end_of_columns) const {
    index_t rows = 1;
    for (const index_t axis : route_->own_order()) {
      if (axis < end_of_columns) continue;
      if (route_->slope[axis] == 0 || magnitude(route_->slope[axis]) > few * rows * cell_.bytes) break;
      rows *= b.extent[axis];
    }
    return rows;
  }

  void list_matrix(const box& b) {
    const axis_order axes = route_->destination_order();
    matrix_.columns = list_spots(*route_, b, axes.first(end_of_columns_).after(cell_.axes), columns_);
    matrix_.unused_row = route_->memory.size * b.size(axes);
    matrix_.windows = list_windows(list_rows(b));
    index_t farthest = -unbounded;
    for (const spot& column : matrix_.columns) farthest = greater(farthest, column.offset);
    matrix_.last_safe_window = route_->memory.span.end - vector_width(set_) - farthest;
  }

  /// Those that are not hidden, in the order of their addresses as far as the axes' strides allow.
  [[nodiscard]] span_of<const row> list_rows(const box& b) {
    const axis_order axes = route_->destination_order();
    row* const rows = rows_.reserve(2 * b.size(axes.after(end_of_columns_)));
    span_of<row> known(rows, 1);
    known[0] = {route_->origin + cell_.offset, 0};
    for (const index_t axis : route_->own_order()) {
      if (axis < end_of_columns_) continue;
      const index_t stride = route_->memory.size * b.size(axes.first(axis));
      index<max_legs, leg> parts;
      const span_of<leg> visible = route_->visible_legs(b, axis, parts);
      sort_few(visible.data(), static_cast<int>(visible.size()), [](const leg& s) { return s.offset; });
      row* const first = b.extent[axis] == 1 ? known.data() : known.data() + known.size();
      row* out = first;
      for (const leg& s : visible) {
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

  [[nodiscard]] span_of<const index_t> list_windows(span_of<const row> rows) {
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
    return {windows_.reserve(used), used};
  }

  const route* route_;
  instruction_set set_;
  route::cell cell_;
  int end_of_columns_ = 0;

  box_memo memo_;
  matrix matrix_{};
  table<spot> columns_;
  table<row> rows_;
  table<index_t> windows_;
};

}  // namespace viewfuse::detail::cpu
