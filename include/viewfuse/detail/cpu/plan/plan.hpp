// Chooses how the CPU walks a job.
#pragma once

#include <viewfuse/detail/cpu/settings.hpp>
#include <viewfuse/detail/lower/layout.hpp>

namespace viewfuse::detail {

template <std::size_t C>
struct cpu_plan {
  cpu::choices choices;
  /// Whether the job goes box by box through scratch memory. If not, it goes run by run, in blocks.
  bool boxed;
  split axes;                 ///< B is empty for boxes, and for runs that share nothing
  index_t columns = 1 << 14;  ///< of A in a block
  index_t rows = 128;         ///< of B in a block
  const char* reason = "every operand is close to contiguous along the destination's fastest axis";

  explicit cpu_plan(layout<C>& l, const cpu::settings& settings = {})
      : choices(settings, l.operands, static_cast<index_t>(l.outputs), l.axes.size),
        boxed(l.folded.exact && l.axes.size >= settings.min_boxed_elements) {
    axes.a = boxed ? l.join_axes() : l.axes;
    for (std::size_t c = 0; c < C; ++c) {
      const index_t step = magnitude(l.slope(axes.a.axes[0], c));
      crosses_ |= step > greater<index_t>(l.operands[c].size, cpu::cache_line / 2);
    }
    if (crosses_) reason = "an operand is far from contiguous along the destination's fastest axis";
    if (boxed) return;
    reason =
        l.folded.exact ? "it is too small to repay vector shuffles" : "without a fold, runs are found as they come";
    share_runs(l);
  }

  /// Whether the walk leaves the destination's order.
  [[nodiscard]] bool blocked() const { return boxed ? crosses_ : axes.b.count > 0; }

  [[nodiscard]] std::string describe() const {
    return text(blocked() ? "cache blocks" : "runs", boxed ? ", rearranged in vector registers" : "",
                choices.threads ? ", on all threads" : ", on one thread",
                choices.streams ? ", with streaming stores" : "");
  }

 private:
  /// Splits the axes, if they allow it, so that locating a row costs little beside doing it.
  void share_runs(const layout<C>& l) {
    constexpr index_t long_run = 1024;
    constexpr index_t crossing_columns = 64;
    const index_t run = crosses_ ? 1 : l.folded.mean_run(l.axes.axes[0]);
    for (int count = 1; run < long_run && count < l.axes.count; ++count) {
      if (!l.can_split(count)) continue;
      axes = l.split_after(count, l.lead());
      if (axes.a.size >= 8 * run) break;
    }
    if (crosses_ && axes.b.count > 0) columns = rows = crossing_columns;
  }

  bool crosses_ = false;  ///< the destination's fastest axis takes an operand to another cache line at nearly each step
};

}  // namespace viewfuse::detail
