// What the GPU's tile kernel is told: the shape of its tiles, and the layout of its shared memory.
#pragma once

#include <viewfuse/detail/gpu/plan/gpu_facts.hpp>
#include <viewfuse/detail/lower/locator.hpp>

namespace viewfuse::detail {

/// Narrow elements are loaded so many at a time, where they are neighbours.
inline constexpr int octet = 8;

/// A bit for each of 32 entries of a tile's table.
struct alignas(16) entry_kinds {
  std::uint32_t rises;  ///< to the next entry, by one element of the source
  std::uint32_t falls;
  std::uint32_t wanted;  ///< neither filled nor past the array
};

/// Offsets in shared memory, which starts with the tables of addresses.
struct tile_memory {
  int table_pitch = 0;
  int masks = 0;
  int kinds = 0;
  int results = 0;
  int result_pitch = 0;
  int octet_skew = 0;  ///< a gap after each octet of result rows
  int bytes = 0;
};

struct tile_plan {
  axis_group column_axes;
  axis_group row_axes;
  int columns = 0;  ///< a power of two, as `rows` is
  int owned = 0;    ///< the columns between the starts of two tiles; the rest are a margin, which the next tile owns
  int rows = 0;
  bool lanes_on_rows = false;    ///< a warp's lanes load from consecutive rows rather than columns
  bool by_octets = false;        ///< each lane loads an octet
  bool dense_rows = false;       ///< each row of the destination is one range of bytes
  bool rows_on_sectors = false;  ///< and each starts on a sector
  bool joins_rows = false;       ///< or they are whole rows of the array, and mostly follow one another in memory
  divider row_chunks;            ///< threads that write a dense row
  int rows_at_once = 0;          ///< that a block writes

  int column_tiles = 0;
  int row_tiles = 0;
  // Blocks sweep the rows in bands of tiles, so that both of a tile's neighbours find its edges in L2.
  divider band;
  divider last_band;
  divider band_tiles;

  tile_memory shared;

  [[nodiscard]] VF_INLINE int entries() const { return columns + rows; }
  [[nodiscard]] index_t tiles() const { return index_t{column_tiles} * row_tiles; }
};

}  // namespace viewfuse::detail
