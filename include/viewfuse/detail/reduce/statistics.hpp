// Trees whose reductions are all statistics of the same rows, and are used only in those rows, as in a softmax. A row
// is the elements that differ only along the reduced axes.
#pragma once

#include <viewfuse/detail/reduce/resolve.hpp>

namespace viewfuse::detail {

/// Stands where a reduction stood, as a function of its terms. A kernel works `value` out for a row before it evaluates
/// anything above, and the compiler then drops the unused argument.
template <class Op>
struct statistic {
  using author = library;
  using result = typename Op::result;
  Op op;
  reduction_identity identity;
  bytes_of<result> value{};
  bool is_known = false;

  VF_INLINE result operator()(const auto& /*term*/) const { return pun<result>(value); }
};

template <class Op>
inline constexpr bool holds_lambda<statistic<Op>> = false;  // the operation is borrowed already

/// Whether only zips and other reductions lie above each reduction of a borrowed tree, and all keep its R axes.
template <class Tree, std::size_t R>
inline constexpr bool keeps_rows = !has_reductions<Tree>;
template <class F, class... Parents, std::size_t R>
inline constexpr bool keeps_rows<zip<F, Parents...>, R> = (keeps_rows<Parents, R> && ...);
template <class Op, class Parent, std::size_t R>
inline constexpr bool keeps_rows<reduction<R, Op, Parent>, R> =
    R > 0 && rank_v<Parent> == R && !has_windows<Parent> && keeps_rows<Parent, R>;

/// Whether a borrowed tree uses statistics in their rows: either for each element, or for one last reduction.
template <class Tree>
inline constexpr bool uses_statistics = has_reductions<Tree> && keeps_rows<Tree, rank_v<Tree>>;
template <std::size_t R, class Op, class Parent>
inline constexpr bool uses_statistics<reduction<R, Op, Parent>> =
    (has_statistic<Op> || has_reductions<Parent>) && rank_v<Parent> > 0 && !has_windows<Parent> &&
    keeps_rows<Parent, rank_v<Parent>>;

/// Rewrites such a tree, whose terms have rank R.
template <std::size_t R>
class statistic_finder {
 public:
  index<R> shape{};  ///< of the terms
  index<R, bool> is_reduced{};
  bool all_agree = true;  ///< on those two

  /// The tree with a `statistic` for each reduction. It has the shape of the terms, unless something widens it.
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

 private:
  template <class F, class... Parents, std::size_t... Ks>
  auto rewritten_zip(const zip<F, Parents...>& node, std::index_sequence<Ks...> /*parents*/) {
    const pack<decltype(rewritten(at<Ks>(node.inputs())))...> parents{{rewritten(at<Ks>(node.inputs()))}...};
    auto joint = node.shape();
    all_agree &= (broadcast_with(joint, at<Ks>(parents).shape()) && ...);
    return zip<F, decltype(rewritten(at<Ks>(node.inputs())))...>(unchecked, joint, node.functor(), at<Ks>(parents)...);
  }

  template <std::size_t ResultRank, class Op, class Parent>
  auto rewritten_reduction(const reduction<ResultRank, Op, Parent>& node) {
    if (!std::exchange(has_rows_, true)) {
      shape = node.parent().shape();
      is_reduced = node.facts().is_reduced;
    }
    all_agree &= shape == node.parent().shape() && is_reduced == node.facts().is_reduced;
    const auto terms = rewritten(node.parent());
    if constexpr (has_statistic<Op>) {
      const auto first = of_terms(node.operation().statistic, node.facts(), terms);
      return of_terms(node.operation(), node.facts(), terms_beside<Op>(terms, first, node.facts().is_reduced));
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
