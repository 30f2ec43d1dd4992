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

/// Whether a borrowed tree is made of reductions and scalars alone, and so is the same all along a row.
template <class Tree>
inline constexpr bool is_constant_in_rows = is_reduction<Tree>;
template <class F, class... Parents>
inline constexpr bool is_constant_in_rows<zip<F, Parents...>> = (is_constant_in_rows<Parents> && ...);

/// `divide`, for floats by such a tree. All but six instructions depend on the divisor alone, and so leave the loop.
/// Exact quotients stay exact. Others are within one unit in the last place, and nearly always the nearest.
struct divide_by_constant {
  using author = library;

  VF_INLINE float operator()(float dividend, float divisor) const {
    constexpr float huge = 0x1p64F;
    const float size = std::fabs(divisor);
    const float scale = std::copysign(size >= huge ? 1 / huge : size < 1 / huge ? huge : 1, divisor);
    const float moderate = divisor * scale;  // so that its inverse is a normal number

#ifdef __CUDA_ARCH__
    const float inverse = __fdividef(1, moderate);
#else
    const float inverse = 1 / moderate;
#endif

    const float estimate = dividend * inverse;
    const float corrected = std::fma(-std::fma(moderate, estimate, -dividend), inverse, estimate);
    return (corrected == corrected ? corrected : estimate) * scale;  // an infinity has no remainder
  }
};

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

template <class T>
struct placed_term {
  T value;
  int position;

  VF_INLINE placed_term(const T& given, index_t at) : value(given), position(static_cast<int>(at)) {}
};
struct make_placed_term {
  using author = library;
  template <class T>
  VF_INLINE placed_term<T> operator()(const T& value, index_t position) const {
    return {value, position};
  }
};

/// `argmin` or `argmax` in one pass, for rows whose positions fit in an `int`.
template <class Op, class T>
struct locating_at_once {
  using accumulator = placed_term<T>;
  using result = typename Op::result;
  Op op;

  VF_INLINE accumulator operator()(const accumulator& a, const accumulator& b) const {
    const T extreme = op.statistic(a.value, b.value);
    const auto rank = [&](const accumulator& term) {
      return is_extreme(term.value, extreme) ? term.position : INT32_MAX;
    };
    return {extreme, lesser(rank(a), rank(b))};
  }
  [[nodiscard]] VF_INLINE result finish(const accumulator& found) const { return op.finish(found.position); }
};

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
    const auto f = functor_for_rows<F, Parents...>::of(node.functor());
    return zip<std::remove_const_t<decltype(f)>, decltype(rewritten(at<Ks>(node.inputs())))...>(unchecked, joint, f,
                                                                                                at<Ks>(parents)...);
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
