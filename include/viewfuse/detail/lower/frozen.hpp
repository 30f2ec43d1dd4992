// A destination whose rules read the memory that it writes. Each such rule is run to the end first, into a table.
#pragma once

#include <viewfuse/detail/memory/borrow.hpp>
#include <viewfuse/detail/memory/holdings.hpp>

namespace viewfuse::detail {

template <class Rule>
concept rule_may_hold_memory =
    requires(const Rule& rule) { requires holdings::may_hold_memory<std::remove_cvref_t<decltype(users_part(rule))>>; };

/// Whether a writable view has a user's rule that might read memory.
template <class V>
inline constexpr bool has_reading_rule = false;
template <std::size_t R, class Rule, class Parent>
inline constexpr bool has_reading_rule<remap<R, Rule, Parent>> = rule_may_hold_memory<Rule> || has_reading_rule<Parent>;
template <rule_wrapper V>
inline constexpr bool has_reading_rule<V> = true;
template <class F, class... Parents>
inline constexpr bool has_reading_rule<zip<F, Parents...>> = (has_reading_rule<Parents> || ...);

/// A rule as a function of one integer an axis.
template <class Rule, std::size_t ParentRank, class Where>
struct rule_by_integers {
  Rule rule;
  VF_INLINE index<ParentRank> operator()(const auto&... i) const {
    return call<Where>(rule, index<sizeof...(i)>{i...});
  }
};

template <class Table>
struct tabled_rule {
  static constexpr bool one_to_one = true;
  Table users_own;  // named as a user's rule is, so that its array is found and ordered
  VF_INLINE element_t<Table> operator()(const index<Table::rank>& i) const {
    return users_own.template element<space_t<Table>>(i);
  }
};

/// A remap with a table in place of its rule. `collect(view)` makes the table.
template <class Where, std::size_t R, class Rule, class Old, class Parent, class Collect>
auto with_tabled_rule(const remap<R, Rule, Old>& node, const Parent& parent, const Collect& collect) {
  using rule = std::remove_cvref_t<decltype(index_rule(node.rule()))>;
  const auto table =
      collect(tabulated(node.shape(), rule_by_integers<rule, rank_v<Old>, Where>{index_rule(node.rule())}));
  using tabled = tabled_rule<std::remove_const_t<decltype(table)>>;
  if constexpr (has_fill<Rule>) {
    return remap(node.shape(), filling<tabled, element_t<Old>, by_user>{{}, {table}, node.rule().fill}, parent);
  } else {
    return remap(node.shape(), tabled{table}, parent);
  }
}

/// `destination`, with a table in place of each rule that might read memory.
template <class Where, view V, class Collect>
auto frozen(const V& destination, const Collect& collect) {
  return walk(destination, [&]<class Node, class... Parents>(const Node& node, const Parents&... parents) {
    if constexpr (sizeof...(Parents) == 0) {
      return node;
    } else if constexpr (rule_wrapper<Node>) {
      return with_tabled_rule<Where>(as_remap<Where>(node, parents...), parents..., collect);
    } else if constexpr (requires { node.functor(); }) {
      return zip(node.functor(), parents...);
    } else if constexpr (rule_may_hold_memory<std::remove_cvref_t<decltype(node.rule())>>) {
      return with_tabled_rule<Where>(node, parents..., collect);
    } else {
      return remap(node.shape(), node.rule(), parents...);
    }
  });
}

}  // namespace viewfuse::detail
