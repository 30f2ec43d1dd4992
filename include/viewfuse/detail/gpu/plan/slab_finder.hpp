// Gathers the reads of a block of threads into slabs.
#pragma once

#include <viewfuse/detail/gpu/plan/slab_plan.hpp>

namespace viewfuse::detail {

/// The parts that axes play for a block, as in `slab_plan`.
struct block_roles {
  index_t tiled = 0;
  index_t lines = no_axis;
  index_t walked = 0;  ///< may be the tiled one
  index<max_planned_rank> near = repeat<max_planned_rank>(1);

  [[nodiscard]] bool is_outer(index_t k) const { return k != tiled && k != walked && near[k] == 1; }
  [[nodiscard]] bool is_whole(index_t k) const { return k < tiled && near[k] > 1; }
};

/// How far some reads lie from a thread's own position, in strides along the lines or the moves.
struct slab_reach {
  index_t stride = 0;
  interval drift;
  interval coordinates;  ///< that the reads have in memory
  bool wraps = false;    ///< a position plus its drift may lie a whole length of those outside them

  [[nodiscard]] slab_reach moved_by(index_t strides) const {
    return {stride, drift.moved_by(strides), coordinates.moved_by(strides), wraps};
  }

  /// Widens this to hold another, and returns whether it could.
  [[nodiscard]] bool take_in(const slab_reach& other) {
    const interval all = hull(coordinates, other.coordinates);
    if ((wraps && all != coordinates) || (other.wraps && all != other.coordinates)) return false;
    *this = {stride, hull(drift, other.drift), all, wraps || other.wraps};
    return true;
  }
};

/// A box of one source. Its origin is the address that block 0 has at coordinates 0.
struct slab_box {
  index_t channel = 0;  ///< the first that reads it
  index_t origin = 0;
  index_t slope = 0;  ///< along the tiled axis
  interval bytes;
  slab_reach lines;
  slab_reach moves;
  interval positions;  ///< along the tiled axis, that read it
  fill_mask guards = 0;
  byte_range span;  ///< from the first byte that any block reads to the last
};

/// Where a channel's reads along one piece of the tiled axis lie in a box.
struct slab_entry {
  index_t box = no_axis;  ///< none if a fill hides them
  index_t byte = 0;       ///< for the thread at position 0 of a tile
  index_t line = 0;
  index_t move = 0;
};

/// A channel along an axis that a block covers in part, as a straight line and each piece's distance from it.
struct channel_course {
  line straight;
  list_of<index_t> distances;
};

template <class = on_demand>
class slab_finder {
 public:
  folded_axes axes;  ///< with a piece for each position at which a channel does not take its usual step
  list_of<slab_box> boxes;
  list_of<slab_entry> entries;  ///< for each channel, for each piece of the tiled axis
  /// For each axis that is the lines or the moves, for each channel, for each piece, in strides.
  index<max_planned_rank, list_of<list_of<index_t>>> drifts;
  bool is_possible = true;

  /// `moves` is an estimate, to weigh boxes by.
  VF_PLANNER slab_finder(const layout& l, axis_list given, const block_roles& roles, index_t moves)
      : layout_(l), given_(given), roles_(roles), moves_(moves) {
    for (index_t k = 0; k < given.size() && is_possible; ++k)
      axes.push_back(roles.is_outer(k) || roles.is_whole(k) ? given[k] : with_bends_apart(given[k]));
    for (index_t c = 0; c < l.channels() && is_possible; ++c) add_channel(c);
    is_possible = is_possible && !boxes.empty() && boxes.size() <= max_slabs;
  }

  [[nodiscard]] bool is_in_slabs(index_t c) const { return c >= layout_.outputs && layout_.operands[c].size > 0; }

  [[nodiscard]] index_t lines_of(const slab_box& box) const {
    return roles_.lines == no_axis ? 1 : roles_.near[roles_.lines] + box.lines.drift.length() - 1;
  }

 private:
  [[nodiscard]] bool is_seen(const piece& p, index_t c) const { return (p.filled & layout_.guards[c]) == 0; }

  /// The slope of the longest piece that no fill hides, and that piece's value taken back to position 0.
  [[nodiscard]] VF_PLANNER line straight_along(const folded_axis& a, index_t c) const {
    line found{};  // if fills hide them all
    index_t longest = 0;
    index_t begin = 0;
    for (const piece& p : a.pieces) {
      if (is_seen(p, c) && p.length > longest) found = {p.lines[c].after(-begin), p.lines[c].slope};
      if (is_seen(p, c)) longest = greater(longest, p.length);
      begin += p.length;
    }
    return found;
  }

  VF_PLANNER folded_axis with_bends_apart(const folded_axis& a) {
    folded_axis made{a.id, a.tied, a.extent, {}};
    list_of<index_t> usual_slopes;
    for (index_t c = 0; c < layout_.channels(); ++c) usual_slopes.push_back(straight_along(a, c).slope);
    for (const piece& p : a.pieces) {
      bool is_usual = true;
      for (index_t c = 0; c < layout_.channels(); ++c)
        is_usual &= !is_in_slabs(c) || !is_seen(p, c) || p.lines[c].slope == usual_slopes[c];
      is_possible &= is_usual || p.length <= folder::max_pieces;
      if (is_usual) made.pieces.push_back(p);
      for (index_t i = 0; !is_usual && is_possible && i < p.length; ++i) {
        made.pieces.push_back({1, p.filled, p.lines});
        for (line& own : made.pieces.back().lines) own.value = own.after(i);
      }
    }
    return made;
  }

  [[nodiscard]] VF_PLANNER channel_course course_along(index_t k, index_t c) const {
    channel_course found{straight_along(given_[k], c), {}};
    index_t begin = 0;
    for (const piece& p : axes[k].pieces) {
      found.distances.push_back(is_seen(p, c) ? p.lines[c].value - found.straight.after(begin) : 0);
      begin += p.length;
    }
    return found;
  }

  /// Notes the drifts of a channel along the lines or the moves, and adds its straight line to `origin`.
  VF_PLANNER slab_reach reach_along(index_t k, index_t c, index_t& origin) {
    channel_course course = course_along(k, c);
    origin += course.straight.value;
    slab_reach found{course.straight.slope, {}, {unbounded, -unbounded}};
    index_t begin = 0;
    for (index_t n = 0; const piece& p : axes[k].pieces) {
      index_t& drift = course.distances[n++];
      is_possible &= found.stride == 0 ? drift == 0 : drift % found.stride == 0;
      if (found.stride != 0) drift /= found.stride;
      if (is_seen(p, c)) found.coordinates = hull(found.coordinates, {begin + drift, begin + drift + p.length - 1});
      begin += p.length;
    }
    if (found.coordinates.low == unbounded) found.coordinates = {};
    const index_t period = found.coordinates.length();
    for (index_t& drift : course.distances) {
      const index_t turns = floor_div(drift + period / 2, period);
      drift -= turns * period;
      found.wraps |= turns != 0;
      found.drift = hull(found.drift, {drift, drift});
    }
    drifts[k].grow_to(layout_.channels());
    drifts[k][c] = std::move(course.distances);
    return found;
  }

  VF_PLANNER void add_channel(index_t c) {
    const folded_axis& tiled = axes[roles_.tiled];
    const std::size_t first_entry = entries.size();
    entries.grow_to(first_entry + tiled.pieces.size());
    if (!is_in_slabs(c)) return;

    const operand& memory = layout_.operands[c];
    const channel_course course = course_along(roles_.tiled, c);
    const index_t start = memory.address + layout_.folded.start[c];
    const interval offsets = reach(given_, c);
    slab_box whole{c,
                   start + course.straight.value,
                   course.straight.slope,
                   {0, memory.size - 1},
                   {},
                   {},
                   {},
                   layout_.guards[c],
                   {start + offsets.low, start + offsets.high + memory.size}};
    for (index_t k = 0; k < given_.size(); ++k) {
      if (roles_.is_whole(k)) whole.bytes = whole.bytes + reach({&given_[k], 1}, c);
      if (roles_.is_outer(k)) whole.origin += given_[k].pieces[0].lines[c].value;
    }
    if (roles_.lines != no_axis) whole.lines = reach_along(roles_.lines, c, whole.origin);
    if (roles_.walked != roles_.tiled) whole.moves = reach_along(roles_.walked, c, whole.origin);

    const index_t near = roles_.near[roles_.tiled];
    list_of<interval> positions;
    list_of<index_t> order;
    for (const piece& p : tiled.pieces) {
      const index_t begin = positions.empty() ? 0 : positions.back().high + 1;
      if (is_seen(p, c)) order.push_back(std::ssize(positions));
      positions.push_back({begin, begin + p.length - 1});
    }
    // A short piece seldom repays widening a box, but often fits in one that a long piece has widened.
    sort_few(order.data(), std::ssize(order), [&](index_t n) { return -tiled.pieces[n].length; });
    for (const index_t n : order) {
      slab_box own = whole;
      own.origin += course.distances[n];
      own.positions = positions[n];
      const bool is_in_one_tile = own.positions.low / near == own.positions.high / near;
      const index_t first = (is_in_one_tile ? own.positions.low % near : 0) * own.slope;
      const index_t last = (is_in_one_tile ? own.positions.high % near : near - 1) * own.slope;
      own.bytes = own.bytes + interval{lesser(first, last), greater(first, last)};
      entries[first_entry + n] = add_box(own);
    }
  }

  /// Widens an earlier box, if that costs less than one more.
  VF_PLANNER slab_entry add_box(const slab_box& own) {
    for (slab_box& earlier : boxes) {
      if (!move_alike(earlier, own)) continue;
      slab_entry found{&earlier - boxes.data(), own.origin - earlier.origin};
      const bool moves_go_first = magnitude(own.moves.stride) > magnitude(own.lines.stride);
      if (moves_go_first) found.move = take_strides(found.byte, own.moves.stride, own, earlier);
      found.line = take_strides(found.byte, own.lines.stride, own, earlier);
      if (!moves_go_first) found.move = take_strides(found.byte, own.moves.stride, own, earlier);

      slab_box both = earlier;
      both.bytes = hull(both.bytes, own.bytes.moved_by(found.byte));
      if (!both.lines.take_in(own.lines.moved_by(found.line)) || !both.moves.take_in(own.moves.moved_by(found.move)))
        continue;
      if (volume_of(both) > volume_of(earlier) + volume_of(own)) continue;
      both.positions = hull(both.positions, own.positions);
      both.guards &= own.guards;
      both.span = hull(both.span, own.span);
      earlier = both;
      return found;
    }
    boxes.push_back(own);
    return {std::ssize(boxes) - 1};
  }

  /// Takes the number of strides out of some bytes that brings the middles of two boxes closest.
  static index_t take_strides(index_t& bytes, index_t stride, const slab_box& own, const slab_box& earlier) {
    if (stride == 0) return 0;
    const index_t apart = bytes + (own.bytes.low + own.bytes.high - earlier.bytes.low - earlier.bytes.high) / 2;
    const index_t width = earlier.bytes.length();
    if (magnitude(bytes) < magnitude(stride) / 2 && magnitude(apart) <= width) return 0;
    const index_t count = floor_div(apart + magnitude(stride) / 2, magnitude(stride));
    bytes -= count * magnitude(stride);
    return stride < 0 ? -count : count;
  }

  [[nodiscard]] VF_PLANNER bool move_alike(const slab_box& a, const slab_box& b) const {
    bool alike = a.span.meets(b.span) && hull(a.span, b.span).size() <= INT32_MAX && a.slope == b.slope &&
                 a.lines.stride == b.lines.stride && a.moves.stride == b.moves.stride;
    for (index_t k = 0; alike && k < given_.size(); ++k) {
      const list_of<line>& start = given_[k].pieces[0].lines;
      for (const piece& p : given_[k].pieces) {
        const line& first = p.lines[a.channel];
        const line& second = p.lines[b.channel];
        const bool start_alike = first.value - start[a.channel].value == second.value - start[b.channel].value;
        alike &= !roles_.is_outer(k) || (start_alike && (p.length == 1 || first.slope == second.slope));
      }
    }
    return alike;
  }

  [[nodiscard]] double volume_of(const slab_box& box) const {
    return static_cast<double>(box.bytes.length() + chunk_bytes) * static_cast<double>(lines_of(box)) *
           static_cast<double>(moves_ + box.moves.drift.length() - 1);
  }

  const layout& layout_;
  axis_list given_;
  const block_roles& roles_;
  index_t moves_;
};

}  // namespace viewfuse::detail
