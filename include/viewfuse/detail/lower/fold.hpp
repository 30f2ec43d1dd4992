// Where axes are not tied, each channel's offset is a sum of one piecewise affine function an axis: its fold. A kernel
// that is given the pieces costs the same however deep the tree was.
#pragma once

#include <viewfuse/detail/core/fault.hpp>
#include <viewfuse/detail/lower/addressing.hpp>
#include <viewfuse/detail/lower/line.hpp>

namespace viewfuse::detail {

/// Consecutive positions of an axis, along which every channel is straight.
struct piece {
  index_t length = 0;
  fill_mask filled = 0;
  list_of<line> lines;  ///< what its first position adds to each channel, and each later one more
};

/// Stands in for the data while planning. Indices that vary are taken to count up from 0.
struct unread_data {
  range_guard guard;
  bool is_guess;  ///< values may be wrong, so a failed check means nothing

  VF_INLINE static line look_up(index_t /*number*/, const line& position) { return {0, position.slope != 0 ? 1 : 0}; }
  VF_INLINE void report(index_t value, index_t extent) const {
    if (!is_guess) guard(value, extent);
  }
};

/// The piece that starts at some `variables`, which have room for the steps, and is at most `room` long.
VF_PLANNER inline piece piece_from(const addressing& a, span_of<line> variables, axis_set watched, index_t room) {
  const formula& f = a.steps;
  const unread_data data{{f.checker}, f.count_of(step::lookup) > 0};
  const line_evaluator evaluate(ref_to(f), variables.data(), watched, data);
  piece found{lesser(evaluate.run, room), evaluate.filled, {}};
  found.lines.reserve(a.offsets.size());
  for (const linear_sum& offset : a.offsets) found.lines.push_back(evaluate(offset));
  return found;
}

/// The piece that starts at row-major position `flat` of some axes, with all others at 0, and runs along the last of
/// them by `move` positions at a time. Its lines are whole offsets, and its marks those that these axes alone decide.
VF_PLANNER inline piece trace(const addressing& a, axis_set axes, index_t flat, index_t move = 1) {
  const formula& f = a.steps;
  list_of<line> variables(f.variables());
  index_t room = unbounded;
  for (index_t k = f.rank() - 1; k >= 0; --k) {
    if ((axes & only_axis(k)) == 0) continue;
    variables[k].value = flat % f.shape[k];
    flat /= f.shape[k];
    if (room != unbounded) continue;
    variables[k].slope = move;
    room = ceil_div(f.shape[k] - variables[k].value, move);
  }
  return piece_from(a, variables, axes, room);
}

struct folded_axis {
  int id = 0;         ///< the formula's axis; the last of them, if it is a bundle
  axis_set tied = 0;  ///< the axes whose effects do not simply add to its own, and itself
  index_t extent = 0;
  list_of<piece> pieces;  ///< all of them if the fold is exact, and else the first few

  /// A piece that only continues the last one lengthens it.
  VF_PLANNER void append(piece next) {
    bool continues = !pieces.empty() && pieces.back().filled == next.filled;
    for (std::size_t c = 0; continues && c < next.lines.size(); ++c) {
      const line& last = pieces.back().lines[c];
      continues = next.lines[c] == line{last.after(pieces.back().length), last.slope};
    }
    if (continues) {
      pieces.back().length += next.length;
    } else {
      pieces.push_back(std::move(next));
    }
  }
};

using folded_axes = list_of<folded_axis>;

struct fold {
  /// Of the last axis first. Short axes that are tied form a bundle, which counts as one.
  folded_axes axes;
  list_of<index_t> start;  ///< each channel's offset at index 0, to which the axes add
  fill_mask always_filled = 0;
  /// If not, the pieces are only a sample to plan by, and kernels evaluate the formula.
  bool exact = false;
};

class folder {
 public:
  static constexpr int max_pieces = 64;

  /// Its time does not grow with the extents. No bundle has axes on both sides of `boundary`.
  /// @pre the formula has an axis, and no opaque step
  /// @post if it is exact, it has at most `most_pieces` pieces
  VF_PLANNER static fold of(const addressing& a, int most_pieces, axis_set boundary = 0) {
    assert(a.steps.rank() > 0 && a.steps.count_of(step::opaque) == 0);
    const folder f(a);
    if (a.steps.count_of(step::lookup) == 0 && f.can_bundle(most_pieces, boundary)) {
      fold bundled = f.fold_axes(true, most_pieces);
      if (bundled.exact) return bundled;
    }
    return f.fold_axes(false, sampled_pieces);
  }

 private:
  static constexpr int sampled_pieces = 4;  ///< of each axis

  explicit folder(const addressing& a) : addresses_(a), shape_(a.steps.shape) {}

  /// The axes that some chain of steps ties to this one.
  [[nodiscard]] VF_PLANNER axis_set tied_to(index_t axis) const {
    axis_set tied = only_axis(axis);
    for (axis_set before = 0; tied != before;) {
      before = tied;
      for (const step& s : addresses_.steps.steps) tied |= (s.depends & tied) != 0 ? s.depends : 0;
    }
    return tied;
  }

  [[nodiscard]] index_t size_of(axis_set axes) const {
    index_t size = 1;
    for (index_t k = 0; k < shape_.size(); ++k) size *= (axes & only_axis(k)) != 0 ? shape_[k] : 1;
    return size;
  }

  static bool ends_with(axis_set axes, index_t axis) { return axes >> axis == 1; }

  /// A bundle needs a piece or more for each line along its last axis.
  [[nodiscard]] bool can_bundle(int most_pieces, axis_set boundary) const {
    for (index_t k = 0; k < shape_.size(); ++k) {
      const axis_set bundle = tied_to(k);
      const bool straddles = (bundle & boundary) != 0 && (bundle & ~boundary) != 0;
      if (ends_with(bundle, k) && (straddles || size_of(bundle) / shape_[k] > most_pieces / 2)) return false;
    }
    return true;
  }

  /// With bundles, it stops once `most_pieces` are passed in all. Without, it traces so many of each axis.
  [[nodiscard]] VF_PLANNER fold fold_axes(bool in_bundles, int most_pieces) const {
    fold made;
    const piece origin = trace(addresses_, 0, 0);
    for (const line& offset : origin.lines) made.start.push_back(offset.value);
    made.always_filled = origin.filled;
    made.exact = in_bundles;
    index_t pieces = 0;
    for (index_t k = shape_.size() - 1; k >= 0; --k) {
      const axis_set members = in_bundles ? tied_to(k) : only_axis(k);
      if (!ends_with(members, k)) continue;
      folded_axis axis{static_cast<int>(k), tied_to(k), size_of(members), {}};
      index_t done = 0;
      for (int traced = 0; done < axis.extent && traced < most_pieces; ++traced) {
        piece next = trace(addresses_, members, done);
        for (std::size_t c = 0; c < next.lines.size(); ++c) next.lines[c].value -= made.start[c];
        done += next.length;
        axis.append(std::move(next));
      }
      pieces += std::ssize(axis.pieces);
      made.exact &= done == axis.extent && pieces <= most_pieces;
      if (in_bundles && !made.exact) break;
      made.axes.push_back(std::move(axis));
    }
    return made;
  }

  const addressing& addresses_;
  span_of<const index_t> shape_;
};

}  // namespace viewfuse::detail
