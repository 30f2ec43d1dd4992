// Questions about a folded axis, and other ways to number its positions. All are pure functions.
#pragma once

#include <numeric>
#include <viewfuse/detail/core/sort_few.hpp>
#include <viewfuse/detail/lower/fold.hpp>

namespace viewfuse::detail {

using axis_list = span_of<const folded_axis>;

inline index_t size_of(axis_list axes) {
  index_t size = 1;
  for (const folded_axis& a : axes) size *= a.extent;
  return size;
}

/// An axis of one position, which adds nothing.
inline folded_axis unit_axis(index_t channels) { return {0, 0, 1, {{1, 0, list_of<line>(channels)}}}; }

VF_PLANNER inline folded_axes joined_lists(axis_list first, axis_list second) {
  folded_axes all(first.begin(), first.end());
  for (const folded_axis& a : second) all.push_back(a);
  return all;
}

/// The slope of a channel on the longest piece where it moves at all.
VF_PLANNER inline index_t usual_slope(const folded_axis& a, index_t channel) {
  index_t longest = 0;
  index_t found = 0;
  for (const piece& p : a.pieces) {
    if (p.lines[channel].slope == 0 || p.length <= longest) continue;
    longest = p.length;
    found = p.lines[channel].slope;
  }
  return found;
}

inline index_t mean_run(const folded_axis& a) {
  index_t covered = 0;
  for (const piece& p : a.pieces) covered += p.length;
  return covered / std::ssize(a.pieces);
}

/// The least and the greatest offset that some axes add to a channel.
VF_PLANNER inline interval reach(axis_list axes, index_t channel) {
  interval total;
  for (const folded_axis& a : axes) {
    interval own{unbounded, -unbounded};
    for (const piece& p : a.pieces) {
      const index_t first = p.lines[channel].value;
      const index_t last = p.lines[channel].after(p.length - 1);
      own = hull(own, {lesser(first, last), greater(first, last)});
    }
    total = total + own;
  }
  return total;
}

/// All that some axes add to a channel is a multiple of this.
VF_PLANNER inline index_t granularity(axis_list axes, index_t channel) {
  index_t common = 0;
  for (const folded_axis& a : axes) {
    for (const piece& p : a.pieces) {
      common = std::gcd(common, p.lines[channel].value);
      if (p.length > 1) common = std::gcd(common, p.lines[channel].slope);
    }
  }
  return common;
}

/// Whether a channel advances by `step` from each position of an axis to the next.
VF_PLANNER inline bool advances_by(const folded_axis& a, index_t channel, index_t step) {
  index_t expected = a.pieces[0].lines[channel].value;
  for (const piece& p : a.pieces) {
    if (p.lines[channel].value != expected || (p.length > 1 && p.lines[channel].slope != step)) return false;
    expected += step * p.length;
  }
  return true;
}

/// The same positions, in an order in which a channel only rises, less those that the marks in `dropped` hide. This
/// moves reversals and wraps to the side where they cost nothing.
/// @pre the axis is exact
VF_PLANNER inline folded_axis straightened(folded_axis a, index_t channel, fill_mask dropped = 0) {
  list_of<piece> pieces = std::exchange(a.pieces, {});
  for (piece& p : pieces) {
    if (p.lines[channel].slope >= 0) continue;
    for (line& l : p.lines) l = {l.after(p.length - 1), -l.slope};
  }
  // Of pieces that start alike, one that stands still comes before one that moves on.
  const auto rank = [&](const piece& p) { return 2 * p.lines[channel].value + (p.lines[channel].slope != 0 ? 1 : 0); };
  sort_few(pieces.data(), std::ssize(pieces), rank);
  a.extent = 0;
  for (piece& p : pieces) {
    if ((p.filled & dropped) != 0) continue;
    a.extent += p.length;
    a.append(std::move(p));
  }
  return a;
}

/// Whether every channel that its `guards` do not hide steps across the seam of two axes as it does along `inner`.
VF_PLANNER inline bool is_seamless(const folded_axis& outer, const folded_axis& inner,
                                   span_of<const fill_mask> guards) {
  if (inner.pieces.size() != 1) return false;
  for (const piece& p : outer.pieces) {
    for (index_t c = 0; p.length > 1 && c < guards.size(); ++c) {
      const bool hidden = (p.filled & guards[c]) != 0;
      if (!hidden && p.lines[c].slope != inner.pieces[0].lines[c].slope * inner.extent) return false;
    }
  }
  return true;
}

/// Two axes as one, whose position `i * inner.extent + j` is their (i, j). Needs `is_seamless`.
VF_PLANNER inline folded_axis merged(folded_axis outer, const folded_axis& inner, span_of<const fill_mask> guards) {
  assert(is_seamless(outer, inner, guards));
  const piece& row = inner.pieces[0];
  for (piece& p : outer.pieces) {
    for (index_t c = 0; c < guards.size(); ++c) {
      const bool hidden = (p.filled & guards[c]) != 0;
      p.lines[c] = {p.lines[c].value + row.lines[c].value, hidden ? 0 : row.lines[c].slope};
    }
    p.length *= inner.extent;
    p.filled |= row.filled;
  }
  outer.extent *= inner.extent;
  return outer;
}

/// Axes, fastest first, with seamless neighbours merged.
/// @pre they are exact
VF_PLANNER inline folded_axes merged(axis_list axes, span_of<const fill_mask> guards) {
  folded_axes made;
  for (const folded_axis& next : axes) {
    if (!made.empty() && is_seamless(next, made.back(), guards)) {
      made.back() = merged(next, made.back(), guards);
    } else {
      made.push_back(next);
    }
  }
  return made;
}

struct cut_axis {
  folded_axis within_row;
  folded_axis rows;
};

/// An axis of one piece, cut into rows. The last row reaches back into the one before, so that it is whole too.
VF_PLANNER inline cut_axis cut(const folded_axis& a, index_t row) {
  assert(a.pieces.size() == 1 && a.extent >= row);
  cut_axis made{a, {a.id, a.tied, ceil_div(a.extent, row), {}}};
  made.within_row.extent = made.within_row.pieces[0].length = row;
  piece whole_rows{a.extent / row, 0, {}};
  piece last_row{1, 0, {}};
  for (const line& l : a.pieces[0].lines) {
    whole_rows.lines.push_back({0, l.slope * row});
    last_row.lines.push_back({l.slope * (a.extent - row), 0});
  }
  made.rows.append(std::move(whole_rows));
  if (a.extent % row != 0) made.rows.append(std::move(last_row));
  return made;
}

/// An axis with the marks in `noticed` and at most one channel, which often has fewer pieces than all together.
VF_PLANNER inline folded_axis seen_by(const folded_axis& a, index_t channel, fill_mask noticed) {
  folded_axis made{a.id, a.tied, a.extent, {}};
  for (const piece& p : a.pieces)
    made.append({p.length, p.filled & noticed, {channel < std::ssize(p.lines) ? p.lines[channel] : line{}}});
  return made;
}

}  // namespace viewfuse::detail
