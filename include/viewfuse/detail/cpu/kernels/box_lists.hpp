// Lists where a box lies in a channel.
#pragma once

#include <viewfuse/detail/cpu/plan/route.hpp>

namespace viewfuse::detail::cpu {

/// Memory that only grows, for lists that are made again and again.
template <class T>
class table {
 public:
  /// Keeps the items that were there.
  T* reserve(index_t count) {
    if (count > std::ssize(items_)) items_.grow_to(count + count / 2);
    return items_.data();
  }

 private:
  list_of<T> items_;
};

/// Where a position of some axes is in a channel.
struct spot {
  index_t offset;
  fill_mask filled;
};

/// Every position of some axes of a box, the first axis fastest.
template <class = on_demand>
span_of<const spot> list_spots(const route& r, const box& b, axis_order axes, table<spot>& room) {
  spot* const spots = room.reserve(b.size(axes));
  spots[0] = {0, r.always_filled};
  index_t known = 1;
  for (const index_t axis : axes) {
    spot first{};  // added last, as the other positions are made from the spots without it
    r.for_each_leg(b, axis, [&](const leg& s) {
      const index_t begin = s.begin - b.first[axis];
      if (begin == 0) first = {s.offset, s.filled};
      for (index_t k = 0; k < known; ++k) {
        const spot start{spots[k].offset + s.offset, spots[k].filled | s.filled};
        spot* const out = spots + begin * known + k;
        for (index_t i = begin == 0; i < s.count(); ++i) out[i * known] = {start.offset + i * s.slope, start.filled};
      }
    });
    for (spot& s : span_of(spots, known)) s = {s.offset + first.offset, s.filled | first.filled};
    known *= b.extent[axis];
  }
  return {spots, known};
}

/// Most boxes lie in a channel just as the one before them did, only further on, and can share its lists.
class box_memo {
 public:
  /// Whether the lists must be made anew for `b`. If not, they hold once `shift()` is added to their addresses.
  bool is_new(const route& r, const box& b) {
    shift_ = 0;
    bool alike = listed_.extent == b.extent;
    for (int k = 0; alike && k < r.rank; ++k) {
      if (listed_.first[k] == b.first[k]) continue;
      const leg& s = r.leg_at(k, listed_.first[k]);
      alike = s.begin <= b.first[k] && greater(listed_.first[k], b.first[k]) + b.extent[k] <= s.end;
      shift_ += s.slope * (b.first[k] - listed_.first[k]);
    }
    if (alike) return false;
    listed_ = b;
    shift_ = 0;
    return true;
  }

  [[nodiscard]] index_t shift() const { return shift_; }

 private:
  box listed_;
  index_t shift_ = 0;
};

/// `count` positions that are `slope` bytes apart. In a dense copy of their box, the first is number `position`.
struct stretch {
  index_t address;
  index_t slope;
  index_t count;
  index_t position;
  fill_mask filled;
};

/// Lists all of a box that is not hidden, in order, as stretches.
template <class = on_demand>
class stretch_list {
 public:
  /// Stretches run along the first of `axes`. Axes that are not named add nothing to their addresses and positions.
  /// Returns whether the list changed.
  bool update(const route& r, const box& b, axis_order axes) {
    if (!memo_.is_new(r, b)) return false;
    index<max_legs, leg> parts;
    const span_of<const leg> visible = r.visible_legs(b, axes[0], parts);
    const span_of<const spot> rows = list_spots(r, b, axes.after(1), spots_);
    stretch* const first = stretches_.reserve(rows.size() * visible.size());
    stretch* out = first;
    index_t position = -b.first[axes[0]];
    for (const spot& row : rows) {
      for (const leg& s : r.hides(row.filled) ? visible.first(0) : visible) {
        *out++ = {r.origin + row.offset + s.offset, s.slope, s.count(), position + s.begin, row.filled | s.filled};
      }
      position += b.extent[axes[0]];
    }
    listed_ = span_of(first, out);
    return true;
  }

  [[nodiscard]] span_of<const stretch> items() const { return listed_; }
  /// To be added to their addresses.
  [[nodiscard]] index_t shift() const { return memo_.shift(); }

 private:
  box_memo memo_;
  table<spot> spots_;
  table<stretch> stretches_;
  span_of<const stretch> listed_;
};

}  // namespace viewfuse::detail::cpu
