// Decides whether writing a job's destination could change what its source has yet to read.
#pragma once

#include <viewfuse/detail/lower/pieces.hpp>
#include <viewfuse/detail/lower/plan_memory.hpp>
#include <viewfuse/detail/memory/holdings.hpp>

namespace viewfuse::detail {

enum class overlap : std::uint8_t {
  none,
  in_place,  ///< an element is read only for the index that writes it
  unknown,   ///< the source must be read into a temporary first
};

/// The bytes that a channel may touch: `size` of them at `start + k * granularity`, within `span`.
struct byte_pattern {
  byte_range span;
  index_t start = 0;
  index_t granularity = 0;
  index_t size = 0;

  byte_pattern() = default;

  /// Of a leaf whose offsets lie in `offsets`, and differ from `one_offset` by multiples of `common`.
  byte_pattern(const outline_node& leaf, const interval& offsets, index_t one_offset, index_t common)
      : start(leaf.address + one_offset), granularity(common), size(leaf.element_bytes) {
    if (size > 0) span = {leaf.address + offsets.low, leaf.address + offsets.high + size};
  }

  [[nodiscard]] VF_PLANNER bool meets(const byte_pattern& other) const {
    if (!span.meets(other.span)) return false;
    const index_t period = std::gcd(granularity, other.granularity);
    if (period == 0) return true;
    const index_t ahead = floor_mod(other.start - start, period);
    return ahead < size || period - ahead < other.size;
  }

  /// The same, if both repeat every `period` bytes.
  [[nodiscard]] bool meets_repeated(const byte_pattern& other, index_t period) const {
    if (span.size() > period || other.span.size() > period) return true;
    const index_t distance = other.span.begin - span.begin;
    const index_t to_next = floor_mod(distance, period) - distance;
    return meets(other.moved(to_next)) || meets(other.moved(to_next - period));
  }

  /// Whether, moving in step, the two only ever meet at the same index.
  [[nodiscard]] bool shares_element_with(const byte_pattern& other) const {
    return holds_element_of(other) || other.holds_element_of(*this);
  }

 private:
  [[nodiscard]] byte_pattern moved(index_t by) const {
    byte_pattern copy = *this;
    copy.span = {span.begin + by, span.end + by};
    copy.start += by;
    return copy;
  }

  [[nodiscard]] bool holds_element_of(const byte_pattern& part) const {
    const bool is_inside = start <= part.start && part.start + part.size <= start + size;
    return is_inside && (size == part.size || granularity % size == 0);
  }
};

/// What can be known of how a job's channels lie to one another: from its fold if that is exact, and else from its
/// formula, which shows less.
class channel_geometry {
 public:
  VF_PLANNER explicit channel_geometry(const outline& o) : outline_(o), job_(lowering::of(o)) {
    if (job_.obstacle == nullptr && job_.steps.count_of(step::opaque) == 0)
      folded_ = folder::of(job_.addresses(), folder::max_pieces);
  }

  /// If not, nothing else may be asked.
  [[nodiscard]] bool is_known() const { return job_.obstacle == nullptr; }
  [[nodiscard]] const lowered_job& job() const { return job_; }
  /// None unless the fold is exact.
  [[nodiscard]] axis_list axes() const { return folded_.exact ? axis_list(folded_.axes) : axis_list(); }

  [[nodiscard]] VF_PLANNER byte_pattern pattern_of(index_t c) const {
    if (folded_.exact) return pattern_over(folded_.axes, c);
    const bounded_sum& offset = job_.read_of(c).offset;
    index_t common = 0;
    for (const summand& part : job_.steps.parts_of(offset.value)) common = std::gcd(common, part.factor);
    return {leaf_of(c), offset.range, offset.value.constant, common};
  }

  /// As some of `axes()` vary.
  [[nodiscard]] VF_PLANNER byte_pattern pattern_over(axis_list varied, index_t c) const {
    const index_t start = folded_.start[c];
    return {leaf_of(c), reach(varied, c) + interval{start, start}, start, granularity(varied, c)};
  }

  /// Whether two channels are as far apart at every index as the starts of their patterns are.
  [[nodiscard]] VF_PLANNER bool move_in_step(index_t first, index_t second) const {
    if (job_.steps.differ_by_constant(job_.read_of(first).offset.value, job_.read_of(second).offset.value)) return true;
    bool same = folded_.exact;
    for (const folded_axis& a : axes()) {
      for (const piece& p : a.pieces) {
        same &= p.lines[first].value == p.lines[second].value;
        same &= p.length == 1 || p.lines[first].slope == p.lines[second].slope;
      }
    }
    return same;
  }

  [[nodiscard]] bool is_channel(const outline_node& node) const {
    for (const channel& c : job_.channels) {
      if (&outline_.nodes[c.node] == &node) return true;
    }
    return false;
  }

 private:
  [[nodiscard]] const outline_node& leaf_of(index_t c) const { return outline_.nodes[job_.channels[c].node]; }

  const outline& outline_;
  lowered_job job_;
  fold folded_;
};

/// Whether two channels share no byte: as wholes, or within the rows that some axis steps over.
VF_PLANNER inline bool lie_apart(const channel_geometry& geometry, index_t first, index_t second) {
  const auto within_row = [&](index_t row, index_t c) {
    folded_axes finer;
    for (const folded_axis& a : geometry.axes()) {
      if (granularity({&a, 1}, c) % row != 0) finer.push_back(a);
    }
    return geometry.pattern_over(finer, c);
  };
  for (const folded_axis& a : geometry.axes()) {
    const index_t row = magnitude(usual_slope(a, first));
    if (row != 0 && !within_row(row, first).meets_repeated(within_row(row, second), row)) return true;
  }
  return !geometry.pattern_of(first).meets(geometry.pattern_of(second));
}

/// The careful check, for a job whose leaves do share addresses.
VF_PLANNER inline overlap classify_overlap(const outline& o) {
  const channel_geometry geometry(o);
  if (!geometry.is_known()) return overlap::unknown;
  const lowered_job& job = geometry.job();
  overlap worst = overlap::none;
  for (index_t out = 0; out < job.outputs; ++out) {
    const byte_pattern written = geometry.pattern_of(out);
    for (const outline_node& leaf : o.source_nodes()) {
      if (leaf.role != outline_node::memory || geometry.is_channel(leaf)) continue;
      index_t common = 0;
      for (index_t k = 0; k < leaf.shape.size(); ++k)
        common = std::gcd(common, leaf.shape[k] > 1 ? leaf.strides[k] : 0);
      const interval offsets{leaf.span.begin - leaf.address, leaf.span.end - leaf.element_bytes - leaf.address};
      if (written.meets({leaf, offsets, 0, common})) return overlap::unknown;
    }
    for (index_t in = job.outputs; in < std::ssize(job.channels); ++in) {
      const byte_pattern read = geometry.pattern_of(in);
      if (!written.meets(read) || lie_apart(geometry, out, in)) continue;
      if (!geometry.move_in_step(out, in) || !written.shares_element_with(read)) return overlap::unknown;
      // Where a fill hides one of several outputs, its offset is that of a neighbour, which the others may not read.
      const fill_mask unwritten = job.outputs > 1 ? job.channels[out].guards : 0;
      if (unwritten != 0 && !job.hide_alike(unwritten, job.channels[in].guards)) return overlap::unknown;
      worst = overlap::in_place;
    }
  }
  return worst;
}

/// Calls `visit` on the span of each array and ref in a tree.
template <view V, class Visit>
void for_each_span(const V& v, const Visit& visit) {
  for_each_leaf(v, [&]<class Node>(const Node& node) {
    if constexpr (owning<Node>) visit(node.borrow().span());
    if constexpr (is_ref<Node>) visit(node.span());
  });
}

/// Whether a tree's leaves, or the user's code in it, may reach some memory.
template <class Where, view V>
bool may_touch(const V& v, const byte_range& span) {
  bool touches = holdings_of(v).template may_reach<Where>(span);
  for_each_span(v, [&](const byte_range& leaf) { touches |= leaf.meets(span); });
  return touches;
}

inline bool is_written(const outline& o, const byte_range& span) {
  for (const outline_node& node : o.destination_nodes()) {
    if (node.span.meets(span)) return true;
  }
  return false;
}

/// Whether the user's code in a tree might read a job's destination, at any index.
template <class Where, view Tree>
bool users_code_reaches(const outline& o, const Tree& tree) {
  bool reaches = false;
  if constexpr (has_users_code<Tree>) {
    const holdings held = holdings_of(tree);
    for (const outline_node& node : o.destination_nodes())
      reaches |= node.role == outline_node::memory && held.may_reach<Where>(node.span);
    for_each_view(tree, [&]<class Node>(const Node& node) {
      if constexpr (user_wrapper<Node> && !rule_wrapper<Node>)
        for_each_span(node, [&](const byte_range& read) { reaches |= is_written(o, read); });
    });
  }
  return reaches;
}

template <class = on_demand>
[[gnu::noinline]] overlap overlap_of_leaves(const outline& o) {
  for (const outline_node& node : o.source_nodes()) {
    if (is_written(o, node.span)) return *remembered(o, {}, classify_overlap);
  }
  return overlap::none;
}

/// `source` is the view that the job's source was borrowed from. The job must not be empty.
template <class Where, view Source>
overlap find_overlap(const outline& o, const Source& source) {
  return users_code_reaches<Where>(o, source) ? overlap::unknown : overlap_of_leaves(o);
}

}  // namespace viewfuse::detail
