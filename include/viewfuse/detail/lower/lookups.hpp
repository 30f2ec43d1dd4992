// What a formula reads while it is evaluated: a job's arrays of indices.
#pragma once

#include <viewfuse/detail/core/unflatten.hpp>
#include <viewfuse/detail/lower/locator.hpp>

namespace viewfuse::detail {

template <class Where, class Rule, class Indices>
struct looked_up {
  Rule rule;
  Indices indices;
  unflattener<rank_v<Indices>> unflatten;

  [[nodiscard]] VF_INLINE index_t operator()(index_t flat) const {
    return rule.position(integer(value_at<Where>(indices, unflatten(flat))));
  }
};

/// The `Data` of a `line_evaluator`.
template <class... Lookups>
struct formula_data {
  static constexpr bool looks_up = sizeof...(Lookups) > 0;
  pack<Lookups...> lookups;
  range_guard guard;

  [[nodiscard]] VF_INLINE line look_up([[maybe_unused]] index_t number, [[maybe_unused]] const line& flat) const {
    index_t found = 0;
    for_numbers<sizeof...(Lookups)>([&](auto k) {
      if (number == static_cast<index_t>(k)) found = at<k>(lookups)(flat.value);
    });
    return {found, 0};
  }

  [[nodiscard]] index_t size_of(index_t number) const {
    return with_numbers<sizeof...(Lookups)>(
        [&](auto... k) { return index<sizeof...(Lookups)>{at<k>(lookups).unflatten.size()...}[number]; });
  }

  VF_INLINE void report(index_t value, index_t extent) const { guard(value, extent); }
};

/// Lists a node's lookups in the order that lowering numbers them: its own, and then its parents' from left to right.
template <class Where>
struct lookup_lister {
  template <class Node, class... Below>
  auto operator()(const Node& /*node*/, const Below&... below) const {
    return hana::flatten(hana::make_tuple(below...));
  }

  template <std::size_t R, class Rule, class Parent, class Indices, class Below, class Unused>
  auto operator()(const remap<R, Rule, Parent, Indices>& node, const Below& below, const Unused& /*of indices*/) const {
    using rule = std::remove_cvref_t<decltype(index_rule(node.rule()))>;
    const looked_up<Where, rule, Indices> own{index_rule(node.rule()), node.operand(),
                                              unflattener(node.operand().shape())};
    return hana::flatten(hana::make_tuple(hana::make_tuple(own), below));
  }
};

template <class Job>
auto data_of([[maybe_unused]] const Job& j, const outline& o) {
  const range_guard guard = o.guard != nullptr ? *o.guard : range_guard{};
  if constexpr (Job::looks_up) {
    return hana::unpack(
        walk(j.source, lookup_lister<typename Job::where>{}),
        [&]<class... Lookups>(const Lookups&... lookups) { return formula_data<Lookups...>{{{lookups}...}, guard}; });
  } else {
    return formula_data<>{{}, guard};
  }
}

template <class Job>
using data_for = decltype(data_of(std::declval<const Job&>(), std::declval<const outline&>()));

/// Calls `use` on the locator that a plan has stored for a job. The formula's is compiled only if it might be needed.
template <class Folded, class Job, class Use>
void with_locator(const Job& j, const outline& o, const stored_locator& stored, const Use& use) {
  constexpr std::size_t channel_count = Job::channel_count;
  if constexpr (Job::may_not_fold(Folded::capacity)) {
    using locator = formula_locator<channel_count, data_for<Job>>;
    if (!stored.is_folded()) return use(locator{stored.as<packed_formula<channel_count>>(), data_of(j, o)});
  }
  use(stored.as<Folded>());
}

}  // namespace viewfuse::detail
