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
    streams = bytes >= limits.min_streamed_bytes && !overlaps;  // what has just been read is in cache anyway
  }
};

}  // namespace viewfuse::detail::cpu
