// Covers the filled cells of a tile that has only moved elements. That is cheaper than testing each as it is loaded.
#pragma once

#include <viewfuse/cuda/tile.hpp>

namespace viewfuse::detail {

/// Writes `fill` wherever one of the fills in `owners` applies, a word at a time.
template <int Width, class Element>
__device__ __forceinline__ void paint(const tile& t, const Element& fill, fill_mask owners) {
  using word = bytes<Width * sizeof(Element)>;
  const int log_lanes = log2_of(t.shape.columns / Width);
  const int lane = thread_number() & ((1 << log_lanes) - 1);
  const auto filled = pun<word>(repeat<Width, Element>(fill));

  index<Width, index<sizeof(Element), std::uint8_t>> selected;
  fill_mask any_column = 0;
  VF_UNROLL
  for (int v = 0; v < Width; ++v) {
    const fill_mask column = t.masks()[lane * Width + v] & owners;
    selected[v] = repeat<sizeof(Element), std::uint8_t>(column != 0 ? 0xff : 0);
    any_column |= column;
  }
  const auto chosen = pun<word>(selected);

  VF_UNROLL_BY(4)
  for (int row = thread_number() >> log_lanes; row < t.rows; row += block_threads >> log_lanes) {
    word& cell = t.at_byte<word>(t.result_row(row))[lane];
    if ((t.masks()[t.shape.columns + row] & owners) != 0 || (Width == 1 && any_column != 0)) {
      cell = filled;
    } else if (any_column != 0) {
      VF_UNROLL
      for (int k = 0; k < int{sizeof(word) / 4}; ++k)
        cell.words[k] = (cell.words[k] & ~chosen.words[k]) | (filled.words[k] & chosen.words[k]);
    }
  }
}

/// Paints from the innermost fill outwards, and neighbours of one value together.
template <class Task>
__device__ __forceinline__ void paint_fills(const Task& task, const tile& t) {
  const auto& fills = task.program;
  VF_UNROLL_BY(1)
  for (fill_mask left = fills.all; left != 0;) {
    const int outermost = 31 - __clz(static_cast<int>(left & fills.changes));
    paint<facts_of<Task>.word>(t, fills.at_bit(outermost), left >> outermost << outermost);
    left &= (fill_mask{1} << outermost) - 1;
  }
}

}  // namespace viewfuse::detail
