// Views of positions, from which gathers and reductions are built.
#pragma once

#include <viewfuse/detail/core/weighted_positions.hpp>
#include <viewfuse/views/generated.hpp>
#include <viewfuse/views/take.hpp>

namespace viewfuse::detail {

/// Indices as `take` reads them, counted from the start of an axis.
template <view Indices>
auto checked_positions(const char* call, Indices indices, index_t extent) {
  return gather(call, counter<1>(extent), std::move(indices), 0, no_border{});
}

}  // namespace viewfuse::detail
