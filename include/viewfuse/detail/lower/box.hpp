// Boxes of indices.
#pragma once

#include <viewfuse/detail/core/formula_builder.hpp>

namespace viewfuse::detail {

/// An interval along each axis.
using index_box = list_of<interval>;

inline index_box whole_box(span_of<const index_t> shape) {
  index_box box;
  for (const index_t extent : shape) box.push_back({0, extent - 1});
  return box;
}

inline index_t box_size(const index_box& box) {
  index_t size = 1;
  for (const interval& side : box) size *= side.length();
  return size;
}

template <std::size_t R>
index<R> box_shape(const index_box& box) {
  index<R> shape{};
  for (const index_t k : axes<R>()) shape[k] = box[k].length();
  return shape;
}

template <std::size_t R>
index<R> box_corner(const index_box& box) {
  index<R> corner{};
  for (const index_t k : axes<R>()) corner[k] = box[k].low;
  return corner;
}

inline bool is_empty(const index_box& box) {
  for (const interval& side : box) {
    if (side.high < side.low) return true;
  }
  return false;
}

inline index_box common_part(index_box a, const index_box& b) {
  for (std::size_t k = 0; k < a.size(); ++k) a[k] = {greater(a[k].low, b[k].low), lesser(a[k].high, b[k].high)};
  return a;
}

/// `box` as seen from the corner of `frame`.
inline index_box relative_to(index_box box, const index_box& frame) {
  for (std::size_t k = 0; k < box.size(); ++k) box[k] = box[k].moved_by(-frame[k].low);
  return box;
}

/// Needs the axis to be longer than 1.
inline index<2, index_box> halves_along(const index_box& box, index_t axis) {
  index<2, index_box> halves{box, box};
  halves[1][axis].low += box[axis].length() / 2;
  halves[0][axis].high = halves[1][axis].low - 1;
  return halves;
}

struct source_box {
  int source;
  index_box box;  ///< in the source's own axes
};

inline bool union_is_box(const index_box& a, const index_box& b) {
  bool a_holds_b = true;
  bool b_holds_a = true;
  bool touch = true;
  int unequal_sides = 0;
  for (std::size_t k = 0; k < a.size(); ++k) {
    a_holds_b &= a[k].holds(b[k]);
    b_holds_a &= b[k].holds(a[k]);
    touch &= a[k].low <= b[k].high + 1 && b[k].low <= a[k].high + 1;
    unequal_sides += a[k] == b[k] ? 0 : 1;
  }
  return a_holds_b || b_holds_a || (touch && unequal_sides == 1);
}

/// Joins boxes of a source wherever their union is a box.
VF_PLANNER inline void add_box(list_of<source_box>& boxes, source_box next) {
  for (source_box& known : boxes) {
    if (known.source != next.source || !union_is_box(known.box, next.box)) continue;
    for (std::size_t k = 0; k < next.box.size(); ++k) next.box[k] = hull(next.box[k], known.box[k]);
    std::swap(known, boxes.back());
    boxes.pop_back();
    return add_box(boxes, std::move(next));
  }
  boxes.push_back(std::move(next));
}

}  // namespace viewfuse::detail
