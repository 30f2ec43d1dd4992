// Moves a tile of elements of 1, 2 or 3 bytes into shared memory eight at a time. A GPU keeps only so many loads in
// flight, so loads of one such element a lane cannot reach the bandwidth of a copy.
#pragma once

#include <viewfuse/detail/gpu/kernels/packet.hpp>
#include <viewfuse/detail/gpu/kernels/tile.hpp>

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
  // Masks over `entry_kinds`.
  static constexpr std::uint32_t entries_of_octet = (1 << octet) - 1;
  static constexpr std::uint32_t steps_of_octet = entries_of_octet >> 1;

 public:
  __device__ __forceinline__ narrow_mover(const Task& task, const tile& t)
      : span_(task.last_span), tile_(t), on_rows_(t.shape.lanes_on_rows) {}

  /// Each warp compares the entries that it has just put in the tables. A barrier must follow.
  __device__ __forceinline__ void classify_entries() const {
    const int entry = (thread_number() - first_lane_entry()) & (block_threads - 1);
    const int length = on_rows_ ? tile_.rows : tile_.columns;
    __syncwarp();
    if (entry / warp_threads * warp_threads >= lane_side_size()) return;
    const bool inside = entry + 1 < length && entry % octet != octet - 1;
    const index_t step = inside ? lane_side()[entry + 1] - lane_side()[entry] : 0;
    const entry_kinds found{__ballot_sync(~0U, step == index_t{sizeof(element)}),
                            __ballot_sync(~0U, step == -index_t{sizeof(element)}),
                            __ballot_sync(~0U, entry < length && tile_.masks()[first_lane_entry() + entry] == 0)};
    if (entry % warp_threads == 0) tile_.at_byte<entry_kinds>(tile_.shape.shared.kinds)[entry / warp_threads] = found;
  }

  __device__ __forceinline__ void run() const {
    // A thread keeps to one octet.
    const int octets = lane_side_size() >> 3;
    const int own = thread_number() % warp_threads & (octets - 1);
    const entry_kinds kinds = tile_.at_byte<entry_kinds>(tile_.shape.shared.kinds)[own * octet / warp_threads];
    const int first_bit = own * octet % warp_threads;
    const bool falling = (~kinds.falls >> first_bit & steps_of_octet) == 0;
    const bool contiguous = falling || (~kinds.rises >> first_bit & steps_of_octet) == 0;
    const bool wanted = (kinds.wanted >> first_bit & entries_of_octet) != 0;
    const std::uint32_t broken = __ballot_sync(~0U, wanted && !contiguous) & ~0U >> (warp_threads - octets);
    if (wanted && contiguous) {
      on_rows_ ? move_whole_octets<true>(own, log2_of(octets), falling)
               : move_whole_octets<false>(own, log2_of(octets), falling);
    }
    move_broken_octets(broken);
  }

 private:
  [[nodiscard]] __device__ __forceinline__ int lane_side_size() const {
    return on_rows_ ? tile_.shape.rows : tile_.shape.columns;
  }
  [[nodiscard]] __device__ __forceinline__ int first_lane_entry() const { return on_rows_ ? tile_.shape.columns : 0; }
  [[nodiscard]] const __device__ __forceinline__ index_t* lane_side() const {
    return tile_.addresses(1) + first_lane_entry();
  }
  [[nodiscard]] const __device__ __forceinline__ index_t* walked_side() const {
    return tile_.addresses(1) + (on_rows_ ? 0 : tile_.shape.columns);
  }
  [[nodiscard]] __device__ __forceinline__ int walked_length() const { return on_rows_ ? tile_.columns : tile_.rows; }

  /// Walks the other side a word at a time.
  template <bool OnRows>
  __device__ __forceinline__ void move_whole_octets(int own, int log_octets, bool falling) const {
    const index_t lowest = lane_side()[own * octet + (falling ? octet - 1 : 0)];
    // A falling octet of rows is stored from its last row up, which spares turning it round.
    const int pitch = OnRows && falling ? -tile_.shape.shared.result_pitch : tile_.shape.shared.result_pitch;
    const int own_start = OnRows ? tile_.result_row(own * octet + (falling ? octet - 1 : 0))
                                 : tile_.shape.shared.results + own * int{sizeof(packet)};
    const index_t* const walked = tile_.addresses(1) + (OnRows ? 0 : tile_.shape.columns);
    const int length = OnRows ? tile_.columns : tile_.rows;
    VF_UNROLL_BY(1)
    for (int first = (thread_number() >> log_octets) * word; first < length;
         first += (block_threads >> log_octets) * word) {
      const auto packets = load_octets(lowest, walked + first, !OnRows && falling);
      const int corner = own_start + first * (OnRows ? int{sizeof(element)} : pitch);
      VF_UNROLL
      for (int w = 0; w < octet / word; ++w) {
        square cells;
        VF_UNROLL
        for (int k = 0; k < word; ++k) cells[k] = pun<index<octet / word, square_row>>(packets[k])[w];
        if constexpr (OnRows) cells = transposed(cells);
        VF_UNROLL
        for (int k = 0; k < word; ++k)
          tile_.at_byte<square_row>(corner + (OnRows ? w * word + k : k) * pitch)[OnRows ? 0 : w] = cells[k];
      }
    }
  }

  [[nodiscard]] __device__ __forceinline__ index<word, packet> load_octets(index_t lowest, const index_t* walked,
                                                                           bool falling) const {
    using incoming_octet = incoming_packet<Task, octet, sizeof(element) == 1 ? 4 : 8>;
    auto addresses = pun<index<word>>(*reinterpret_cast<const bytes<word * sizeof(index_t)>*>(walked));
    bool may_overhang = false;
    VF_UNROLL
    for (index_t& address : addresses) {
      address += lowest;
      may_overhang |= incoming_octet::may_overhang(address, span_);
    }
    index<word, incoming_octet> incoming;
    if (may_overhang) {
      VF_UNROLL
      for (int k = 0; k < word; ++k) incoming[k].gather_neighbours(addresses[k]);
    } else {
      VF_UNROLL
      for (int k = 0; k < word; ++k) incoming[k].load_covering_units(addresses[k]);
    }
    index<word, packet> packets;
    VF_UNROLL
    for (int k = 0; k < word; ++k) packets[k] = incoming[k].get(falling);
    return packets;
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

  /// An element a lane, and four steps of the walk at once.
  __device__ __forceinline__ void move_broken_octets(std::uint32_t broken) const {
    constexpr int batch = 4;
    const int step = on_rows_ ? int{sizeof(element)} : tile_.shape.shared.result_pitch;
    VF_UNROLL_BY(1)
    for (; broken != 0; broken &= broken - 1) {
      const int entry = (__ffs(static_cast<int>(broken)) - 1) * octet + thread_number() % octet;
      const index_t start = lane_side()[entry];
      const int cell = on_rows_ ? tile_.result_row(entry) : tile_.result_row(0) + entry * int{sizeof(element)};
      VF_UNROLL_BY(1)
      for (int first = thread_number() / octet * batch; first < walked_length();
           first += block_threads / octet * batch) {
        index<batch, element> loaded;
        VF_UNROLL
        for (int k = 0; k < batch; ++k) loaded[k] = Task::template load<0>(start + walked_side()[first + k]);
        VF_UNROLL
        for (int k = 0; k < batch; ++k) *tile_.at_byte<element>(cell + (first + k) * step) = loaded[k];
      }
    }
  }

  const byte_range& span_;
  const tile& tile_;
  bool on_rows_;
};

}  // namespace viewfuse::detail
