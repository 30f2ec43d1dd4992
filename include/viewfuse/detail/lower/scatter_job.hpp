// Dense values on their way to the places along an axis that some positions name.
#pragma once

#include <viewfuse/detail/core/lines.hpp>
#include <viewfuse/detail/core/unflatten.hpp>
#include <viewfuse/detail/lower/job.hpp>

namespace viewfuse::detail {

/// The operation of a scatter that has none.
struct overwriting {};

template <class Destination>
struct scatter_job {
  using element = element_t<Destination>;

  Destination destination;  ///< borrowed
  index_t axis;
  const index_t* positions;  ///< inside the axis, and as many as a line of the values is long
  const element* values;
  lines_along lines;

  /// The index that value `number` goes to, and its number among the positions.
  struct target {
    index<rank_v<Destination>> cell;
    index_t along;
  };

  /// `slots` unflattens the destination's shape, with the length of the lines on `axis`.
  [[nodiscard]] VF_INLINE target target_of(index_t number, const unflattener<rank_v<Destination>>& slots) const {
    target found{slots(number), 0};
    VF_UNROLL
    for (const index_t k : axes<rank_v<Destination>>()) {
      if (k != axis) continue;
      found.along = found.cell[k];
      found.cell[k] = positions[found.along];
    }
    return found;
  }

  [[nodiscard]] unflattener<rank_v<Destination>> slots() const {
    auto shape = destination.shape();
    shape[axis] = lines.length;
    return unflattener(shape);
  }
};

}  // namespace viewfuse::detail
