// Combines a value from each thread of a team: some lanes of a warp, some warps of a block, or a cluster of blocks.
#pragma once

#include <viewfuse/detail/core/callable.hpp>
#include <viewfuse/detail/gpu/kernels/thread.hpp>
#include <viewfuse/detail/gpu/plan/statistics_plan.hpp>

namespace viewfuse::detail {

/// Its threads are consecutive, and a power of two. Every thread of the block must make the same calls.
template <class Where>
class thread_team {
  static constexpr int block_warps = block_threads / warp_threads;
  static constexpr int slots_bytes = team_shared_bytes / 2;

 public:
  __device__ __forceinline__ thread_team(int threads, std::byte* shared) : threads_(threads), shared_(shared) {}

  /// Each thread gets the total.
  template <class T, class Op>
  [[nodiscard]] __device__ __forceinline__ T total(const T& own, const Op& op) {
    static_assert(sizeof(T) <= max_planned_element);
    const bytes_of<T> of_warp = across_lanes<T>(pun<bytes_of<T>>(own), op, lesser(threads_, warp_threads));
    if (threads_ <= warp_threads) return pun<T>(of_warp);

    const int warps = threads_ / warp_threads;
    const int lane = thread_number() % warp_threads;
    if (lane == 0) slots<T>()[thread_number() / warp_threads] = of_warp;
    synchronize();
    bytes_of<T> gathered = total_of_warp<T>(lane & (warps - 1));
    VF_UNROLL_BY(1)
    for (int warp = lane + warp_threads; warp < warps; warp += warp_threads)
      gathered = combined<T>(op, gathered, total_of_warp<T>(warp));
    turn_ ^= 1;
    return pun<T>(across_lanes<T>(gathered, op, lesser(warps, warp_threads)));
  }

  /// A block must not end while others of its cluster read its slots. Each thread says when it has its last total, and
  /// before it ends waits for all to have said so.
  __device__ __forceinline__ void stop_reading() const {
#if __CUDA_ARCH__ >= 900
    if (threads_ > block_threads) __cluster_barrier_arrive();
#endif
  }
  __device__ __forceinline__ void await_readers() const {
#if __CUDA_ARCH__ >= 900
    if (threads_ > block_threads) __cluster_barrier_wait();
#endif
  }

 private:
  template <class T, class Op>
  __device__ __forceinline__ static bytes_of<T> combined(const Op& op, const bytes_of<T>& a, const bytes_of<T>& b) {
    return pun<bytes_of<T>>(T(call<Where>(op, pun<T>(a), pun<T>(b))));
  }

  template <class T, class Op>
  __device__ __forceinline__ static bytes_of<T> across_lanes(bytes_of<T> value, const Op& op, int lanes) {
    VF_UNROLL_BY(1)
    for (int distance = 1; distance < lanes; distance *= 2) value = combined<T>(op, value, from_lane(value, distance));
    return value;
  }

  template <class T>
  [[nodiscard]] __device__ __forceinline__ bytes_of<T>* slots() const {
    return reinterpret_cast<bytes_of<T>*>(shared_ + turn_ * slots_bytes);
  }

  /// `warp` counts within the team.
  template <class T>
  [[nodiscard]] __device__ __forceinline__ bytes_of<T> total_of_warp(int warp) const {
#if __CUDA_ARCH__ >= 900
    if (threads_ > block_threads)
      return *static_cast<bytes_of<T>*>(__cluster_map_shared_rank(slots<T>() + warp % block_warps, warp / block_warps));
#endif
    return slots<T>()[(thread_number() & -threads_) / warp_threads + warp];
  }

  __device__ __forceinline__ void synchronize() const {
#if __CUDA_ARCH__ >= 900
    if (threads_ > block_threads) {
      __cluster_barrier_arrive();
      return __cluster_barrier_wait();
    }
#endif
    __syncthreads();
  }

  int threads_;
  std::byte* shared_;
  int turn_ = 0;  ///< totals use two sets of slots by turns, which spares each a second barrier
};

}  // namespace viewfuse::detail
