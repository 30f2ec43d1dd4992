// Gathers by an index for each element.
#pragma once

#include <viewfuse/views/take.hpp>

namespace viewfuse {
namespace detail {

/// Broadcasts the indices of a `take_along`.
template <std::size_t R>
struct broadcast_indices_rule {
  static constexpr int bends = 0;
  static constexpr bool finds_indices = true;
  index<R> shape;

  template <coordinate C>
  VF_INLINE index<R, C> operator()(const index<R, C>& i) const {
    return unbroadcast(i, shape);
  }
};

template <std::size_t R>
struct take_along_rule : take_rule<R, R, no_border> {
  index<R> parent_shape;
  index<R> indices_shape;
  [[nodiscard]] static const char* name() { return "take_along"; }

  template <class Space>
  [[nodiscard]] take_along_rule borrowed_for() const {
    return {take_along_rule::take_rule::template borrowed_for<Space>(), parent_shape, indices_shape};
  }

  [[nodiscard]] VF_INLINE broadcast_indices_rule<R> rule_of_indices() const { return {indices_shape}; }

  template <coordinate C>
  VF_INLINE index<R, C> operator()(const index<R, C>& i, const auto& indices) const {
    const C taken = indices(i);
    index<R, C> source = unbroadcast(i, parent_shape);
    VF_UNROLL
    for (const index_t k : axes<R>()) source[k] = k == this->axis ? taken : source[k];
    return source;
  }
};

}  // namespace detail

/// `take_along(x, indices, axis)` is `numpy.take_along_axis`. Negative indices count from the end, and one out of range
/// is an error.
inline constexpr detail::adaptor take_along{
    []<view P, detail::integer_view Indices>(P x, Indices indices, integer axis) {
      static_assert(rank_v<Indices> == rank_v<P>,
                    "viewfuse: take_along needs as many axes in the indices as in the view: see vf::keepdims");
      constexpr const char* call = "take_along";
      const index_t chosen = detail::checked_axis(call, axis, rank_v<P>);
      const auto from = detail::shape_of(x);
      auto shape = from;
      shape[chosen] = 1;
      if (!detail::broadcast_with(shape, detail::shape_of(indices)))
        detail::fail(call, ": shapes ", from, " and ", detail::shape_of(indices), " differ off axis ", chosen);
      if (detail::checked_size(call, shape, sizeof(element_t<P>)) > 0) detail::check_has_positions(call, axis, from);
      const detail::range_guard guard{
          call, detail::memory<detail::common_space_t<space_t<P>, space_t<Indices>>>::fault_flag()};
      const detail::take_along_rule<rank_v<P>> rule{{chosen, from[chosen], guard}, from, detail::shape_of(indices)};
      return remap(shape, rule, std::move(x), std::move(indices));
    },
    detail::step_may_take_view<integer>{}};

}  // namespace viewfuse
