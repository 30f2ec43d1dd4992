// The node that moves indices.
#pragma once

#include <viewfuse/detail/core/access.hpp>
#include <viewfuse/detail/core/broadcasting.hpp>

namespace viewfuse {
namespace detail {

// A rule maps an output index to a parent index. It may declare:
//   one_to_one  no two outputs share a parent element, so the view can be written through;
//   bends       each parent coordinate follows one output axis, in at most this many more affine pieces;
//   keeps_order the elements stay in row-major order;
//   opaque      the planner must not call it;
//   guarded     it checks its range, and `borrowed_for<Space>()` remakes it to report from that space;
//   users_own   the member that is a user's rule, and so may hold memory;
//   name()      for `explain`.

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

/// Stands for `Where` while the planner, on the host, follows a rule without touching any data.
struct planner {};

/// How a rule sees an array of integers.
template <class Where, class Operand>
struct lookup {
  const Operand& operand;

  /// `normalise(operand[i])` as a coordinate, with `i` broadcast. `normalise` tames any `integer` into an `index_t`.
  template <std::size_t R, coordinate C, class Normalise>
  VF_INLINE C operator()(const index<R, C>& i, const Normalise& normalise) const {
    using evaluated_in = std::conditional_t<std::same_as<Where, planner>, host, Where>;
    const auto own = unbroadcast(i, extents<evaluated_in>(operand));
    index<rank_v<Operand>> position{};
    line result;
    VF_UNROLL
    for (index_t k = 0; k < index_t{rank_v<Operand>}; ++k) {
      const line c = own[k];
      position[k] = c.value;
      // To plan by, indices that vary are taken to count up.
      result += line{0, std::same_as<Where, planner> ? c.slope : 0, c.slope == 0 ? c.run : 1, c.depends, c.ties};
    }
    if constexpr (std::same_as<Where, planner>) {
      result.depends |= unread_data;
    } else {
      result.value = normalise(integer(value_at<Where>(operand, position)));
    }
    if constexpr (std::same_as<C, line>) {
      return result.bent(unbounded);
    } else {
      return result.value;
    }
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

/// A rank-R view whose element at i is the parent's at `rule(i, operands...)`.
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
  [[nodiscard]] VF_INLINE const auto& inputs() const { return parents_; }

  /// Where `i` lands in the parent. With a fill, that may be outside it.
  template <class Where, coordinate C, class Data = Where>
  [[nodiscard]] VF_INLINE index<rank_v<Parent>, C> source_of(const index<R, C>& i) const {
    return detail::with_numbers<sizeof...(Operands)>([&](auto... k) {
      return detail::call<Where>(detail::index_rule(rule_), i,
                                 detail::lookup<Data, Operands>{detail::at<k + 1>(parents_)}...);
    });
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
