// What the GPU's runs kernel is told. The flat range of elements is cut into packets, each of which one thread moves.
#pragma once

#include <viewfuse/detail/gpu/plan/gpu_facts.hpp>
#include <viewfuse/detail/gpu/tuning.hpp>
#include <viewfuse/detail/lower/locator.hpp>

namespace viewfuse::detail {

/// For a job of one output and one input.
using unary_locator = folded_locator<2, folder::max_pieces>;

struct runs_plan {
  axis_group axes;
  index_t lead_in = 0;  ///< elements skipped by the first packets, so that the rest are aligned in the destination
  index_t blocks = 0;
};

/// Why long runs along the first of `axes`, which are the layout's merged, are not the best way; or null.
VF_PLANNER inline const char* obstacle_to_runs(const layout& l, axis_list axes, const task_facts& facts) {
  const folded_axis& inner = axes[0];
  for (index_t c = 0; c < l.channels(); ++c) {
    if (!l.is_contiguous(inner, c)) return "an operand is not contiguous along the destination's fastest axis";
  }
  // Short rows are read better in tiles, whose rows follow the source.
  if (mean_run(inner) < facts.packet * runs_tuning{}.long_run_warps * warp_threads)
    return "its contiguous runs are short";
  const bool has_gaps = l.dense_axes < std::ssize(l.folded.axes);
  const index_t row_alignment = std::gcd(granularity(axes.after(1), 0), inner.extent * l.operands[0].size);
  if (has_gaps && row_alignment % chunk_bytes != 0) return "the destination's rows are not aligned alike";
  return nullptr;
}

VF_PLANNER inline runs_plan plan_runs(const layout& l, axis_list axes, const task_facts& facts) {
  runs_plan plan{axis_group(axes)};
  const index_t start = l.destination_start(axes);
  const index_t size = l.operands[0].size;
  if (usual_slope(axes[0], 0) == size) {
    while (plan.lead_in < line_bytes && (start - plan.lead_in * size) % line_bytes != 0) ++plan.lead_in;
    plan.lead_in %= line_bytes;  // no whole number of elements leads back to the start of a line
  }
  plan.blocks = ceil_div(plan.axes.size + plan.lead_in, index_t{facts.packet} * block_threads);
  return plan;
}

}  // namespace viewfuse::detail
