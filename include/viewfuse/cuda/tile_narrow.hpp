// Moves a tile of elements of 1, 2 or 3 bytes into shared memory eight at a time. A GPU keeps only so many loads in
// flight, so loads of one such element a lane cannot reach the bandwidth of a copy.
#pragma once

#include <viewfuse/cuda/packet.hpp>

namespace viewfuse::detail {

/// The side of the tile that the lanes lie along is taken in octets. Those that are contiguous in the source are loaded
/// whole; the few that a bend cuts are done afterwards, an element a lane.
template <class Task>
class narrow_mover {
  using element = bytes_of<typename Task::result>;
  using packet = bytes<octet * sizeof(element)>;
  static constexpr int word = facts_of<Task>.word;
  using square_row = bytes<word * sizeof(element)>;
  using square = index<word, square_row>;

 public:
  __device__ __forceinline__ narrow_mover(const Task& task, const tile& t)
      : span_(task.operands[1].span),
        tile_(t),
        on_rows_(t.shape.lanes_on_rows),
        kinds_(*t.at_byte<octet_kinds>(t.shape.octets)) {}

  __device__ __forceinline__ void run() const {
    if (thread_number() < warp_threads) classify();
    __syncthreads();
    on_rows_ ? move_whole_octets<true>() : move_whole_octets<false>();
    move_broken_octets();
  }

 private:
  [[nodiscard]] __device__ __forceinline__ int first_lane_entry() const { return on_rows_ ? tile_.shape.columns : 0; }
  [[nodiscard]] const __device__ __forceinline__ index_t* lane_side() const {
    return tile_.addresses(1) + first_lane_entry();
  }
  [[nodiscard]] const __device__ __forceinline__ index_t* walked_side() const {
    return tile_.addresses(1) + (on_rows_ ? 0 : tile_.shape.columns);
  }
  [[nodiscard]] __device__ __forceinline__ int walked_length() const { return on_rows_ ? tile_.columns : tile_.rows; }

  /// A lane an octet. One that is wholly filled, or past the array, is of no kind.
  __device__ __forceinline__ void classify() const {
    const int first = thread_number() * octet;
    bool rises = true;
    bool falls = true;
    bool wanted = false;
    if (first < (on_rows_ ? tile_.rows : tile_.columns)) {
      VF_UNROLL
      for (int k = 0; k < octet; ++k) {
        const index_t distance = lane_side()[first + k] - lane_side()[first];
        rises &= distance == k * int{sizeof(element)};
        falls &= distance == -k * int{sizeof(element)};
        wanted |= tile_.masks()[first_lane_entry() + first + k] == 0;
      }
    }
    const octet_kinds kinds{__ballot_sync(~0U, wanted && (rises || falls)), __ballot_sync(~0U, falls),
                            __ballot_sync(~0U, wanted && !rises && !falls)};
    if (thread_number() == 0) kinds_ = kinds;
  }

  /// A thread keeps to one octet, and walks the other side a word at a time.
  template <bool OnRows>
  __device__ __forceinline__ void move_whole_octets() const {
    const int log_lanes = log2_of((OnRows ? tile_.shape.rows : tile_.shape.columns) / octet);
    const int lane = thread_number() & ((1 << log_lanes) - 1);
    if ((kinds_.whole >> lane & 1) == 0) return;
    const bool falling = (kinds_.falling >> lane & 1) != 0;
    const index_t lowest = lane_side()[lane * octet + (falling ? octet - 1 : 0)];

    VF_UNROLL_BY(1)
    for (int first = (thread_number() >> log_lanes) * word; first < walked_length();
         first += (block_threads >> log_lanes) * word) {
      index<word, incoming_packet<Task, 0, octet>> incoming;
      VF_UNROLL
      for (int k = 0; k < word; ++k) incoming[k].load_neighbours(lowest + walked_side()[first + k], span_);
      index<word, packet> packets;
      VF_UNROLL
      for (int k = 0; k < word; ++k) packets[k] = incoming[k].get(falling);

      VF_UNROLL
      for (int w = 0; w < octet / word; ++w) {
        square cells;
        VF_UNROLL
        for (int k = 0; k < word; ++k) cells[k] = pun<index<octet / word, square_row>>(packets[k])[w];
        if constexpr (OnRows) cells = transposed(cells);
        const int along = lane * octet + w * word;
        VF_UNROLL
        for (int k = 0; k < word; ++k) {
          tile_.at_byte<square_row>(tile_.result_row((OnRows ? along : first) + k))[(OnRows ? first : along) / word] =
              cells[k];
        }
      }
    }
  }

  __device__ __forceinline__ static square transposed(const square& cells) {
    if constexpr (sizeof(element) == 1) {  // in 8 instructions, where the compiler finds 20
      const auto rows = pun<index<4, std::uint32_t>>(cells);
      const index<2, std::uint32_t> left{__byte_perm(rows[0], rows[1], 0x5140), __byte_perm(rows[2], rows[3], 0x5140)};
      const index<2, std::uint32_t> right{__byte_perm(rows[0], rows[1], 0x7362), __byte_perm(rows[2], rows[3], 0x7362)};
      return pun<square>(
          index<4, std::uint32_t>{__byte_perm(left[0], left[1], 0x5410), __byte_perm(left[0], left[1], 0x7632),
                                  __byte_perm(right[0], right[1], 0x5410), __byte_perm(right[0], right[1], 0x7632)});
    } else {
      const auto rows = pun<index<word * word, element>>(cells);
      index<word * word, element> columns;
      VF_UNROLL
      for (int k = 0; k < word * word; ++k) columns[k] = rows[k % word * word + k / word];
      return pun<square>(columns);
    }
  }

  __device__ __forceinline__ void move_broken_octets() const {
    VF_UNROLL_BY(1)
    for (std::uint32_t left = kinds_.broken; left != 0; left &= left - 1) {
      const int entry = (__ffs(static_cast<int>(left)) - 1) * octet + thread_number() % octet;
      const index_t start = lane_side()[entry];
      const int cell = on_rows_ ? tile_.result_row(entry) : tile_.result_row(0) + entry * int{sizeof(element)};
      const int step = on_rows_ ? int{sizeof(element)} : tile_.shape.result_pitch;
      constexpr int stride = block_threads / octet;
      VF_UNROLL_BY(1)
      for (int first = thread_number() / octet; first < walked_length(); first += 2 * stride) {
        const int second = first + stride < walked_length() ? first + stride : first;
        const element a = Task::template load<0>(start + walked_side()[first]);
        const element b = Task::template load<0>(start + walked_side()[second]);
        *tile_.at_byte<element>(cell + first * step) = a;
        *tile_.at_byte<element>(cell + second * step) = b;
      }
    }
  }

  const byte_range& span_;
  const tile& tile_;
  bool on_rows_;
  octet_kinds& kinds_;
};

}  // namespace viewfuse::detail
