// What the GPU's walk kernel is told. Threads cover every axis but one, along which each then walks. A thread locates
// its channels once, after which an element of one costs a load, and the cache serves what neighbours share.
#pragma once

#include <viewfuse/detail/gpu/plan/gpu_facts.hpp>
#include <viewfuse/detail/lower/locator.hpp>

namespace viewfuse::detail {

/// A thread's number has two digits for each axis. The near digits of all axes count fastest, so that they decide the
/// shape of a warp and a block. A thread starts at `near * near_step + far * far_step`.
struct walk_axis {
  divider near;
  divider far;
  index_t near_step = 1;
  index_t far_step = 1;
  index_t extent = 0;
  std::uint8_t id = 0;           ///< in the formula
  std::uint8_t first_piece = 0;  ///< in the table of pieces
};

inline constexpr index_t no_axis = -1;

struct walk_plan {
  index<max_planned_rank, walk_axis> axes{};  ///< the destination's fastest first
  int count = 0;
  divider near_threads;  ///< the product of the near digits' ranges
  int threads = 0;

  int walked = 0;       ///< among `axes`
  int move = 1;         ///< positions from one element of a thread to its next
  int moves = 1;        ///< that a thread makes at most
  int moves_a_leg = 1;  ///< usually, before it must locate its channels again

  bool in_packets = false;           ///< a thread takes a packet of the first axis at a time
  std::uint32_t still_inputs = 0;    ///< bit k: input k is the same all through a packet
  bool has_steady_counters = false;  ///< none changes from one move to the next

  std::uint64_t prefetched_inputs = 0;  ///< a bit for each that is first to reach new memory
  int prefetch_moves = 0;

  int shared_bytes = 0;  ///< for the variables of a formula; 0 if they are in local memory

  [[nodiscard]] index_t blocks() const { return ceil_div(threads, block_threads); }
};

inline bool takes_usual_steps(const layout& l, const folded_axis& a, const piece& p) {
  for (index_t c = 0; c < l.channels(); ++c) {
    if ((p.filled & l.guards[c]) == 0 && p.lines[c].slope != usual_slope(a, c)) return false;
  }
  return true;
}

/// A fold in 32 bits, which halves both its size and the work of locating.
template <std::size_t C>
struct short_fold {
  struct alignas(8) short_line {
    std::uint32_t offset;  ///< at position 0; sums wrap round, and only a whole one is in range
    std::uint32_t slope;
  };
  struct entry {
    int end : 31;
    bool takes_usual_steps : 1;  ///< in every channel that it does not hide
    fill_mask filled;
    index<C, short_line> lines;
  };

  static constexpr int capacity = lesser<int>(C <= 16 ? 22 : 30, 20'000 / sizeof(entry));
  index<capacity, entry> pieces;

  /// Of the axis whose pieces start at `first`.
  [[nodiscard]] VF_INLINE int piece_at(int first, int position) const {
    while (position >= pieces[first].end) ++first;
    return first;
  }

  VF_PLANNER static bool fits(const fold& f, axis_list axes) {
    bool all_fit = f.exact && count_pieces(axes) <= capacity;
    for (const folded_axis& a : axes) all_fit &= a.extent <= longest_int_axis;
    for (index_t c = 0; all_fit && c < index_t{C}; ++c) {
      const interval offsets = reach(axes, c) + interval{f.start[c], f.start[c]};
      all_fit = offsets.high - offsets.low <= INT32_MAX && interval{INT32_MIN, INT32_MAX}.holds(offsets);
    }
    return all_fit;
  }

  /// The first axis takes on the fold's start.
  VF_PLANNER static short_fold of(const layout& l, const fold& f, axis_list axes) {
    assert(count_pieces(axes) <= capacity);
    short_fold made{};
    entry* next = made.pieces.data();
    for (const folded_axis& a : axes) {
      const bool is_first = &a == axes.begin();
      index_t begin = 0;
      for (const piece& p : a.pieces) {
        next->end = static_cast<int>(begin + p.length);
        next->takes_usual_steps = takes_usual_steps(l, a, p);
        next->filled = p.filled | (is_first ? f.always_filled : 0);
        for (std::size_t c = 0; c < C; ++c) {
          const index_t offset = p.lines[c].after(-begin) + (is_first ? f.start[c] : 0);
          next->lines[c] = {static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(p.lines[c].slope)};
        }
        begin += p.length;
        ++next;
      }
    }
    return made;
  }
};

/// One kernel takes either, as the choice costs a thread little, and each kernel costs the compiler much.
template <std::size_t C>
struct walk_table {
  /// The bytes of a move in each channel. All threads share them, which spares registers and instructions; where a
  /// channel steps otherwise, as in a mirrored border, a leg is one move.
  index<C, int> steps{};
  bool is_folded;
  union {
    short_fold<C> folded;
    packed_formula<C> formula;
  };

  explicit walk_table(const short_fold<C>& given) : is_folded(true), folded(given) {}
  explicit walk_table(const packed_formula<C>& given) : is_folded(false), formula(given) {}
};

template <std::size_t C, class Data>
struct walk_locator {
  walk_table<C> table;
  Data data;
};

}  // namespace viewfuse::detail
