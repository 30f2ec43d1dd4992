// Finds the functions that use one operand several times, as `d * d` and `y / (1 + exp(-y))` do, so that a GPU loads it
// and works it out once. Types cannot tell copies of an operand from other views, so a caller compiles both forms, and
// asks for the short one only where it saves much. All trees here are borrowed.
#pragma once

#include <cstring>
#include <viewfuse/detail/lower/unary_function.hpp>
#include <viewfuse/detail/numbers/operators.hpp>

namespace viewfuse::detail {

/// Padding can only make equal objects seem to differ.
template <class T>
bool have_same_bytes(const T& a, const T& b) {
  return std::is_empty_v<T> || std::memcmp(static_cast<const void*>(&a), static_cast<const void*>(&b), sizeof a) == 0;
}

/// If so, two trees have the same elements.
template <class Tree>
bool are_copies(const Tree& a, const Tree& b) {
  if constexpr (requires { a.facts(); }) {
    return a.facts().identity == b.facts().identity;
  } else if constexpr (requires { a.inputs(); }) {
    bool are_same = a.shape() == b.shape();
    if constexpr (requires { a.functor(); }) {
      are_same &= have_same_bytes(a.functor(), b.functor());
    } else {
      are_same &= have_same_bytes(index_rule(a.rule()), index_rule(b.rule()));
    }
    if constexpr (requires { a.rule().fill; }) are_same &= have_same_bytes(a.rule().fill, b.rule().fill);
    for_numbers<parent_count<Tree>>([&](auto k) { are_same &= are_copies(at<k>(a.inputs()), at<k>(b.inputs())); });
    return are_same;
  } else {
    return have_same_bytes(a, b);
  }
}

/// Whether `function_of` takes a tree.
template <class Operand, class Tree>
inline constexpr bool is_function_of = std::same_as<Tree, Operand>;
template <class Operand, class F, class... Parents>
inline constexpr bool is_function_of<Operand, zip<F, Parents...>> =
    std::same_as<zip<F, Parents...>, Operand> || is_scalar<zip<F, Parents...>> ||
    (built_in_functor<F> && std::is_empty_v<F> && (is_function_of<Operand, Parents> && ...));

template <std::size_t K = 0, class Node>
const auto& first_operand(const Node& node) {
  if constexpr (inputs_in<std::remove_cvref_t<decltype(at<K>(node.inputs()))>> > 0) {
    return at<K>(node.inputs());
  } else {
    return first_operand<K + 1>(node);
  }
}

/// The largest part of `Whole`, from `part` down, of which it is a function. It is null if that has only one input.
template <class Whole, class Part>
auto repeated_operand([[maybe_unused]] const Part& part) {
  constexpr bool has_several_inputs = inputs_in<Part> > 1;
  if constexpr (has_several_inputs && is_function_of<Part, Whole>) {
    return &part;
  } else if constexpr (has_several_inputs && requires { part.functor(); }) {
    return repeated_operand<Whole>(first_operand(part));
  } else {
    return nullptr;
  }
}

/// Sums of views of one type are mostly stencils, which have no copies.
template <class Tree>
inline constexpr bool combines_nonlinearly = false;
template <class F, class... Parents>
inline constexpr bool combines_nonlinearly<zip<F, Parents...>> =
    (std::same_as<F, multiply> || std::same_as<F, divide> || std::same_as<F, choose>) &&
    (0 + ... + int{inputs_in<Parents> > 0}) > 1;

template <class Tree>
concept may_repeat_operand =
    combines_nonlinearly<Tree> && requires(const Tree& tree) { *repeated_operand<Tree>(first_operand(tree)); };

/// Whether all parts of a tree that have the operand's type are copies of it.
template <class Operand, class Tree>
bool only_repeats(const Operand& operand, [[maybe_unused]] const Tree& tree) {
  bool repeats = true;
  if constexpr (std::same_as<Tree, Operand>) {
    repeats = are_copies(operand, tree);
  } else {
    for_numbers<parent_count<Tree>>([&](auto k) { repeats &= only_repeats(operand, at<k>(tree.inputs())); });
  }
  return repeats;
}

/// The tree with each such function applied to one copy of its operand. It means nothing if `is_right` is cleared.
template <class Tree>
auto without_repeats(const Tree& tree, [[maybe_unused]] bool& is_right) {
  constexpr std::size_t inputs_of_least_repeat = 4;
  if constexpr (inputs_in<Tree> < inputs_of_least_repeat || requires { tree.operand(); }) {
    return tree;
  } else if constexpr (may_repeat_operand<Tree>) {
    const auto& operand = *repeated_operand<Tree>(first_operand(tree));
    is_right &= only_repeats(operand, tree);
    return zip(function_of<std::remove_cvref_t<decltype(operand)>>(tree), operand);
  } else if constexpr (requires { tree.functor(); }) {
    return with_parents(tree, [&](const auto& parent) { return without_repeats(parent, is_right); });
  } else {
    return remap(tree.shape(), tree.rule(), without_repeats(tree.parent(), is_right));
  }
}

template <class Tree>
using without_repeats_t = decltype(without_repeats(std::declval<const Tree&>(), std::declval<bool&>()));

/// Whether a tree may lose so many inputs.
template <class Tree, std::size_t Inputs>
concept may_repeat = (inputs_in<Tree> > Inputs) && (inputs_in<without_repeats_t<Tree>> + Inputs <= inputs_in<Tree>);

/// Calls `use` on the tree without its repeats if that is right and spares so many inputs, and else on the tree.
template <std::size_t SparedInputs, class Tree, class Use>
auto with_fewest_inputs(const Tree& tree, const Use& use) {
  if constexpr (may_repeat<Tree, SparedInputs>) {
    bool is_right = true;
    const auto shorter = without_repeats(tree, is_right);
    if (is_right) return use(shorter);
  }
  return use(tree);
}

}  // namespace viewfuse::detail
