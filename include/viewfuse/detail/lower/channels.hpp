// What the type of a borrowed tree says about it. Each leaf is a channel, numbered from left to right.
#pragma once

#include <viewfuse/detail/memory/borrow.hpp>

namespace viewfuse::detail {

/// The element type of a counter's channel, whose offset is itself the value.
struct position {
  index_t value;
};

/// The size of the widest of some elements in memory; 1 if there are none.
template <class... Elements>
constexpr std::size_t widest_of(type_list<Elements...> /*elements*/) {
  std::size_t size = 1;
  ((size = greater(size, std::same_as<Elements, position> ? 1 : sizeof(Elements))), ...);
  return size;
}

/// Whether a rule is generic over its coordinates, so that it can be run on terms.
template <class Rule, std::size_t R, bool LooksUp = false>
constexpr bool takes_terms() {
  if constexpr (LooksUp) {
    return true;  // only the library's own rules do
  } else if constexpr (has_fill<Rule>) {
    return takes_terms<decltype(Rule::rule), R>();
  } else if constexpr (like_rule<Rule>::opaque) {
    return false;
  } else {
    return requires(const Rule& rule, const index<R, term>& i) { rule(i); };
  }
}

/// Of a node that has parents.
template <class V>
inline constexpr std::size_t parent_count = 1;
template <class F, class... Parents>
inline constexpr std::size_t parent_count<zip<F, Parents...>> = sizeof...(Parents);
template <std::size_t R, class Rule, class... Parents>
inline constexpr std::size_t parent_count<remap<R, Rule, Parents...>> = sizeof...(Parents);

/// A zip with `change(parent)` in place of each parent. Those must broadcast to its shape.
template <class F, class... Parents, class Change, std::size_t... Ks>
auto with_parents(const zip<F, Parents...>& node, [[maybe_unused]] const Change& change,
                  std::index_sequence<Ks...> /*parents*/) {
  return zip<F, decltype(change(at<Ks>(node.inputs())))...>(unchecked, node.shape(), node.functor(),
                                                            change(at<Ks>(node.inputs()))...);
}
template <class F, class... Parents, class Change>
auto with_parents(const zip<F, Parents...>& node, const Change& change) {
  return with_parents(node, change, std::index_sequence_for<Parents...>{});
}

template <class Rule>
concept sliding = Rule::slides;

/// Whether a borrowed tree is a ref in all but name.
template <class Tree>
inline constexpr bool is_strided = is_ref<Tree>;
template <std::size_t R, class Rule, class Parent>
inline constexpr bool is_strided<remap<R, Rule, Parent>> =
    (is_straight<Rule> || sliding<Rule>) && !has_fill<Rule> && !is_users_rule<Rule> && is_strided<Parent>;

template <class Leaf>
struct channels {
  using elements = type_list<std::conditional_t<is_ref<Leaf>, element_t<Leaf>, position>>;
  static constexpr std::size_t fills = 0;
  static constexpr index_t bends = 0;       ///< at most this many, over all axes
  static constexpr bool is_opaque = false;  ///< a rule takes plain integers
  static constexpr bool looks_up = false;   ///< a rule reads an array
};

template <std::size_t R, class Rule, class Parent, class... Operands>
struct channels<remap<R, Rule, Parent, Operands...>> {
  using below = channels<Parent>;
  using elements = typename below::elements;
  static constexpr std::size_t fills = below::fills + has_fill<Rule>;
  static constexpr index_t bends = below::bends + bends_of<Rule>() * index_t{greater<std::size_t>(rank_v<Parent>, 1)};
  static constexpr bool is_opaque = below::is_opaque || !takes_terms<Rule, R, (sizeof...(Operands) > 0)>();
  static constexpr bool looks_up = below::looks_up || sizeof...(Operands) > 0;
};

template <class F, class... Parents>
struct channels<zip<F, Parents...>> {
  using elements = decltype((type_list<>{} + ... + typename channels<Parents>::elements{}));
  static constexpr std::size_t fills = (0 + ... + channels<Parents>::fills);
  static constexpr index_t bends = (0 + ... + channels<Parents>::bends);
  static constexpr bool is_opaque = (channels<Parents>::is_opaque || ...);
  static constexpr bool looks_up = (channels<Parents>::looks_up || ...);
};

template <class Tree>
inline constexpr std::size_t inputs_in = channels<Tree>::elements::size;

}  // namespace viewfuse::detail
