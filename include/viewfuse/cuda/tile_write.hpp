// Writes a tile's evaluated rows from shared memory to the destination.
#pragma once

#include <viewfuse/cuda/stage.hpp>

namespace viewfuse::detail {

/// `Words` 4-byte words from any byte offset in shared memory.
template <int Words>
__device__ __forceinline__ auto read_unaligned(const tile& t, int offset) {
  const auto* const words = t.at_byte<std::uint32_t>(offset & ~3);
  bytes<4 * Words> out;
  VF_UNROLL
  for (int k = 0; k < Words; ++k) out.words[k] = __funnelshift_r(words[k], words[k + 1], 8 * (offset & 3));
  return out;
}

/// Rows that are ranges of bytes go out in aligned chunks. With a halo, a tile owns the sectors that start in it.
__device__ __forceinline__ void write_dense_rows(const tile& t, int first_row, int element_bytes) {
  const int rows = lesser(t.shape.pass_rows, t.rows - first_row);
  const bool has_halo = t.shape.owned < t.shape.columns;
  const bool skew_start = has_halo && t.first_column > 0;
  const bool skew_end = has_halo && !t.ends_rows;
  const int length = (t.ends_rows ? t.columns : t.shape.owned) * element_bytes;
  const int sectors = (length + sector_bytes - 1) / sector_bytes + (t.shape.rows_on_sectors || skew_start ? 0 : 1);
  const int chunks = sectors * (sector_bytes / chunk_bytes);
  const int stride = block_threads / chunks;
  if (thread_number() >= stride * chunks) return;

  const int along = thread_number() % chunks * chunk_bytes;
  const index_t* const starts = t.addresses(0) + t.shape.columns + first_row;
  const index_t column = t.addresses(0)[0];
  VF_UNROLL_BY(2)
  for (int row = thread_number() / chunks; row < rows; row += stride) {
    const index_t start = starts[row] + column;
    const int behind = static_cast<int>(start) & (sector_bytes - 1);
    const int ahead = -behind & (sector_bytes - 1);
    const int end = skew_end ? length + ahead : length;
    const int from = along + (skew_start ? ahead : -behind);
    const int source = t.shape.results + row * t.shape.result_pitch;
    if (from >= 0 && from + chunk_bytes <= end) {
      memory_at<chunk>(start + from) = read_unaligned<4>(t, source + from);
      continue;
    }
    const int last = lesser(from + chunk_bytes, end);
    VF_UNROLL_BY(1)
    for (int at = greater(from, 0); at < last;) {
      if ((at - from) % 4 == 0 && at + 4 <= last) {
        memory_at<bytes<4>>(start + at) = read_unaligned<1>(t, source + at);
        at += 4;
      } else {
        memory_at<std::byte>(start + at) = *t.at_byte<std::byte>(source + at);
        ++at;
      }
    }
  }
}

/// Any other destination, or several, an element at a time.
template <class Task>
__device__ __forceinline__ void write_elements(const Task& task, const tile& t, int first_row) {
  using result = typename Task::result;
  const int rows = lesser(t.shape.pass_rows, t.rows - first_row);
  const int stride = block_threads / t.columns;
  const int column = thread_number() % t.columns;
  if (thread_number() >= stride * t.columns) return;
  VF_UNROLL_BY(1)
  for (int row = thread_number() / t.columns; row < rows; row += stride) {
    const int entry = t.shape.columns + first_row + row;
    const auto value = pun<result>(t.at_byte<bytes_of<result>>(t.shape.results + row * t.shape.result_pitch)[column]);
    for_numbers<Task::outputs>([&](auto k) {
      if (task.hidden(k, t.masks()[column] | t.masks()[entry])) return;
      const auto part = Task::template part<k>(value);
      memory_at<std::remove_const_t<decltype(part)>>(t.addresses(k)[column] + t.addresses(k)[entry]) = part;
    });
  }
}

}  // namespace viewfuse::detail
