// What only run-time values can show to be wrong with a destination.
#pragma once

#include <optional>
#include <viewfuse/detail/lower/overlap.hpp>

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

/// Whether two channels of an exact fold share no byte: as wholes, or within the rows that some axis steps over.
template <std::size_t C>
bool lie_apart(const fold<C>& f, const index<C, operand>& operands, std::size_t first, std::size_t second) {
  const auto touched = [&](const axis_group& varied, std::size_t c) {
    return narrowed(f, varied, c, operands[c].address, operands[c].size);
  };
  const auto within_row = [&](index_t row, std::size_t c) {
    axis_group finer;
    for (const axis& a : f.axes) {
      axis_group alone;
      alone.add(a);
      if (f.granularity(alone, c) % row != 0) finer.add(a);
    }
    return touched(finer, c);
  };
  for (const axis& a : f.axes) {
    const index_t row = magnitude(f.slope(a, first));
    if (row != 0 && !within_row(row, first).meets_repeated(within_row(row, second), row)) return true;
  }
  return !touched(f.axes, first).meets(touched(f.axes, second));
}

/// Refuses zipped destinations that are not seen to lie apart. Those with tied axes, or no exact fold, are taken on
/// trust.
template <class Where, class Destination>
void check_outputs_apart(const Destination& destination) {
  using writes = job<Where, Destination, counter<1>>;
  if constexpr (writes::outputs::size > 1 && writes::plannable) {
    const writes j{destination, counter<1>(1)};
    const auto task = make_task(j);
    if (destination.size() == 0 || task.has_empty_view) return;
    std::optional<fold<writes::channel_count>> f;
    for (std::size_t second = 1; second < writes::outputs::size; ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        if (!task.operands[first].span.meets(task.operands[second].span)) continue;
        if (!f) f.emplace(j);
        if (f->exact && !f->has_bundles() && !lie_apart(*f, task.operands, first, second)) {
          fail("collect_into: zipped destinations ", first, " and ", second, " may overlap: write them one at a time");
        }
      }
    }
  }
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
  check_outputs_apart<typename Job::where>(job.destination);
}

}  // namespace viewfuse::detail
