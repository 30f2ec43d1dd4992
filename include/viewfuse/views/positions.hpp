// Views of positions, from which gathers and reductions are built.
#pragma once

#include <viewfuse/views/generated.hpp>
#include <viewfuse/views/take.hpp>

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

/// Indices as `take` reads them, counted from the start of an axis.
template <view Indices>
auto checked_positions(const char* call, Indices indices, index_t extent) {
  return gather(call, counter<1>(extent), std::move(indices), 0, no_border{});
}

}  // namespace viewfuse::detail
