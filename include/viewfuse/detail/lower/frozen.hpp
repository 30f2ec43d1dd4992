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

/// `destination`, with a table in place of each rule that might read memory. `collect(view)` makes the tables.
template <class Where, view V, class Collect>
auto frozen(const V& destination, const Collect& collect) {
  return walk(destination, [&]<class Node, class... Parents>(const Node& node, const Parents&... parents) {
    if constexpr (sizeof...(Parents) == 0) {
      return node;
    } else if constexpr (requires { node.functor(); }) {
      return zip(node.functor(), parents...);
    } else if constexpr (!rule_may_hold_memory<std::remove_cvref_t<decltype(node.rule())>>) {
      return remap(node.shape(), node.rule(), parents...);
    } else {
      using rule = std::remove_cvref_t<decltype(index_rule(node.rule()))>;
      const rule_by_integers<rule, rank_v<decltype(node.parent())>, Where> function{index_rule(node.rule())};
      const auto table = collect(tabulated(node.shape(), function));
      using tabled = tabled_rule<std::remove_const_t<decltype(table)>>;
      if constexpr (requires { node.rule().fill; }) {
        return remap(node.shape(), filling<tabled, element_t<Node>, by_user>{{}, {table}, node.rule().fill},
                     parents...);
      } else {
        return remap(node.shape(), tabled{table}, parents...);
      }
    }
  });
}

}  // namespace viewfuse::detail
