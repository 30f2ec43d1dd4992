// A job as both backends plan from it: its fold, with the axes in the destination's order, and its memory.
#pragma once

#include <viewfuse/detail/lower/lowering.hpp>
#include <viewfuse/detail/lower/pieces.hpp>
#include <viewfuse/detail/lower/regroup.hpp>

namespace viewfuse::detail {

/// The memory behind a channel.
struct operand {
  index_t address = 0;  ///< of element 0; a plan may depend only on what `signature` says of it
  byte_range span;      ///< no byte outside this may be touched
  int size = 0;         ///< of an element; 0 for a counter
  int source = 0;
  int read = 0;
  int indirection = no_node;   ///< whose index it is part of
  index_t indirect_grain = 0;  ///< indirections move it by multiples of so many bytes
};

struct layout {
  addressing addresses;
  /// Its axes are the destination's fastest first. Where it is exact, the destination only rises along each.
  fold folded;
  list_of<operand> operands;  ///< the outputs first
  list_of<fill_mask> guards;  ///< for each operand, the marks that hide it
  list_of<fill_mask> fill_marks;
  /// For each depth of indirections and each operand, the bytes that a position adds. The fold is that of position 0.
  /// They are all 0 if the formula looks the indices up.
  list_of<int> indirect_strides;
  bool has_filled_indices = false;  ///< of an indirection
  index_t outputs = 0;
  index_t longest_counter = 0;  ///< no counter's value reaches it
  /// Over so many of the first axes the destination is one unbroken range of memory.
  int dense_axes = 0;
  bool writes_nothing = false;  ///< the destination's fills hide every element
  /// If not null, why the job cannot be planned; the rest then means nothing.
  const char* obstacle = nullptr;

  [[nodiscard]] index_t channels() const { return std::ssize(operands); }
  [[nodiscard]] index_t size() const { return size_of(axis_list(folded.axes)); }

  /// Whether a channel's neighbours along an axis are neighbours in memory, or the same element.
  [[nodiscard]] bool is_contiguous(const folded_axis& a, index_t channel) const {
    return operands[channel].size == 0 || magnitude(usual_slope(a, channel)) <= operands[channel].size;
  }

  /// The least that a channel is likely to move along an axis, in bytes.
  [[nodiscard]] index_t stride_along(const folded_axis& a, index_t channel) const {
    const index_t slope = magnitude(usual_slope(a, channel));
    return slope == 0 && moves_indices(a) ? operands[channel].indirect_grain : slope;
  }

  [[nodiscard]] VF_PLANNER bool moves_indices(const folded_axis& a) const {
    bool moves = false;
    for (index_t c = outputs; c < channels(); ++c)
      moves |= operands[c].indirection != no_node && usual_slope(a, c) != 0;
    return moves;
  }

  /// The input that suffers most from a walk in the destination's order; the destination if there is no input.
  [[nodiscard]] VF_PLANNER index_t lead() const {
    index_t worst = 0;
    index_t widest_step = -1;
    for (index_t c = outputs; c < channels(); ++c) {
      index_t step = 0;
      for (const folded_axis& a : folded.axes) step = step != 0 ? step : magnitude(usual_slope(a, c));
      if (operands[c].size == 0 || step <= widest_step) continue;
      worst = c;
      widest_step = step;
    }
    return worst;
  }

  /// The input that spans most memory, whose order a reduction follows; the destination if there is no input.
  [[nodiscard]] index_t largest_input() const {
    index_t largest = 0;
    for (index_t c = outputs; c < channels(); ++c) {
      if (largest == 0 || operands[c].span.size() > operands[largest].span.size()) largest = c;
    }
    return largest;
  }

  /// The address of the destination at position 0 of some axes.
  [[nodiscard]] index_t destination_start(axis_list axes) const {
    index_t start = operands[0].address + folded.start[0];
    for (const folded_axis& a : axes) start += a.pieces[0].lines[0].value;
    return start;
  }

  /// All axes, with seamless neighbours merged if that is known.
  [[nodiscard]] folded_axes merged_axes() const { return folded.exact ? merged(folded.axes, guards) : folded.axes; }
};

/// A tile's columns run over the first axes, and its rows over the rest. Every offset is `column[i] + row[j]`.
struct split {
  folded_axes columns;
  folded_axes rows;  ///< in the order of one input
};

/// Whether the first `count` axes can be the columns: there are more, and none of them is tied to those.
inline bool can_split(axis_list axes, index_t count, bool exact) {
  axis_set inside = 0;
  axis_set tied = 0;
  for (const folded_axis& a : axes.first(count)) {
    inside |= only_axis(a.id);
    tied |= a.tied;
  }
  return count < axes.size() && (exact || (tied & ~inside) == 0);
}

/// Orders axes by how far they move a channel. Those that leave it still count as moving it by `still`.
VF_PLANNER inline void sort_by_slope(folded_axes& axes, index_t channel, index_t still = 0) {
  sort_few(axes.data(), std::ssize(axes), [&](const folded_axis& a) {
    const index_t slope = magnitude(usual_slope(a, channel));
    return slope == 0 ? still : slope;
  });
}

VF_PLANNER inline split split_after(axis_list axes, index_t count, index_t channel) {
  split made;
  for (index_t k = 0; k < axes.size(); ++k) (k < count ? made.columns : made.rows).push_back(axes[k]);
  sort_by_slope(made.rows, channel);
  return made;
}

class layout_maker {
 public:
  /// An exact fold has at most `most_pieces`. The job must not be empty, nor have an opaque rule.
  VF_PLANNER static layout of(const outline& o, int most_pieces) {
    const lowered_job job = lowering::of(o);
    layout l;
    l.obstacle = job.obstacle;
    if (l.obstacle != nullptr) return l;
    l.outputs = job.outputs;
    l.fill_marks = job.fill_marks;
    for (const channel& c : job.channels) {
      const outline_node& leaf = o.nodes[c.node];
      l.operands.push_back(
          {leaf.address, leaf.span, leaf.element_bytes, job.reads[c.read].source, c.read, c.indirection});
      l.guards.push_back(c.guards);
      if (leaf.role == outline_node::counter) l.longest_counter = greater(l.longest_counter, leaf.size());
    }
    choose_axes(l, addresses_beside_indirections(l, job), most_pieces);
    if (l.addresses.steps.rank() > index_t{max_planned_rank}) l.obstacle = "it has more than 8 axes that do not merge";
    if (l.obstacle == nullptr) arrange(l);
    return l;
  }

 private:
  /// Leaves the look-ups to the job's indirections, if it has any and they can take all.
  VF_PLANNER static addressing addresses_beside_indirections(layout& l, const lowered_job& job) {
    addressing whole = job.addresses();
    bool has_indirections = false;
    for (const operand& o : l.operands) has_indirections |= o.indirection != no_node;
    if (!has_indirections) return whole;
    int deepest = 0;
    for (const int depth : job.lookup_depths) deepest = greater(deepest, depth);
    l.indirect_strides.grow_to((deepest + 1) * l.channels());
    l.has_filled_indices = job.has_filled_indices;
    if (!has_only_plain_lookups(whole)) return whole;

    addressing rest = without_lookups(whole, job.lookup_depths, l.indirect_strides);
    for (index_t k = 0; k < std::ssize(l.indirect_strides); ++k) {
      index_t& grain = l.operands[k % l.channels()].indirect_grain;
      grain = std::gcd(grain, l.indirect_strides[k]);
    }
    return rest;
  }

  /// Other axes can remove a division, but they can also tie what a shift had left apart. So both are tried.
  VF_PLANNER static void choose_axes(layout& l, addressing given, int most_pieces) {
    const int quotients = given.steps.count_of(step::quotient);
    const bool has_too_many = given.steps.rank() > index_t{max_planned_rank};
    if (quotients > 0 || has_too_many) {
      l.addresses = with_axes_split(with_axes_joined(given, max_planned_rank), max_planned_rank);
      l.folded = fold_of(l.addresses, most_pieces);
      if (l.folded.exact || has_too_many) return;
    }
    fold as_given = fold_of(given, most_pieces);
    if (!as_given.exact && quotients > 0 && l.addresses.steps.count_of(step::quotient) < quotients) return;
    l.addresses = std::move(given);
    l.folded = std::move(as_given);
  }

  /// Only the destination of a reduction stands still along an axis, and such axes must stay apart from the rest.
  static fold fold_of(const addressing& a, int most_pieces) {
    return folder::of(a, most_pieces, a.steps.is_affine(a.offsets[0]) ? a.steps.axes_of(a.offsets[0]) : 0);
  }

  VF_PLANNER static void arrange(layout& l) {
    const fill_mask unwritten = l.outputs == 1 ? l.guards[0] : 0;
    l.writes_nothing = (l.folded.always_filled & unwritten) != 0;
    if (l.folded.exact) {
      for (index_t c = l.outputs; c < l.channels(); ++c) hold_still_if_never_seen(l.folded, c, l.guards[c]);
      for (folded_axis& a : l.folded.axes) a = straightened(std::move(a), 0, unwritten);
      l.writes_nothing |= l.size() == 0;
    }
    if (l.writes_nothing) return;
    sort_by_slope(l.folded.axes, 0);
    const bool sample_is_whole = l.addresses.steps.is_affine(l.addresses.offsets[0]) && unwritten == 0;
    if (l.outputs != 1 || !(l.folded.exact || sample_is_whole)) return;
    index_t step = l.operands[0].size;
    for (const folded_axis& a : l.folded.axes) {
      if (!advances_by(a, 0, step)) break;
      ++l.dense_axes;
      step *= a.extent;
    }
  }

  /// If fills hide every position of some axis, they hide the channel everywhere. Its slopes would only mislead plans.
  VF_PLANNER static void hold_still_if_never_seen(fold& f, index_t channel, fill_mask guards) {
    bool is_never_seen = false;
    for (const folded_axis& a : f.axes) {
      bool hides_axis = true;
      for (const piece& p : a.pieces) hides_axis &= (p.filled & guards) != 0;
      is_never_seen |= hides_axis;
    }
    if (!is_never_seen) return;
    for (folded_axis& a : f.axes) {
      for (piece& p : a.pieces) p.lines[channel] = {};
    }
  }
};

}  // namespace viewfuse::detail
