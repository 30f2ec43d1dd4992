// How the GPU shares out one pass of a reduction. A team of lanes reduces one segment for one output.
#pragma once

#include <viewfuse/detail/gpu/plan/gpu_facts.hpp>
#include <viewfuse/detail/gpu/tuning.hpp>
#include <viewfuse/detail/lower/reduction.hpp>

namespace viewfuse::detail {

struct gpu_reduction_pass {
  axis_group axes;  ///< the reduced axes, then the kept
  divider outputs;
  index_t reduced_size = 0;
  index_t segment_length = 0;
  index_t segments = 0;
  index_t teams = 0;
  int log_team = 0;  ///< lanes run along whichever of the two sides is contiguous in the source

  gpu_reduction_pass() = default;
  explicit gpu_reduction_pass(const reduction_axes& given)
      : axes(given.join(given.reduced, given.kept)), outputs(given.kept.size), reduced_size(given.reduced.size) {
    constexpr reduction_tuning tuned;
    const bool lanes_reduce = given.reduces_fastest_axis || given.kept.size <= tuned.few_outputs;
    const index_t lanes = lanes_reduce ? clamped(reduced_size / tuned.least_lane_share, 1, warp_threads) : 1;
    log_team = std::countr_zero(std::bit_floor(static_cast<unsigned>(lanes)));
    const index_t lane_share = clamped(axes.size / tuned.enough_threads, tuned.short_share, tuned.long_share);
    const index_t wanted_segments = ceil_div(reduced_size, lane_share << log_team);
    segment_length = round_up(ceil_div(reduced_size, wanted_segments), warp_threads);
    segments = ceil_div(reduced_size, segment_length);
    teams = segments * given.kept.size;
  }
};

}  // namespace viewfuse::detail
