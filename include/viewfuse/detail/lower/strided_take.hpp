// Lets a job with `take`s from strided memory be folded on the CPU. Each becomes a function of an index and of an
// offset, which loads the element. That is faster than the formula only where few elements share an index. All trees
// here are borrowed.
#pragma once

#include <viewfuse/detail/core/weighted_positions.hpp>
#include <viewfuse/detail/lower/indirect.hpp>
#include <viewfuse/detail/lower/strided.hpp>
#include <viewfuse/detail/lower/table_read.hpp>

namespace viewfuse::detail {

template <class Rule, class Table>
struct strided_read {
  using author = library;
  indirection<Rule> taking;
  Table table;
  index_t lowest_address;  ///< of those at position 0
  index_t stride;

  VF_INLINE auto operator()(std::integral auto given, index_t offset) const {
    return taking(given, memory_at<const element_t<Table>>(lowest_address + offset + stride * taking.position(given)));
  }
};
template <class Rule, class Table>
inline constexpr bool is_table_read<strided_read<Rule, Table>> = true;

template <class Tree>
inline constexpr bool is_strided_take = false;
template <std::size_t R, class Rule, class Parent, class Indices>
inline constexpr bool is_strided_take<remap<R, Rule, Parent, Indices>> =
    is_strided<Parent> && std::same_as<element_t<remap<R, Rule, Parent, Indices>>, element_t<Parent>> &&
    requires(const Rule& rule) { index_rule(rule).rule_of_indices(); };

/// Whether a tree has one that is under no other `take`.
template <class Tree>
inline constexpr bool has_strided_takes = is_strided_take<Tree>;
template <std::size_t R, class Rule, class Parent>
inline constexpr bool has_strided_takes<remap<R, Rule, Parent>> = has_strided_takes<Parent>;
template <class F, class... Parents>
inline constexpr bool has_strided_takes<zip<F, Parents...>> = (has_strided_takes<Parents> || ...);

template <std::size_t R>
index<R> unit_step(index_t axis) {
  index<R> step{};
  step[axis] = 1;
  return step;
}

/// Those along the first and the last axes of a `take`, on which its indices do not depend.
template <std::size_t R, class Rule, class Parent, class Indices>
index_t elements_an_index(const remap<R, Rule, Parent, Indices>& node) {
  const auto& indices_shape = node.operand().shape();
  const auto is_shared = [&](index_t axis) {
    const auto step = index_rule(node.rule()).rule_of_indices()(unit_step<R>(axis));
    return unbroadcast(step, indices_shape) == index<rank_v<Indices>>{};
  };
  index_t elements = 1;
  index_t first = 0;
  for (; first < index_t{R} && is_shared(first); ++first) elements *= node.shape()[first];
  for (index_t last = R - 1; last > first && is_shared(last); --last) elements *= node.shape()[last];
  return elements;
}

/// Whether each of a tree's strided `take`s can be read so, and has at most so many elements for each index.
template <class Tree>
bool takes_few_elements([[maybe_unused]] const Tree& tree, [[maybe_unused]] index_t most) {
  bool are_few = true;
  if constexpr (is_strided_take<Tree>) {
    are_few =
        tree.parent().size() > 0 && index_rule(tree.rule()).extent <= INT32_MAX && elements_an_index(tree) <= most;
  } else if constexpr (has_strided_takes<Tree>) {
    for_numbers<parent_count<Tree>>([&](auto k) { are_few &= takes_few_elements(at<k>(tree.inputs()), most); });
  }
  return are_few;
}

/// Stands in for a rule's indices.
struct first_position {
  VF_INLINE index_t operator()(const auto& /*i*/) const { return 0; }
};

template <std::size_t R, class Rule, class Parent, class Indices>
auto as_strided_read(const remap<R, Rule, Parent, Indices>& node) {
  const auto table = as_strided(node.parent());
  const auto& rule = index_rule(node.rule());
  index<R> shape = repeat<R>(1);
  index<R> strides{};
  for (const index_t k : axes<R>()) {
    if (node.shape()[k] == 1) continue;
    const auto step = rule(unit_step<R>(k), first_position{});
    for (const index_t a : axes<rank_v<Parent>>()) strides[k] += step[a] * table.byte_strides()[a];
    if (strides[k] != 0) shape[k] = node.shape()[k];
  }
  const auto offsets = weighted_positions(shape, strides);
  const strided_read<Rule, std::remove_const_t<decltype(table)>> read{
      {node.rule()},
      table,
      reinterpret_cast<index_t>(table.data()) - offsets.rule().start,
      table.byte_strides()[rule.axis]};
  return zip(read, remap(node.shape(), rule.rule_of_indices(), node.operand()), offsets);
}

/// @pre it `takes_few_elements`
template <class Tree>
auto with_strided_reads(const Tree& tree) {
  if constexpr (is_strided_take<Tree>) {
    return as_strided_read(tree);
  } else if constexpr (!has_strided_takes<Tree>) {
    return tree;
  } else if constexpr (requires { tree.functor(); }) {
    return with_parents(tree, [](const auto& parent) { return with_strided_reads(parent); });
  } else {
    return remap(tree.shape(), tree.rule(), with_strided_reads(tree.parent()));
  }
}

}  // namespace viewfuse::detail
