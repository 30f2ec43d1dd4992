// Takes the terms of a reduction apart into a parent, the way that windows slide over it, and perhaps their weights.
#pragma once

#include <viewfuse/detail/reduce/windows.hpp>

namespace viewfuse::detail {

/// Term i is the parent's element at `origin + i[0] * moves[0] + i[1] * moves[1] + ...`.
template <std::size_t R, class Parent>
struct sliding_terms {
  Parent parent;
  index<rank_v<Parent>> origin{};
  index<R, index<rank_v<Parent>>> moves{};
};

/// Whether a borrowed tree is windows, under nothing but affine rules and functions of one operand.
template <class Tree>
inline constexpr bool is_sliding = false;
template <std::size_t R, class Rule, class Parent>
inline constexpr bool is_sliding<remap<R, Rule, Parent>> =
    !has_fill<Rule> && !is_users_rule<Rule> && (sliding<Rule> || (is_straight<Rule> && is_sliding<Parent>));
template <class F, class Parent>
inline constexpr bool is_sliding<zip<F, Parent>> = is_sliding<Parent>;

/// The tree must not be empty.
template <class Tree>
auto as_sliding(const Tree& tree) {
  constexpr std::size_t rank = rank_v<Tree>;
  if constexpr (!is_sliding<Tree>) {
    sliding_terms<rank, Tree> whole{tree};
    for (const index_t k : axes<rank>()) whole.moves[k][k] = 1;
    return whole;
  } else if constexpr (requires { tree.functor(); }) {
    const auto below = as_sliding(tree.parent());
    using applied_once = zip<std::remove_cvref_t<decltype(tree.functor())>, decltype(below.parent)>;
    return sliding_terms<rank, applied_once>{applied_once(tree.functor(), below.parent), below.origin, below.moves};
  } else {
    const auto below = as_sliding(tree.parent());
    const auto landing = [&](const index<rank>& i) {
      auto found = below.origin;
      for (index_t k = 0; const index_t coordinate : tree.template source_of<host>(i)) {
        for (std::size_t a = 0; a < found.size(); ++a) found[a] += coordinate * below.moves[k][a];
        ++k;
      }
      return found;
    };
    sliding_terms<rank, decltype(below.parent)> made{below.parent, landing({})};
    for (const index_t k : axes<rank>()) {
      index<rank> next{};
      next[k] = tree.shape()[k] > 1 ? 1 : 0;
      made.moves[k] = landing(next);
      for (std::size_t a = 0; a < made.origin.size(); ++a) made.moves[k][a] -= made.origin[a];
    }
    return made;
  }
}

/// Whether a borrowed tree is a function of windows and of strided memory, their weights.
template <class Tree>
inline constexpr bool is_weighted = false;
template <class F, class Windows, class Weights>
inline constexpr bool is_weighted<zip<F, Windows, Weights>> =
    is_sliding<Windows> && is_strided<Weights> && !has_windows<Weights> && rank_v<Weights> <= rank_v<Windows>;

/// How windows lie along one axis of their parent. Term t of window w is at `first + w * step + t * spacing`.
struct windows_along {
  index_t first = 0;
  index_t count = 1;
  index_t step = 0;
  index_t terms = 1;
  index_t spacing = 0;
  index_t result_step = 0;  ///< in elements of the dense results
  index_t weight_step = 0;  ///< this and the next are in bytes
  index_t weight_spacing = 0;
};

/// An axis of the terms.
struct term_axis {
  index_t extent;
  bool is_reduced;
  span_of<const index_t> moves;  ///< along each axis of the parent
  index_t result_step;
  index_t weight_step;
};

/// Notes an axis of the terms. Fails unless it moves forwards along one axis of the parent, as no other of its kind
/// has.
[[gnu::noinline]] inline bool add_term_axis(span_of<windows_along> parent_axes, const term_axis& given) {
  if (given.extent == 1) return true;
  int moved = 0;
  for (index_t a = 0; a < given.moves.size(); ++a) {
    if (given.moves[a] == 0) continue;
    windows_along& own = parent_axes[a];
    if (given.moves[a] < 0 || (given.is_reduced ? own.terms : own.count) > 1) return false;
    ++moved;
    if (given.is_reduced) {
      own.terms = given.extent;
      own.spacing = given.moves[a];
      own.weight_spacing = given.weight_step;
    } else {
      own.count = given.extent;
      own.step = given.moves[a];
      own.result_step = given.result_step;
      own.weight_step = given.weight_step;
    }
  }
  return moved == 1;
}

}  // namespace viewfuse::detail
