// The plan for a reduction of windows. A block evaluates the parent once under a tile of windows, into shared memory,
// and reduces it there: an axis at a time, or with weights all at once.
#pragma once

#include <viewfuse/detail/gpu/plan/gpu_facts.hpp>
#include <viewfuse/detail/lower/locator.hpp>
#include <viewfuse/detail/reduce/sliding.hpp>

namespace viewfuse::detail {

inline constexpr int window_sides = 3;  ///< the axes of a tile
/// Neighbours, which share their loads. An odd number keeps the lanes of a warp in different banks.
inline constexpr int windows_a_thread = 5;

template <std::size_t C>
using window_locator = folded_locator<C, 3 * max_planned_rank>;

/// An axis of the parent. A tile's cells are the elements of the parent that it holds, which lie `grain` apart.
struct window_side {
  windows_along whole;
  divider tiles;
  divider windows;  ///< of a tile
  divider cells;
  index_t grain = 1;
  int step = 1;  ///< this and the next are in cells
  int spacing = 1;
  int first_piece = 0;
};

/// Reduces a dense box of `outer` by `from` by `inner` values along its middle axis, to `groups` of windows.
struct window_pass {
  divider inner;
  divider groups;
  int items = 0;  ///< outer * groups * inner
  int from = 0;
  int side = 0;
};

struct window_tiles {
  index<max_planned_rank, window_side> sides{};  ///< those of a tile, the fastest first, and then the rest
  int count = 0;
  index_t blocks = 0;  ///< 0 if there is no plan

  // The cells are evaluated as columns, over the first sides, by rows, over the others.
  int column_sides = 0;
  int columns = 1;
  int rows = 1;  ///< in whole batches
  divider column_threads;

  index<window_sides, window_pass> passes{};  ///< with weights there is one, whose `side` alone counts
  int pass_count = 0;
  int results = 1;  ///< of a tile

  // Shared memory holds the cells, and then a spare buffer, which starts as the table of rows.
  int spare_start = 0;
  int shared_bytes = 0;
};

struct window_plan {
  window_tiles tiles;
  mark_meanings marks;
  stored_locator locator;
};

struct window_request {
  index<max_planned_rank, windows_along> axes{};
  index_t has_weights = 0;
  index_t cell_bytes = 0;
  index_t total_bytes = 0;  ///< of a value that a pass leaves
  index_t row_bytes = 0;    ///< of an entry in the table of rows
  index_t batch = 0;        ///< rows that a thread loads together
  index_t multiprocessors = 0;
};

}  // namespace viewfuse::detail
