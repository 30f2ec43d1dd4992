// What the GPU's tile kernel is told: the shape and order of its tiles, and the layout of its shared memory.
#pragma once

#include <viewfuse/plan/layout.hpp>

namespace viewfuse::detail {

inline constexpr int block_threads = 256;
inline constexpr int warp_threads = 32;
inline constexpr int sector_bytes = 32;  ///< the unit of GPU memory traffic
inline constexpr int chunk_bytes = 16;   ///< the widest load or store

/// How many elements of this size fill whole 4-byte words.
VF_INLINE constexpr int elements_a_word(std::size_t size) { return size % 4 == 0 ? 1 : size % 2 == 0 ? 2 : 4; }

/// How an input's bytes are brought to shared memory. The entries of one table, `lines`, each start a line of the
/// buffer; those of the other select segments within it. Entries at most a gap apart share a line or a segment.
struct staging {
  int buffer = 0;    ///< its offset in shared memory
  int capacity = 0;  ///< 0 to load the input straight from global memory
  bool lines_are_columns = false;
  int line_gap = 0;
  int segment_gap = 0;
};

struct tile_shape {
  split axes;
  int columns = 0;  ///< evaluated by a tile
  int owned = 0;    ///< of those, how many lie between the starts of two tiles; the rest are a halo
  int rows = 0;
  int pass_rows = 0;             ///< evaluated and written at a time
  bool lanes_on_rows = false;    ///< a warp's lanes load from consecutive rows rather than columns
  bool dense_rows = false;       ///< each row of the destination is one range of bytes
  bool rows_on_sectors = false;  ///< and each starts on a sector

  index_t column_tiles = 0;
  index_t row_tiles = 0;
  divider band;  ///< blocks sweep the rows in bands so many tiles wide, so that neighbours meet in L2
  divider band_tiles;

  // Offsets in shared memory, which starts with the tables of addresses.
  int masks = 0;
  int staged_tables = 0;
  int results = 0;  ///< also the scratch space of staging, which is over by then
  int result_pitch = 0;
  int shared_bytes = 0;

  [[nodiscard]] VF_INLINE int entries() const { return columns + rows; }
  [[nodiscard]] index_t tiles() const { return column_tiles * row_tiles; }
};

template <std::size_t Inputs>
struct tile_plan : tile_shape {
  index<Inputs, staging> stages{};
};

/// Working space for grouping a tile's entries into lines and segments.
struct staging_scratch {
  static constexpr int max_entries = block_threads;
  struct table {
    index<max_entries / warp_threads, std::uint32_t> starts;  ///< a bit for each entry that starts a group
    index<max_entries, int> low;                              ///< a group's extent, from its first entry
    index<max_entries, int> high;
    index<max_entries> address;  ///< of each line, or of each chunk within a line
    int count;                   ///< of those
  };
  table lines;
  table segments;
  int line_width;
};

}  // namespace viewfuse::detail
