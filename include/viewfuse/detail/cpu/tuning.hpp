// The sizes at which the CPU changes its ways.
#pragma once

#include <viewfuse/detail/cpu/raw_memory.hpp>

namespace viewfuse::detail::cpu {

/// Bytes are those of all operands together. Results never depend on these, and tests shrink them to reach every path
/// of a collect.
struct tuning {
  instruction_set set = best_instruction_set();
  index_t min_planned_elements = 64;        ///< fewer are done before a plan would be found
  index_t min_boxed_elements = 768;         ///< or before their shuffles would be worked out
  index_t min_threaded_bytes = 512 << 10;   ///< these take longer than waking a thread does
  index_t min_threaded_elements = 1 << 16;  ///< the same for reductions, and for jobs with no plan
  index_t min_prefetched_bytes = 32 << 20;  ///< fewer may be in the last-level cache, where prefetches only cost
  index_t min_streamed_bytes = 32 << 20;    ///< the result would not stay in the last-level cache
  index_t small_box_bytes = 48 << 10;       ///< for the first-level cache
  index_t large_box_bytes = 384 << 10;      ///< for the second, beside the box being prefetched

  // For jobs that go run by run.
  index_t long_run = 1024;  ///< locating it costs little beside doing it
  index_t block_columns = 1 << 14;
  index_t block_rows = 128;
  index_t crossing_block = 64;  ///< both sides of a block in which an operand is transposed
};

}  // namespace viewfuse::detail::cpu
