// The sizes at which the CPU changes its ways.
#pragma once

#include <viewfuse/detail/cpu/raw_memory.hpp>

namespace viewfuse::detail::cpu {

/// Writing and reading the accumulators between two passes over windows costs as much as so many reads.
inline constexpr index_t window_pass_cost = 6;

/// To load so many elements one by one costs as much as to evaluate the formula for the index that they share.
inline constexpr index_t few_elements_an_index = 24;

/// Bytes are those of all operands together. No result depends on these, but for the rounding of a sum of floats.
/// Tests shrink them to reach every path of a collect.
struct tuning {
  instruction_set set = best_instruction_set();
  index_t min_planned_elements = 64;        ///< fewer are done before a plan would be found
  index_t min_boxed_elements = 768;         ///< or before their shuffles would be worked out
  index_t min_threaded_bytes = 512 << 10;   ///< these take longer than waking a thread does
  index_t min_threaded_elements = 1 << 16;  ///< the same for reductions, and for jobs with no plan
  index_t min_prefetched_bytes = 32 << 20;  ///< fewer may be in the last-level cache, where prefetches only cost
  index_t min_streamed_bytes = 32 << 20;    ///< the result would not stay in the last-level cache
  index_t least_streamed_row = 2 << 10;     ///< of a destination with gaps
  index_t small_box_bytes = 48 << 10;       ///< for the first-level cache
  index_t large_box_bytes = 384 << 10;      ///< for the second, beside the box being prefetched

  // For jobs that go row by row.
  index_t strip_bytes = 24 << 10;  ///< of the buffers of a strip, which stay in the first-level cache
  index_t shortest_strip = 256;
  index_t longest_strip = 2048;
  index_t band_columns = 1 << 14;
  index_t most_listed_columns = 1 << 16;  ///< in a plan, which bounds its size
  index_t least_rows_for_tables = 16;     ///< that are made anew in each call
  index_t call_cost_bytes = 384;          ///< starting on a strip takes as long as gathering so many bytes
  index_t channel_cost_bytes = 128;       ///< and each channel adds this

  /// Of all stages of a chain together, for the second-level cache. An input counts once for each stage that reads it.
  index_t chunk_bytes = 2 << 20;

  /// Tells other plans from the usual ones, among those that are remembered.
  index_t variant = 0;

  /// For a job that writes one box of a result of so many bytes.
  static tuning for_part_of(index_t bytes) {
    tuning made;
    if (2 * bytes < made.min_streamed_bytes) return made;
    made.min_streamed_bytes = made.least_streamed_row = made.min_prefetched_bytes = 0;
    made.variant = -1;
    return made;
  }
};

}  // namespace viewfuse::detail::cpu
