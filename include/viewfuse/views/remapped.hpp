// A view from a rule of the user's own.
#pragma once

#include <viewfuse/detail/core/adaptor.hpp>
#include <viewfuse/detail/core/fault.hpp>
#include <viewfuse/detail/core/remap.hpp>
#include <viewfuse/detail/lower/channels.hpp>
#include <viewfuse/detail/memory/borrow.hpp>
#include <viewfuse/views/values.hpp>

namespace viewfuse {
namespace detail {

template <class Rule, std::size_t R, class Parent>
constexpr void check_rule() {
  static_assert(!is_device_lambda<Rule> || std::same_as<space_t<Parent>, device>,
                "viewfuse: a __device__ lambda is a rule for device data only: mark it VF_HOST_DEVICE instead");
  static_assert(!hides_return_type<Rule>,
                "viewfuse: a __device__ lambda needs a trailing return type, as in `-> vf::index<2>`");
  static_assert(
      requires(callable<Rule> rule, const index<R>& i) {
        { rule(i) } -> std::convertible_to<index<rank_v<Parent>>>;
      },
      "viewfuse: a rule takes the output's vf::index (or auto), is const, and returns one of the parent's rank: see "
      "vf::coordinates");
  static_cast<void>(takes_terms<Rule, R>());  // a branch is reported here, and not deep in a collect
}

template <view P, std::size_t R, class Rule, class Fill>
auto remap_with_fill(P x, const index<R>& shape, Rule rule, const Fill& fill) {
  check_rule<Rule, R, P>();
  checked_size("remapped", shape, sizeof(element_t<P>));
  const auto value = as_fill<element_t<P>>(fill);
  return remap(shape, filling<Rule, std::remove_const_t<decltype(value)>, by_user>{{}, std::move(rule), value},
               std::move(x));
}

}  // namespace detail

/// `remapped(x, {n...}, rule[, fill])` has `out[i] = x[rule(i)]`. Landing outside `x` gives the fill (which may also be
/// the rule's member `fill`); without one it is an error.
inline constexpr detail::adaptor remapped{
    [](view auto x, const integer_list auto& shape, auto rule, const auto& fill) {
      return detail::remap_with_fill(std::move(x), detail::to_index(shape), std::move(rule), fill);
    },
    []<view P, integer_list Shape, class Rule>(P x, const Shape& extents, Rule rule) {
      const auto shape = detail::to_index(extents);
      if constexpr (requires { rule.fill; }) {
        return detail::remap_with_fill(std::move(x), shape, rule, rule.fill);
      } else {
        detail::check_rule<Rule, detail::length_v<Shape>, P>();
        const auto from = detail::shape_of(x);
        if (detail::checked_size("remapped", shape, sizeof(element_t<P>)) > 0 && detail::size_of(from) == 0) {
          detail::fail("remapped: the parent's shape ", from, " is empty, so the rule cannot land in it");
        }
        const detail::range_guard guard{"remapped", detail::memory<space_t<P>>::fault_flag()};
        using guarded = detail::guarded_rule<Rule, rank_v<P>, detail::home_t<P>>;
        return remap(shape, guarded{{}, std::move(rule), from, guard}, std::move(x));
      }
    }};

/// Makes a function that takes the parent first into a view of both spellings, whose lists may be braces:
/// `inline constexpr vf::view_adaptor sheared{[](vf::view auto x, int by) { ... }};`.
template <class... Makers>
struct view_adaptor : detail::adaptor<detail::step_may_take_view<>, Makers...> {
  constexpr explicit view_adaptor(Makers... makers)
      : detail::adaptor<detail::step_may_take_view<>, Makers...>({}, makers...) {}
};

}  // namespace viewfuse
