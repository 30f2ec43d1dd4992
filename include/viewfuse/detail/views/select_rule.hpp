// The rule of the views that drop, add or share axes: each parent coordinate is a line along one output axis, or fixed.
#pragma once

#include <viewfuse/detail/core/adaptor.hpp>
#include <viewfuse/detail/core/remap.hpp>

namespace viewfuse::detail {

template <std::size_t ParentRank, bool OneToOne = true>
struct select_rule {
  static constexpr bool one_to_one = OneToOne;
  static constexpr int bends = 0;
  const char* label;
  index<ParentRank> from{};  ///< an output axis
  index<ParentRank> start{};
  index<ParentRank> step{};
  [[nodiscard]] const char* name() const { return label; }

  void follow(index_t parent_axis, index_t output_axis, index_t first = 0, index_t stride = 1) {
    from[parent_axis] = output_axis;
    start[parent_axis] = first;
    step[parent_axis] = stride;
  }

  template <std::size_t R, coordinate C>
  VF_INLINE auto operator()(const index<R, C>& i) const {
    index<ParentRank, C> source{};
    VF_UNROLL
    for (const index_t k : axes<ParentRank>()) source[k] = start[k] + pick(i, from[k]) * step[k];
    return source;
  }
};

}  // namespace viewfuse::detail
