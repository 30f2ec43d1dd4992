// Moves the elements of a strip between their places in memory and a dense array.
#pragma once

#include <viewfuse/detail/cpu/kernels/simd.hpp>
#include <viewfuse/detail/cpu/plan/strips.hpp>

namespace viewfuse::detail::cpu {

/// Moves `count` elements, each side by its own step.
template <class = on_demand>
void move_strided(index_t to, index_t to_step, index_t from, index_t from_step, index_t size, index_t count) {
  if (to_step == size && from_step == size) return copy_bytes(to, from, count * size);
  with_size(size, [=](auto known) {
    VF_UNROLL_ON_HOST
    for (index_t k = 0; k < count; ++k) copy_bytes(to + k * to_step, from + k * from_step, known);
  });
}

/// The values of a counter.
template <class = on_demand>
struct strip_counter {
  static constexpr auto widest_set = instruction_set::avx512;

  template <int Width>
  VF_SIMD_INLINE static void run(span_of<const stretch> stretches, index_t start, index_t to) {
    using numbers = simd<index_t, Width>;
    constexpr index_t size = sizeof(index_t);
    typename numbers::vector lanes;
    for (int k = 0; k < numbers::lanes; ++k) lanes[k] = k;
    for (const stretch s : stretches) {
      typename numbers::vector values = start + s.address + lanes * s.slope;
      index_t k = 0;
      for (; k + numbers::lanes <= s.count; k += numbers::lanes, values += s.slope * numbers::lanes)
        numbers::store(to + (s.position + k) * size, values);
      for (; k < s.count; ++k) memory_at<index_t>(to + (s.position + k) * size) = start + s.address + k * s.slope;
    }
  }
};

/// A table at work on one row.
struct table_use {
  const shuffle_table& table;
  const window* windows;
  const shuffle_pattern* patterns;
  index_t scattered;  ///< what the windows' offsets count from
  index_t dense;
  index_t bytes;
};

template <class = on_demand>
struct table_gather {
  static constexpr auto widest_set = instruction_set::avx512;

  template <int Width>
  VF_SIMD_INLINE static void run([[maybe_unused]] const table_use* t) {
    if constexpr (shuffles_bytes(Width)) {
      constexpr int width = Width == 64 ? 64 : 16;
      switch (t->table.windows_a_vector) {
        case 1: return gather<width, 1>(*t, 1);
        case 2: return gather<width, 2>(*t, 2);
        case 3: return gather<width, 3>(*t, 3);
        case 4: return gather<width, 4>(*t, 4);
        default: return gather<width, 4>(*t, t->table.windows_a_vector);
      }
    }
  }

 private:
  template <int Width>
  struct loaded_window {
    using bytes = simd<std::uint8_t, Width>;
    typename bytes::vector picks;
    index_t address;

    VF_SIMD_INLINE void load(const table_use& t, const window& w) {
      bytes::load(picks, address_of(t.patterns + w.pattern));
      address = t.scattered + w.offset;
    }

    /// Adds its bytes to a vector, as they are so much further on.
    VF_SIMD_INLINE void apply(typename bytes::vector& built, index_t moved, bool is_first) const {
      typename bytes::vector found;
      bytes::load(found, address + moved);
      shuffle_bytes(found, picks);
      if (!is_first) merge_shuffled(found, built, picks);
      built = found;
    }
  };

  template <int Width, int Held>
  VF_SIMD_INLINE static void gather(const table_use t, int count) {
    const shuffle_table table = t.table;
    const index_t vectors = ceil_div(t.bytes, Width);
    for (index_t v = 0; v < table.regular.low; ++v) gather_turns<Width, Held>(t, count, v, 1, 0, 0);
    const index_t turns = table.period == 0 ? 0 : table.regular.length() / table.period;
    for (index_t v = table.regular.low; v < table.regular.low + table.period; ++v)
      gather_turns<Width, Held>(t, count, v, turns, table.period, table.step);
    for (index_t v = table.regular.high + 1; v < vectors; ++v) gather_turns<Width, Held>(t, count, v, 1, 0, 0);
  }

  /// Vector v, and those that follow it by whole periods. The first `Held` windows stay in registers.
  template <int Width, int Held>
  VF_SIMD_INLINE static void gather_turns(const table_use& t, int count, index_t v, index_t turns, index_t period,
                                          index_t step) {
    using bytes = simd<std::uint8_t, Width>;
    const window* const own = t.windows + v * count;
    loaded_window<Width> held[Held];  // NOLINT(modernize-avoid-c-arrays): nvcc allows no vector in an `index`
    VF_UNROLL
    for (int k = 0; k < Held; ++k) held[k].load(t, own[k]);
    index_t to = t.dense + lesser(v * Width, t.bytes - Width);
    for (index_t moved = 0; turns > 0; --turns, moved += step, to += period * Width) {
      typename bytes::vector built{};
      VF_UNROLL
      for (int k = 0; k < Held; ++k) held[k].apply(built, moved, k == 0);
      for (int k = Held; k < count; ++k) {
        loaded_window<Width> other;
        other.load(t, own[k]);
        other.apply(built, moved, false);
      }
      bytes::store(to, built);
    }
  }
};

/// Only AVX-512 can store some bytes of a vector and leave the rest alone.
template <class = on_demand>
VF_AVX512 void table_scatter([[maybe_unused]] const table_use t) {
#ifdef __x86_64__
  using bytes = simd<std::uint8_t, 64>;
  const window* next = t.windows;
  for (index_t done = 0; done < t.bytes; done += bytes::lanes) {
    for (int k = 0; k < t.table.windows_a_vector; ++k, ++next) {
      bytes::vector picks, values;
      bytes::load(picks, address_of(t.patterns + next->pattern));
      bytes::load(values, t.dense + lesser(done, t.bytes - bytes::lanes));
      shuffle_bytes(values, picks);
      asm volatile("vpmovb2m %1, %%k1\n\tvmovdqu8 %2, (%0)%{%%k1%}"
                   :
                   : "r"(t.scattered + next->offset), "v"(~picks), "v"(values)
                   : "k1", "memory");
    }
  }
#endif
}

/// One channel's share of one strip of one row.
template <class = on_demand>
struct strip_place {
  const strip_list<>& lists;
  const placement& where;
  index_t start;  ///< what the placement's offsets count from
  index_t size;   ///< of an element; 0 for a counter
  index_t length;

  [[nodiscard]] span_of<const stretch> stretches() const {
    return {lists.stretches.data() + where.first_stretch, where.stretch_count};
  }

  /// Hidden elements are left undefined. No byte outside `span` is read.
  void gather(index_t to, const byte_range& span, instruction_set set) const {
    if (size == 0) return count_into(to, set);
    if (where.how == placement::shuffled) {
      table_use use = table_for(to);
      // Windows stay within the reach, unless that is shorter than one.
      index<cache_line, char> copy{};
      if (start + where.reach.begin + shuffle_width(set) > span.end && where.reach.size() < shuffle_width(set)) {
        copy_bytes(address_of(copy.data()), start + where.reach.begin, where.reach.size());
        use.scattered = address_of(copy.data()) - where.reach.begin;
      }
      run_on<table_gather<>>(set, &use);
    } else if (where.how == placement::listed) {
      with_size(size, [=, offsets = &lists.offsets[where.first_offset], from = start, count = length](auto known) {
        VF_UNROLL_ON_HOST
        for (index_t k = 0; k < count; ++k) copy_bytes(to + k * index_t(known), from + offsets[k], known);
      });
    } else {
      for (const stretch& s : stretches())
        move_strided(to + s.position * size, size, start + s.address, s.slope, size, s.count);
    }
  }

  void scatter(index_t from) const {
    if (where.how == placement::shuffled) return table_scatter(table_for(from));
    for (const stretch& s : stretches())
      move_strided(start + s.address, s.slope, from + s.position * size, size, size, s.count);
  }

 private:
  void count_into(index_t to, instruction_set set) const {
    if (where.how != placement::listed) return run_on<strip_counter<>>(set, stretches(), start, to);
    const index_t* const offsets = &lists.offsets[where.first_offset];
    const index_t first = start;
    const index_t count = length;
    VF_UNROLL_ON_HOST
    for (index_t k = 0; k < count; ++k) store_element(to, k, first + offsets[k]);
  }

  [[nodiscard]] table_use table_for(index_t dense) const {
    const window* const windows = &lists.tables.windows[where.table.first_window];
    return {where.table, windows, lists.tables.patterns.data(), start, dense, length * size};
  }
};

}  // namespace viewfuse::detail::cpu
