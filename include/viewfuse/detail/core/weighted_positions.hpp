// A view of positions that rise evenly along each axis, such as the offsets of strided memory.
#pragma once

#include <viewfuse/detail/core/counter.hpp>
#include <viewfuse/detail/core/remap.hpp>

namespace viewfuse::detail {

template <std::size_t R>
struct weighting_rule {
  index<R> weights;
  index_t start;
  [[nodiscard]] static const char* name() { return "positions"; }

  template <coordinate C>
  VF_INLINE index<1, C> operator()(const index<R, C>& i) const {
    C position = start;
    VF_UNROLL
    for (const index_t k : axes<R>()) position += i[k] * weights[k];
    return {position};
  }
};

/// The element at i is the sum of `i[k] * weights[k]`, less the least such sum.
template <std::size_t R>
auto weighted_positions(const index<R>& shape, const index<R>& weights) {
  interval sums{0, 0};
  for (const index_t k : axes<R>())
    (weights[k] < 0 ? sums.low : sums.high) += greater<index_t>(shape[k] - 1, 0) * weights[k];
  return remap(shape, weighting_rule<R>{weights, -sums.low}, counter<1>(sums.length()));
}

}  // namespace viewfuse::detail
