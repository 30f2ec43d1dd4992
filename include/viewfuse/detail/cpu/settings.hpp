// The sizes at which the CPU changes its ways, and what follows from them for one job.
#pragma once

#include <viewfuse/detail/core/span.hpp>
#include <viewfuse/detail/cpu/raw_memory.hpp>
#include <viewfuse/detail/lower/task.hpp>

namespace viewfuse::detail::cpu {

/// Bytes are those of all operands together. Results never depend on these, and tests shrink them to reach every path
/// of a collect.
struct settings {
  instruction_set set = best_instruction_set();
  index_t min_boxed_elements = 768;         ///< fewer are done before their shuffles would be worked out
  index_t min_threaded_bytes = 512 << 10;   ///< these take longer than waking a thread does
  index_t min_threaded_elements = 1 << 16;  ///< the same for reductions, and for jobs with no plan
  index_t min_prefetched_bytes = 32 << 20;  ///< fewer may be in the last-level cache, where prefetches only cost
  index_t min_streamed_bytes = 32 << 20;    ///< the result would not stay in the last-level cache
  index_t small_box_bytes = 48 << 10;       ///< for the first-level cache
  index_t large_box_bytes = 384 << 10;      ///< for the second, beside the box being prefetched
};

struct choices {
  instruction_set set;
  bool threads;
  bool prefetches;
  bool streams;
  bool overlaps = false;  ///< an input shares memory with an output

  choices(const settings& limits, span_of<const operand> operands, index_t outputs, index_t elements)
      : set(limits.set) {
    index_t bytes = 0;
    for (const operand& o : operands) bytes = saturating_add(bytes, elements * o.size);
    for (const operand& output : operands.first(outputs)) {
      for (const operand& input : operands.after(outputs)) overlaps |= output.span.meets(input.span);
    }
    threads = bytes >= limits.min_threaded_bytes;
    prefetches = bytes >= limits.min_prefetched_bytes;
    streams = bytes >= limits.min_streamed_bytes && !overlaps;  // what has just been read is in cache anyway
  }
};

}  // namespace viewfuse::detail::cpu
