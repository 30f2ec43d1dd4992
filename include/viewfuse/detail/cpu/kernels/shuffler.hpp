// Reads boxes of an input in the destination's order, with vector shuffles.
#pragma once

#include <viewfuse/detail/cpu/kernels/simd.hpp>
#include <viewfuse/detail/cpu/plan/shuffle_program.hpp>

namespace viewfuse::detail::cpu {

template <class = on_demand>
class shuffler {
 public:
  static constexpr auto widest_set = instruction_set::avx512;
  /// The bytes after the result that `read` may fill with rubbish.
  static constexpr index_t overrun = shuffle_program<>::max_width;

  /// Short axes are folded into the cells, so that stretches are long.
  shuffler(const route& r, const box& full, instruction_set set) : route_(&r), set_(set) {
    const axis_order axes = r.destination_order();
    constexpr index_t max_cell = 1024;
    // Working out the shuffles for a cell costs about as much as packing a hundred.
    const index_t limit = lesser(max_cell / r.memory.size, box{{}, r.shape}.size(axes) / 128);
    while (cell_axes_ + 1 < r.rank && full.extent[cell_axes_] == r.shape[cell_axes_] &&
           full.size(axes.first(cell_axes_ + 1)) <= limit) {
      ++cell_axes_;
    }
    table<spot> room;
    const auto cell = list_spots(r, full, axes.first(cell_axes_), room);
    cell_bytes_ = cell.size() * r.memory.size;
    // Wide vectors would only straddle more cache lines for a small cell that lies alone.
    if (cell_bytes_ <= 16 && magnitude(r.slope[cell_axes_]) >= cache_line) set_ = lesser(set, instruction_set::avx2);
    for (const leg& s : r.along(cell_axes_)) {
      if (r.hides(s.filled) || program_for(s.slope) != nullptr) continue;
      programs_.emplace_back(cell, r.memory.size, s.slope, shuffle_width(set_));
    }
  }

  void read(const box& b, index_t to, lookahead& ahead) {
    stretches_.update(*route_, b, route_->destination_order().after(cell_axes_));
    run_on<shuffler>(set_, this, to, &ahead);
  }

  /// Each stretch overwrites the rubbish that the one before it left.
  template <int Width>
  VF_SIMD_INLINE static void run(const shuffler* self, index_t result, lookahead* shared) {
    const index_t cell_bytes = self->cell_bytes_;
    lookahead ahead = *shared;
    for (stretch s : self->stretches_.items()) {
      s.address += self->stretches_.shift();
      const shuffle_program<>& p = *self->program_for(s.slope);
      const index_t to = result + s.position * cell_bytes;
      if (p.copies) {
        copy<Width>(to, s.address + p.sources[0], s.count * cell_bytes, ahead);
      } else {
        self->shuffle<Width == 64 ? 64 : 16>(p, to, s, shuffles_bytes(Width), ahead);
      }
    }
    *shared = ahead;
  }

 private:
  [[nodiscard]] VF_SIMD_INLINE const shuffle_program<>* program_for(index_t slope) const {
    for (const shuffle_program<>& p : programs_) {
      if (p.slope == slope) return &p;
    }
    return nullptr;
  }

  template <int Width>
  VF_SIMD_INLINE static void copy(index_t to, index_t from, index_t count, lookahead& ahead) {
    if (count < Width) return copy_bytes(to, from, count);
    for (index_t done = 0; done < count;) {
      const index_t stop = lesser(count, done + lookahead::stride);
      ahead.report(stop - done);
      for (; done < stop; done += Width) {
        const index_t at = lesser(done, count - Width);
        typename simd<std::uint8_t, Width>::vector v;
        simd<std::uint8_t, Width>::load(v, from + at);
        simd<std::uint8_t, Width>::store(to + at, v);
      }
    }
  }

  /// Some rounds, with the last moved back to end where the stretch does. Loads past it would miss the cache.
  struct batch {
    index_t to, from;  ///< of the first round
    index_t result_step, source_step;
    index_t last_to, last_from;
  };

  template <int Width>
  VF_SIMD_INLINE void shuffle(const shuffle_program<>& p, index_t to, const stretch& s, bool has_shuffles,
                              lookahead& ahead) const {
    const index_t round_bytes = std::ssize(p.sources);
    const index_t most = p.cells * p.rounds_a_batch;
    for (index_t done = 0; done < s.count; done += most) {
      const index_t count = lesser(most, s.count - done);
      const index_t last = greater<index_t>(done + count - p.cells, 0);
      const index_t first = lesser(done, last);
      const batch b{to + first * cell_bytes_, s.address + first * s.slope, round_bytes,
                    p.cells * s.slope,        to + last * cell_bytes_,     s.address + last * s.slope};
      ahead.report(count * cell_bytes_);
      if (!has_shuffles || lesser(b.from, b.last_from) + p.reach.begin < route_->memory.span.begin ||
          greater(b.from, b.last_from) + p.reach.end > route_->memory.span.end) [[unlikely]] {
        pack_bytes(p, to + done * cell_bytes_, s.address + done * s.slope, count * cell_bytes_);
        continue;
      }
      for (const shuffle_program<>::output& o : p.outputs) {
        const shuffle_program<>::step* const steps = &p.steps[o.first_step];
        switch (o.steps) {
          case 1: run_steps<Width, 1>(steps, 1, o.to, b); break;
          case 2: run_steps<Width, 2>(steps, 2, o.to, b); break;
          case 3: run_steps<Width, 3>(steps, 3, o.to, b); break;
          default: run_steps<Width, 4>(steps, o.steps, o.to, b);
        }
      }
    }
  }

  /// The first `Held` steps stay in registers.
  template <int Width, int Held>
  VF_SIMD_INLINE static void run_steps(const shuffle_program<>::step* steps, index_t count, index_t offset, batch b) {
    using bytes = simd<std::uint8_t, Width>;
    struct loaded_step {
      typename bytes::vector picks, taken;
      index_t from;

      VF_SIMD_INLINE void load(const shuffle_program<>::step& s) {
        bytes::load(picks, address_of(&s.picks));
        bytes::load(taken, address_of(&s.taken));
        from = s.from;
      }
      VF_SIMD_INLINE void apply(typename bytes::vector& built, index_t round, bool first) const {
        typename bytes::vector v;
        bytes::load(v, round + from);
        shuffle_bytes(v, picks);
        built = first ? v : (built & ~taken) | (v & taken);
      }
    };
    loaded_step held[Held], other;  // NOLINT(modernize-avoid-c-arrays)
    VF_UNROLL
    for (int k = 0; k < Held; ++k) held[k].load(steps[k]);
    for (;; b.to += b.result_step, b.from += b.source_step) {
      const bool last = b.to >= b.last_to;
      const index_t from = last ? b.last_from : b.from;
      typename bytes::vector built{};
      VF_UNROLL
      for (int k = 0; k < Held; ++k) held[k].apply(built, from, k == 0);
      for (index_t k = Held; k < count; ++k) {
        other.load(steps[k]);
        other.apply(built, from, false);
      }
      bytes::store(lesser(b.to, b.last_to) + offset, built);
      if (last) return;
    }
  }

  /// Without vectors, as at the ends of the input, where they would reach outside it.
  __attribute__((noinline)) static void pack_bytes(const shuffle_program<>& p, index_t to, index_t from,
                                                   index_t count) {
    for (const index_t end = to + count; to < end; from += p.cells * p.slope) {
      for (const index_t source : span_of(p.sources.data(), lesser(std::ssize(p.sources), end - to))) {
        copy_bytes(to++, from + source, 1);
      }
    }
  }

  const route* route_;
  instruction_set set_;
  int cell_axes_ = 0;
  index_t cell_bytes_;
  stretch_list<> stretches_;
  list_of<shuffle_program<>> programs_;  ///< one for each slope
};

}  // namespace viewfuse::detail::cpu
