// Writes a tile's results from shared memory to the destination.
#pragma once

#include <viewfuse/detail/gpu/kernels/tile.hpp>

namespace viewfuse::detail {

using chunk = bytes<chunk_bytes>;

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

/// Writes rows that are ranges of bytes in aligned chunks. A sector that two rows or two tiles share would cost a read
/// of memory if each wrote its part, so the first writes all of it, from a margin, and the second skips it.
template <class Element, int Word>
class dense_writer {
  static constexpr int alignment = alignof(Element);
  static constexpr fill_mask skips_first_sector = 1;
  static constexpr fill_mask finishes_last_sector = 2;

 public:
  __device__ __forceinline__ explicit dense_writer(const tile& t)
      : tile_(t),
        length_((t.ends_rows ? t.columns : t.shape.owned) * int{sizeof(Element)}),
        column_offset_(t.addresses(0)[0]) {
    if (t.shape.owned < t.shape.columns)
      sharing_ = (t.first_column > 0 ? skips_first_sector : 0) | (t.ends_rows ? 0 : finishes_last_sector);
  }

  __device__ __forceinline__ void run() const {
    if (tile_.shape.rows_on_sectors) {
      write_aligned_chunks();
    } else if (tile_.shape.joins_rows) {
      copy_margins_from_next_rows();
      __syncthreads();
      write_chunks([&](int row) { return noted_sharing(row); });
    } else {
      write_chunks([&](int /*row*/) { return sharing_; });
    }
    const bool whole_chunks = tile_.shape.rows_on_sectors && length_ % chunk_bytes == 0;
    if (!whole_chunks && sharing_ != (skips_first_sector | finishes_last_sector)) write_ends();
  }

 private:
  [[nodiscard]] __device__ __forceinline__ index_t start_of(int row) const {
    return tile_.addresses(0)[tile_.shape.columns + row] + column_offset_;
  }
  /// Joined rows keep this where their masks were.
  [[nodiscard]] __device__ __forceinline__ fill_mask& noted_sharing(int row) const {
    return tile_.masks()[tile_.shape.columns + row];
  }
  [[nodiscard]] __device__ __forceinline__ fill_mask sharing(int row) const {
    return tile_.shape.joins_rows ? noted_sharing(row) : sharing_;
  }

  /// Where short rows follow one another in memory, forwards or backwards, each takes the start of the next as its
  /// margin.
  __device__ __forceinline__ void copy_margins_from_next_rows() const {
    VF_UNROLL_BY(1)
    for (int row = thread_number(); row < tile_.rows; row += block_threads) {
      const index_t up = row > 0 ? start_of(row - 1) - start_of(row) : 0;
      const index_t down = row + 1 < tile_.rows ? start_of(row + 1) - start_of(row) : 0;
      const bool has_next = up == length_ || down == length_;
      noted_sharing(row) =
          (up == -length_ || down == -length_ ? skips_first_sector : 0) | (has_next ? finishes_last_sector : 0);
      if (!has_next) continue;
      // Single bytes complete the row's last word, and whole words follow.
      const int from = tile_.result_row(down == length_ ? row + 1 : row - 1);
      const int to = tile_.result_row(row) + length_;
      const int odd = alignment >= 4 ? 0 : -length_ & 3;
      VF_UNROLL_BY(1)
      for (int k = 0; k < odd; ++k) *tile_.at_byte<std::byte>(to + k) = *tile_.at_byte<std::byte>(from + k);
      constexpr int words = sector_bytes / 4;
      const auto margin = *tile_.at_byte<index<words, std::uint32_t>>(from);
      VF_UNROLL
      for (int k = 0; k < words; ++k)
        tile_.at_byte<std::uint32_t>(to + odd)[k] =
            __funnelshift_r(margin[k], margin[lesser(k + 1, words - 1)], 8 * odd);
    }
  }

  /// Calls `visit(row, along)` for this thread's place in each of its rows.
  template <class Visit>
  __device__ __forceinline__ void for_each_chunk(const Visit& visit) const {
    int first_row = thread_number();
    const int along = tile_.shape.row_chunks.take_remainder(first_row) * chunk_bytes;
    if (first_row >= tile_.shape.rows_at_once) return;  // too few threads are left for a whole row
    VF_UNROLL_BY(2)
    for (int row = first_row; row < tile_.rows; row += tile_.shape.rows_at_once) visit(row, along);
  }

  __device__ __forceinline__ void write_aligned_chunks() const {
    using stored = bytes<chunk_bytes, natural_alignment(Word * sizeof(Element))>;
    for_each_chunk([&](int row, int along) {
      if (along + chunk_bytes <= length_)
        memory_at<chunk>(start_of(row) + along) = pun<chunk>(*tile_.at_byte<stored>(tile_.result_row(row) + along));
    });
  }

  template <class Sharing>
  __device__ __forceinline__ void write_chunks(const Sharing& sharing) const {
    for_each_chunk([&](int row, int along) {
      const index_t start = start_of(row);
      const int phase = static_cast<int>(start) & (sector_bytes - 1);
      const bool skips = (sharing(row) & skips_first_sector) != 0;
      const bool finishes = (sharing(row) & finishes_last_sector) != 0;
      const int first_sector = skips ? bytes_to_next(sector_bytes, phase) : -phase;  // from the row's start
      const int from = first_sector + along;
      const int end = length_ + (finishes ? bytes_to_next(sector_bytes, phase + length_) : 0);
      if (from >= 0 && from + chunk_bytes <= end)
        memory_at<chunk>(start + from) = read_words<4, alignment>(tile_, tile_.result_row(row) + from);
    });
  }

  /// Less than a chunk is left at each end of a row that shares nothing there. A thread takes each.
  __device__ __forceinline__ void write_ends() const {
    VF_UNROLL_BY(1)
    for (int end = thread_number(); end < 2 * tile_.rows; end += block_threads) {
      const bool is_tail = end >= tile_.rows;
      const int row = is_tail ? end - tile_.rows : end;
      if ((sharing(row) & (is_tail ? finishes_last_sector : skips_first_sector)) != 0) continue;
      const int phase = static_cast<int>(start_of(row)) & (sector_bytes - 1);
      const int first_unit = (sharing(row) & skips_first_sector) != 0 ? sector_bytes : chunk_bytes;
      const int head_end = lesser(bytes_to_next(first_unit, phase), length_);
      const int tail_begin = greater(length_ - ((phase + length_) & (chunk_bytes - 1)), head_end);
      write_few_bytes(row, is_tail ? tail_begin : 0, is_tail ? length_ : head_end);
    }
  }

  /// Bytes [begin, end) of a row, in words where they are aligned.
  __device__ __forceinline__ void write_few_bytes(int row, int begin, int end) const {
    const index_t start = start_of(row);
    VF_UNROLL_BY(1)
    for (int at = begin; at < end;) {
      const bool has_word = alignment >= 4 || ((start + at) % 4 == 0 && at + 4 <= end);
      if (has_word) {
        memory_at<bytes<4>>(start + at) = read_words<1, alignment>(tile_, tile_.result_row(row) + at);
      } else {
        memory_at<bytes<alignment>>(start + at) = *tile_.at_byte<bytes<alignment>>(tile_.result_row(row) + at);
      }
      at += has_word ? 4 : alignment;
    }
  }

  /// From an offset up to a multiple of `unit`, a power of two.
  __device__ __forceinline__ static int bytes_to_next(int unit, int offset) { return -offset & (unit - 1); }

  const tile& tile_;
  int length_;
  index_t column_offset_;
  fill_mask sharing_ = 0;
};

/// Any other destination, an element at a time.
template <class Task>
__device__ __forceinline__ void write_elements(const Task& task, const tile& t) {
  using result = bytes_of<typename Task::result>;
  const int column = thread_number() & (t.shape.columns - 1);
  const int log_columns = log2_of(t.shape.columns);
  if (column >= t.columns) return;
  VF_UNROLL_BY(1)
  for (int row = thread_number() >> log_columns; row < t.rows; row += block_threads >> log_columns) {
    const int entry = t.shape.columns + row;
    if (task.hidden(0, t.masks()[column] | t.masks()[entry])) continue;
    memory_at<result>(t.addresses(0)[column] + t.addresses(0)[entry]) = t.at_byte<result>(t.result_row(row))[column];
  }
}

}  // namespace viewfuse::detail
