// What the type of a borrowed tree says about its channels. Each leaf is a channel, numbered from left to right, and
// each filling node is a bit of a mask, numbered from the outside in.
#pragma once

#include <viewfuse/detail/memory/borrow.hpp>

namespace viewfuse::detail {

using fill_mask = std::uint32_t;

/// The element type of a counter's channel, whose offset is itself the value.
struct position {
  index_t value;
};

/// Whether a rule is generic over its coordinates, so that the planner can follow it.
template <class Rule, std::size_t R, class... Operands>
constexpr bool takes_lines() {
  if constexpr (has_fill<Rule>) {
    return takes_lines<decltype(Rule::rule), R, Operands...>();
  } else {
    if constexpr (like_rule<Rule>::opaque) {
      return false;
    } else {
      return std::invocable<const Rule&, const index<R, line>&, lookup<planner, Operands>...>;
    }
  }
}

template <class Leaf>
struct channels {
  using elements = type_list<std::conditional_t<is_ref<Leaf>, element_t<Leaf>, position>>;
  static constexpr std::size_t fills = 0;
  static constexpr index_t bends = 0;  ///< at most this many, over all axes
  static constexpr bool traceable = true;
  static constexpr bool looks_up = false;  ///< a rule reads an array
};

template <std::size_t R, class Rule, class Parent, class... Operands>
struct channels<remap<R, Rule, Parent, Operands...>> {
  using below = channels<Parent>;
  using elements = typename below::elements;
  static constexpr std::size_t fills = below::fills + has_fill<Rule>;
  static constexpr index_t bends = below::bends + bends_of<Rule>() * index_t{greater<std::size_t>(rank_v<Parent>, 1)};
  static constexpr bool traceable = below::traceable && takes_lines<Rule, R, Operands...>();
  static constexpr bool looks_up = below::looks_up || sizeof...(Operands) > 0;
};

template <class F, class... Parents>
struct channels<zip<F, Parents...>> {
  using elements = decltype((type_list<>{} + ... + typename channels<Parents>::elements{}));
  static constexpr std::size_t fills = (0 + ... + channels<Parents>::fills);
  static constexpr index_t bends = (0 + ... + channels<Parents>::bends);
  static constexpr bool traceable = (channels<Parents>::traceable && ...);
  static constexpr bool looks_up = (channels<Parents>::looks_up || ...);
};

/// The first channel and the first bit of a subtree.
template <std::size_t Channel, std::size_t Bit>
struct numbering {
  static constexpr std::size_t channel = Channel;
  static constexpr std::size_t bit = Bit;

  /// That of the parent of a remap with this rule.
  template <class Rule>
  using under = numbering<Channel, Bit + has_fill<Rule>>;
  /// That of the next subtree.
  template <class Tree>
  using after = numbering<Channel + channels<Tree>::elements::size, Bit + channels<Tree>::fills>;
};

/// The numbering of parent K of a zip.
template <class First, std::size_t K, class... Parents>
struct sibling {
  using type = First;
};
template <class First, std::size_t K, class Parent, class... Parents>
  requires(K > 0)
struct sibling<First, K, Parent, Parents...> : sibling<typename First::template after<Parent>, K - 1, Parents...> {};

}  // namespace viewfuse::detail
