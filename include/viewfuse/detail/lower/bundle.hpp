// Axes that are tied to one another form a bundle, which a fold takes as one flat axis.
#pragma once

#include <optional>
#include <utility>
#include <viewfuse/detail/lower/trace.hpp>

namespace viewfuse::detail {

template <std::size_t R>
index<R, axis_set> lone_axes() {
  index<R, axis_set> bundles{};
  for (const index_t k : axes<R>()) bundles[k] = axis_set{1} << k;
  return bundles;
}

/// Entry k holds the axes that are tied together and end with axis k. Nothing if a bundle has too many lines along
/// that axis, or lies on both sides of `boundary`.
template <std::size_t R>
std::optional<index<R, axis_set>> bundle_ties(const index<R>& shape, tie_matrix ties, index_t most_lines,
                                              axis_set boundary) {
  auto bundles = lone_axes<R>();
  for (int k = 1; ties != 0 && k < int{R}; ++k) {
    index_t lines = 1;
    for (int j = 0; j < k; ++j) {
      if ((ties >> 8 * k & bundles[j]) != 0) bundles[k] |= std::exchange(bundles[j], 0);
    }
    for (int j = 0; j < k; ++j) lines *= (bundles[k] >> j & 1) != 0 ? shape[j] : 1;
    if (lines > most_lines || ((bundles[k] & boundary) != 0 && (bundles[k] & ~boundary) != 0)) return {};
  }
  return bundles;
}

/// From position `flat` of a bundle along its last axis, with all other axes at 0. Tracing a tree takes much code,
/// which is compiled once.
template <class Job>
[[gnu::noinline]] place<Job::channel_count> trace_line(const Job& job, axis_set bundle, index_t flat) {
  index<Job::rank, line> i{};
  for (int k = int{Job::rank} - 1; k >= 0; --k) {
    const index_t extent = job.shape()[k];
    i[k].depends = axis_set{extent > 1} << k;
    if ((bundle >> k & 1) == 0) continue;
    i[k].value = flat < extent ? flat : flat % extent;
    flat = flat < extent ? 0 : flat / extent;
    if (bundle >> k == 1) i[k] = line{i[k].value, 1, extent - i[k].value, i[k].depends, 0};
  }
  return trace<planner>(job, i, bundle);
}

}  // namespace viewfuse::detail
