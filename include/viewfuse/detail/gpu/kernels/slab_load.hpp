// Copies a block's slabs to shared memory. A thread takes one chunk of one line, at every few moves.
#pragma once

#include <viewfuse/detail/gpu/kernels/packet.hpp>
#include <viewfuse/detail/gpu/plan/slab_plan.hpp>

namespace viewfuse::detail {

/// A thread's chunks. Offsets count from the slab's base, and wrap round where they are outside its memory.
class chunk_column {
  using chunk = bytes<chunk_bytes>;
  struct plain_bytes {
    template <std::size_t>
    using input = std::uint8_t;
  };

 public:
  /// `offset` is that of the chunk at position 0 of the moves, and the block starts at `block_start`.
  __device__ __forceinline__ chunk_column(const slab& own, index_t base, std::uint32_t offset, int block_start,
                                          std::byte* to, const slab_plan& plan)
      : slab_(own),
        moves_(own.moves),
        whole_(own.whole_chunks),
        base_(base),
        offset_(offset),
        first_position_(block_start + own.moves.lead),
        to_(to),
        move_bytes_(plan.after_moves[1]),
        stride_(plan.loading_moves) {}

  /// Some copies may not have arrived before `await_copies`.
  __device__ __forceinline__ void copy(int first, bool is_aligned) const {
    const bool all_were_whole = is_aligned ? copy_aligned(first) : copy_realigned(first);
    if (!all_were_whole) copy_parts(first);
  }

 private:
  [[nodiscard]] __device__ __forceinline__ std::uint32_t offset_at(int move) const {
    return offset_ + moves_.offset_of(first_position_ + move);
  }
  [[nodiscard]] __device__ __forceinline__ std::byte* place_of(int move) const { return to_ + move * move_bytes_; }

  [[nodiscard]] __device__ __forceinline__ bool copy_aligned(int first) const {
    bool all_are_whole = true;
    VF_UNROLL_BY(1)
    for (int move = first; move < moves_.count; move += stride_) {
      const std::uint32_t offset = offset_at(move);
      all_are_whole &= whole_.holds(offset);
      if (whole_.holds(offset)) start_copying_chunk(place_of(move), base_ + offset);
    }
    return all_are_whole;
  }

  [[nodiscard]] __device__ __forceinline__ bool copy_realigned(int first) const {
    constexpr int batch = 3;
    bool all_are_whole = true;
    index<batch, incoming_packet<plain_bytes, chunk_bytes>> chunks;
    VF_UNROLL_BY(1)
    for (int move = first; move < moves_.count; move += batch * stride_) {
      VF_UNROLL
      for (int k = 0; k < batch; ++k) {
        const std::uint32_t offset = offset_at(move + k * stride_);
        const bool is_wanted = move + k * stride_ < moves_.count;
        all_are_whole &= whole_.holds(offset) || !is_wanted;
        if (is_wanted && whole_.holds(offset)) chunks[k].load_covering_units(base_ + offset);
      }
      VF_UNROLL
      for (int k = 0; k < batch; ++k) {
        if (k > 0 && move + k * stride_ >= moves_.count) break;
        *reinterpret_cast<chunk*>(place_of(move + k * stride_)) = chunks[k].get();
      }
    }
    return all_are_whole;
  }

  /// For the chunks at the edge of the memory, or outside it. A small operand that is broadcast has the same one at
  /// every move.
  __device__ __forceinline__ void copy_parts(int first) const {
    chunk part{};
    VF_UNROLL_BY(1)
    for (int move = first; move < moves_.count; move += stride_) {
      const std::uint32_t offset = offset_at(move);
      if (whole_.holds(offset)) continue;
      if (move == first || moves_.stride != 0) part = load_part(offset);
      *reinterpret_cast<chunk*>(place_of(move)) = part;
    }
  }

  [[nodiscard]] __device__ __forceinline__ chunk load_part(std::uint32_t offset) const {
    const offset_range& memory = slab_.memory;
    if (!memory.holds(offset) && !memory.holds(offset + chunk_bytes - 1) && memory.count >= chunk_bytes) return {};
    index<chunk_bytes, std::byte> found{};
    VF_UNROLL
    for (std::uint32_t k = 0; k < chunk_bytes; ++k) {
      if (memory.holds(offset + k)) found[k] = memory_at<const std::byte>(base_ + (offset + k));
    }
    return pun<chunk>(found);
  }

  const slab& slab_;
  slab_extent moves_;
  offset_range whole_;
  index_t base_;
  std::uint32_t offset_;
  int first_position_;
  std::byte* to_;
  int move_bytes_;
  int stride_;
};

/// `addresses` are those of the channels. Some copies may not have arrived before `await_copies`.
template <std::size_t C>
__device__ __forceinline__ void load_slabs(const index<C>& addresses, const short_fold<C>& table, const slab_plan& plan,
                                           std::byte* shared) {
  int first_move = thread_number();
  const int own_chunk = plan.move_chunks.take_remainder(first_move);
  int own_line = own_chunk;
  const int chunk = plan.line_chunks.take_remainder(own_line);
  int number = 0;
  while (chunk >= plan.slabs[number].end_chunk) ++number;
  const slab& own = plan.slabs[number];

  int block = static_cast<int>(blockIdx.x);
  std::uint32_t offset = own.offset + (chunk - own.first_chunk) * chunk_bytes;
  fill_mask filled = 0;
  int tile = 0;
  int first_line = 0;
  int block_start = 0;
  VF_UNROLL_BY(1)
  for (int k = 0; k < plan.walk.count; ++k) {
    const walk_axis& a = plan.walk.axes[k];
    const int far = a.far.take_remainder(block);
    if (k == plan.tiled_axis) tile = far;
    if (k == plan.lines_axis) first_line = far * static_cast<int>(a.far_step);
    if (k == plan.walk.walked) block_start = far * plan.walk.moves;
    if ((plan.outer_axes >> k & 1) == 0) continue;
    const auto& found = table.pieces[table.piece_at(a.first_piece, far)];
    offset += found.lines[own.channel].offset + found.lines[own.channel].slope * far;
    filled |= found.filled;
  }

  const bool is_read = (filled & own.guards) == 0 && own.first_tile <= tile && tile <= own.last_tile;
  if (!is_read || own_line >= own.lines.count || first_move >= plan.loading_moves) return;
  offset += tile * own.tile_stride + own.lines.offset_of(first_line + own.lines.lead + own_line);
  chunk_column(own, addresses[own.channel] + own.base, offset, block_start, shared + own_chunk * chunk_bytes, plan)
      .copy(first_move, plan.is_aligned);
}

}  // namespace viewfuse::detail
