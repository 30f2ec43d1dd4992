// What follows from the CPU's tuning for one job.
#pragma once

#include <viewfuse/detail/cpu/tuning.hpp>
#include <viewfuse/detail/lower/layout.hpp>

namespace viewfuse::detail::cpu {

struct choices {
  instruction_set set{};
  bool threads = false;
  bool prefetches = false;
  bool streams = false;
  bool overlaps = false;  ///< an input shares memory with an output

  choices() = default;
  choices(const tuning& limits, const layout& l) : set(limits.set) {
    const span_of<const operand> operands = l.operands;
    index_t bytes = 0;
    for (const operand& o : operands) bytes = saturating_add(bytes, saturating_mul(l.size(), o.size));
    for (const operand& output : operands.first(l.outputs)) {
      for (const operand& input : operands.after(l.outputs)) overlaps |= output.span.meets(input.span);
    }
    threads = bytes >= limits.min_threaded_bytes;
    prefetches = bytes >= limits.min_prefetched_bytes;
    // What has just been read is in cache anyway, and the lines at the ends of short rows have to be fetched.
    streams = bytes >= limits.min_streamed_bytes && !overlaps && !writes_short_rows(limits, l);
  }

 private:
  static bool writes_short_rows(const tuning& limits, const layout& l) {
    const axis_list dense = axis_list(l.folded.axes).first(l.dense_axes);
    return dense.size() > 0 && size_of(dense) * l.operands[0].size < limits.least_streamed_row;
  }
};

}  // namespace viewfuse::detail::cpu
