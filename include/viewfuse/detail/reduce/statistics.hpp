// Rewrites a tree that uses statistics of its rows for a kernel that works a row at a time. All trees here are
// borrowed.
#pragma once

#include <viewfuse/detail/reduce/resolve.hpp>
#include <viewfuse/detail/reduce/statistic.hpp>

namespace viewfuse::detail {

template <class F, class... Parents>
const F& functor_for_rows(const zip<F, Parents...>& node) {
  return node.functor();
}
template <class Dividend, class Divisor>
  requires is_constant_in_rows<Divisor> && std::same_as<element_t<Dividend>, float> &&
           std::same_as<element_t<Divisor>, float>
divide_by_constant functor_for_rows(const zip<divide, Dividend, Divisor>& /*node*/) {
  return {};
}

/// From an index of some terms to one of a view that goes with their results.
template <std::size_t ParentRank>
struct kept_axes_rule {
  static constexpr int bends = 0;
  index<ParentRank> kept;

  template <std::size_t R, coordinate C>
  VF_INLINE index<ParentRank, C> operator()(const index<R, C>& i) const {
    index<ParentRank, C> source{};
    for (const index_t k : axes<ParentRank>()) source[k] = pick(i, kept[k]);
    return source;
  }
};

/// Rewrites a tree whose reductions keep their rows, and whose terms have rank R.
template <std::size_t R>
class statistic_finder {
 public:
  index<R> shape{};  ///< of the terms
  index<R, bool> is_reduced{};
  bool all_agree = true;  ///< on those two; if not, the new tree means nothing

  /// The tree with a `statistic` for each reduction, and with the number of each row.
  template <class Tree>
  auto numbered(const Tree& tree) {
    if constexpr (!has_reductions<Tree>) {
      return tree;
    } else if constexpr (keeps_whole_rows<Tree> || is_constant_in_rows<Tree>) {
      const auto values = rewritten(tree);
      all_agree &= values.shape() == shape && (is_constant_in_rows<Tree> || tree.size() == values.size());
      const index<R> rows = collapsed(shape, is_reduced);
      return unchecked_zip(values.shape(), with_row_number{}, values, weighted_positions(rows, numbering_of(rows)));
    } else if constexpr (requires { tree.rule(); }) {
      return remap(tree.shape(), tree.rule(), numbered(tree.parent()));
    } else {
      return numbered_zip(tree, std::make_index_sequence<parent_count<Tree>>{});
    }
  }

  /// A tree with one result a row, with a `statistic` for each reduction, and with the rank of the terms throughout.
  template <class Tree>
  auto over_terms(const Tree& tree) {
    note_rows(reduction_in(tree));
    const auto values = part_over_terms<rank_v<Tree>>(tree);
    all_agree &= tree.shape() == reduction_in(tree).shape();
    return values;
  }

 private:
  template <std::size_t ResultRank, class Part>
  auto part_over_terms(const Part& part) {
    if constexpr (is_reduction<Part>) {
      return rewritten_reduction(part);
    } else if constexpr (has_reductions<Part>) {
      return widened_over(part, part.functor(),
                          [&](const auto& parent) { return this->part_over_terms<ResultRank>(parent); });
    } else if constexpr (rank_v<Part> == 0 || ResultRank == R) {
      return part;
    } else {
      index<R> own_shape = repeat<R>(1);
      kept_axes_rule<rank_v<Part>> rule{};
      for (index_t k = R - 1, own = rank_v<Part>; own > 0; --k) {
        if (is_reduced[k]) continue;
        rule.kept[--own] = k;
        own_shape[k] = part.shape()[own];
      }
      return remap(own_shape, rule, part);
    }
  }

  template <class Node>
  void note_rows(const Node& node) {
    if (!std::exchange(has_rows_, true)) {
      shape = node.parent().shape();
      is_reduced = node.facts().is_reduced;
    }
    all_agree &= shape == node.parent().shape() && is_reduced == node.facts().is_reduced;
  }

  template <class F, class... Parents>
  static auto unchecked_zip(const index<widest_rank<Parents...>>& joint, const F& f, const Parents&... parents) {
    return zip<F, Parents...>(unchecked, joint, f, parents...);
  }

  template <class F, class... Parents, std::size_t... Ks>
  auto numbered_zip(const zip<F, Parents...>& node, std::index_sequence<Ks...> /*parents*/) {
    all_agree &= ((!has_reductions<Parents> || at<Ks>(node.inputs()).size() == node.size()) && ...);
    return unchecked_zip(node.shape(), node.functor(), numbered(at<Ks>(node.inputs()))...);
  }

  /// A statistic has the shape of its terms.
  template <class Tree>
  auto rewritten(const Tree& tree) {
    if constexpr (!has_reductions<Tree>) {
      return tree;
    } else if constexpr (is_reduction<Tree>) {
      return rewritten_reduction(tree);
    } else {
      return widened_over(tree, functor_for_rows(tree), [&](const auto& parent) { return this->rewritten(parent); });
    }
  }

  /// A zip of `change(parent)` for each of a node's parents, whose shapes may have grown.
  template <class Node, class F, class Change>
  auto widened_over(const Node& node, const F& f, const Change& change) {
    return with_numbers<parent_count<Node>>(
        [&](auto... k) { return this->widened_zip(f, change(at<k>(node.inputs()))...); });
  }

  template <class F, class... Parents>
  auto widened_zip(const F& f, const Parents&... parents) {
    auto joint = repeat<widest_rank<Parents...>>(1);
    all_agree &= (broadcast_with(joint, parents.shape()) && ...);
    return unchecked_zip(joint, f, parents...);
  }

  template <std::size_t ResultRank, class Op, class Parent>
  auto rewritten_reduction(const reduction<ResultRank, Op, Parent>& node) {
    note_rows(node);
    const auto terms = rewritten(node.parent());
    if constexpr (locates_extreme<Op>) {
      const zip placed(make_placed_term<int>{}, terms, positions_in_rows(terms.shape(), node.facts().is_reduced));
      return of_terms(locating_at_once<Op, element_t<Parent>, int>{node.operation()}, node.facts(), placed);
    } else if constexpr (has_statistic<Op>) {
      const auto first = of_terms(node.operation().statistic, node.facts(), terms);
      return of_terms(node.operation(), node.facts(), zip(typename Op::term{}, terms, first));
    } else {
      return of_terms(node.operation(), node.facts(), terms);
    }
  }

  template <class Op, class Terms>
  static auto of_terms(const Op& op, const reduction_facts<R>& facts, const Terms& terms) {
    return zip<statistic<Op>, Terms>(unchecked, terms.shape(), {op, facts.identity}, terms);
  }

  bool has_rows_ = false;
};

}  // namespace viewfuse::detail
