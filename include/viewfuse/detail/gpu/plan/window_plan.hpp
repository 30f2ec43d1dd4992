// The plan for a reduction of windows. A block evaluates the parent once under a tile of windows, into shared memory,
// and reduces it there: an axis at a time, or with weights all at once.
//
// A block has a few tiles, its *layers*, which follow each other along one side. Their values lie together in shared
// memory, so one address and one load serve them all.
#pragma once

#include <viewfuse/detail/gpu/plan/gpu_facts.hpp>
#include <viewfuse/detail/lower/locator.hpp>
#include <viewfuse/detail/reduce/sliding.hpp>

namespace viewfuse::detail {

inline constexpr int window_sides = 3;  ///< the axes of a tile
/// A group, which a thread reduces together. An odd number keeps the lanes of a warp in different banks.
inline constexpr int windows_a_thread = 5;

template <std::size_t C>
using window_locator = folded_locator<C, 3 * max_planned_rank>;

/// An axis of the parent. A tile's cells are the elements of the parent that it holds, which lie `grain` apart.
struct window_side {
  divider tiles;
  divider cells;    ///< of a tile
  int windows = 1;  ///< of a tile
  int all_windows = 1;
  int layer_windows = 0;  ///< from one layer to the next
  int block_windows = 1;
  // In the parent.
  std::uint32_t first = 0;
  std::uint32_t last = 0;
  std::uint32_t step = 0;
  std::uint32_t grain = 1;
  int first_piece = 0;
  // From one window to the next.
  int result_step = 0;
  int weight_step = 0;
  int parent_axis = 0;
};

/// In a buffer, term t of window w of a group is `w * step + t * spacing` values after the first.
struct window_line {
  int terms = 1;
  int step = 0;
  int spacing = 0;
  int weight_spacing = 0;  ///< in bytes
};

/// Reduces a dense box of values along one side, in place. Its items are the groups, at each place on the `inner`
/// sides, at each on the outer ones.
struct window_pass {
  divider inner;
  divider groups;
  int items = 0;
  int outer_stride = 0;  ///< in the box that it reads
  window_line line;
};

/// Reduces what is left, and stores the results. Its items are groups along one side, and windows along the others.
struct last_window_pass {
  struct item_side {
    divider items;
    int windows = 1;  ///< from one item to the next
    int values = 0;   ///< the same
  };

  index<window_sides, item_side> sides{};
  int items = 0;
  int side = 0;
  int windows_apart = 1;     ///< within a group
  int layer_windows = 0;     ///< along its side
  index_t layers_apart = 0;  ///< in the results
  window_line line;
  index<window_sides - 1, window_line> others{};  ///< with weights, the terms along the other sides
};

struct window_tiles {
  index<max_planned_rank, window_side> sides{};  ///< those of a tile, the fastest first, and then the rest
  int count = 0;
  int layered_side = 0;
  index_t blocks = 0;  ///< 0 if there is no plan

  // The cells are evaluated as columns, over the first sides, by rows, over the others.
  int column_sides = 0;
  int columns = 1;
  int rows = 1;  ///< each once for each layer, in whole batches
  divider column_threads;
  int row_groups = 1;  ///< that are evaluated at once

  index<window_sides, window_pass> passes{};
  int pass_count = 0;
  last_window_pass last_pass;

  int rows_start = 0;  ///< in shared memory, after the cells
  int shared_bytes = 0;
};

struct window_plan {
  window_tiles tiles;
  task_bindings bindings;
  stored_locator locator;
};

struct window_request {
  index<max_planned_rank, windows_along> axes{};
  index_t has_weights = 0;
  index_t layers = 0;
  index_t cell_bytes = 0;  ///< of all layers
  index_t row_bytes = 0;   ///< of an entry in the table of rows
  index_t batch = 0;       ///< rows that a thread loads together
  index_t multiprocessors = 0;
  index_t shared_bytes = 0;  ///< of each
  index_t most_block_bytes = 0;
  index_t l2_bytes = 0;
};

}  // namespace viewfuse::detail
