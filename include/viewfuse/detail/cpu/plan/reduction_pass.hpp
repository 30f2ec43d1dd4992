// How the CPU shares out one pass of a reduction.
#pragma once

#include <viewfuse/detail/lower/reduction.hpp>

namespace viewfuse::detail {

struct cpu_reduction_pass {
  /// An accumulator takes so many elements before it joins a total, which keeps floating-point sums accurate.
  static constexpr index_t depth = 256;
  static constexpr index_t most_lanes = 64;  ///< for one output

  bool across_outputs = false;
  axis_group axes;  ///< the side that a row of accumulators lies along comes first
  index_t outputs = 0;
  index_t reduced_size = 0;
  index_t segment_length = depth * most_lanes;
  index_t segments = 0;

  cpu_reduction_pass() = default;
  explicit cpu_reduction_pass(const reduction_axes& given)
      : across_outputs(lies_across(given)),
        axes(across_outputs ? given.join(given.kept, given.reduced) : given.join(given.reduced, given.kept)),
        outputs(given.kept.size),
        reduced_size(given.reduced.size) {
    constexpr index_t partials_in_cache = 1 << 16;
    const index_t most_segments = greater<index_t>(partials_in_cache / outputs, 1);
    if (across_outputs) segment_length = round_up(ceil_div(reduced_size, most_segments), depth);
    segments = ceil_div(reduced_size, segment_length);
  }

 private:
  /// Long runs with a stride cost less than short ones without.
  static bool lies_across(const reduction_axes& given) {
    const index_t kept = given.kept.axes[0].extent.divisor();
    const index_t reduced = given.reduced.axes[0].extent.divisor();
    if (given.reduced.count == 0 || given.kept.count == 0) return given.reduced.count == 0;
    if (given.reduces_fastest_axis) return reduced < 48 && kept > reduced;
    return kept >= 16 || reduced < 64;
  }
};

}  // namespace viewfuse::detail
