// One block's tile: where it lies, and its tables in shared memory.
#pragma once

#include <viewfuse/plan/tile_plan.hpp>

namespace viewfuse::detail {

__device__ __forceinline__ int thread_number() { return static_cast<int>(threadIdx.x); }

/// Each table has an entry for every column and then for every row, and an element lies at the sum of its two.
struct tile {
  const tile_shape& shape;
  std::byte* shared;
  index_t first_column;
  index_t first_row;
  int columns;  ///< those that exist: the last tiles reach past the array
  int rows;
  bool ends_rows;

  __device__ __forceinline__ tile(const tile_shape& planned, std::byte* memory) : shape(planned), shared(memory) {
    index_t band = blockIdx.x;
    index_t row_tile = shape.band_tiles.take_remainder(band);
    index_t column_tile = band * shape.band.divisor();
    const auto width = static_cast<unsigned>(lesser(shape.band.divisor(), shape.column_tiles - column_tile));
    column_tile += static_cast<unsigned>(row_tile) % width;
    row_tile = static_cast<unsigned>(row_tile) / width;
    first_column = column_tile * shape.owned;
    first_row = row_tile * shape.rows;
    columns = static_cast<int>(lesser<index_t>(shape.columns, shape.axes.a.size - first_column));
    rows = static_cast<int>(lesser<index_t>(shape.rows, shape.axes.b.size - first_row));
    ends_rows = column_tile + 1 == shape.column_tiles;
  }

  template <class T>
  [[nodiscard]] __device__ __forceinline__ T* at_byte(int offset) const {
    return reinterpret_cast<T*>(shared + offset);
  }
  [[nodiscard]] __device__ __forceinline__ int table_pitch() const { return (shape.entries() + 3) & ~3; }

  /// Rows hold addresses, and columns offsets from them.
  [[nodiscard]] __device__ __forceinline__ index_t* addresses(int channel) const {
    return at_byte<index_t>(0) + channel * table_pitch();
  }
  /// The same for a staged input, as offsets in shared memory.
  [[nodiscard]] __device__ __forceinline__ int* staged(int input) const {
    return at_byte<int>(shape.staged_tables) + input * table_pitch();
  }
  [[nodiscard]] __device__ __forceinline__ fill_mask* masks() const { return at_byte<fill_mask>(shape.masks); }

  /// Entries past the array repeat its last, so that every sum is a valid address.
  template <class Task, class Locator>
  __device__ __forceinline__ void fill_tables(const Task& task, const Locator& locator) const {
    VF_UNROLL_BY(1)
    for (int e = thread_number(); e < shape.entries(); e += block_threads) {
      const bool is_row = e >= shape.columns;
      const index_t flat =
          is_row ? first_row + lesser(e - shape.columns, rows - 1) : first_column + lesser(e, columns - 1);
      const auto found = locator.locate(is_row ? shape.axes.b : shape.axes.a, flat);
      const auto origin = locator.origin();
      VF_UNROLL
      for (int c = 0; c < int{Task::channel_count}; ++c) {
        addresses(c)[e] = found.offset[c] + (is_row ? task.operands[c].address : -origin[c]);
      }
      masks()[e] = found.filled;
    }
  }
};

}  // namespace viewfuse::detail
