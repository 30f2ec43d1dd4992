// Finds the trees that are a function of reduced windows and of strided memory, as `x - blurred(x)` is. A GPU works out
// the function as it stores the windows' results. All trees here are borrowed.
#pragma once

#include <viewfuse/detail/reduce/result_function.hpp>
#include <viewfuse/detail/reduce/sliding.hpp>

namespace viewfuse::detail {

/// Whether a tree reduces windows in one pass.
template <class Tree>
inline constexpr bool reduces_plain_windows = false;
template <std::size_t R, class Op, class Parent>
inline constexpr bool reduces_plain_windows<reduction<R, Op, Parent>> =
    !has_statistic<Op> && (is_sliding<Parent> || is_weighted<Parent>);

/// Whether a tree has such a reduction, of rank R, under nothing but functions.
template <class Tree, std::size_t R = rank_v<Tree>>
inline constexpr bool applies_to_windows = reduces_plain_windows<Tree> && rank_v<Tree> == R;
template <class F, class... Parents, std::size_t R>
inline constexpr bool applies_to_windows<zip<F, Parents...>, R> = (applies_to_windows<Parents, R> || ...);

/// Whether a tree is made of reductions, strided memory and scalars, by functions that hold nothing.
template <class Tree>
inline constexpr bool has_plain_operands = is_reduction<Tree> || is_strided<Tree>;
template <class F, class... Parents>
inline constexpr bool has_plain_operands<zip<F, Parents...>> =
    is_scalar<zip<F, Parents...>> || (std::is_empty_v<F> && ... && has_plain_operands<Parents>);

template <class Tree>
inline constexpr int operands_in = 1;
template <class F, class... Parents>
inline constexpr int operands_in<zip<F, Parents...>> = (0 + ... + operands_in<Parents>);

inline constexpr int most_window_operands = 6;

template <class Tree>
concept window_function = applies_to_windows<Tree> && !follows_one_reduction<Tree> && has_plain_operands<Tree> &&
                          operands_in<Tree> <= most_window_operands;

/// The first reduction that makes a tree a `window_function`.
template <std::size_t R, std::size_t K = 0, class Tree>
const auto& windows_in(const Tree& tree) {
  if constexpr (is_reduction<Tree>) {
    return tree;
  } else if constexpr (applies_to_windows<std::remove_cvref_t<decltype(at<K>(tree.inputs()))>, R>) {
    return windows_in<R>(at<K>(tree.inputs()));
  } else {
    return windows_in<R, K + 1>(tree);
  }
}

}  // namespace viewfuse::detail
