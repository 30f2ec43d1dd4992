// What the GPU's runs kernel is told. The flat range of elements is cut into packets, each of which one thread moves.
#pragma once

#include <viewfuse/detail/gpu/plan/gpu_facts.hpp>
#include <viewfuse/detail/lower/locator.hpp>

namespace viewfuse::detail {

/// Tracing a tree costs several times as much as moving a packet. So without a fold, a block traces only the start of
/// each of so many stretches of packets. It keeps two places of each, and a tree of many channels has room for fewer.
template <std::size_t Channels>
inline constexpr int stretches_a_block = [] {
  constexpr std::size_t room = 16 << 10;  // packets may need the other 32 KB of a block's shared memory
  return static_cast<int>(lesser<std::size_t>(64, std::bit_floor(room / (2 * sizeof(place<Channels>)))));
}();

struct runs_plan {
  axis_group axes;
  index_t lead_in = 0;  ///< elements skipped by the first packets, so that the rest are aligned in the destination
  divider stretch;      ///< in packets
  index_t blocks = 0;
};

}  // namespace viewfuse::detail
