// Copies results to their place, past the cache if they are large.
#pragma once

#include <viewfuse/detail/cpu/kernels/lookahead.hpp>
#include <viewfuse/detail/cpu/kernels/simd.hpp>

namespace viewfuse::detail::cpu {

/// Writes a whole line without first reading it into the cache. Arm cores notice such writes by themselves.
VF_SIMD_INLINE void stream_line(index_t to, index_t from) {
#ifdef __x86_64__
  using quarter = simd<std::uint8_t, 16>;
  VF_UNROLL
  for (index_t k = 0; k < cache_line; k += 16) {
    quarter::vector v;
    quarter::load(v, from + k);
    asm("movntdq %1, %0" : "=m"(*static_cast<quarter::vector*>(pointer_to(to + k))) : "x"(v));
  }
#else
  copy_bytes(to, from, cache_line);
#endif
}

/// One thread's writes. A line that is written in part has to be fetched from memory, which takes as long as streaming
/// dozens. So writes come in numbered lanes, and each lane holds its last bytes back for the write that continues them.
template <class = on_demand>
class writer {
 public:
  explicit writer(bool streams) : streams_(streams) {}

  /// Must follow the last write.
  void finish() {
    for (const seam& s : seams_) flush(s);
#ifdef __x86_64__
    if (streams_) asm volatile("sfence" ::: "memory");  // streamed stores are unordered until then
#endif
  }

  /// The bytes may already be in their place.
  VF_SIMD_INLINE void write(std::size_t lane, index_t to, index_t from, index_t count, lookahead& ahead) {
    if (streams_ && count >= cache_line) return stream(lane % max_lanes, to, from, count, ahead);
    for (index_t done = 0; done < count; done += 4 * lookahead::stride) {
      const index_t part = lesser(count - done, 4 * lookahead::stride);
      ahead.report(part);
      __builtin_memmove(pointer_to(to + done), pointer_to(from + done), part);
    }
  }

 private:
  static constexpr std::size_t max_lanes = 2048;

  /// The last line's worth of a write that ended at `end`, and room for the first of the next.
  struct seam {
    index<2 * cache_line, char> bytes;
    index_t end;
  };

  VF_SIMD_INLINE void stream(std::size_t lane, index_t to, index_t from, index_t count, lookahead& ahead) {
    if (lane >= seams_.size()) seams_.grow_to(2 * lane + 1);
    seam& s = seams_[lane];
    const index_t middle = address_of(&s.bytes[cache_line]);
    index_t done = -to & (cache_line - 1);
    if (s.end != to) {
      flush(s);
      if (done > 0) copy_bytes(to, from, done);
    } else if (done > 0) {
      copy_bytes(middle, from, cache_line);
    }
    const index_t head = s.end == to ? done : 0;
    while (done + cache_line <= count) {
      const index_t part = lesser((count - done) & -cache_line, lookahead::stride);
      ahead.report(part);
      for (const index_t stop = done + part; done < stop; done += cache_line) stream_line(to + done, from + done);
    }
    if (head > 0) stream_line(to + head - cache_line, middle + head - cache_line);
    if (done < count) copy_bytes(middle - cache_line, from + count - cache_line, cache_line);
    s.end = to + count;
  }

  static void flush(const seam& s) {
    const index_t held = s.end & (cache_line - 1);
    if (held > 0) copy_bytes(s.end - held, address_of(&s.bytes[cache_line - held]), held);
  }

  bool streams_;
  list_of<seam> seams_;
};

/// Writes the boxes of one output from dense copies of them.
template <class = on_demand>
class box_writer {
 public:
  box_writer(const route& r, const box& full, bool streams) : route_(&r), cell_(r.dense_cell(full)), out_(streams) {}

  /// Each stretch has a lane, where the next box is likely to continue it.
  void write(const box& b, index_t copy, lookahead& shared) {
    stretches_.update(*route_, b, route_->destination_order().after(cell_.axes));
    const index_t shift = stretches_.shift() + cell_.offset;
    const index_t cell = cell_.bytes;
    lookahead ahead = shared;
    std::size_t lane = 0;
    for (const stretch& s : stretches_.items()) {
      const index_t to = s.address + shift;
      const index_t from = copy + s.position * cell;
      if (s.slope != cell && cell < cache_line) {
        ahead.report(s.count * cell);
        scatter(to, s.slope, from, cell, s.count);
        continue;
      }
      const index_t parts = s.slope == cell ? 1 : s.count;
      const index_t length = s.slope == cell ? s.count * cell : cell;
      for (index_t k = 0; k < parts; ++k) out_.write(lane++, to + k * s.slope, from + k * cell, length, ahead);
    }
    shared = ahead;
  }

  void finish() { out_.finish(); }

 private:
  static void scatter(index_t to, index_t step, index_t from, index_t cell, index_t count) {
    with_size(cell, [=](auto size) {
      for (index_t k = 0; k < count; ++k)
        __builtin_memmove(pointer_to(to + k * step), pointer_to(from + k * cell), size);
    });
  }

  const route* route_;
  route::cell cell_;
  stretch_list<> stretches_;
  writer<> out_;
};

}  // namespace viewfuse::detail::cpu
