// The same elements, in row-major order, under another shape.
#pragma once

#include <viewfuse/detail/core/adaptor.hpp>
#include <viewfuse/detail/core/remap.hpp>
#include <viewfuse/detail/memory/array.hpp>

namespace viewfuse {
namespace detail {

/// Both shapes fall into groups of axes with equal sizes. Only within a group does one axis carry into the next, so
/// axes that the reshape leaves alone cost nothing, and stay independent for the planner.
template <std::size_t R, std::size_t ParentRank>
struct reshape_rule {
  static constexpr bool one_to_one = true;
  index<R> radix{};               ///< an output axis's extent; 0 where it starts a group
  index<ParentRank> last_axis{};  ///< where a parent axis ends a group, the output axis that does; else -1
  index<ParentRank> modulus{};    ///< a parent axis's extent; 0 where it takes all that is left
  index<ParentRank> overruns{};   ///< 1 where an element may be found without carrying: see `carries_by_itself`
  [[nodiscard]] static const char* name() { return "reshaped"; }

  template <coordinate C>
  VF_INLINE index<ParentRank, C> operator()(index<R, C> i) const {
    VF_UNROLL
    for (index_t k = 1; k < index_t{R}; ++k) i[k] += i[k - 1] * radix[k];
    index<ParentRank, C> source{};
    C left = 0;
    VF_UNROLL
    for (index_t k = index_t{ParentRank} - 1; k >= 0; --k) {
      if (last_axis[k] >= 0) left = pick(i, last_axis[k]);
      // The planner keeps coordinates in range, and cancels needless divisions by itself.
      const bool takes_all = modulus[k] == 0 || (std::integral<C> && overruns[k] != 0);
      source[k] = takes_all ? left : left % modulus[k];
      left = takes_all ? C(0) : left / modulus[k];
    }
    return source;
  }
};

/// Whether overrunning an axis lands where carrying into the one before would, as in dense memory.
template <view P>
bool carries_by_itself(const P& x, index_t axis) {
  if constexpr (is_ref<P>) {
    return x.is_dense() || x.byte_strides()[axis - 1] == x.byte_strides()[axis] * x.shape()[axis];
  } else {
    return is_array<P>;
  }
}

template <view P, std::size_t R>
auto make_reshape_rule(const P& x, const index<R>& shape) {
  const auto from = shape_of(x);
  reshape_rule<R, rank_v<P>> rule{{}, repeat<rank_v<P>>(-1), repeat<rank_v<P>>(1), {}};
  if (size_of(shape) <= 1) return rule;
  index_t axis = 0;
  index_t parent_axis = 0;
  for (index_t size = 1, parent_size = 1; parent_size < size_of(from);) {
    while (from[parent_axis] == 1) ++parent_axis;
    bool seamless = true;
    rule.modulus[parent_axis] = 0;
    parent_size *= from[parent_axis++];
    size *= shape[axis++];
    while (size != parent_size) {
      if (size < parent_size || rank_v<P> == 1) {
        rule.radix[axis] = shape[axis];
        size *= shape[axis++];
      } else {
        seamless = seamless && from[parent_axis] > 1 && carries_by_itself(x, parent_axis);
        rule.modulus[parent_axis] = from[parent_axis];
        rule.overruns[parent_axis] = seamless ? 1 : 0;
        parent_size *= from[parent_axis++];
      }
    }
    rule.last_axis[parent_axis - 1] = axis - 1;
  }
  return rule;
}

}  // namespace detail

/// `reshaped(x, {n...})` is `numpy.reshape`, over any view. One extent may be -1.
inline constexpr detail::adaptor reshaped{[]<view P>(P x, const integer_list auto& extents) {
  auto shape = detail::to_index(extents);
  const index_t size = detail::size_of(detail::shape_of(x));
  const auto refuse = [&] {
    detail::fail("reshaped: shape ", detail::shape_of(x), " cannot be reshaped to ", detail::to_index(extents));
  };
  index_t* inferred = nullptr;
  for (index_t& extent : shape) {
    if (extent >= 0) continue;
    if (extent != -1 || inferred != nullptr) refuse();
    inferred = &(extent = 1);
  }
  const index_t known = detail::checked_size("reshaped", shape, sizeof(element_t<P>));
  if (inferred != nullptr ? known == 0 || size % known != 0 : known != size) refuse();
  if (inferred != nullptr) *inferred = size / known;
  const auto rule = detail::make_reshape_rule(x, shape);
  return remap(shape, rule, std::move(x));
}};

}  // namespace viewfuse
