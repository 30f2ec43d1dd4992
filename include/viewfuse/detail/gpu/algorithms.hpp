// The ways to start plain loops and the algorithms of CUB.
#pragma once

#include <viewfuse/detail/gpu/launch.hpp>
#include <viewfuse/detail/memory/use_list.hpp>

#ifdef __CUDACC__

#include <viewfuse/detail/gpu/kernels/thread.hpp>

namespace viewfuse::detail::inline VF_BUILD {

template <class Work>
__global__ void __launch_bounds__(block_threads) viewfuse_each(const __grid_constant__ Work work, index_t count) {
  wait_for_previous_kernel();
  const index_t k = index_t{blockIdx.x} * block_threads + thread_number();
  if (k < count) work(k);
}

/// Calls `work(k)` for each k below `count`, which is positive.
template <class Work>
void launch_each(const Work& work, index_t count, stream on) {
  launch<viewfuse_each<Work>>(ceil_div(count, block_threads), 0, on, work, count);
}

/// `algorithm(room, bytes)` is one of CUB's, which first says how much room it needs.
template <class Algorithm>
void run_in_order(const char* doing, const Algorithm& algorithm, use_list uses, stream on) {
  std::size_t bytes = 0;
  check(algorithm(nullptr, bytes), doing);
  const array<std::byte, 1, device> room({greater<std::size_t>(bytes, 1)}, uninitialized, on);
  const ordered_use<device> order(uses.add(access::overwrite, room).items(), on);
  check(algorithm(room.borrow().data(), bytes), doing);
}

}  // namespace viewfuse::detail::inline VF_BUILD

#endif
