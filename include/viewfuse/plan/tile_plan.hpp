// What the GPU's tile kernel is told: the shape of its tiles, and the layout of its shared memory.
#pragma once

#include <bit>
#include <viewfuse/plan/layout.hpp>

namespace viewfuse::detail {

inline constexpr int block_threads = 256;
inline constexpr int warp_threads = 32;
inline constexpr int sector_bytes = 32;  ///< the unit of GPU memory traffic
inline constexpr int chunk_bytes = 16;   ///< the widest load or store

/// What planning and the kernels agree on for a task's types. A GPU keeps only so many loads in flight, which is why
/// narrow elements and many inputs are loaded several elements at a time.
struct task_facts {
  int result_bytes;
  int widest;
  bool moves_narrow = false;  ///< it only moves elements of less than 4 bytes
  int packet = 1;             ///< elements that a thread of the runs kernel moves together
  int word = 1;   ///< elements that a thread of the tile kernel evaluates together; at least whole 4-byte words
  int batch = 1;  ///< words whose loads it issues before using any, to cover the latency of memory
};

template <class Task>
inline constexpr task_facts facts_of = [] {
  constexpr auto power_of_two_below = [](std::size_t n) {
    return static_cast<int>(std::bit_floor(greater<std::size_t>(n, 1)));
  };
  task_facts facts{sizeof(typename Task::result), Task::widest};
  facts.moves_narrow = Task::only_moves && facts.result_bytes < 4;
  facts.packet = power_of_two_below((2 * chunk_bytes - 1) / Task::widest);
  facts.word = greater(4 / std::gcd(4, facts.result_bytes), Task::inputs > 1 ? facts.packet : 1);
  const std::size_t loads =
      lesser<std::size_t>(Task::only_moves && Task::widest <= 2 ? 16 : 8, 64 / sizeof(typename Task::values));
  facts.batch = power_of_two_below(loads / facts.word);
  return facts;
}();

/// Where an input is staged in shared memory.
struct staging {
  int buffer = 0;
  int pitch = 0;  ///< 0 to load it straight from global memory
};

/// Narrow elements are loaded so many at a time, where they are neighbours.
inline constexpr int octet = 8;

/// A bit for each octet of a tile's side.
struct octet_kinds {
  std::uint32_t whole;    ///< contiguous in the source
  std::uint32_t falling;  ///< and in falling order
  std::uint32_t broken;
};

struct tile_shape {
  split axes;
  int columns = 0;  ///< a power of two, as `rows` is
  int owned = 0;    ///< the columns between the starts of two tiles; the rest are a halo
  int rows = 0;
  bool lanes_on_rows = false;    ///< a warp's lanes load from consecutive rows rather than columns
  bool by_octets = false;        ///< each lane loads an octet
  bool dense_rows = false;       ///< each row of the destination is one range of bytes
  bool rows_on_sectors = false;  ///< and each starts on a sector
  bool joins_rows = false;       ///< or they are whole rows of the array, and mostly follow one another in memory
  divider row_chunks;            ///< threads that write a dense row

  int column_tiles = 0;
  int row_tiles = 0;
  // Blocks sweep the rows in bands of tiles, so that both of a tile's neighbours find its edges in L2.
  divider band;
  divider last_band;
  divider band_tiles;

  // Offsets in shared memory, which starts with the tables of addresses.
  int masks = 0;
  int octets = 0;
  int results = 0;
  int result_pitch = 0;
  int shared_bytes = 0;

  [[nodiscard]] VF_INLINE int entries() const { return columns + rows; }
  [[nodiscard]] index_t tiles() const { return index_t{column_tiles} * row_tiles; }
};

template <std::size_t Inputs>
struct tile_plan : tile_shape {
  index<Inputs, staging> stages{};
};

}  // namespace viewfuse::detail
