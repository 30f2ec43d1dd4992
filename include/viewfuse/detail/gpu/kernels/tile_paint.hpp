// Covers the filled cells of a tile that has only moved elements. That is cheaper than testing each as it is loaded.
#pragma once

#include <viewfuse/detail/gpu/kernels/tile.hpp>

namespace viewfuse::detail {

/// Calls `visit(k)`, a warp at a time, for each k below `count` that passes `test`. The warps deal them out in turn, as
/// filled entries come in clusters.
template <class Test, class Visit>
__device__ __forceinline__ void share_among_warps(int count, const Test& test, const Visit& visit) {
  constexpr int warps = block_threads / warp_threads;
  const int warp = thread_number() / warp_threads;
  const int dealt = thread_number() % warp_threads * warps + warp;
  VF_UNROLL_BY(1)
  for (std::uint32_t left = __ballot_sync(~0U, dealt < count && test(dealt)); left != 0; left &= left - 1) {
    visit((__ffs(static_cast<int>(left)) - 1) * warps + warp);
  }
}

/// Writes `fill` wherever one of the fills in `owners` applies, a word at a time.
template <int Width, class Element>
__device__ __forceinline__ void paint(const tile& t, const Element& fill, fill_mask owners) {
  using word = bytes<Width * sizeof(Element)>;
  using word_masks = index<Width, fill_mask>;
  const int lane = thread_number() % warp_threads;
  const int words = (t.columns + Width - 1) / Width;
  const auto filled = pun<word>(repeat<Width, Element>(fill));
  const auto row_is_filled = [&](int row) { return (t.masks()[t.shape.columns + row] & owners) != 0; };
  const auto masks_of = [&](int column) {
    return pun<word_masks>(t.at_byte<bytes<sizeof(word_masks)>>(t.shape.shared.masks)[column]);
  };

  share_among_warps(t.rows, row_is_filled, [&](int row) {
    VF_UNROLL_BY(1)
    for (int column = lane; column < words; column += warp_threads) t.at_byte<word>(t.result_row(row))[column] = filled;
  });

  const auto word_has_fills = [&](int column) {
    fill_mask any = 0;
    for (const fill_mask mask : masks_of(column)) any |= mask;
    return (any & owners) != 0;
  };
  share_among_warps(words, word_has_fills, [&](int column) {
    index<Width, index<sizeof(Element), std::uint8_t>> selected;
    VF_UNROLL
    for (int v = 0; v < Width; ++v)
      selected[v] = repeat<sizeof(Element), std::uint8_t>((masks_of(column)[v] & owners) != 0 ? 0xff : 0);
    const auto chosen = pun<word>(selected);
    VF_UNROLL_BY(1)
    for (int row = lane; row < t.rows; row += warp_threads) {
      if (row_is_filled(row)) continue;
      word& cell = t.at_byte<word>(t.result_row(row))[column];
      word painted = filled;
      VF_UNROLL
      for (int k = 0; Width > 1 && k < int{sizeof(word) / 4}; ++k)
        painted.words[k] = (cell.words[k] & ~chosen.words[k]) | (filled.words[k] & chosen.words[k]);
      cell = painted;
    }
  });
}

/// Paints from the innermost fill outwards, and neighbours of one value together. It ends with a barrier.
template <class Task>
__device__ __forceinline__ void paint_fills(const Task& task, const tile& t) {
  const auto& fills = task.program;
  VF_UNROLL_BY(1)
  for (fill_mask left = fills.all; left != 0;) {
    const int outermost = 31 - __clz(static_cast<int>(left & fills.changes));
    paint<facts_of<Task>.word>(t, fills.values[outermost], left >> outermost << outermost);
    left &= (fill_mask{1} << outermost) - 1;
    __syncthreads();
  }
}

}  // namespace viewfuse::detail
