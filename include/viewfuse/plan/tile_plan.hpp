// What the GPU's tile kernel is told: the shape of its tiles, and the layout of its shared memory.
#pragma once

#include <bit>
#include <viewfuse/plan/layout.hpp>

namespace viewfuse::detail {

inline constexpr int block_threads = 256;
inline constexpr int warp_threads = 32;
inline constexpr int sector_bytes = 32;  ///< the unit of GPU memory traffic
inline constexpr int chunk_bytes = 16;   ///< the widest load or store

/// What planning and the kernels agree on for a task's types.
struct task_facts {
  int result_bytes;
  int widest;
  bool has_narrow_input;
  int packet;           ///< elements that a thread of the runs kernel moves together
  bool word_is_packet;  ///< many inputs need wide loads, as only so many loads can be in flight
  int word;             ///< elements that a thread of the tile kernel evaluates together; at least whole 4-byte words
  int batch;            ///< words whose loads it issues before using any, to cover the latency of memory
};

template <class Task>
inline constexpr task_facts facts_of = [] {
  constexpr int result = sizeof(typename Task::result);
  constexpr int packet = std::bit_floor(greater<std::size_t>((2 * chunk_bytes - 1) / Task::widest, 1));
  constexpr bool word_is_packet = Task::inputs > 1 && !Task::has_narrow_input && packet * result % 4 == 0;
  constexpr int word = word_is_packet ? packet : 4 / std::gcd(4, result);
  constexpr std::size_t loads = lesser<std::size_t>(Task::only_moves && result <= 2 ? 16 : 8, 64 / sizeof(typename Task::values));
  constexpr int batch = std::bit_floor(clamped(loads / word, 1, warp_threads / word) + std::size_t{0});
  return task_facts{result, Task::widest, Task::has_narrow_input, packet, word_is_packet, word, batch};
}();

/// How an input's bytes are brought to shared memory. The entries of one table each start a line of the buffer; those
/// of the other select segments within it. Entries at most a gap apart share a line or a segment.
struct staging {
  int buffer = 0;    ///< its offset in shared memory
  int capacity = 0;  ///< 0 to load the input straight from global memory
  bool lines_are_columns = false;
  int line_gap = 0;  ///< 0 gives each entry a line
  int segment_gap = 0;
};

struct tile_shape {
  split axes;
  int columns = 0;  ///< a power of two, as `rows` is
  int owned = 0;    ///< the columns between the starts of two tiles; the rest are a halo
  int rows = 0;
  bool lanes_on_rows = false;    ///< a warp's lanes load from consecutive rows rather than columns
  bool dense_rows = false;       ///< each row of the destination is one range of bytes
  bool rows_on_sectors = false;  ///< and each starts on a sector
  divider row_chunks;            ///< threads that write a dense row

  int column_tiles = 0;
  int row_tiles = 0;
  // Blocks sweep the rows in bands a few tiles wide, so that both of a tile's neighbours find its edges in L2.
  divider band;
  divider last_band;
  divider band_tiles;

  // Offsets in shared memory, which starts with the tables of addresses.
  int masks = 0;
  int staged_tables = 0;
  int results = 0;  ///< also the scratch space of staging, which is over by then
  int result_pitch = 0;
  int shared_bytes = 0;

  [[nodiscard]] VF_INLINE int entries() const { return columns + rows; }
  [[nodiscard]] index_t tiles() const { return index_t{column_tiles} * row_tiles; }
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
