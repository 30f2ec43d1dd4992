// One block's tile: where it lies, and its tables in shared memory.
#pragma once

#include <viewfuse/detail/gpu/kernels/thread.hpp>
#include <viewfuse/detail/gpu/plan/tile_plan.hpp>

namespace viewfuse::detail {

/// Each table has an entry for every column and then for every row, and an element lies at the sum of its two.
struct tile {
  const tile_plan& shape;
  std::byte* shared;
  int first_column;
  int first_row;
  int columns;  ///< those that exist: the last tiles reach past the array
  int rows;
  bool ends_rows;

  __device__ __forceinline__ tile(const tile_plan& planned, std::byte* memory) : shape(planned), shared(memory) {
    auto band = static_cast<int>(blockIdx.x);
    int row_tile = shape.band_tiles.take_remainder(band);
    int column_tile = band * static_cast<int>(shape.band.divisor());
    const bool whole_band = column_tile + static_cast<int>(shape.band.divisor()) <= shape.column_tiles;
    column_tile += (whole_band ? shape.band : shape.last_band).take_remainder(row_tile);
    first_column = column_tile * shape.owned;
    first_row = row_tile * shape.rows;
    columns = lesser(shape.columns, static_cast<int>(shape.column_axes.size) - first_column);
    rows = lesser(shape.rows, static_cast<int>(shape.row_axes.size) - first_row);
    ends_rows = column_tile + 1 == shape.column_tiles;
  }

  template <class T>
  [[nodiscard]] __device__ __forceinline__ T* at_byte(int offset) const {
    return reinterpret_cast<T*>(shared + offset);
  }

  /// Rows hold addresses, and columns offsets from them.
  [[nodiscard]] __device__ __forceinline__ index_t* addresses(int channel) const {
    return at_byte<index_t>(channel * shape.shared.table_pitch);
  }
  [[nodiscard]] __device__ __forceinline__ fill_mask* masks() const { return at_byte<fill_mask>(shape.shared.masks); }
  /// Where a row's results start in shared memory.
  [[nodiscard]] __device__ __forceinline__ int result_row(int row) const {
    return shape.shared.results + row * shape.shared.result_pitch + (row >> 3) * shape.shared.octet_skew;
  }

  /// Entries past the array repeat its last, so that every sum is a valid address. Returns whether this thread met a
  /// fill.
  template <class Task, class Locator>
  __device__ __forceinline__ bool fill_tables(const Task& task, const Locator& locator) const {
    fill_mask met = 0;
    VF_UNROLL_BY(1)
    for (int e = thread_number(); e < shape.entries(); e += block_threads) {
      const bool is_row = e >= shape.columns;
      const int row = first_row + lesser(e - shape.columns, rows - 1);
      const int column = first_column + lesser(e, columns - 1);
      const int flat = is_row ? row : column;
      const auto found = locator.locate(is_row ? shape.row_axes : shape.column_axes, flat);
      const auto origin = locator.origin();
      VF_UNROLL
      for (int c = 0; c < int{Task::channel_count}; ++c) {
        addresses(c)[e] = found.offset[c] + (is_row ? task.addresses[c] : -origin[c]);
      }
      masks()[e] = found.filled;
      met |= found.filled;
    }
    return met != 0;
  }
};

}  // namespace viewfuse::detail
