// A look-up in a view of one axis, as a function of the index. It needs no planning: the indices are read as any
// operand is, and each then costs one load.
#pragma once

#include <viewfuse/detail/core/bytes.hpp>
#include <viewfuse/detail/memory/borrow.hpp>

namespace viewfuse::detail {

template <class Where, class Rule, class Table, class Element>
struct table_read {
  using author = std::conditional_t<is_ref<Table>, library, by_user>;
  Rule rule;
  Table table;

  VF_INLINE Element operator()(std::integral auto given) const {
    const index_t at = index_rule(rule).position(integer(given));
    if constexpr (has_fill<Rule>) {
      if (!is_inside(at, table.shape()[0])) return rule.fill;
    }
    return Element(element_at(at));
  }

 private:
  [[nodiscard]] VF_INLINE element_t<Table> element_at(index_t at) const {
    using element = element_t<Table>;
    constexpr std::size_t widest_load = natural_alignment(sizeof(element));
    if constexpr (std::same_as<Where, device> && is_ref<Table> && alignof(element) < widest_load) {
      const auto address = reinterpret_cast<index_t>(&table.template element<Where>({at}));
      if (address % widest_load == 0) return pun<element>(memory_at<const bytes<sizeof(element)>>(address));
    }
    return value_at<Where>(table, {at});
  }
};

template <class F>
inline constexpr bool is_table_read = false;
template <class Where, class Rule, class Table, class Element>
inline constexpr bool is_table_read<table_read<Where, Rule, Table, Element>> = true;

template <class V>
concept reads_table =
    requires(const V& v) { requires std::remove_cvref_t<decltype(index_rule(v.rule()))>::reads_table; };

/// `borrow_node`, with a `table_read` in place of each remap that is one.
template <class Where>
struct borrow_for_job {
  template <class V, class... Parents>
  auto operator()(const V& v, const Parents&... parents) const {
    if constexpr (reads_table<V>) {
      return as_function(borrow_node<Where>{}(v, parents...));
    } else {
      return borrow_node<Where>{}(v, parents...);
    }
  }

 private:
  template <std::size_t R, class Rule, class Table, class Indices>
  static auto as_function(const remap<R, Rule, Table, Indices>& node) {
    using read = table_read<Where, Rule, Table, element_t<decltype(node)>>;
    return zip<read, Indices>(read{node.rule(), node.parent()}, node.operand());
  }
};

}  // namespace viewfuse::detail
