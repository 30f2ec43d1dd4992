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
      : groups_(groups), entry_(entry), active_(entry < entries), alone_(gap == 0), leader_(entry) {
    if (entry == 0) groups.count = 0;
    if (entry / warp_threads * warp_threads >= entries) return;
    own_ = table[lesser(entry, entries - 1)];
    if (alone_) return;
    const auto near = [&](index_t distance) { return static_cast<std::uint64_t>(distance + gap) <= 2U * gap; };
    const index_t before = table[lesser(greater(entry - 1, 0), entries - 1)] - own_;
    const index_t after = table[lesser(entry + 1, entries - 1)] - own_;
    const bool starts = entry == 0 || !near(before);
    turns_ = !starts && (!near(after) || (before != 0 && static_cast<int>(before) * static_cast<int>(after) >= 0));
    groups.low[entry] = groups.high[entry] = 0;
    const std::uint32_t marks = __ballot_sync(~0U, starts);
    if (entry % warp_threads == 0) groups.starts[entry / warp_threads] = marks;
  }

  /// Step 2: finds each group's extent. Only an entry where the table turns round can be an extreme.
  __device__ __forceinline__ void measure(const index_t* table) {
    if (!active_ || alone_) return;
    int word = entry_ / warp_threads;
    std::uint32_t marks = groups_.starts[word] & ~0U >> (31 - entry_ % warp_threads);
    while (marks == 0) marks = groups_.starts[--word];
    leader_ = word * warp_threads + 31 - __clz(static_cast<int>(marks));
    from_leader_ = static_cast<int>(own_ - table[leader_]);
    if (turns_ && from_leader_ < 0) atomicMin(&groups_.low[leader_], from_leader_);
    if (turns_ && from_leader_ > 0) atomicMax(&groups_.high[leader_], from_leader_);
  }

  [[nodiscard]] __device__ __forceinline__ bool active() const { return active_; }
  [[nodiscard]] __device__ __forceinline__ bool leads() const { return active_ && leader_ == entry_; }

  /// For a leader: the bytes that its group covers once `phase` is added, from the start of a chunk.
  struct cover {
    index_t start;
    int width;  ///< up to the highest entry
    int own;    ///< up to the leader's
  };
  [[nodiscard]] __device__ __forceinline__ cover covered(index_t phase) const {
    const int low = alone_ ? 0 : groups_.low[entry_];
    const int own = static_cast<int>((own_ + phase + low) & (chunk_bytes - 1)) - low;
    return {own_ + phase - own, own + (alone_ ? 0 : groups_.high[entry_]), own};
  }

  /// For a leader: takes `count` slots. Lines that stand alone keep their order.
  [[nodiscard]] __device__ __forceinline__ int claim(int count) const {
    return alone_ ? entry_ : atomicAdd(&groups_.count, count);
  }

  /// For a leader: notes the group's slot, and how far its own entry lies into it.
  __device__ __forceinline__ void settle(int slot, int own) const { groups_.high[entry_] = slot << slot_shift | own; }

  /// The entry's offset in the buffer, once its leader has settled.
  [[nodiscard]] __device__ __forceinline__ int offset(int slot_bytes) const {
    const int settled = groups_.high[leader_];
    return (settled >> slot_shift) * slot_bytes + (settled & ((1 << slot_shift) - 1)) + from_leader_;
  }

 private:
  static constexpr int slot_shift = 18;
  staging_scratch::table& groups_;
  int entry_;
  bool active_;
  bool alone_;
  bool turns_ = false;
  int leader_;
  int from_leader_ = 0;
  index_t own_ = 0;
};

/// Starts copying `lines` lines of `chunks` chunks each. A thread keeps to one chunk of the line.
__device__ __forceinline__ void copy_lines(const staging_scratch& scratch, int lines, int chunks, std::byte* buffer,
                                           int pitch, const byte_range& span) {
  // Exact for numbers this small, and much cheaper than integer division.
  const float inverse = __frcp_rn(static_cast<float>(chunks));
  const auto stride = static_cast<int>((block_threads + 0.5F) * inverse);
  const auto first = static_cast<int>((static_cast<float>(thread_number()) + 0.5F) * inverse);
  const int column = thread_number() - first * chunks;
  if (first >= stride) return;
  const index_t along = scratch.segments.address[column];
  buffer += column * chunk_bytes;

  bool overhangs = false;
  const index_t last = span.end - chunk_bytes;
  VF_UNROLL_BY(1)
  for (int k = first; k < lines; k += stride) {
    const index_t from = scratch.lines.address[k] + along;
    const bool inside = from >= span.begin && from <= last;
    if (inside) start_copy(reinterpret_cast<chunk*>(buffer + k * pitch), &memory_at<const chunk>(from));
    overhangs |= !inside;
  }
  if (!overhangs) return;

  // No byte outside the input's memory may be read, so its first and last chunks go a byte at a time.
  VF_UNROLL_BY(1)
  for (int k = first; k < lines; k += stride) {
    const index_t from = scratch.lines.address[k] + along;
    if (from >= span.begin && from <= last) continue;
    VF_UNROLL_BY(1)
    for (index_t at = greater(from, span.begin); at < lesser(from + chunk_bytes, span.end); ++at) {
      buffer[k * pitch + at - from] = memory_at<const std::byte>(at);
    }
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
  line.measure(table + first_line);
  segment.measure(table + first_segment);
  __syncthreads();

  // Counting from the first segment spares it, often the only one, a chunk of slack.
  const index_t phase = table[first_segment] + scratch.segments.low[0];
  if (line.leads()) {
    const auto cover = line.covered(phase);
    const int slot = line.claim(1);
    scratch.lines.address[slot] = cover.start;
    atomicMax(&scratch.line_width, cover.width + in.size);
    line.settle(slot, cover.own);
  }
  __syncthreads();
  if (segment.leads()) {
    const auto cover = segment.covered(-phase);
    const int chunks = (cover.width + scratch.line_width + chunk_bytes - 1) / chunk_bytes;
    const int slot = lesser(segment.claim(chunks), block_threads);
    VF_UNROLL_BY(1)
    for (int k = 0; k < lesser(chunks, block_threads - slot); ++k)
      scratch.segments.address[slot + k] = cover.start + k * chunk_bytes;
    segment.settle(slot, cover.own);
  }
  __syncthreads();

  const int chunks = scratch.segments.count;
  const int lines = plan.line_gap == 0 ? line_entries : scratch.lines.count;
  const int pitch = (chunks | 1) * chunk_bytes;  // odd, to spread the lines over the banks
  if (chunks > block_threads || lines * pitch > plan.capacity) return false;
  copy_lines(scratch, lines, chunks, t.shared + plan.buffer, pitch, in.span);

  const auto redirect = [&](int entry, int offset) {
    t.staged(input)[entry] = offset;
    table[entry] = offset + (entry >= t.shape.columns ? reinterpret_cast<index_t>(t.shared) : 0);
  };
  if (line.active()) redirect(first_line + line_entry, plan.buffer + line.offset(pitch));
  if (segment.active()) redirect(first_segment + segment_entry, segment.offset(chunk_bytes));
  return true;
}

}  // namespace viewfuse::detail
