// One channel of an exact fold, with no type left in it.
#pragma once

#include <viewfuse/detail/cpu/raw_memory.hpp>
#include <viewfuse/detail/lower/layout.hpp>

namespace viewfuse::detail::cpu {

/// One number an axis. Axes are counted from the destination's fastest.
using per_axis_t = index<max_planned_rank>;

/// Some axes, fastest first.
using axis_order = span_of<const index_t>;

struct box {
  per_axis_t first{};
  per_axis_t extent{};

  [[nodiscard]] index_t size(axis_order axes) const {
    index_t size = 1;
    for (const index_t k : axes) size *= extent[k];
    return size;
  }
};

/// Positions [begin, end) of an axis. The first adds `offset` to a channel, and each one after it `slope` more.
struct segment {
  index_t begin;
  index_t end;
  index_t offset;
  index_t slope;
  fill_mask filled;

  [[nodiscard]] index_t count() const { return end - begin; }
  [[nodiscard]] index_t offset_at(index_t position) const { return offset + slope * (position - begin); }
};

inline constexpr std::size_t max_segments = folded_locator<1>::capacity;

/// Where each index of a job is in one operand: an origin, plus a piecewise affine function of each axis.
class route {
 public:
  operand memory;
  int rank;
  per_axis_t shape{};
  per_axis_t slope{};  ///< the usual one along each axis
  index_t origin = 0;
  fill_mask always_filled;

  /// Channel `c` of a layout. Channel C stands for the fills: it is nowhere in memory, and nothing hides it.
  template <std::size_t C>
  route(const layout<C>& l, const axis_group& group, std::size_t c) : rank(group.count) {
    if (c < C) memory = l.operands[c];
    const fill_mask noticed = c < C ? memory.guards : ~fill_mask{0};
    always_filled = l.folded.locator.always_filled & noticed;
    if (c < C) origin = memory.address + l.folded.locator.start[c];
    for (int k = 0; k < rank; ++k) {
      l.folded.for_each_piece(group.axes[k], [&](const piece<C>& p, index_t begin) {
        const index_t step = c < C ? p.slope[c] : 0;
        append(segment{begin, p.end, c < C ? p.offset_at(c, begin) : 0, step, p.filled & noticed});
      });
      end_axis(k, c < C ? l.slope(group.axes[k], c) : 0);
    }
  }

  /// A counter has no memory, and its values are copied as integers.
  [[nodiscard]] bool counts() const { return memory.size == 0; }
  [[nodiscard]] index_t element_size() const { return counts() ? index_t{sizeof(index_t)} : memory.size; }
  [[nodiscard]] bool hides(fill_mask filled) const { return (filled & memory.guards) != 0; }

  [[nodiscard]] axis_order destination_order() const { return axis_order(counting_).first(rank); }
  /// The axes by rising slope, with those that it is broadcast along last.
  [[nodiscard]] axis_order own_order() const { return axis_order(own_order_).first(rank); }

  [[nodiscard]] span_of<const segment> along(index_t axis) const {
    return {segments_.data() + first_segment_[axis], segments_.data() + first_segment_[axis + 1]};
  }

  /// Calls `visit(segment)` for the parts of an axis that are in a box.
  template <class Visit>
  void for_each_segment(const box& b, index_t axis, const Visit& visit) const {
    for (const segment& s : along(axis)) {
      const index_t begin = greater(s.begin, b.first[axis]);
      const index_t end = lesser(s.end, b.first[axis] + b.extent[axis]);
      if (begin < end) visit(segment{begin, end, s.offset_at(begin), s.slope, s.filled});
    }
  }

  /// The address of the middle element.
  [[nodiscard]] index_t centre() const {
    index_t address = origin;
    for (int k = 0; k < rank; ++k) address += segment_at(k, shape[k] / 2).offset_at(shape[k] / 2);
    return address;
  }

  [[nodiscard]] const segment& segment_at(index_t axis, index_t position) const {
    const segment* s = along(axis).data();
    while (s->end <= position) ++s;
    return *s;
  }

  /// The first axis from this one on that has a fill within a box, or else the last axis.
  [[nodiscard]] int next_filled_axis(const box& b, int axis) const {
    for (fill_mask filled = 0; axis + 1 < rank; ++axis) {
      for_each_segment(b, axis, [&](const segment& s) { filled |= s.filled; });
      if (filled != 0) break;
    }
    return axis;
  }

  span_of<segment> visible_segments(const box& b, index_t axis, index<max_segments, segment>& room) const {
    index_t count = 0;
    for_each_segment(b, axis, [&](const segment& s) {
      if (!hides(s.filled)) room[count++] = s;
    });
    return {room.data(), count};
  }

  /// The destination's first axes, and what their first position adds to the address.
  struct cell {
    int axes = 0;
    index_t offset = 0;
    index_t bytes = 0;  ///< in all
  };

  /// As many axes as a box covers whole and in one unbroken range of memory, short of all of them.
  [[nodiscard]] cell dense_cell(const box& b) const {
    cell found{.bytes = memory.size};
    for (; found.axes + 1 < rank; found.bytes *= shape[found.axes++]) {
      const segment& s = along(found.axes)[0];
      const bool whole = lesser(b.extent[found.axes], s.end) == shape[found.axes];
      if (!whole || s.slope != found.bytes || s.filled != 0) break;
      found.offset += s.offset;
    }
    return found;
  }

  /// The address of a box that lies in memory as a dense copy of it would, or 0.
  [[nodiscard]] index_t dense_address(const box& b) const {
    index_t address = origin;
    index_t step = memory.size;
    bool dense = !counts() && always_filled == 0;
    for (int k = 0; dense && k < rank; step *= b.extent[k++]) {
      for_each_segment(b, k, [&](const segment& s) {
        dense &= s.count() == b.extent[k] && s.filled == 0 && (s.slope == step || s.count() == 1);
        address += s.offset;
      });
    }
    return dense ? address : 0;
  }

 private:
  /// Pieces end wherever any channel bends, so this one's are often fewer.
  void append(const segment& next) {
    if (next.begin > 0) {
      segment& last = segments_[used_ - 1];
      if (last.filled == next.filled && last.slope == next.slope && last.offset_at(next.begin) == next.offset) {
        last.end = next.end;
        return;
      }
    }
    segments_[used_++] = next;
  }

  void end_axis(int axis, index_t usual_slope) {
    first_segment_[axis + 1] = used_;
    shape[axis] = segments_[used_ - 1].end;
    slope[axis] = usual_slope;
    sort_few(own_order_.data(), axis + 1, [&](index_t k) { return slope[k] == 0 ? unbounded : magnitude(slope[k]); });
  }

  static constexpr per_axis_t counting_ = axes<max_planned_rank>();
  per_axis_t own_order_ = counting_;
  index<max_segments, segment> segments_;
  index_t used_ = 0;
  index<max_planned_rank + 1> first_segment_{};
};

}  // namespace viewfuse::detail::cpu
