// Finds the trees whose reductions are all statistics of the same rows, and are used only in those rows, as in a
// softmax. A row is the elements that differ only along the reduced axes. All trees here are borrowed.
#pragma once

#include <viewfuse/detail/reduce/windows.hpp>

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
template <class Tree, std::size_t Terms = terms_rank<Tree>, std::size_t Results = Terms, bool TakesWindows = false>
inline constexpr bool keeps_rows = !has_reductions<Tree>;
template <class F, class... Parents, std::size_t Terms, std::size_t Results, bool TakesWindows>
inline constexpr bool keeps_rows<zip<F, Parents...>, Terms, Results, TakesWindows> =
    (keeps_rows<Parents, Terms, Results, TakesWindows> && ...);
template <class Op, class Parent, std::size_t Terms, std::size_t Results, bool TakesWindows>
inline constexpr bool keeps_rows<reduction<Results, Op, Parent>, Terms, Results, TakesWindows> =
    Terms > 0 && rank_v<Parent> == Terms && (TakesWindows || !has_windows<Parent>) &&
    keeps_rows<Parent, Terms, Terms, TakesWindows>;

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

/// Whether a tree is some other function of reductions that drop their axes, as `x + sum(y)` is.
template <class Tree>
concept combines_results_with_views = (0 < rank_v<Tree> && rank_v<Tree> < terms_rank<Tree>) &&
                                      keeps_rows<Tree, terms_rank<Tree>, rank_v<Tree>> && !has_result_a_row<Tree>;

/// Whether windows lie anywhere under a tree's reductions.
template <class Tree, bool IsReduced = false>
inline constexpr bool reduces_any_windows = false;
template <std::size_t R, class Rule, class Parent>
inline constexpr bool reduces_any_windows<remap<R, Rule, Parent>, true> =
    sliding<Rule> || reduces_any_windows<Parent, true>;
template <class F, class... Parents, bool IsReduced>
inline constexpr bool reduces_any_windows<zip<F, Parents...>, IsReduced> =
    (reduces_any_windows<Parents, IsReduced> || ...);
template <std::size_t R, class Op, class Parent, bool IsReduced>
inline constexpr bool reduces_any_windows<reduction<R, Op, Parent>, IsReduced> = reduces_any_windows<Parent, true>;

/// Whether a tree is a function of reductions whose rows may be the same windows, and of any views without reductions.
template <class Tree>
concept has_result_a_window = reduces_any_windows<Tree> && keeps_rows<Tree, terms_rank<Tree>, rank_v<Tree>, true>;

}  // namespace viewfuse::detail
