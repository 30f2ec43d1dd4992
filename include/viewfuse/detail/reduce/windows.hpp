// Sliding windows as strided memory, and how to reduce them an axis at a time.
#pragma once

#include <viewfuse/detail/core/remap.hpp>
#include <viewfuse/detail/memory/ref.hpp>

namespace viewfuse::detail {

template <class Rule>
concept sliding = Rule::slides;

/// Whether a borrowed tree is a ref in all but name.
template <class Tree>
inline constexpr bool is_strided = is_ref<Tree>;
template <std::size_t R, class Rule, class Parent>
inline constexpr bool is_strided<remap<R, Rule, Parent>> =
    (is_straight<Rule> || sliding<Rule>) && !has_fill<Rule> && !is_users_rule<Rule> && is_strided<Parent>;

template <class Tree>
inline constexpr bool has_windows = false;
template <std::size_t R, class Rule, class Parent>
inline constexpr bool has_windows<remap<R, Rule, Parent>> = sliding<Rule> || has_windows<Parent>;

template <class T, std::size_t R>
using read_only = ref<const T, R, host>;

/// The tree must not be empty.
template <class Tree>
  requires is_strided<Tree>
read_only<element_t<Tree>, rank_v<Tree>> as_strided(const Tree& tree) {
  const auto* const origin = std::addressof(value_at<host>(tree, {}));
  index<rank_v<Tree>> strides{};
  for (const index_t k : axes<rank_v<Tree>>()) {
    index<rank_v<Tree>> next{};
    next[k] = tree.shape()[k] > 1 ? 1 : 0;
    strides[k] =
        reinterpret_cast<index_t>(std::addressof(value_at<host>(tree, next))) - reinterpret_cast<index_t>(origin);
  }
  return {unchecked, origin, tree.shape(), strides};
}

/// A reduced axis and a kept one that walk the same line of memory. The other reduced axes can then go first, once for
/// each element of that line, and not once for each window that holds it.
struct window_axis {
  index_t reduced = -1;
  index_t kept = -1;
  index_t step = 0;    ///< from one window to the next, in elements of the line
  index_t length = 0;  ///< of the line

  explicit operator bool() const { return reduced >= 0; }
};

/// The one with the shortest stride, if taking it apart saves reads, or lets the others be read densely.
[[gnu::noinline]] inline window_axis find_window_axis(span_of<const index_t> shape, const index_t* strides,
                                                      const bool* is_reduced, index_t terms) {
  constexpr index_t pass_cost = 6;  // in reads, for writing and reading accumulators
  window_axis best;
  for (index_t r = 0; r < shape.size(); ++r) {
    if (!is_reduced[r] || strides[r] <= 0 || shape[r] == terms) continue;
    for (index_t k = 0; k < shape.size(); ++k) {
      if (is_reduced[k] || strides[k] <= 0 || strides[k] % strides[r] != 0) continue;
      const index_t step = strides[k] / strides[r];
      if (step > shape[r] || (best && strides[best.reduced] <= strides[r])) continue;
      const index_t others = terms / shape[r];
      if (step == 1 && others + shape[r] + pass_cost >= terms) continue;
      best = {r, k, step, (shape[k] - 1) * step + shape[r]};
    }
  }
  return best;
}

}  // namespace viewfuse::detail
