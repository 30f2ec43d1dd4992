// Runs the rules of a job once, on terms, to find what it reads and writes.
#pragma once

#include <cstring>
#include <viewfuse/detail/lower/addressing.hpp>
#include <viewfuse/detail/lower/outline.hpp>

namespace viewfuse::detail {

/// A map from the job's indices into one source. A destination's is one too.
struct read {
  int source;                        ///< among the job's
  list_of<bounded_sum> coordinates;  ///< in the source's own axes, and always inside it
  bounded_sum offset;                ///< in bytes from the source's element 0; of a counter, the value
  fill_mask guards;                  ///< where any of these is marked, a fill hides the read
};

/// A leaf of the destination or the source.
struct channel {
  int node;          ///< in the outline
  int read;          ///< channels with equal maps into one source share one
  fill_mask guards;  ///< marked just where its read's are
  int indirection;   ///< whose index it is part of, by its node in the outline; else `no_node`
};

struct lowered_job {
  formula steps;
  list_of<int> sources;  ///< for each distinct piece of memory or counter, its first node in the outline
  list_of<read> reads;
  list_of<channel> channels;  ///< the destination's first
  index_t outputs = 0;
  list_of<fill_mask> fill_marks;  ///< for each fill, from the top of the source down, the marks that mean it
  list_of<int> lookup_depths;     ///< for each look-up, how many others have it in their parents
  /// If not null, why the rest is incomplete.
  const char* obstacle = nullptr;
  bool has_filled_indices = false;  ///< of an indirection

  /// Whether two sets of marks are set at the same indices.
  [[nodiscard]] bool hide_alike(fill_mask first, fill_mask second) const {
    for (const step& s : steps.steps) {
      if (((s.marks & first) == 0) != ((s.marks & second) == 0)) return false;
    }
    return true;
  }

  [[nodiscard]] const read& read_of(index_t c) const { return reads[channels[c].read]; }

  [[nodiscard]] VF_PLANNER addressing addresses() const {
    addressing made{steps, {}};
    for (const channel& c : channels) made.offsets.push_back(reads[c.read].offset.value);
    return tidied(std::move(made));
  }
};

class lowering {
 public:
  /// The job must not be empty, and its source must broadcast to its destination.
  VF_PLANNER static lowered_job of(const outline& o) {
    lowering l(o);
    if (o.shape().size() > max_lowered_rank) return {{}, {}, {}, {}, 0, {}, {}, "it has very many axes"};
    list_of<term> i;
    for (index_t k = 0; k < o.shape().size(); ++k) i.push_back({l.builder_, l.builder_.variable(k)});
    l.visit_broadcast(o.source, i, 0);  // first, so that its fills are numbered from 0
    const list_of<channel> inputs = std::move(l.made_.channels);
    l.made_.channels = {};
    l.visit(o.destination, i, 0);
    l.made_.outputs = std::ssize(l.made_.channels);
    for (const channel& c : inputs) l.made_.channels.push_back(c);
    l.made_.steps = std::move(l.builder_).finish();
    l.merge_equal_reads();
    return std::move(l.made_);
  }

 private:
  static constexpr index_t max_lowered_rank = 8 * sizeof(axis_set);

  explicit lowering(const outline& o) : outline_(o), builder_(o.shape()) {}

  VF_PLANNER void visit(int number, span_of<const term> i, fill_mask guards) {
    const outline_node& node = outline_.nodes[number];
    if (node.role == outline_node::remap) return visit_remap(number, i, guards);
    if (node.role != outline_node::zip) return visit_leaf(number, i, guards);
    for (int parent = node.first_parent; parent != no_node; parent = outline_.nodes[parent].next_sibling)
      visit_broadcast(parent, i, guards);
  }

  VF_PLANNER void visit_broadcast(int number, span_of<const term> i, fill_mask guards) {
    const span_of<const index_t> shape = outline_.nodes[number].shape;
    list_of<term> own(shape.size());
    for (index_t k = 0; k < shape.size(); ++k) own[k] = shape[k] == 1 ? 0 : i[i.size() - shape.size() + k];
    visit(number, own, guards);
  }

  VF_PLANNER void visit_remap(int number, span_of<const term> i, fill_mask guards) {
    const outline_node& node = outline_.nodes[number];
    const outline_node& parent = outline_.nodes[node.first_parent];
    if (parent.is_empty()) {
      made_.obstacle = "a part of it is empty";  // so hidden indices cannot be held inside it
      return;
    }
    const int outer_depth = lookup_depth_;
    list_of<term> landed(parent.shape.size());
    if (node.follow == nullptr) {
      land_opaquely(number, i, landed);
    } else if (parent.next_sibling == no_node) {
      node.follow(node.rule.data(), i.data(), nullptr, landed.data());
    } else {
      lookup_request lookup{builder_, std::ssize(made_.lookup_depths), outline_.nodes[parent.next_sibling].shape};
      made_.lookup_depths.push_back(lookup_depth_++);
      node.follow(node.rule.data(), i.data(), &lookup, landed.data());
    }

    if (node.fills) made_.fill_marks.push_back(0);
    for (index_t k = 0; k < parent.shape.size(); ++k) {
      const interval axis{0, parent.shape[k] - 1};
      const bounded_sum c = node.fills ? held_by_fill(landed[k].sum(), axis) : landed[k].sum();
      landed[k] = {builder_, formula_builder::known_within(c, axis)};
    }
    const index_t first_channel = std::ssize(made_.channels);
    const std::size_t outer_fills = made_.fill_marks.size();
    visit(node.first_parent, landed, guards | (node.fills ? made_.fill_marks.back() : 0));
    lookup_depth_ = outer_depth;
    if (!node.finds_indices) return;
    made_.has_filled_indices |= made_.fill_marks.size() > outer_fills;
    for (channel& c : span_of<channel>(made_.channels).after(first_channel)) c.indirection = number;
  }

  /// `c` held inside an axis, with a mark of the newest fill where it was outside.
  bounded_sum held_by_fill(const bounded_sum& c, const interval& axis) {
    if (axis.holds(c.range)) return c;
    const fill_mask mark = mark_for(c, axis);
    made_.fill_marks.back() |= mark;
    return builder_.clamp(c, axis, mark);
  }

  /// Each fill has a mark of its own if there are enough. If not, each distinct test has: a filter of 7x7 needs 12.
  fill_mask mark_for(const bounded_sum& c, const interval& axis) {
    if (outline_.fills <= fill_mask_bits) return fill_mask{1} << (made_.fill_marks.size() - 1);
    if (const fill_mask known = builder_.marks_of_clamp(c, axis); known != 0) return known;
    if (marked_tests_ < fill_mask_bits) return fill_mask{1} << marked_tests_++;
    made_.obstacle = "its fills have too many distinct edges";
    return 0;
  }

  /// Rules of one type and value land alike, which lets an update in place be recognised.
  VF_PLANNER void land_opaquely(int number, span_of<const term> i, span_of<term> landed) {
    const outline_node& node = outline_.nodes[number];
    const auto is_equal = [&](const outline_node& other) {
      return other.rule_type == node.rule_type && same_items(other.shape, node.shape) &&
             same_items(other.rule, node.rule);
    };
    index_t first_equal = 0;
    while (!is_equal(outline_.nodes[first_equal])) ++first_equal;
    term position = 0;
    for (index_t k = 0; k < i.size(); ++k) position = position * node.shape[k] + i[k];
    const span_of<const index_t> parent_shape = outline_.nodes[node.first_parent].shape;
    for (index_t k = 0; k < landed.size(); ++k) {
      const index_t identity = first_equal * landed.size() + k;
      const index_t outside = node.fills ? 1 : 0;
      const interval range{-outside, parent_shape[k] - 1 + outside};
      landed[k] = {builder_, builder_.add_step(step::opaque, position.sum().value, {identity}, range)};
    }
  }

  VF_PLANNER void visit_leaf(int number, span_of<const term> i, fill_mask guards) {
    const outline_node& leaf = outline_.nodes[number];
    read found{source_for(number), {}, {}, guards};
    for (index_t k = 0; k < i.size(); ++k) {
      const index_t stride = leaf.role == outline_node::memory ? leaf.strides[k] : 1;
      found.coordinates.push_back(i[k].sum());
      found.offset = builder_.add_multiple(found.offset, stride, i[k].sum());
    }
    made_.channels.push_back({number, static_cast<int>(made_.reads.size()), guards, no_node});
    made_.reads.push_back(std::move(found));
  }

  int source_for(int number) {
    const outline_node& leaf = outline_.nodes[number];
    const auto strides_of = [](const outline_node& n) { return span_of(n.strides, n.strides ? n.shape.size() : 0); };
    int source = 0;
    for (const int known : made_.sources) {
      const outline_node& other = outline_.nodes[known];
      const bool same_elements = other.address == leaf.address && other.element_bytes == leaf.element_bytes;
      if (same_elements && same_items(other.shape, leaf.shape) && same_items(strides_of(other), strides_of(leaf)))
        return source;
      ++source;
    }
    made_.sources.push_back(number);
    return source;
  }

  /// This comes last, as only then are all marks known.
  VF_PLANNER void merge_equal_reads() {
    list_of<read> distinct;
    for (channel& c : made_.channels) {
      read& own = made_.reads[c.read];
      c.read = 0;
      for (const read& known : distinct) {
        const bool same_map = known.source == own.source && made_.steps.are_equal(known.offset.value, own.offset.value);
        if (same_map && made_.hide_alike(known.guards, own.guards)) break;
        ++c.read;
      }
      if (c.read == std::ssize(distinct)) distinct.push_back(std::move(own));
    }
    made_.reads = std::move(distinct);
  }

  const outline& outline_;
  formula_builder builder_;
  lowered_job made_;
  int lookup_depth_ = 0;
  std::size_t marked_tests_ = 0;
};

}  // namespace viewfuse::detail
