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

/// A piece of one channel: positions [begin, end) of an axis. The first adds `offset` to a channel, and each one after
/// it `slope` more.
struct leg {
  index_t begin;
  index_t end;
  index_t offset;
  index_t slope;
  fill_mask filled;

  [[nodiscard]] index_t count() const { return end - begin; }
  [[nodiscard]] index_t offset_at(index_t position) const { return offset + slope * (position - begin); }
};

inline constexpr std::size_t max_legs = folder::max_pieces;

/// Where each index of a job is in one operand: an origin, plus a piecewise affine function of each axis.
class route {
 public:
  operand memory;
  fill_mask guards = 0;
  int rank;
  per_axis_t shape{};
  per_axis_t slope{};  ///< the usual one along each axis
  index_t origin = 0;
  fill_mask always_filled;

  /// Channel `c` of a layout. One past the last stands for the fills: it is nowhere in memory, and nothing hides it.
  VF_PLANNER route(const layout& l, axis_list axes, index_t c) : rank(static_cast<int>(axes.size())) {
    const bool is_channel = c < l.channels();
    if (is_channel) {
      memory = l.operands[c];
      guards = l.guards[c];
      origin = memory.address + l.folded.start[c];
    }
    const fill_mask noticed = is_channel ? guards : ~fill_mask{0};
    always_filled = l.folded.always_filled & noticed;
    for (int k = 0; k < rank; ++k) {
      for (const piece& p : seen_by(axes[k], c, noticed).pieces) {
        legs_.push_back({shape[k], shape[k] + p.length, p.lines[0].value, p.lines[0].slope, p.filled});
        shape[k] += p.length;
      }
      first_leg_[k + 1] = std::ssize(legs_);
      slope[k] = is_channel ? usual_slope(axes[k], c) : 0;
    }
    sort_few(own_order_.data(), rank, [&](index_t k) { return slope[k] == 0 ? unbounded : magnitude(slope[k]); });
  }

  /// A plan serves any memory of the same shape.
  void move_to(index_t address, const byte_range& span) {
    origin += address - memory.address;
    memory.address = address;
    memory.span = span;
  }

  /// A counter has no memory, and its values are copied as integers.
  [[nodiscard]] bool counts() const { return memory.size == 0; }
  [[nodiscard]] index_t element_size() const { return counts() ? index_t{sizeof(index_t)} : memory.size; }
  [[nodiscard]] bool hides(fill_mask filled) const { return (filled & guards) != 0; }

  [[nodiscard]] axis_order destination_order() const { return axis_order(counting_).first(rank); }
  /// The axes by rising slope, with those that it is broadcast along last.
  [[nodiscard]] axis_order own_order() const { return axis_order(own_order_).first(rank); }

  [[nodiscard]] span_of<const leg> along(index_t axis) const {
    return {legs_.data() + first_leg_[axis], legs_.data() + first_leg_[axis + 1]};
  }

  /// Calls `visit(leg)` for the parts of an axis that are in a box.
  template <class Visit>
  void for_each_leg(const box& b, index_t axis, const Visit& visit) const {
    for (const leg& s : along(axis)) {
      const index_t begin = greater(s.begin, b.first[axis]);
      const index_t end = lesser(s.end, b.first[axis] + b.extent[axis]);
      if (begin < end) visit(leg{begin, end, s.offset_at(begin), s.slope, s.filled});
    }
  }

  /// The address of the middle element.
  [[nodiscard]] index_t centre() const {
    index_t address = origin;
    for (int k = 0; k < rank; ++k) address += leg_at(k, shape[k] / 2).offset_at(shape[k] / 2);
    return address;
  }

  [[nodiscard]] const leg& leg_at(index_t axis, index_t position) const {
    const leg* s = along(axis).data();
    while (s->end <= position) ++s;
    return *s;
  }

  span_of<leg> visible_legs(const box& b, index_t axis, index<max_legs, leg>& room) const {
    index_t count = 0;
    for_each_leg(b, axis, [&](const leg& s) {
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
      const leg s = along(found.axes)[0];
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
      for_each_leg(b, k, [&](const leg& s) {
        dense &= s.count() == b.extent[k] && s.filled == 0 && (s.slope == step || s.count() == 1);
        address += s.offset;
      });
    }
    return dense ? address : 0;
  }

 private:
  static constexpr per_axis_t counting_ = axes<max_planned_rank>();
  per_axis_t own_order_ = counting_;
  list_of<leg> legs_;
  index<max_planned_rank + 1> first_leg_{};
};

}  // namespace viewfuse::detail::cpu
