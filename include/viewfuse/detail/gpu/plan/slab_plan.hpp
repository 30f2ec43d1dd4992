// The plan for a walk through shared memory. A block first copies the memory that it will read there, as it lies, by
// wide loads. Each read then costs one instruction, whatever its alignment and borders.
//
// That memory is a few slabs. A slab is some lines of bytes for each move of the walk, and for the moves round it that
// a stencil reaches. In shared memory the slabs' lines lie side by side, so all reads share their strides.
#pragma once

#include <viewfuse/detail/gpu/plan/walk_plan.hpp>

namespace viewfuse::detail {

inline constexpr int max_slabs = 12;
inline constexpr int slab_batch = 8;  ///< moves that a thread evaluates together, at most

/// A slab along the lines or the moves. Position p of a block that starts at `first` is `offset_of(first + lead + p)`
/// bytes further on.
struct slab_extent {
  int count = 0;
  int lead = 0;
  std::uint32_t stride = 0;
  divider period;

  [[nodiscard]] VF_INLINE std::uint32_t offset_of(int position) const {
    return stride * period.take_remainder(position);
  }
};

struct offset_range {
  std::uint32_t first = 0;
  std::uint32_t count = 0;

  [[nodiscard]] VF_INLINE bool holds(std::uint32_t offset) const { return offset - first < count; }
};

/// Its offsets count from an aligned base, and their sums wrap round.
struct slab {
  int first_chunk = 0;  ///< within a line of shared memory
  int end_chunk = 0;
  int channel = 0;       ///< whose address and place along the outer axes it follows
  fill_mask guards = 0;  ///< any of these hides all its reads
  int first_tile = 0;    ///< no other tiles read it
  int last_tile = 0;
  index_t base = 0;  ///< from the channel's address
  std::uint32_t offset = 0;
  std::uint32_t tile_stride = 0;
  slab_extent lines;
  slab_extent moves;
  offset_range memory;        ///< the bytes that may be touched
  offset_range whole_chunks;  ///< where a chunk may start, for the aligned ones that cover it to lie among those
};

/// The walk's near threads are one block. Along the *tiled* axis they cover a tile of each line, and along those before
/// it everything. They may also cover a few lines. *Outer* axes are those that a block neither covers nor walks.
struct slab_plan {
  walk_plan walk;
  index_t blocks = 0;  ///< 0 if there is no plan
  int tiled_axis = 0;
  int lines_axis = -1;
  std::uint32_t outer_axes = 0;  ///< a bit for each

  index<max_slabs, slab> slabs{};
  divider line_chunks;
  divider move_chunks;
  bool is_aligned = true;                    ///< every chunk is, in global memory
  int loading_moves = 0;                     ///< that a block loads at once
  index<slab_batch + 1, int> after_moves{};  ///< bytes of shared memory
  int shared_bytes = 0;
};

/// Inputs in memory are located in shared memory, by a thread's near digits. Along outer axes their lines are those in
/// global memory, for the slabs.
template <std::size_t C>
struct slab_table {
  index<C, int> steps;  ///< of the other channels, for a move
  short_fold<C> folded;
};

}  // namespace viewfuse::detail
