// Lets a job with `take`s be folded. An *indirection* reads the indices as channels of their own, and a thread adds the
// position that they give, times a stride, to the addresses of the parent's channels. All trees here are borrowed.
#pragma once

#include <viewfuse/detail/lower/job.hpp>

namespace viewfuse::detail {

/// The rule of a `take`, with its positions held inside the axis.
template <class Rule>
struct held_inside : Rule {
  [[nodiscard]] interval positions() const { return {0, greater<index_t>(this->extent - 1, 0)}; }
  [[nodiscard]] VF_INLINE index_t position(integer given) const {
    return clamped(Rule::position(given), 0, this->extent - 1);
  }
};

/// A function of an index and of the element that it takes. It applies the rule's fill.
template <class Rule>
struct indirection {
  using author = library;
  static constexpr bool uses_index = has_fill<Rule>;
  Rule rule;

  /// It is held inside the axis, and means nothing if the extent exceeds an `int`.
  template <std::integral Index>
  [[nodiscard]] VF_INLINE int position(Index given) const {
    if constexpr (has_fill<Rule>) {
      return static_cast<int>(held_inside<decltype(Rule::rule)>{rule.rule}.position(integer(given)));
    } else if constexpr (Rule::guarded && std::same_as<decltype(+given), int>) {
      return rule.short_position(given);
    } else {
      return static_cast<int>(rule.position(integer(given)));
    }
  }

  template <class T>
  VF_INLINE T operator()([[maybe_unused]] std::integral auto given, const T& taken) const {
    if constexpr (has_fill<Rule>) {
      if (!is_inside(rule.rule.position(integer(given)), rule.rule.extent)) return rule.fill;
    }
    return taken;
  }
};

template <class F>
inline constexpr bool is_indirection = false;
template <class Rule>
inline constexpr bool is_indirection<indirection<Rule>> = true;

template <class Tree>
concept has_planned_inputs = (inputs_in<Tree> > 0) && !channels<Tree>::is_opaque;

/// Whether each rule in a tree that reads indices can become an indirection.
template <class Tree>
inline constexpr bool may_be_indirect = true;
template <class F, class... Parents>
inline constexpr bool may_be_indirect<zip<F, Parents...>> = (may_be_indirect<Parents> && ...);
template <std::size_t R, class Rule, class Parent>
inline constexpr bool may_be_indirect<remap<R, Rule, Parent>> = may_be_indirect<Parent>;
template <std::size_t R, class Rule, class Parent, class Indices>
inline constexpr bool may_be_indirect<remap<R, Rule, Parent, Indices>> =
    requires(const Rule& rule) { index_rule(rule).rule_of_indices(); } && has_planned_inputs<Parent> &&
    may_be_indirect<Parent> && has_planned_inputs<Indices> && !channels<Indices>::looks_up;

/// The tree with an indirection round each `take`. That stays, for single elements and for a parent that bends.
template <class Tree>
auto with_indirections(const Tree& tree) {
  if constexpr (!channels<Tree>::looks_up) {
    return tree;
  } else if constexpr (requires { tree.functor(); }) {
    return with_parents(tree, [](const auto& parent) { return with_indirections(parent); });
  } else if constexpr (parent_count<Tree> == 1) {
    return remap(tree.shape(), tree.rule(), with_indirections(tree.parent()));
  } else {
    using rule = std::remove_cvref_t<decltype(tree.rule())>;
    const auto indices = remap(tree.shape(), index_rule(tree.rule()).rule_of_indices(), tree.operand());
    const auto parent = with_indirections(tree.parent());
    if constexpr (has_fill<rule>) {
      using held = held_inside<decltype(rule::rule)>;
      const filling<held, element_t<Tree>> for_empty_parent{{}, {tree.rule().rule}, tree.rule().fill};
      return zip(indirection<rule>{tree.rule()}, indices,
                 remap(tree.shape(), for_empty_parent, parent, tree.operand()));
    } else {
      return zip(indirection<rule>{tree.rule()}, indices, remap(tree.shape(), tree.rule(), parent, tree.operand()));
    }
  }
}

template <class Job>
concept gains_indirections =
    Job::plannable && Job::looks_up && may_be_indirect<decltype(Job::source)> &&
    (Job::outputs::size + inputs_in<decltype(with_indirections(std::declval<Job>().source))> <= max_channels);

/// The job itself, unless it `gains_indirections`. Only the GPU's walks, grids and reductions follow them.
template <class Job>
auto indirect(const Job& j) {
  if constexpr (gains_indirections<Job>) {
    return with_source(j, with_indirections(j.source));
  } else {
    return j;
  }
}

}  // namespace viewfuse::detail
