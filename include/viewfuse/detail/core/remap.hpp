// The node that moves indices.
#pragma once

#include <viewfuse/detail/core/access.hpp>
#include <viewfuse/detail/core/broadcasting.hpp>

namespace viewfuse {
namespace detail {

// A rule maps an output index to a parent index. It may declare:
//   one_to_one  no two outputs share a parent element, so the view can be written through;
//   bends       each parent coordinate follows one output axis, in at most this many more affine pieces;
//   reads_table the result is the parent's at `position(index)`, whatever the output index is;
//   finds_indices  its parent is the indices of an indirection;
//   slides      it is affine, and reads each element of its parent many times;
//   opaque      the planner must not call it;
//   guarded     it checks its range, and `borrowed_for<Space>()` remakes it to report from that space;
//   users_own   the member that is a user's rule, and so may hold memory;
//   name()      for `explain`.
// One that reads an array of indices has `position(index)`, which tames any integer into the interval `positions()`.

/// Stands for a number of bends that the type does not bound.
inline constexpr int many_bends = 1 << 20;

template <class Rule>
concept one_to_one_rule = Rule::one_to_one;

/// Passes on what `Rule` declares, for a rule that wraps it.
template <class Rule>
struct like_rule {
  static constexpr bool one_to_one = one_to_one_rule<Rule>;
  static constexpr bool opaque = is_device_lambda<Rule> || requires { requires Rule::opaque; };
  static constexpr bool wraps_lambda = holds_lambda<Rule>;
};

/// Says that a rule is a user's.
struct by_user;

/// Makes landing outside the parent mean `fill`.
template <class Rule, class Fill, class Author = library>
struct filling : like_rule<Rule> {
  Rule rule;
  Fill fill;
  [[nodiscard]] const char* name() const { return name_of(rule, "remapped"); }
};

template <class Rule>
inline constexpr bool has_fill = false;
template <class Rule, class Fill, class Author>
inline constexpr bool has_fill<filling<Rule, Fill, Author>> = true;

template <class Rule>
VF_INLINE const Rule& index_rule(const Rule& rule) {
  return rule;
}
template <class Rule, class Fill, class Author>
VF_INLINE const Rule& index_rule(const filling<Rule, Fill, Author>& rule) {
  return rule.rule;
}

/// The part of a rule that a user wrote, and that may hold memory. Built-in rules have none.
template <class Rule>
auto users_part(const Rule& rule) -> decltype((rule.users_own)) {
  return rule.users_own;
}
template <class Rule, class Fill>
const Rule& users_part(const filling<Rule, Fill, by_user>& rule) {
  return rule.rule;
}

/// Whether a rule has such a part, or is a kernel's copy of one that has.
template <class Rule>
concept is_users_rule = requires(const Rule& rule) { users_part(rule); } || requires { typename Rule::original; };

template <class Rule>
constexpr int bends_of() {
  if constexpr (has_fill<Rule>) {
    return bends_of<decltype(Rule::rule)>() + 2;
  } else if constexpr (requires { typename std::integral_constant<int, Rule::bends>; }) {
    return Rule::bends;
  } else {
    return many_bends;
  }
}

/// Whether a rule is affine, whatever its fill hides.
template <class Rule>
inline constexpr bool is_straight = bends_of<Rule>() == 0;
template <class Rule, class Fill, class Author>
inline constexpr bool is_straight<filling<Rule, Fill, Author>> = is_straight<Rule>;

/// How a rule on integers sees its array of indices.
template <class Where, class Rule, class Operand>
struct lookup {
  const Rule& rule;
  const Operand& operand;

  /// `rule.position(operand[i])`, with `i` broadcast.
  template <std::size_t R>
  VF_INLINE index_t operator()(const index<R>& i) const {
    return rule.position(integer(value_at<Where>(operand, unbroadcast(i, extents<Where>(operand)))));
  }
};

template <class Rule, class Parent>
struct remapped_element {
  using type = element_t<Parent>;
};
template <class Rule, class Fill, class Author, class Parent>
struct remapped_element<filling<Rule, Fill, Author>, Parent> {
  using type = Fill;
};

}  // namespace detail

/// A rank-R view whose element at i is the parent's at `rule(i)`, or, with an array of indices as its operand, at
/// `rule(i, lookup)`.
template <std::size_t R, class Rule, class Parent, class... Operands>
class remap : public detail::view_interface<remap<R, Rule, Parent, Operands...>, R,
                                            detail::common_space_t<space_t<Parent>, space_t<Operands>...>> {
 public:
  using value_type = typename detail::remapped_element<Rule, Parent>::type;

  remap(const index<R>& shape, Rule rule, Parent parent, Operands... operands)
      : shape_(shape), rule_(std::move(rule)), parents_{{std::move(parent)}, {std::move(operands)}...} {}
  VF_COPYABLE_VIEW(remap);

  [[nodiscard]] VF_INLINE const index<R>& shape() const { return shape_; }
  [[nodiscard]] VF_INLINE const Rule& rule() const { return rule_; }
  [[nodiscard]] VF_INLINE const Parent& parent() const { return detail::at<0>(parents_); }
  [[nodiscard]] VF_INLINE const auto& operand() const
    requires(sizeof...(Operands) == 1)
  {
    return detail::at<1>(parents_);
  }
  [[nodiscard]] VF_INLINE const auto& inputs() const { return parents_; }

  /// Where `i` lands in the parent. With a fill, that may be outside it.
  template <class Where>
  [[nodiscard]] VF_INLINE index<rank_v<Parent>> source_of(const index<R>& i) const {
    const auto& rule = detail::index_rule(rule_);
    if constexpr (sizeof...(Operands) == 0) {
      return detail::call<Where>(rule, i);
    } else {
      return rule(i, detail::lookup<Where, std::remove_cvref_t<decltype(rule)>, Operands...>{rule, operand()});
    }
  }

  template <class Where>
  [[nodiscard]] VF_INLINE bool inside_parent(const index<rank_v<Parent>>& i) const {
    const auto& bounds = detail::extents<Where>(parent());
    bool inside = true;
    VF_UNROLL
    for (index_t k = 0; k < index_t{rank_v<Parent>}; ++k) inside &= detail::is_inside(i[k], bounds[k]);
    return inside;
  }

  template <class Where>
  [[nodiscard]] VF_INLINE decltype(auto) element(const index<R>& i) const {
    const auto source = source_of<Where>(i);
    if constexpr (detail::has_fill<Rule>) {
      return inside_parent<Where>(source) ? value_type(detail::value_at<Where>(parent(), source))
                                          : value_type(rule_.fill);
    } else {
      return detail::value_at<Where>(parent(), source);
    }
  }

  [[nodiscard]] VF_INLINE auto elements_along(const detail::row_indices<R>& i) const
    requires detail::is_straight<Rule> && detail::has_rows<Parent>
  {
    auto source = i.template through<rank_v<Parent>>(detail::index_rule(rule_));
    if constexpr (detail::has_fill<Rule>) {
      source.vectorises = false;
      return detail::row_with_fill{detail::row_of(parent(), source), source, detail::extents<host>(parent()),
                                   rule_.fill};
    } else {
      return detail::row_of(parent(), source);
    }
  }

 private:
  index<R> shape_;
  Rule rule_;
  detail::pack<Parent, Operands...> parents_;
};

}  // namespace viewfuse
