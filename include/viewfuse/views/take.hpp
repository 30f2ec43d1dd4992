// Gathers along an axis by indices that an array holds.
#pragma once

#include <viewfuse/detail/core/adaptor.hpp>
#include <viewfuse/detail/core/fault.hpp>
#include <viewfuse/detail/memory/spaces.hpp>
#include <viewfuse/views/border.hpp>

namespace viewfuse {
namespace detail {

/// The default border of `take`: an index out of range is an error.
struct no_border {};

/// From an index of a `take` to one of its indices.
template <std::size_t IndexRank>
struct indices_rule {
  static constexpr int bends = 0;
  static constexpr bool finds_indices = true;
  index_t axis;

  template <std::size_t R, coordinate C>
  VF_INLINE index<IndexRank, C> operator()([[maybe_unused]] const index<R, C>& i) const {
    index<IndexRank, C> within{};
    VF_UNROLL
    for (const index_t k : axes<IndexRank>()) within[k] = pick(i, axis + k);
    return within;
  }
};

template <std::size_t ParentRank, std::size_t IndexRank, class Border>
struct take_rule {
  static constexpr bool guarded = std::same_as<Border, no_border>;
  static constexpr bool reads_table = ParentRank == 1;
  index_t axis;
  index_t extent;
  range_guard guard;
  [[nodiscard]] static const char* name() { return "take"; }

  template <class Space>
  [[nodiscard]] take_rule borrowed_for() const {
    return {axis, extent, {guard.call, memory<Space>::fault_flag()}};
  }

  [[nodiscard]] VF_INLINE indices_rule<IndexRank> rule_of_indices() const { return {axis}; }

  template <std::size_t R, coordinate C>
  VF_INLINE index<ParentRank, C> operator()(const index<R, C>& i, const auto& indices) const {
    const C taken = indices(rule_of_indices()(i));
    index<ParentRank, C> source{};
    VF_UNROLL
    for (const index_t k : axes<ParentRank>())
      source[k] = k == axis ? taken : pick(i, k < axis ? k : k + index_t{IndexRank} - 1);
    return source;
  }

  [[nodiscard]] interval positions() const {
    return guarded || pad_mode<Border> ? interval{0, extent - 1} : interval{-1, extent};
  }

  [[nodiscard]] VF_INLINE index_t position(integer given) const {
    const index_t value = given.value();
    if constexpr (pad_mode<Border>) {
      return Border::inside(repeats<Border> ? given.modulo(Border::period(extent)) : value, extent);
    } else {
      const index_t from_start = value < 0 ? value + extent : value;
      if (!guarded) return clamped(from_start, -1, extent);
      const bool is_in_range = is_inside(from_start, extent);
      if (!is_in_range) guard.report(value, extent);
      return is_in_range ? from_start : 0;
    }
  }

  /// The same with no border, in a third of a GPU's instructions. Of a longer axis than an `int` counts, only the check
  /// is right.
  [[nodiscard]] VF_INLINE int short_position(int given) const {
    const auto count = static_cast<std::uint32_t>(lesser(extent, index_t{INT32_MAX} + 1));
    const auto value = static_cast<std::uint32_t>(given);
    const std::uint32_t from_start = lesser(value, value + count);  // the sum wraps round for a negative index
    if (from_start >= count) guard.report(given, extent);
    return static_cast<int>(lesser(from_start, count - 1));
  }
};

template <std::size_t R>
void check_has_positions(const char* call, integer axis, const index<R>& shape) {
  if (shape[checked_axis(call, axis, R)] == 0)
    fail(call, ": axis ", axis.value(), " of shape ", shape, " is empty, so no index is in range");
}

template <view P, view Indices, class Border>
auto gather(const char* call, P x, Indices indices, integer axis, const Border& border) {
  static_assert(rank_v<P> > 0, "viewfuse: a rank-0 view has no axis to take from");
  constexpr bool strict = std::same_as<Border, no_border>;
  const auto from = shape_of(x);
  const index_t chosen = checked_axis(call, axis, rank_v<P>);
  index<rank_v<P> + rank_v<Indices> - 1> shape{};
  for (const index_t k : axes<rank_v<P>>()) {
    if (k != chosen) shape[k < chosen ? k : k + rank_v<Indices> - 1] = from[k];
  }
  for (const index_t k : axes<rank_v<Indices>>()) shape[chosen + k] = shape_of(indices)[k];
  if (checked_size(call, shape, sizeof(element_t<P>)) > 0 && (strict || pad_mode<Border>))
    check_has_positions(call, axis, from);
  using mode = std::conditional_t<strict, Border, std::conditional_t<pad_mode<Border>, Border, missing_t>>;
  take_rule<rank_v<P>, rank_v<Indices>, mode> rule{chosen, from[chosen], {}};
  if constexpr (strict) {
    rule.guard = {call, memory<common_space_t<space_t<P>, space_t<Indices>>>::fault_flag()};
    return remap(shape, rule, std::move(x), std::move(indices));
  } else {
    return remap(shape, with_border<element_t<P>>(rule, border), std::move(x), std::move(indices));
  }
}

}  // namespace detail

/// `take(x, indices, axis[, border])` is `numpy.take`. Negative indices count from the end, and one out of range is an
/// error, unless the border is a fill or `vf::missing`. `vf::pad::edge` and `vf::pad::wrap` are NumPy's "clip" and
/// "wrap".
inline constexpr detail::adaptor take{
    []<view P, class Border = detail::no_border>(P x, detail::integer_view auto indices, integer axis,
                                                 const Border& border = {}) {
      return detail::gather("take", std::move(x), std::move(indices), axis, border);
    },
    []<view P, view Mask>(P x, const Mask& /*mask*/, integer /*axis*/, const auto&... /*border*/)
      requires std::same_as<element_t<Mask>, bool>
    {
      static_assert(detail::never<Mask>,
                    "viewfuse: vf::take needs integer indices: for a mask use vf::compress or vf::where");
      return x;
    },
    detail::step_may_take_view<integer>{}};

}  // namespace viewfuse
