// Folds a tree into affine pieces, axis by axis, and rearranges them.
#pragma once

#include <numeric>
#include <viewfuse/detail/core/span.hpp>
#include <viewfuse/detail/lower/bundle.hpp>
#include <viewfuse/detail/lower/locator.hpp>
#include <viewfuse/detail/lower/task.hpp>

namespace viewfuse::detail {

/// A stable sort for a handful of items, which compiles in a fraction of the time of std::stable_sort.
template <class T, class Key>
void sort_few(T* items, int count, const Key& key) {
  for (int k = 1; k < count; ++k) {
    for (int j = k; j > 0 && key(items[j]) < key(items[j - 1]); --j) std::swap(items[j], items[j - 1]);
  }
}

template <std::size_t C>
class fold {
 public:
  static constexpr int capacity = folded_locator<C>::capacity;

  /// Whether every job of this type has an exact fold.
  template <class Job>
  static constexpr bool always_exact = Job::bends + 2 * index_t{max_planned_rank} <= capacity;

  folded_locator<C> locator;
  /// Those longer than 1 (or the first, if none is), starting with the last.
  axis_group axes;
  tie_matrix ties = 0;
  /// If not, the pieces are only a sample to plan by, and kernels trace the tree.
  bool exact = false;

  /// Traces at most `capacity` lines an axis, whatever the extents. The job must not be empty. Axes that are tied to
  /// one another become one axis if its pieces fit, unless they lie on both sides of `boundary`.
  template <class Job>
  explicit fold(const Job& job, axis_set boundary = 0) {
    // Ties follow from the rules' structure, not from where they are traced.
    const auto start = trace_line(job, 0, 0);
    locator.start = start.offset;
    locator.always_filled = start.filled;
    ties = start.ties;
    const auto bundles = bundle_ties(job.shape(), ties, capacity / 2, boundary);
    exact = bundles && fold_bundles(job, *bundles) && !Job::looks_up;
    if (!exact && bundles != lone_axes<Job::rank>()) fold_bundles(job, lone_axes<Job::rank>());
  }

  [[nodiscard]] axis_set tied_to(const axis& a) const { return ties >> 8 * a.id & 0xff; }
  [[nodiscard]] bool ties_others(const axis& a) const { return (tied_to(a) & ~(axis_set{1} << a.id)) != 0; }

  [[nodiscard]] bool has_bundles() const {
    bool found = false;
    for (const axis& a : axes) found |= exact && ties_others(a);
    return found;
  }

  /// Calls `visit(piece, begin)` along an axis.
  template <class Visit>
  void for_each_piece(const axis& a, const Visit& visit) const {
    index_t begin = 0;
    for (const piece<C>& p : span_of(locator.pieces.data() + a.first_piece, a.pieces)) {
      visit(p, begin);
      begin = p.end;
    }
  }

  /// The slope of a channel on the longest piece where it moves at all.
  [[nodiscard]] index_t slope(const axis& a, std::size_t channel) const {
    index_t longest = 0;
    index_t found = 0;
    for_each_piece(a, [&](const piece<C>& p, index_t begin) {
      if (p.slope[channel] == 0 || p.end - begin <= longest) return;
      longest = p.end - begin;
      found = p.slope[channel];
    });
    return found;
  }

  [[nodiscard]] index_t mean_run(const axis& a) const {
    return locator.pieces[a.first_piece + a.pieces - 1].end / a.pieces;
  }

  /// The least and the greatest offset that an axis adds to a channel.
  [[nodiscard]] byte_range reach(const axis& a, std::size_t channel) const {
    byte_range found{unbounded, -unbounded};
    for_each_piece(a, [&](const piece<C>& p, index_t begin) {
      for (const index_t i : {begin, p.end - 1})
        found = {lesser(found.begin, p.offset_at(channel, i)), greater(found.end, p.offset_at(channel, i))};
    });
    return found;
  }

  /// Whether a channel advances by `step` from each position of an axis to the next.
  [[nodiscard]] bool advances_by(const axis& a, std::size_t channel, index_t step) const {
    const index_t first = locator.pieces[a.first_piece].offset[channel];
    bool steady = true;
    for_each_piece(a, [&](const piece<C>& p, index_t begin) {
      for (const index_t i : {begin, p.end - 1}) steady &= p.offset_at(channel, i) == first + step * i;
    });
    return steady;
  }

  /// Each offset of a channel differs from `locator.start` by a multiple of this, as these axes vary.
  [[nodiscard]] index_t granularity(const axis_group& group, std::size_t channel) const {
    index_t common = 0;
    for (const axis& a : group) {
      for_each_piece(a, [&](const piece<C>& p, index_t begin) {
        common = std::gcd(common, p.offset_at(channel, begin));
        if (p.end - begin > 1) common = std::gcd(common, p.slope[channel]);
      });
    }
    return common;
  }

  /// Renumbers the positions of an axis so that a channel only rises, and drops those hidden by the fills in `drop`.
  /// Positions may be visited in any order, so this moves reversals and wraps to the side where they cost nothing.
  void straighten(axis& a, std::size_t channel, fill_mask drop = 0) {
    piece<C>* const pieces = locator.pieces.data() + a.first_piece;
    int kept = 0;
    index_t begin = 0;
    for (piece<C> p : span_of(pieces, a.pieces)) {  // make each start at 0, with its length as its end
      const bool falls = p.slope[channel] < 0;
      for (std::size_t c = 0; c < C; ++c) {
        p.offset[c] += p.slope[c] * (falls ? p.end - 1 : begin);
        if (falls) p.slope[c] = -p.slope[c];
      }
      p.end -= std::exchange(begin, p.end);
      if ((p.filled & drop) == 0) pieces[kept++] = p;
    }
    sort_few(pieces, kept, [&](const piece<C>& p) { return 2 * p.offset[channel] + (p.slope[channel] != 0); });
    begin = 0;
    a.pieces = 0;
    for (piece<C> p : span_of(pieces, kept)) {
      for (std::size_t c = 0; c < C; ++c) p.offset[c] -= p.slope[c] * begin;
      begin = p.end += begin;
      add_piece(a, p);
    }
    if (begin != a.extent.divisor()) a.extent = divider(begin);
  }

  /// Holds a channel still if the fills in `guards` hide a whole axis, and so all of it.
  void rest_if_hidden(std::size_t channel, fill_mask guards) {
    bool hidden = false;
    for (const axis& a : axes) {
      bool all = true;
      for_each_piece(a, [&](const piece<C>& p, index_t /*begin*/) { all &= (p.filled & guards) != 0; });
      hidden |= all;
    }
    for (int k = 0; hidden && k < used_; ++k) locator.pieces[k].offset[channel] = locator.pieces[k].slope[channel] = 0;
  }

  /// Joins neighbouring axes wherever every channel steps across the seam as it does inside.
  [[nodiscard]] axis_group merged(const axis_group& group, const index<C, operand>& operands) {
    axis_group joined;
    axis inner = group.axes[0];
    for (axis outer : span_of(group.begin() + 1, group.end())) {
      if (!absorb(outer, inner, operands)) joined.add(inner);
      inner = outer;
    }
    joined.add(inner);
    return joined;
  }

  [[nodiscard]] bool can_cut(const axis& a) const {
    return exact && a.pieces == 1 && used_ + 2 <= capacity && axes.count < int{max_planned_rank};
  }

  /// An axis as a position within a row, and a row. The last row overlaps the one before, so that it is whole too.
  [[nodiscard]] index<2, axis> cut(const axis& a, index_t row) {
    const index_t extent = a.extent.divisor();
    piece<C>& within = locator.pieces[a.first_piece];
    piece<C> whole_rows{extent / row, 0, {}, {}};
    piece<C> last_row{ceil_div(extent, row), 0, {}, {}};
    for (std::size_t c = 0; c < C; ++c) {
      whole_rows.slope[c] = within.slope[c] * row;
      last_row.offset[c] = within.slope[c] * (extent - row);
    }
    within.end = row;
    const auto unused_id = static_cast<std::uint8_t>(__builtin_ctz(~axes.members));
    const axis rows{divider(last_row.end), unused_id, static_cast<std::uint8_t>(used_),
                    static_cast<std::uint8_t>(extent % row == 0 ? 1 : 2)};
    locator.pieces[used_++] = whole_rows;
    locator.pieces[used_++] = last_row;
    return {axis{divider(row), a.id, a.first_piece, 1}, rows};
  }

 private:
  /// Makes an axis of each bundle, and returns whether all their pieces fit.
  template <class Job>
  bool fold_bundles(const Job& job, const index<Job::rank, axis_set>& bundles) {
    axes = {};
    used_ = 0;
    bool whole = true;
    for (int k = int{Job::rank} - 1; k >= 0; --k) {
      index_t extent = 1;
      for (int j = 0; j <= k; ++j) extent *= (bundles[k] >> j & 1) != 0 ? job.shape()[j] : 1;
      if (extent == 1 && (k > 0 || axes.count > 0)) continue;
      axis a{divider(extent), static_cast<std::uint8_t>(k), static_cast<std::uint8_t>(used_)};
      index_t i = 0;
      for (int traced = 0; i < extent && traced < (Job::looks_up ? 4 : capacity) && used_ < capacity - 2 * k; ++traced)
        i = append(a, i, trace_line(job, bundles[k], i));
      whole &= i == extent;
      axes.add(a);
    }
    return whole;
  }

  /// Adds the run that starts at `begin`, and returns its end.
  index_t append(axis& a, index_t begin, const place<C>& at) {
    piece<C> next{begin + lesser(at.run, a.extent.divisor() - begin), at.filled, {}, at.slope};
    for (std::size_t c = 0; c < C; ++c) next.offset[c] = at.offset[c] - locator.start[c] - at.slope[c] * begin;
    add_piece(a, next);
    used_ = a.first_piece + a.pieces;
    return next.end;
  }

  /// A piece that only continues the last one lengthens it.
  void add_piece(axis& a, const piece<C>& next) {
    piece<C>* const end = locator.pieces.data() + a.first_piece + a.pieces;
    if (a.pieces > 0 && end[-1].filled == next.filled && end[-1].offset == next.offset && end[-1].slope == next.slope) {
      end[-1].end = next.end;
    } else {
      *end = next;
      ++a.pieces;
    }
  }

  bool absorb(axis& outer, const axis& inner, const index<C, operand>& operands) {
    if (inner.pieces != 1) return false;
    const piece<C>& row = locator.pieces[inner.first_piece];
    const auto hidden = [&](const piece<C>& p, std::size_t c) { return (p.filled & operands[c].guards) != 0; };
    bool seamless = true;
    for_each_piece(outer, [&](const piece<C>& p, index_t begin) {
      for (std::size_t c = 0; c < C; ++c) {
        seamless &= p.end - begin == 1 || hidden(p, c) || p.slope[c] == row.slope[c] * row.end;
      }
    });
    if (!seamless) return false;
    index_t begin = 0;
    for (piece<C>& p : span_of(locator.pieces.data() + outer.first_piece, outer.pieces)) {
      for (std::size_t c = 0; c < C; ++c) {
        const index_t first = p.offset_at(c, begin) + row.offset[c];
        p.slope[c] = hidden(p, c) ? 0 : row.slope[c];
        p.offset[c] = first - p.slope[c] * begin * row.end;
      }
      begin = std::exchange(p.end, p.end * row.end);
      p.filled |= row.filled;
    }
    outer.extent = divider(outer.extent.divisor() * row.end);
    return true;
  }

  int used_ = 0;
};

}  // namespace viewfuse::detail
