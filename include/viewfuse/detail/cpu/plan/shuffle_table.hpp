// Byte shuffles that gather any elements into a dense array, or scatter them from it, a vector at a time.
#pragma once

#include <viewfuse/detail/core/formula.hpp>
#include <viewfuse/detail/core/span.hpp>
#include <viewfuse/detail/cpu/raw_memory.hpp>
#include <viewfuse/detail/memory/byte_range.hpp>

namespace viewfuse::detail::cpu {

/// The offset of an element that a fill hides.
inline constexpr index_t nowhere = unbounded;

/// A vector's worth of the scattered memory, and the number of the pattern that moves its bytes.
struct window {
  index_t offset;
  index_t pattern;
};

/// For each byte that is written, the one that it takes; negative if it is left as it is.
struct alignas(cache_line) shuffle_pattern {
  index<shuffle_width(instruction_set::avx512), std::int8_t> picks;
};

/// Each vector of a dense array has the same number of windows. The last vector is moved back to end with the array.
struct shuffle_table {
  index_t first_window = 0;
  int windows_a_vector = 0;  ///< 0 if there is no table

  /// Among the `regular` vectors, each has the patterns of the one a `period` before it, and lies a `step` further on.
  interval regular{0, -1};
  index_t period = 0;
  index_t step = 0;
};

template <class = on_demand>
class shuffle_tables {
 public:
  list_of<window> windows;
  list_of<shuffle_pattern> patterns;

  enum direction : std::uint8_t { gather, scatter };

  /// A table for elements at some offsets, unless a vector would need more than `most` windows. All windows lie within
  /// `reach`, which must hold the elements and a whole vector.
  shuffle_table add(direction way, span_of<const index_t> offsets, index_t size, const byte_range& reach, int width,
                    int most) {
    const index_t bytes = offsets.size() * size;
    assert(bytes >= width && reach.size() >= width);
    const index_t vectors = ceil_div(bytes, width);
    const window idle{reach.begin, number_of(empty_pattern())};
    list_of<window> padded(vectors * most);
    for (window& w : padded) w = idle;
    int needed = 0;
    for (index_t v = 0; v < vectors; ++v) {
      index<shuffle_width(instruction_set::avx512)> sources;
      const index_t first = lesser(v * width, bytes - width);
      for (index_t k = 0, element = first / size, byte = first % size; k < width; ++k) {
        sources[k] = offsets[element] == nowhere ? nowhere : offsets[element] + byte;
        if (++byte < size) continue;
        byte = 0;
        ++element;
      }
      const span_of<window> own(&padded[v * most], most);
      const int used = cover(way, {sources.data(), width}, reach, own);
      if (used > most) return {};
      for (window& w : own.after(used)) w.offset = own[0].offset;
      needed = greater(needed, used);
    }
    shuffle_table made{std::ssize(windows), needed};
    for (index_t v = 0; v < vectors; ++v) {
      for (const window& w : span_of(&padded[v * most], needed)) windows.push_back(w);
    }
    if (way == gather) find_period(made, bytes / width);
    return made;
  }

 private:
  /// Finds the shortest one that holds for most of the first so many vectors.
  void find_period(shuffle_table& table, index_t vectors) const {
    constexpr index_t longest_period = 32;
    constexpr index_t least_turns = 4;
    const window* const first = &windows[table.first_window];
    const index_t count = table.windows_a_vector;
    const index_t middle = vectors / 2;
    for (index_t period = 1; count > 0 && period <= lesser(longest_period, vectors / least_turns); ++period) {
      const index_t step = first[(middle + period) * count].offset - first[middle * count].offset;
      const auto matches_later = [&](index_t v) {
        bool alike = v >= 0 && v + period < vectors;
        for (index_t k = v * count; alike && k < (v + 1) * count; ++k) {
          const window& later = first[k + period * count];
          alike = later.pattern == first[k].pattern && later.offset == first[k].offset + step;
        }
        return alike;
      };
      index_t begin = middle;
      index_t end = middle;
      while (matches_later(begin - 1)) --begin;
      while (matches_later(end)) ++end;
      const index_t turns = (end - begin) / period + 1;
      if (turns < least_turns || 3 * turns * period < 2 * vectors) continue;
      table = {table.first_window, table.windows_a_vector, {begin, begin + turns * period - 1}, period, step};
      return;
    }
  }

  static shuffle_pattern empty_pattern() { return {repeat<sizeof(shuffle_pattern), std::int8_t>(-1)}; }

  /// Uses as few windows as can be, and returns how many. If that is more than there is room for, it stops there.
  int cover(direction way, span_of<index_t> sources, const byte_range& reach, span_of<window> room) {
    for (int used = 0;; ++used) {
      index_t lowest = nowhere;
      for (const index_t source : sources) lowest = lesser(lowest, source);
      if (lowest == nowhere) return used;
      if (used == room.size()) return used + 1;
      const index_t start = lesser(lowest, reach.end - sources.size());
      shuffle_pattern pattern = empty_pattern();
      for (index_t k = 0; k < sources.size(); ++k) {
        if (sources[k] >= start + sources.size()) continue;
        const index_t within = std::exchange(sources[k], nowhere) - start;
        pattern.picks[way == gather ? k : within] = static_cast<std::int8_t>(way == gather ? within : k);
      }
      room[used] = {start, number_of(pattern)};
    }
  }

  /// Regular arrangements repeat a few patterns, which then stay in the first-level cache.
  index_t number_of(const shuffle_pattern& pattern) {
    constexpr index_t remembered = 32;
    for (index_t k = std::ssize(patterns) - 1; k >= greater<index_t>(std::ssize(patterns) - remembered, 0); --k) {
      if (__builtin_memcmp(&patterns[k], &pattern, sizeof pattern) == 0) return k;
    }
    patterns.emplace_back(pattern);
    return std::ssize(patterns) - 1;
  }
};

}  // namespace viewfuse::detail::cpu
