// Picks the GPU kernel for a job. This is host code, and needs no GPU.
#pragma once

#include <viewfuse/detail/gpu/plan/runs_plan.hpp>
#include <viewfuse/detail/gpu/plan/tiling.hpp>

namespace viewfuse::detail {

/// Below this a job ends within the time of a launch however it is done, so planning would only delay it.
inline constexpr index_t min_gpu_planned_elements = 3 << 17;

template <std::size_t C, std::size_t Inputs>
struct gpu_plan {
  std::optional<tile_plan<Inputs>> tiles;  ///< if there are none, `runs` is the plan
  runs_plan runs;
  const char* reason = "";

  gpu_plan(layout<C>& l, const task_facts& facts, bool in_place, const gpu_traits& gpu) {
    layout<C> joined = l;
    runs.axes = joined.join_axes();
    reason = obstacle_to_runs(joined, runs.axes, facts);
    if (reason != nullptr) {
      if (!in_place) l.unflatten_lone_axis();
      tiles = tiler<C, Inputs>(l, facts, in_place, gpu).choose();
      if (tiles) return;
    }
    reason = reason == nullptr ? "every operand is contiguous in long runs"
                               : "the axes cannot be split into columns and rows";
    l = joined;
    plan_runs(l, facts, gpu);
  }

 private:
  void plan_runs(const layout<C>& l, const task_facts& facts, const gpu_traits& gpu) {
    const axis& inner = runs.axes.axes[0];
    const index_t start = l.destination_start(runs.axes);
    const int size = l.operands[0].size;
    constexpr int line_bytes = 4 * sector_bytes;
    for (int k = line_bytes - 1; k >= 0 && start % line_bytes != 0 && l.slope(inner, 0) == size; --k) {
      if ((start - index_t{k} * size) % line_bytes == 0) runs.lead_in = k;
    }

    // Stretches are as long as leaves blocks enough to fill a GPU, and keep in step with short rows.
    const index_t packets = ceil_div(runs.axes.size + runs.lead_in, facts.packet);
    index_t stretch = block_threads / stretches_a_block<C>;
    if (!l.folded.exact) {
      const index_t row =
          inner.extent.divisor() % facts.packet == 0 ? inner.extent.divisor() / facts.packet : unbounded;
      const index_t longest =
          clamped(packets / (stretches_a_block<C> * index_t{16} * gpu.multiprocessors), stretch, 24);
      stretch = row <= longest ? row * lesser<index_t>(longest / row, 2) : longest / stretch * stretch;
    }
    runs.stretch = divider(stretch);
    runs.blocks = ceil_div(packets, stretch * stretches_a_block<C>);
  }

  static const char* obstacle_to_runs(const layout<C>& l, const axis_group& axes, const task_facts& facts) {
    const axis& inner = axes.axes[0];
    for (std::size_t c = 0; c < C; ++c) {
      if (!l.is_contiguous(inner, c)) return "an operand is not contiguous along the destination's fastest axis";
    }
    if (axes.count > 1 && l.folded.exact && l.is_stencil()) return "tiles locate a stencil's inputs once for many rows";
    const index_t run = l.folded.mean_run(inner);
    // Short rows are read better in tiles, whose rows follow the source. Traced tiles cost more, and seldom pay.
    const bool whole_packets =
        inner.pieces == 1 && run % facts.packet == 0 && run * facts.widest % (2 * sector_bytes) == 0;
    const bool long_runs = run >= index_t{facts.packet} * (l.folded.exact ? 4 : 1) * warp_threads;
    if (!long_runs && !(whole_packets && !l.folded.exact)) return "its contiguous runs are short";
    axis_group rows;
    for (const axis& a : span_of(axes.begin() + 1, axes.end())) rows.add(a);
    const bool gaps = l.outputs == 1 && l.dense_axes < l.axes.count;
    if (gaps &&
        std::gcd(l.folded.granularity(rows, 0), inner.extent.divisor() * l.operands[0].size) % chunk_bytes != 0) {
      return "the destination's rows are not aligned alike";
    }
    return nullptr;
  }
};

}  // namespace viewfuse::detail
