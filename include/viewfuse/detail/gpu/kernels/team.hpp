// Combines a value from each thread of a team: some lanes of a warp, some warps of a block, or a cluster of blocks.
#pragma once

#include <viewfuse/detail/core/callable.hpp>
#include <viewfuse/detail/gpu/kernels/thread.hpp>
#include <viewfuse/detail/gpu/plan/statistics_plan.hpp>

namespace viewfuse::detail {

/// Its threads are a power of two. They are consecutive, or else interleaved with the block's other teams. Every thread
/// of the block must make the same calls.
template <class Where>
class thread_team {
  static constexpr int block_warps = block_threads / warp_threads;
  static constexpr int slots_bytes = team_shared_bytes / 2;

 public:
  __device__ __forceinline__ thread_team(int log_threads, bool is_interleaved, std::byte* shared)
      : threads_(1 << log_threads), log_threads_(log_threads), is_interleaved_(is_interleaved), shared_(shared) {}

  /// Among those of the kernel.
  [[nodiscard]] __device__ __forceinline__ int number() const {
    if (is_interleaved_) return static_cast<int>(blockIdx.x) * block_teams() + (thread_number() & (block_teams() - 1));
    return static_cast<int>(thread_in_kernel() >> log_threads_);
  }

  /// The calling thread's number within the team.
  [[nodiscard]] __device__ __forceinline__ int lane() const {
    if (is_interleaved_) return (thread_number() << log_threads_) / block_threads;
    return static_cast<int>(thread_in_kernel()) & (threads_ - 1);
  }

  /// Each thread gets the total.
  template <class T, class Op>
  [[nodiscard]] __device__ __forceinline__ T total(const T& own, const Op& op) {
    static_assert(sizeof(T) <= max_planned_element);
    if (is_interleaved_) return pun<T>(across_block<T>(pun<bytes_of<T>>(own), op));
    const bytes_of<T> of_warp = across_lanes<T>(pun<bytes_of<T>>(own), op, lesser(threads_, warp_threads));
    if (threads_ <= warp_threads) return pun<T>(of_warp);

    const int warps = threads_ / warp_threads;
    const int warp_lane = thread_number() % warp_threads;
    if (warp_lane == 0) slots<T>()[thread_number() / warp_threads] = of_warp;
    synchronize();
    bytes_of<T> gathered = total_of_warp<T>(warp_lane & (warps - 1));
    VF_UNROLL_BY(1)
    for (int warp = warp_lane + warp_threads; warp < warps; warp += warp_threads)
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
  __device__ __forceinline__ static index_t thread_in_kernel() {
    return index_t{blockIdx.x} * block_threads + thread_number();
  }
  [[nodiscard]] __device__ __forceinline__ int block_teams() const { return block_threads >> log_threads_; }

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

  template <class T, class Op>
  [[nodiscard]] __device__ __forceinline__ bytes_of<T> across_block(bytes_of<T> value, const Op& op) const {
    VF_UNROLL_BY(1)
    for (int distance = block_teams(); distance < block_threads; distance *= 2)
      value =
          combined<T>(op, value, distance < warp_threads ? from_lane(value, distance) : from_thread(value, distance));
    return value;
  }

  /// `from_lane`, across a block.
  template <class T>
  [[nodiscard]] __device__ __forceinline__ T from_thread(T value, int flipped_bits) const {
    using word = std::uint64_t;
    static_assert(block_threads * sizeof(word) <= team_shared_bytes);
    auto* const exchange = reinterpret_cast<word*>(shared_);
    index<ceil_div(sizeof(T), sizeof(word)), word> words{};
    std::memcpy(words.data(), &value, sizeof value);
    VF_UNROLL
    for (word& own : words) {
      exchange[thread_number()] = own;
      __syncthreads();
      own = exchange[thread_number() ^ flipped_bits];
      __syncthreads();
    }
    std::memcpy(static_cast<void*>(&value), words.data(), sizeof value);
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
  int log_threads_;
  bool is_interleaved_;
  std::byte* shared_;
  int turn_ = 0;  ///< totals use two sets of slots by turns, which spares each a second barrier
};

}  // namespace viewfuse::detail
