// The numbers that GPU plans are chosen by. No result depends on them, beyond the order in which floats are added.
// Costs of walks, slabs and windows and the numbers of grids are estimates, and the rest were found on an H100.
#pragma once

#include <viewfuse/detail/core/index.hpp>

namespace viewfuse::detail {

/// Counting each input's. With fewer, a job ends within the time of a launch however it is done.
inline constexpr index_t min_gpu_planned_reads = 3 << 17;

struct runs_tuning {
  index_t long_run_warps = 4;  ///< a run is long if it fills so many warps with packets
};

struct tile_tuning {
  int max_bytes = 24 << 10;
  int l2_bytes_a_tile = 200 << 10;  ///< of a band; several bands are under way at once
  int streaming_bands = 8;          ///< a band is so many times wider if nothing is transposed
  index_t narrowest_band = 16;
  double open_range_bytes = 1024;  ///< longer reads gain nothing more from a page that is still open
  index_t range_squared_a_tile = 128;
  double most_broken_octets = 0.75;
  double rows_margin = 1.25;  ///< lanes lie along the rows if that reads so many times better
  index_t cut_row = 4096;     ///< the rows that an axis is cut into, if it holds nearly all elements
  index_t least_cut_rows = 16;
  index_t least_looked_up_row = 64;  ///< of narrow elements; shorter ones take an indirection
  index_t lone_axis_ratio = 64;      ///< of all elements to those along that axis
  int most_sweeping_tiles = 256;     ///< across a row, for the sweep to be one stream
};

/// A tile's time beyond that of a copy, as a share of it, is a sum of these weights, each times one feature of the
/// tile. They are fitted to timings of random chains; benchmarks/fit_tiles.py refits them.
struct tile_cost_weights {
  double read_range = 23;         ///< over the bytes of each range that is read
  double unused_reads = 0.2;      ///< times the bytes read for each one used
  double joined_seam = 8;         ///< over the bytes of a row, if rows share sectors and write them whole
  double split_seam = 44;         ///< the same, if they write them in part
  double short_row = 156;         ///< over the bytes of a row, if that is less than a sector
  double row_streams = 0.1;       ///< memory serves a stream a row more slowly than one stream
  double written_range = 5;       ///< over the bytes of each range that is written
  double scattered_writes = 0.8;  ///< if a tile's rows are not the destination's unbroken ranges
  // These count work, and are over the bytes of a tile.
  double octet_cell = 0.11;
  double broken_octet_load = 2.2;
  double cell_load = 0.6;
  double warp_sector = 0.04;
  double table_entry = 44;
  double octet_tile = 16'400;
  double plain_tile = 12'000;
  /// Smaller tiles keep the addresses in flight closer together, which memory serves faster.
  double tile_byte = 4.545e-6;
};

struct walk_tuning {
  index_t threads_a_multiprocessor = 1024;  ///< walks are shortened until there are so many
  index_t moves = 16;                       ///< of a thread that takes one element at a time
  index_t usual_axes = 3;                   ///< more take longer to locate, and so get more moves
  index_t formula_moves = 64;
  index_t packet_moves = 4;
  index_t formula_packet_moves = 16;
  index_t stencil_moves = 32;  ///< each walk starts by reading its stencil's whole depth
  double folded_locating = 3;  ///< costs as much as so many moves
  double formula_locating = 12;
  double scattered_block = 0.1;  ///< beside the cost of a move
  double reread_byte = 0.3;      ///< a byte from L2 costs this share of one from memory
  index_t stencil_rows = 8;      ///< of a block, along a third axis that a stencil reaches along
  /// Of a formula. In local memory they are written to main memory, but in shared memory they shrink the cache.
  index_t most_shared_variables = 8;
  index_t prefetch_moves = 6;  ///< ahead of a thread
  int most_moves_a_prefetch = 4;
  std::size_t many_counters = 4;  ///< repay a loop of its own for walks along which they are steady
};

struct slab_tuning {
  std::size_t most_channels = 64;
  std::size_t widest = 8;  ///< of an element
  index_t usual_moves = 16;
  index_t most_moves = 128;
  index_t blocks_a_multiprocessor = 4;  ///< walks are shortened until there are so many
  index_t short_axis = 4;
  // Costs, in instructions.
  double block = 150;
  double axis = 35;
  double axis_channel = 3;
  double chunk = 70;
  double aligned_chunk = 40;
  double move = 5;
  double move_channel = 2;
  double row_end = 300;
  // The same, for walks without slabs.
  double slow_walk_move = 40;
  double slow_walk_channel = 8;
  double misaligned_walk_move = 50;
};

struct stack_tuning {
  std::size_t few_inputs = 4;
  std::size_t most_channels = 48;
};

/// The inputs that a second form of a job, without its repeated operands, must spare to repay compiling it.
struct repeat_tuning {
  std::size_t in_reductions = 2;
  std::size_t beside_statistics = 4;
  std::size_t elsewhere = 5;
};

struct grid_tuning {
  index_t short_walk = 4;  ///< walks by formula of fewer moves give way to a grid
  index_t least_rows = 8;  ///< of a block
  index_t least_columns = 96;
  index_t less_room_percent = 80;  ///< more axes become columns if blocks then need so much of the threads
  index_t most_rounds = 4;
  index_t least_waves = 3;  ///< of blocks; with fewer, the last leaves much of the GPU idle
  index_t blocks_a_multiprocessor = 4;
};

/// A scan gives each line a thread if they are many, and lie side by side or are short. These are estimates.
struct scan_tuning {
  index_t least_lines = 1 << 14;
  index_t least_neighbours = 8;
  index_t short_line = 8;
};

struct statistics_tuning {
  std::size_t most_channels = 32;
  index_t lane_bytes = 192;  ///< of a row, so that a block's rows fit in the shared memory that any GPU gives
  index_t lane_loads = 16;
  index_t least_keeping_team = 4;  ///< shorter rows gain less from shared memory than it costs
  index_t enough_threads = 1 << 15;
  index_t longest_share = 128;      ///< loads of a thread; longer rows are cut into stages
  index_t longest_lone_share = 16;  ///< the same, without enough threads

  // For rows that lie side by side. Shares are the elements of a thread.
  index_t least_interleaved_bytes = 64;  ///< that a block reads together
  index_t least_interleaved_share = 8;   ///< to which it shrinks for want of threads
  index_t share_for_one_pass = 12;
  index_t share_for_passes = 24;
  index_t share_for_totals = 48;  ///< if a row has one result
};

/// Costs are in instructions.
struct window_tuning {
  std::size_t most_channels = 16;
  index_t least_neighbours = 8;  ///< that lanes store side by side
  double thread = 120;
  double located = 80;
  double cell = 8;
  double item = 45;  ///< for a group of windows
  double last_item = 50;
  double result = 5;
  double term = 2;
  double layer_term = 1;
  double byte = 3;
  double range_bytes = 48;  ///< are wasted at the ends of each range that is read
  int blocks = 4;           ///< that a multiprocessor has registers for
  /// Of a block's shared memory, if its source does not stay in L2. Loads in flight need room in the first-level cache.
  index_t most_streaming_bytes = 40'000;
  index_t least_tile_area = 8;  ///< in windows; a block may take more shared memory to have so much
  double waiting_blocks = 2;

  // For windows of wide elements that overlap, to be taken as plain rows.
  index_t most_row_readers = 4;  ///< windows that read one element
  index_t most_shared_row_terms = 16;
};

/// None is read from the GPU, so that a sum is rounded alike on all of them.
struct reduction_tuning {
  index_t enough_threads = 1 << 19;
  index_t enough_group_threads = 1 << 17;  ///< that each take several outputs
  index_t few_outputs = 4;      ///< side by side they are too few for a warp, and share their lines through the cache
  index_t few_terms = 1 << 16;  ///< in all; their time is that of the longest chain of loads
  index_t least_lane_share = 8;
  index_t least_lane_bytes = 64;  ///< in packets
  index_t long_run = 4;           ///< loads of a lane, which repay locating its channels
  index_t short_share = 32;       ///< elements for each lane
  index_t long_share = 512;
  index_t window_pass_cost = 24;  ///< in reads, for writing and reading accumulators
};

struct threadwise_tuning {
  std::size_t most_channels = 32;
  int most_terms = 64;
  index_t most_terms_for_passes = 8;    ///< several passes over more gain from the threads that teams have
  index_t terms_an_axis = 32;           ///< that a thread reads, to repay locating its rows along that axis
  index_t least_rows_a_term = 1 << 12;  ///< with fewer, the time is that of one thread's chain of loads
  index_t widest_stride = 40;           ///< bytes between the terms of neighbouring threads
  index_t loaded_row_bytes = 16;        ///< of each row, that are in flight together
  int case_table_words = 3200;
  index_t window_terms_an_axis = 72;  ///< in place of `terms_an_axis`; each walk starts by reading a whole window
  index_t most_window_terms = 27;
};

}  // namespace viewfuse::detail
