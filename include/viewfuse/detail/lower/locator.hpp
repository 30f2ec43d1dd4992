// The two ways for a kernel to find an index in every channel: from the pieces of a fold, or from the formula. Both
// are plain values of a fixed size, which can be a kernel's parameter.
#pragma once

#include <viewfuse/detail/core/divider.hpp>
#include <viewfuse/detail/lower/layout.hpp>

namespace viewfuse::detail {

struct axis {
  divider extent;
  std::uint8_t id = 0;           ///< in the formula
  std::uint8_t first_piece = 0;  ///< in the table of pieces
};

/// Axes that are walked as one flat range, the first fastest.
struct axis_group {
  index<max_planned_rank, axis> axes{};
  int count = 0;
  axis_set members = 0;
  index_t size = 1;

  axis_group() = default;

  /// Their pieces are numbered from `first_piece` on, in this order.
  VF_PLANNER explicit axis_group(axis_list list, index_t first_piece = 0) {
    for (const folded_axis& a : list) {
      add({divider(a.extent), static_cast<std::uint8_t>(a.id), static_cast<std::uint8_t>(first_piece)});
      first_piece += std::ssize(a.pieces);
    }
  }

  void add(const axis& a) {
    assert(count < int{max_planned_rank});
    axes[count++] = a;
    members |= only_axis(a.id);
    size *= a.extent.divisor();
  }
  [[nodiscard]] const axis* begin() const { return axes.data(); }
  [[nodiscard]] const axis* end() const { return axes.data() + count; }
};

inline index_t count_pieces(axis_list axes) {
  index_t count = 0;
  for (const folded_axis& a : axes) count += std::ssize(a.pieces);
  return count;
}

/// Where an index is in every channel, and how that changes along one axis.
template <std::size_t C>
struct place {
  index<C> offset{};  ///< bytes from each leaf's element 0; held inside the leaf where a fill hides it
  index<C> slope{};
  fill_mask filled = 0;
  index_t run = unbounded;  ///< all of this holds for so many positions
};

/// A whole tree as the pieces of its fold.
template <std::size_t C, int Capacity>
struct folded_locator {
  static constexpr int capacity = Capacity;
  static constexpr bool reads_memory = false;

  /// Up to `end`, position i of an axis adds `offset + slope * i` to each channel.
  struct entry {
    index_t end;
    fill_mask filled;
    index<C> offset;
    index<C> slope;
  };

  index<C> start{};
  fill_mask always_filled = 0;
  index<capacity, entry> pieces{};

  /// Lists the pieces of the first axes, and then those of the second.
  VF_PLANNER folded_locator(const fold& f, axis_list first, axis_list second) : always_filled(f.always_filled) {
    assert(f.exact && count_pieces(first) + count_pieces(second) <= capacity);
    for (std::size_t c = 0; c < C; ++c) start[c] = f.start[c];
    entry* next = pieces.data();
    for (const axis_list axes : {first, second}) {
      for (const folded_axis& a : axes) {
        index_t begin = 0;
        for (const piece& p : a.pieces) {
          next->end = begin + p.length;
          next->filled = p.filled;
          for (std::size_t c = 0; c < C; ++c) {
            next->offset[c] = p.lines[c].after(-begin);
            next->slope[c] = p.lines[c].slope;
          }
          begin = next++->end;
        }
      }
    }
  }

  /// The offsets at index 0.
  [[nodiscard]] VF_INLINE index<C> origin() const { return start; }

  /// Adds position i of the axis whose pieces start at `first_piece`, and returns its piece.
  template <std::signed_integral Position>
  VF_INLINE int add_position(place<C>& found, int first_piece, Position i) const {
    int p = first_piece;
    while (i >= static_cast<Position>(pieces[p].end)) ++p;
    VF_UNROLL
    for (std::size_t c = 0; c < C; ++c)
      found.offset[c] += pieces[p].offset[c] + pieces[p].slope[c] * std::make_unsigned_t<Position>(i);
    found.filled |= pieces[p].filled;
    return p;
  }

  /// Position `flat` of a group, with the other axes at 0. Slopes and run are along the group's first axis.
  template <std::signed_integral Flat>
  [[nodiscard]] VF_INLINE place<C> locate(const axis_group& group, Flat flat) const {
    place<C> found{start, {}, always_filled};
    const auto add = [&](int k) {
      const axis& a = group.axes[k];
      const Flat i = k + 1 == group.count ? flat : a.extent.take_remainder(flat);
      const int p = add_position(found, a.first_piece, i);
      if (k == 0) {
        found.slope = pieces[p].slope;
        found.run = static_cast<Flat>(pieces[p].end) - i;
      }
    };
    add(0);
    VF_UNROLL_BY(1)
    for (int k = 1; k < group.count; ++k) add(k);
    return found;
  }
};

/// A formula with C offsets. Steps and summands share its room, which is small, as a launch costs more for each byte.
template <std::size_t C>
class packed_formula {
 public:
  static constexpr std::size_t max_steps = greater<std::size_t>(32, C + 8);
  /// A line for each axis, followed by room for the steps.
  template <class Line = line>
  using variables = index<max_planned_rank + max_steps, Line>;

  VF_PLANNER static bool fits(const addressing& a) {
    std::size_t summands = 0;
    a.for_each_sum([&](const linear_sum& s) { summands += s.count; });
    const std::size_t steps = a.steps.steps.size();
    return steps <= max_steps && steps * sizeof(step) + summands * sizeof(summand) <= sizeof(room_);
  }

  VF_PLANNER explicit packed_formula(const addressing& a)
      : rank_(static_cast<int>(a.steps.rank())), step_count_(static_cast<int>(a.steps.steps.size())) {
    assert(fits(a) && a.offsets.size() == C);
    list_of<summand> summands;
    const auto packed = [&](const linear_sum& s) {
      const linear_sum moved{s.constant, static_cast<int>(summands.size()), s.count};
      for (const summand& part : a.steps.parts_of(s)) summands.push_back(part);
      return moved;
    };
    const piece first = trace(a, 0, 0);
    for (std::size_t c = 0; c < C; ++c) {
      offsets_[c] = packed(a.offsets[c]);
      start_[c] = first.lines[c].value;
    }
    std::byte* next = room_.data();
    for (step s : a.steps.steps) {
      s.a = packed(s.a);
      s.b = packed(s.b);
      next = append(next, s);
    }
    for (const summand& part : summands) next = append(next, part);
  }

  /// The place of the index whose lines start `at`. Only marks that the axes in `watched` decide are set.
  template <class Lines, class Data>
  VF_INLINE place<C> evaluate(Lines at, axis_set watched, const Data& data) const {
    const formula_ref f{rank_, step_count_, reinterpret_cast<const step*>(room_.data()),
                        reinterpret_cast<const summand*>(room_.data() + step_count_ * sizeof(step))};
    const line_evaluator evaluated(f, at, watched, data);
    index<C, line> results;
    VF_UNROLL_BY(C <= most_unrolled ? C : 1)
    for (std::size_t c = 0; c < C; ++c) results[c] = evaluated(offsets_[c]);
    place<C> found{{}, {}, evaluated.filled, evaluated.run};
    VF_UNROLL
    for (std::size_t c = 0; c < C; ++c) {
      found.offset[c] = results[c].value;
      found.slope[c] = results[c].slope;
    }
    return found;
  }

  /// Position `flat` of a group, with the other axes at 0. With `level_line`, the slopes and the run mean nothing.
  template <class Line, std::signed_integral Flat, class Data>
  [[nodiscard]] VF_INLINE place<C> locate(const axis_group& group, Flat flat, const Data& data) const {
    variables<Line> at;
    clear_axes(at);
    VF_UNROLL_BY(1)
    for (int k = 0; k < group.count; ++k) {
      const axis& a = group.axes[k];
      at[a.id] = line{k + 1 == group.count ? flat : a.extent.take_remainder(flat), k == 0 ? 1 : 0};
    }
    const index_t room = group.axes[0].extent.divisor() - at[group.axes[0].id].value;
    place<C> found = evaluate(at.data(), group.members, data);
    found.run = lesser(found.run, room);
    return found;
  }

  /// The offsets at index 0.
  template <class Data>
  [[nodiscard]] VF_INLINE index<C> origin(const Data& data) const {
    if constexpr (!Data::looks_up) return start_;
    variables<level_line> at;
    clear_axes(at);
    return evaluate(at.data(), 0, data).offset;
  }

 private:
  /// Results in a loop go through local memory, whose stores reach the GPU's main memory. But code must be compiled.
  static constexpr std::size_t most_unrolled = 20;

  template <class T>
  static std::byte* append(std::byte* place, const T& item) {
    std::memcpy(place, &item, sizeof item);
    return place + sizeof item;
  }

  VF_INLINE void clear_axes(auto& at) const {
    VF_UNROLL_BY(1)
    for (int k = 0; k < rank_; ++k) at[k] = line{};
  }

  int rank_;
  int step_count_;
  index<C> start_{};  ///< the offsets at index 0, unless indices are looked up
  index<C, linear_sum> offsets_{};
  alignas(step) index<clamped(144 * C, 2304, 20'000), std::byte> room_{};
};

/// The same answers from the formula, for tied axes, looked-up indices and more pieces than a fold holds.
template <std::size_t C, class Data>
struct formula_locator {
  static constexpr bool reads_memory = true;
  packed_formula<C> packed;
  Data data;

  [[nodiscard]] VF_INLINE index<C> origin() const { return packed.origin(data); }

  template <std::signed_integral Flat>
  [[nodiscard]] VF_INLINE place<C> locate(const axis_group& group, Flat flat) const {
    return packed.template locate<line>(group, flat, data);
  }
};

/// A locator for some axes of a layout, whichever kind it needs, with its type forgotten.
class stored_locator {
 public:
  stored_locator() = default;

  template <class Table>
  explicit stored_locator(const Table& table, bool is_folded) : is_folded_(is_folded), bytes_(sizeof table) {
    std::memcpy(bytes_.data(), &table, sizeof table);
  }

  /// `Folded` is a `folded_locator` of C channels. If the fold is not exact, the formula must fit.
  template <std::size_t C, class Folded, bool MayNotFold>
  static stored_locator of(const layout& l, axis_list first, axis_list second = {}) {
    if constexpr (MayNotFold) {
      if (!l.folded.exact) return stored_locator(packed_formula<C>(l.addresses), false);
    }
    return stored_locator(Folded(l.folded, first, second), true);
  }

  [[nodiscard]] bool is_folded() const { return is_folded_; }

  template <class Table>
  [[nodiscard]] const Table& as() const {
    assert(bytes_.size() == sizeof(Table));
    return *reinterpret_cast<const Table*>(bytes_.data());
  }

 private:
  bool is_folded_ = true;
  list_of<char> bytes_;
};

}  // namespace viewfuse::detail
