// Finds the trees whose reductions are all statistics of the same rows, and are used only in those rows, as in a
// softmax. A row is the elements that differ only along the reduced axes. All trees here are borrowed.
#pragma once

#include <viewfuse/detail/reduce/resolve.hpp>
#include <viewfuse/detail/reduce/statistic.hpp>

namespace viewfuse::detail {

/// The passes over their terms that a tree's reductions take, copies included.
template <class Tree>
inline constexpr int passes_in = 0;
template <class F, class... Parents>
inline constexpr int passes_in<zip<F, Parents...>> = (0 + ... + passes_in<Parents>);
template <std::size_t R, class Op, class Parent>
inline constexpr int passes_in<reduction<R, Op, Parent>> = (has_statistic<Op> ? 2 : 1) + passes_in<Parent>;

/// The highest rank among the terms of a tree's outermost reductions.
template <class Tree>
inline constexpr std::size_t terms_rank = 0;
template <std::size_t R, class Rule, class Parent>
inline constexpr std::size_t terms_rank<remap<R, Rule, Parent>> = terms_rank<Parent>;
template <class F, class First, class... Rest>
inline constexpr std::size_t terms_rank<zip<F, First, Rest...>> =
    greater(terms_rank<First>, terms_rank<zip<F, Rest...>>);
template <std::size_t R, class Op, class Parent>
inline constexpr std::size_t terms_rank<reduction<R, Op, Parent>> = rank_v<Parent>;

/// Whether only zips lie above the outermost reductions, which go from rank `Terms` to rank `Results`, and whether any
/// within those keep their axes, under nothing but zips.
template <class Tree, std::size_t Terms = terms_rank<Tree>, std::size_t Results = Terms>
inline constexpr bool keeps_rows = !has_reductions<Tree>;
template <class F, class... Parents, std::size_t Terms, std::size_t Results>
inline constexpr bool keeps_rows<zip<F, Parents...>, Terms, Results> = (keeps_rows<Parents, Terms, Results> && ...);
template <class Op, class Parent, std::size_t Terms, std::size_t Results>
inline constexpr bool keeps_rows<reduction<Results, Op, Parent>, Terms, Results> =
    Terms > 0 && rank_v<Parent> == Terms && !has_windows<Parent> && keeps_rows<Parent, Terms>;

/// Whether a tree is made of reductions and scalars alone, and so is the same all along a row.
template <class Tree>
inline constexpr bool is_constant_in_rows = is_reduction<Tree>;
template <class F, class... Parents>
inline constexpr bool is_constant_in_rows<zip<F, Parents...>> = (is_constant_in_rows<Parents> && ...);

/// Whether a tree has one result for each term. Above the parts that keep their rows it may rearrange them, and
/// combine them with each other and with views that have no reductions.
template <class Tree>
inline constexpr bool has_result_a_term = false;
template <class Tree>
concept keeps_whole_rows = has_reductions<Tree> && !is_constant_in_rows<Tree> && keeps_rows<Tree, rank_v<Tree>>;
template <std::size_t R, class Rule, class Parent>
inline constexpr bool has_result_a_term<remap<R, Rule, Parent>> =
    one_to_one_rule<Rule> && !has_fill<Rule> && !is_users_rule<Rule> && has_result_a_term<Parent>;
template <class Part, class Whole>
concept may_share_rows = !has_reductions<Part> || (has_result_a_term<Part> && terms_rank<Part> == terms_rank<Whole>);
template <class F, class... Parents>
inline constexpr bool has_result_a_term<zip<F, Parents...>> =
    keeps_whole_rows<zip<F, Parents...>> ||
    ((has_reductions<Parents> || ...) && (may_share_rows<Parents, zip<F, Parents...>> && ...));

/// A single pass is a plain reduction.
template <class Tree>
concept has_result_a_row =
    is_constant_in_rows<Tree> && passes_in<Tree> > 1 && keeps_rows<Tree, terms_rank<Tree>, rank_v<Tree>>;

template <class Tree>
concept uses_statistics = has_result_a_row<Tree> || has_result_a_term<Tree>;

template <class F, class... Parents>
struct functor_for_rows {
  static const F& of(const F& f) { return f; }
};
template <class Dividend, class Divisor>
  requires is_constant_in_rows<Divisor> && std::same_as<element_t<Dividend>, float> &&
           std::same_as<element_t<Divisor>, float>
struct functor_for_rows<divide, Dividend, Divisor> {
  static divide_by_constant of(const divide& /*operation*/) { return {}; }
};

/// Rewrites a tree that `uses_statistics`, whose terms have rank R.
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

 private:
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
      return rewritten_zip(tree, std::make_index_sequence<parent_count<Tree>>{});
    }
  }

  template <class F, class... Parents, std::size_t... Ks>
  auto rewritten_zip(const zip<F, Parents...>& node, std::index_sequence<Ks...> /*parents*/) {
    return widened_zip(functor_for_rows<F, Parents...>::of(node.functor()), rewritten(at<Ks>(node.inputs()))...);
  }

  template <class F, class... Parents>
  auto widened_zip(const F& f, const Parents&... parents) {
    auto joint = repeat<widest_rank<Parents...>>(1);
    all_agree &= (broadcast_with(joint, parents.shape()) && ...);
    return unchecked_zip(joint, f, parents...);
  }

  template <std::size_t ResultRank, class Op, class Parent>
  auto rewritten_reduction(const reduction<ResultRank, Op, Parent>& node) {
    if (!std::exchange(has_rows_, true)) {
      shape = node.parent().shape();
      is_reduced = node.facts().is_reduced;
    }
    all_agree &= shape == node.parent().shape() && is_reduced == node.facts().is_reduced;
    const auto terms = rewritten(node.parent());
    if constexpr (requires { requires std::same_as<typename Op::term, position_if_extreme>; }) {
      const zip placed(make_placed_term{}, terms, positions_in_rows(terms.shape(), node.facts().is_reduced));
      return of_terms(locating_at_once<Op, element_t<Parent>>{node.operation()}, node.facts(), placed);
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
