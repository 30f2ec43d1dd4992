// The numbers that shape the boxes of a job over distant sources. Costs count the bytes that a copy moves meanwhile.
#pragma once

#include <viewfuse/detail/core/index.hpp>

namespace viewfuse::detail::distant_tuning {

inline constexpr double box_cost = 400'000;     ///< finding a footprint, planning, and waking threads
inline constexpr double seek_cost = 32'000;     ///< between what a solid-state disk takes and what the page cache does
inline constexpr double memory_run_cost = 256;  ///< starting a row in memory
inline constexpr double tolerated_excess = 0.05;  ///< the smallest box that is so near the best is taken, for the cache

inline constexpr index_t page_bytes = 4096;  ///< shorter gaps are read, as the disk reads them anyway
inline constexpr int log2_pages = 8;         ///< that a thread keeps for element access

inline constexpr index_t share_for_kept = 4;             ///< what all boxes read again may take this part of the limit
inline constexpr index_t bytes_a_thread = 256 << 10;     ///< less is not worth another thread
inline constexpr index_t bytes_a_transfer = 16 << 20;    ///< of an array on its way to a file
inline constexpr index_t least_bytes_flushed = 1 << 18;  ///< a write of so many starts for the disk at once

}  // namespace viewfuse::detail::distant_tuning
