// What only run-time values can show to be wrong with a destination.
#pragma once

#include <viewfuse/plan/fold.hpp>

namespace viewfuse::detail {

/// Whether each axis steps over all that the finer axes cover, so that no two indices share a byte.
template <class T, std::size_t R, class Space>
bool strides_nest(const ref<T, R, Space>& leaf) {
  auto order = axes<R>();
  sort_few(order.data(), R, [&](index_t k) { return magnitude(leaf.byte_strides()[k]); });
  index_t covered = sizeof(T);
  for (const index_t k : order) {
    if (leaf.shape()[k] > 1 && magnitude(leaf.byte_strides()[k]) < covered) return leaf.size() == 0;
    covered += (leaf.shape()[k] - 1) * magnitude(leaf.byte_strides()[k]);
  }
  return true;
}

template <class Job>
void check_destination(const Job& job) {
  check_broadcasts_to("collect_into", job.source.shape(), job.shape());
  walk(job.destination, [&]<class Node>(const Node& node, auto... sizes) {
    if constexpr (is_ref<Node>) {
      if (!strides_nest(node)) {
        fail("collect_into: the destination's elements overlap: shape ", node.shape(), ", byte strides ",
             node.byte_strides());
      }
    } else if constexpr (sizeof...(sizes) > 1) {
      if (((sizes != node.size()) || ...)) fail("collect_into: zipped destinations must all have shape ", node.shape());
    }
    return node.size();
  });
}

}  // namespace viewfuse::detail
