// Writes a tile's results from shared memory to the destination.
#pragma once

#include <viewfuse/cuda/stage.hpp>

namespace viewfuse::detail {

/// `Words` 4-byte words from shared memory, at an offset that is a multiple of `Alignment`.
template <int Words, int Alignment>
__device__ __forceinline__ auto read_words(const tile& t, int offset) {
  const auto* const words = t.at_byte<std::uint32_t>(offset & ~3);
  bytes<4 * Words> out;
  VF_UNROLL
  for (int k = 0; k < Words; ++k)
    out.words[k] = Alignment >= 4 ? words[k] : __funnelshift_r(words[k], words[k + 1], 8 * offset);
  return out;
}

/// Rows that are ranges of bytes go out in aligned chunks. With a halo, a tile owns the sectors that start in it.
template <class Element>
__device__ __forceinline__ void write_dense_rows(const tile& t) {
  constexpr int alignment = alignof(Element);
  const bool has_halo = t.shape.owned < t.shape.columns;
  const bool skew_start = has_halo && t.first_column > 0;
  const bool skew_end = has_halo && !t.ends_rows;
  const int length = (t.ends_rows ? t.columns : t.shape.owned) * int{sizeof(Element)};
  const index_t* const row_addresses = t.addresses(0) + t.shape.columns;
  const index_t column_offset = t.addresses(0)[0];

  int first_row = thread_number();
  const int along = t.shape.row_chunks.take_remainder(first_row) * chunk_bytes;
  int stride = block_threads;
  t.shape.row_chunks.take_remainder(stride);
  VF_UNROLL_BY(2)
  for (int row = first_row < stride ? first_row : t.rows; row < t.rows; row += stride) {
    const index_t start = row_addresses[row] + column_offset;
    const int ahead = -static_cast<int>(start) & (sector_bytes - 1);
    const int from = along + (skew_start ? ahead : -(-ahead & (sector_bytes - 1)));
    if (from >= 0 && from + chunk_bytes <= length + (skew_end ? ahead : 0)) {
      memory_at<chunk>(start + from) = read_words<4, alignment>(t, t.result_row(row) + from);
    }
  }

  // That leaves less than a chunk at each end of a row of the array: a thread takes each.
  if ((skew_start || t.shape.rows_on_sectors) && (skew_end || (length % chunk_bytes == 0 && t.shape.rows_on_sectors)))
    return;
  VF_UNROLL_BY(1)
  for (int end = thread_number(); end < 2 * t.rows; end += block_threads) {
    const bool is_tail = end >= t.rows;
    const int row = is_tail ? end - t.rows : end;
    if (is_tail ? skew_end : skew_start) continue;
    const index_t start = row_addresses[row] + column_offset;
    const int phase = static_cast<int>(start) & (sector_bytes - 1);
    const int head = lesser(-phase & (skew_start ? sector_bytes - 1 : chunk_bytes - 1), length);
    const int last = is_tail ? length : head;
    VF_UNROLL_BY(1)
    for (int at = is_tail ? greater(length - ((phase + length) & (chunk_bytes - 1)), head) : 0; at < last;) {
      if (alignment >= 4 || ((phase + at) % 4 == 0 && at + 4 <= last)) {
        memory_at<bytes<4>>(start + at) = read_words<1, alignment>(t, t.result_row(row) + at);
        at += 4;
      } else {
        memory_at<bytes<alignment>>(start + at) = *t.at_byte<bytes<alignment>>(t.result_row(row) + at);
        at += alignment;
      }
    }
  }
}

/// Any other destination, or several, an element at a time.
template <class Task>
__device__ __forceinline__ void write_elements(const Task& task, const tile& t) {
  using result = typename Task::result;
  const int column = thread_number() & (t.shape.columns - 1);
  const int log_columns = 31 - __clz(t.shape.columns);
  if (column >= t.columns) return;
  VF_UNROLL_BY(1)
  for (int row = thread_number() >> log_columns; row < t.rows; row += block_threads >> log_columns) {
    const int entry = t.shape.columns + row;
    const auto value = pun<result>(t.at_byte<bytes_of<result>>(t.result_row(row))[column]);
    for_numbers<Task::outputs>([&](auto k) {
      if (task.hidden(k, t.masks()[column] | t.masks()[entry])) return;
      const auto part = Task::template part<k>(value);
      memory_at<std::remove_const_t<decltype(part)>>(t.addresses(k)[column] + t.addresses(k)[entry]) = part;
    });
  }
}

}  // namespace viewfuse::detail
