// Brings the bytes that a tile reads to shared memory in aligned 16-byte chunks, whatever their order and alignment.
// A GPU keeps a limited number of loads in flight, so narrow ones cannot reach the bandwidth of a copy.
#pragma once

#include <viewfuse/cuda/tile.hpp>

namespace viewfuse::detail {

using chunk = bytes<chunk_bytes>;

__device__ __forceinline__ void start_copy(chunk* to_shared, const chunk* from_global) {
#if __CUDA_ARCH__ >= 800
  const auto to = static_cast<unsigned>(__cvta_generic_to_shared(to_shared));
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from_global) : "memory");
#else
  *to_shared = *from_global;
#endif
}

__device__ __forceinline__ void finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/// One thread's entry in a table whose neighbouring entries are being grouped wherever they lie close in memory.
class grouped_entry {
 public:
  /// Step 1: marks the entries that start a group. Every thread takes part in every step, with a barrier between.
  __device__ __forceinline__ grouped_entry(staging_scratch::table& groups, const index_t* table, int entries, int entry,
                                           int gap)
      : groups_(groups), table_(table), entry_(entry), active_(entry < entries) {
    bool starts = false;
    if (active_) {
      const index_t before = entry == 0 ? INT32_MAX : table[entry - 1] - table[entry];
      const index_t after = entry + 1 == entries ? INT32_MAX : table[entry + 1] - table[entry];
      starts = entry == 0 || magnitude(before) > gap;
      const bool ends = entry + 1 == entries || magnitude(after) > gap;
      turns_ = !starts && (ends || (before != 0 && (before > 0 ? after >= 0 : after <= 0)));
      groups.low[entry] = groups.high[entry] = 0;
    }
    const std::uint32_t marks = __ballot_sync(~0U, starts);
    if (entry % warp_threads == 0) groups.starts[entry / warp_threads] = marks;
    if (entry == 0) groups.count = 0;
  }

  /// Step 2: finds each group's extent. Only an entry where the table turns round can be an extreme.
  __device__ __forceinline__ void measure() {
    if (!active_) return;
    int word = entry_ / warp_threads;
    std::uint32_t marks = groups_.starts[word] & ~0U >> (31 - entry_ % warp_threads);
    while (marks == 0) marks = groups_.starts[--word];
    leader_ = word * warp_threads + 31 - __clz(static_cast<int>(marks));
    from_leader_ = static_cast<int>(table_[entry_] - table_[leader_]);
    if (turns_ && from_leader_ < 0) atomicMin(&groups_.low[leader_], from_leader_);
    if (turns_ && from_leader_ > 0) atomicMax(&groups_.high[leader_], from_leader_);
  }

  [[nodiscard]] __device__ __forceinline__ bool active() const { return active_; }
  [[nodiscard]] __device__ __forceinline__ bool leads() const { return active_ && leader_ == entry_; }

  /// For a leader: where its group starts, counted from `phase` and rounded down to a chunk.
  [[nodiscard]] __device__ __forceinline__ index_t start(index_t phase) const {
    return (table_[entry_] + groups_.low[entry_] + phase) & -index_t{chunk_bytes};
  }
  [[nodiscard]] __device__ __forceinline__ int width(index_t phase) const {
    return static_cast<int>(table_[entry_] + groups_.high[entry_] + phase - start(phase));
  }

  /// For a leader: notes the group's slot, and how far its own entry lies into it.
  __device__ __forceinline__ void settle(int slot, index_t phase) const {
    groups_.high[entry_] = slot << slot_shift | static_cast<int>(table_[entry_] + phase - start(phase));
  }
  /// The entry's offset in the buffer, once its leader has settled.
  [[nodiscard]] __device__ __forceinline__ int offset(int slot_bytes) const {
    const int settled = groups_.high[leader_];
    return (settled >> slot_shift) * slot_bytes + (settled & ((1 << slot_shift) - 1)) + from_leader_;
  }

 private:
  static constexpr int slot_shift = 18;
  staging_scratch::table& groups_;
  const index_t* table_;
  int entry_;
  bool active_;
  bool turns_ = false;
  int leader_ = 0;
  int from_leader_ = 0;
};

/// The first and last chunks of a buffer may overhang it.
__device__ inline __attribute__((noinline)) void copy_inside(chunk* to, index_t address, byte_range span) {
  VF_UNROLL_BY(1)
  for (index_t at = greater(address, span.begin); at < lesser(address + chunk_bytes, span.end); ++at) {
    reinterpret_cast<std::byte*>(to)[at - address] = memory_at<const std::byte>(at);
  }
}

/// Starts staging one input, and points its tables at the buffer. Returns false, with the tables as they were, if this
/// tile is more scattered than the planner allowed for. The caller ends with `finish_copies` and a barrier.
__device__ __forceinline__ bool stage(const tile& t, const staging& plan, const operand& in, int channel, int input) {
  auto& scratch = *t.at_byte<staging_scratch>(t.shape.results);
  const int first_line = plan.lines_are_columns ? 0 : t.shape.columns;
  const int first_segment = plan.lines_are_columns ? t.shape.columns : 0;
  const int line_entries = plan.lines_are_columns ? t.shape.columns : t.shape.rows;
  index_t* const table = t.addresses(channel);

  // The two tables start on different warps.
  const int line_entry = thread_number();
  const int segment_entry = (thread_number() + block_threads / 2) % block_threads;
  grouped_entry line(scratch.lines, table + first_line, line_entries, line_entry, plan.line_gap);
  grouped_entry segment(scratch.segments, table + first_segment, t.shape.entries() - line_entries, segment_entry,
                        plan.segment_gap);
  if (thread_number() == 0) scratch.line_width = 0;
  __syncthreads();
  line.measure();
  segment.measure();
  __syncthreads();

  // Counting from the first segment spares it, often the only one, a chunk of slack.
  const index_t phase = table[first_segment] + scratch.segments.low[0];
  if (line.leads()) {
    const int slot = atomicAdd(&scratch.lines.count, 1);
    scratch.lines.address[slot] = line.start(phase);
    atomicMax(&scratch.line_width, line.width(phase) + in.size);
    line.settle(slot, phase);
  }
  __syncthreads();
  if (segment.leads()) {
    const int chunks = (segment.width(-phase) + scratch.line_width + chunk_bytes - 1) / chunk_bytes;
    const int slot = atomicAdd(&scratch.segments.count, chunks);
    const index_t start = segment.start(-phase);
    VF_UNROLL_BY(1)
    for (int k = 0; k < chunks && slot + k < block_threads; ++k)
      scratch.segments.address[slot + k] = start + k * chunk_bytes;
    segment.settle(lesser(slot, block_threads), -phase);
  }
  __syncthreads();

  const int chunks = scratch.segments.count;
  const int lines = scratch.lines.count;
  const int pitch = (chunks | 1) * chunk_bytes;  // odd, to spread the lines over the banks
  if (chunks > block_threads || lines * pitch > plan.capacity) return false;

  const int stride = block_threads / chunks;
  const int column = thread_number() % chunks;
  const index_t along = scratch.segments.address[column];
  if (thread_number() < stride * chunks) {
    VF_UNROLL_BY(2)
    for (int k = thread_number() / chunks; k < lines; k += stride) {
      const index_t from = scratch.lines.address[k] + along;
      chunk* const to = t.at_byte<chunk>(plan.buffer + k * pitch) + column;
      if (from >= in.span.begin && from <= in.span.end - chunk_bytes) {
        start_copy(to, &memory_at<const chunk>(from));
      } else {
        copy_inside(to, from, in.span);
      }
    }
  }

  const auto redirect = [&](int entry, int offset) {
    t.staged(input)[entry] = offset;
    table[entry] = offset + (entry >= t.shape.columns ? reinterpret_cast<index_t>(t.shared) : 0);
  };
  if (line.active()) redirect(first_line + line_entry, plan.buffer + line.offset(pitch));
  if (segment.active()) redirect(first_segment + segment_entry, segment.offset(chunk_bytes));
  return true;
}

}  // namespace viewfuse::detail
