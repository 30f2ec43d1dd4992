// Picks the GPU kernel for a job. This is host code, and needs no GPU.
#pragma once

#include <viewfuse/plan/tiling.hpp>

namespace viewfuse::detail {

/// Each thread of the runs kernel does one packet of consecutive elements.
struct runs_plan {
  axis_group axes;
  index_t lead_in = 0;  ///< elements skipped by the first packets, so that the rest are aligned in the destination

  [[nodiscard]] index_t blocks(int packet) const {
    return ceil_div(axes.size + lead_in, index_t{packet} * block_threads);
  }
};

/// Below this a job ends within the time of a launch however it is done, so planning would only delay it.
inline constexpr index_t min_gpu_planned_elements = 1 << 17;

template <std::size_t C, std::size_t Inputs>
struct gpu_plan {
  std::optional<tile_plan<Inputs>> tiles;  ///< if there are none, `runs` is the plan
  runs_plan runs;
  const char* reason = "";

  gpu_plan(layout<C>& l, const task_facts& facts, bool in_place) {
    layout<C> joined = l;
    runs.axes = joined.join_axes();
    reason = obstacle_to_runs(joined, runs.axes, facts);
    if (tuning.kernel) reason = tuning.kernel == 1 ? "forced" : nullptr;
    if (reason == nullptr) {
      reason = "every operand is contiguous in long runs";
    } else if ((tiles = tiler<C, Inputs>(l, facts, in_place).choose())) {
      return;
    } else {
      reason = "the axes cannot be split into columns and rows";
    }
    l = joined;
    const axis& inner = runs.axes.axes[0];
    const index_t first = l.operands[0].address + l.folded.locator.start[0];
    index_t misalignment = first;
    for (const axis& a : runs.axes) misalignment += l.folded.locator.pieces[a.first_piece].offset[0];
    const int size = l.operands[0].size;
    if (l.slope(inner, 0) != size) return;
    for (int k = 0; k < 4 * sector_bytes; ++k) {
      if ((misalignment - index_t{k} * size) % (4 * sector_bytes) != 0) continue;
      runs.lead_in = k;
      break;
    }
  }

 private:
  static const char* obstacle_to_runs(const layout<C>& l, const axis_group& axes, const task_facts& facts) {
    const axis& inner = axes.axes[0];
    for (std::size_t c = 0; c < C; ++c) {
      if (!l.streams(inner, c)) return "an operand is not contiguous along the destination's fastest axis";
    }
    const index_t run = l.folded.mean_run(inner);
    const bool whole_packets =
        inner.pieces == 1 && run % facts.packet == 0 && run * facts.widest % (2 * sector_bytes) == 0;
    if (!whole_packets && run < index_t{facts.packet} * 4 * warp_threads) return "its contiguous runs are short";
    axis_group rows;
    for (const axis& a : std::span(axes.begin() + 1, axes.end())) rows.add(a);
    const bool gaps = l.outputs == 1 && l.dense_axes < l.axes.count;
    if (gaps &&
        std::gcd(l.folded.granularity(rows, 0), inner.extent.divisor() * l.operands[0].size) % chunk_bytes != 0) {
      return "the destination's rows are not aligned alike";
    }
    return nullptr;
  }
};

}  // namespace viewfuse::detail
