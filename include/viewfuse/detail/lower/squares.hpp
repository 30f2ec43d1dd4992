// Finds the products of a tree with itself, as in `d * d`. Its type cannot tell, as another tree may have the same. All
// trees here are borrowed.
#pragma once

#include <cstring>
#include <viewfuse/detail/lower/channels.hpp>
#include <viewfuse/detail/numbers/operators.hpp>

namespace viewfuse::detail {

/// Padding can only make equal objects seem to differ.
template <class T>
bool have_same_bytes(const T& a, const T& b) {
  return std::is_empty_v<T> || std::memcmp(static_cast<const void*>(&a), static_cast<const void*>(&b), sizeof a) == 0;
}

/// If so, they have the same elements.
template <class Leaf>
bool are_copies(const Leaf& a, const Leaf& b) {
  return have_same_bytes(a, b);
}
template <class Node>
  requires has_parent_v<Node> || (parent_count<Node> == 0)
bool are_copies(const Node& a, const Node& b) {
  bool are_same = a.shape() == b.shape();
  if constexpr (requires { a.functor(); }) {
    are_same &= have_same_bytes(a.functor(), b.functor());
  } else {
    are_same &= have_same_bytes(index_rule(a.rule()), index_rule(b.rule()));
    if constexpr (has_fill<std::remove_cvref_t<decltype(a.rule())>>)
      are_same &= have_same_bytes(a.rule().fill, b.rule().fill);
  }
  for_numbers<parent_count<Node>>([&](auto k) { are_same &= are_copies(at<k>(a.inputs()), at<k>(b.inputs())); });
  return are_same;
}

struct square {
  using author = library;
  VF_INLINE auto operator()(const auto& value) const { return multiply{}(value, value); }
};

/// A product whose factors have one type, and read several inputs each.
template <class Tree>
inline constexpr bool may_be_square = false;
template <class Factor>
inline constexpr bool may_be_square<zip<multiply, Factor, Factor>> = channels<Factor>::elements::size > 1;

/// Whether a tree has such a product, under nothing but functions.
template <class Tree>
inline constexpr bool may_have_squares = false;
template <class F, class... Parents>
inline constexpr bool may_have_squares<zip<F, Parents...>> =
    may_be_square<zip<F, Parents...>> || (may_have_squares<Parents> || ...);

/// The tree with a `square` for each of those products. It means nothing if `are_all_squares` is cleared.
template <class Tree>
auto with_squares(const Tree& tree, [[maybe_unused]] bool& are_all_squares) {
  if constexpr (may_be_square<Tree>) {
    are_all_squares &= are_copies(at<0>(tree.inputs()), at<1>(tree.inputs()));
    return zip(square{}, tree.parent());
  } else if constexpr (may_have_squares<Tree>) {
    return with_parents(tree, [&](const auto& parent) { return with_squares(parent, are_all_squares); });
  } else {
    return tree;
  }
}

}  // namespace viewfuse::detail
