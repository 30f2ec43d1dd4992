// The library's private pool of device memory.
#pragma once

#include <viewfuse/detail/memory/ordering.hpp>

namespace viewfuse::detail {

/// One GPU's pool. Dropping an array only lists its block here, and a later allocation frees it in stream order. So no
/// destructor calls CUDA, and arrays may die during a capture, after their stream, or at exit. CUDA's pools and their
/// memory outlive a reset of the GPU.
class pool {
 public:
  [[gnu::noinline]] VF_ONE_A_PROCESS static pool& current() {
    static detail::mutex mutex;
    static pool* newest = nullptr;  // none is ever destroyed: static arrays may outlive them
    const int gpu = context::current().gpu;
    const scoped_lock lock(mutex);
    for (pool* p = newest; p != nullptr; p = p->older_) {
      if (p->gpu_ == gpu) return *p;
    }
    return *(newest = new pool(gpu, newest));
  }

  [[gnu::noinline]] storage allocate(std::size_t bytes, stream on) {
    if (is_capturing(on)) fail("cannot allocate while the stream is capturing: use collect_into on existing arrays");
    const relaxed_capture relaxed;
    const stream_id id = stream_id::of(on);
    drain_at_thread_exit(on, *id.home);
    reclaim(on, id);
    shared<block> made(new pooled_block(*this, *id.home));
    cudaError_t status = take(made->data, bytes, on);
    if (status == cudaErrorMemoryAllocation) {
      forget_error();
      trim(on);
      status = take(made->data, bytes, on);
    }
    if (status == cudaErrorMemoryAllocation) {
      forget_error();
      fail("out of device memory for an array of ", bytes, " bytes");
    }
    check(status, "allocating device memory");
    made->gpu = gpu_;
    made->bytes = bytes;
    live_bytes_ += bytes;
    ++allocations_;
    // Its memory may still be in use by earlier work on this stream, which other streams must then wait for.
    made->last_write = mark::end_of(on, id);
    return storage(std::move(made));
  }

  /// Waits for the GPU, and returns all unused memory to the driver.
  [[gnu::cold, gnu::noinline]] void trim(stream on = {}) {
    const scoped_lock lock(mutex_);
    sort_dropped();
    release_all(on);
    check(cudaStreamSynchronize(on.get()), "trimming the pool");
    if (handle_ != nullptr) check(cudaMemPoolTrimTo(handle_, 0), "trimming the pool");
  }

  /// Lets kernels on another GPU read and write this memory. Without pools, `cudaDeviceEnablePeerAccess` does that.
  void open_to(int peer) const {
    const cudaMemAccessDesc wanted{{cudaMemLocationTypeDevice, peer}, cudaMemAccessFlagsProtReadWrite};
    if (handle_ != nullptr) check(cudaMemPoolSetAccess(handle_, &wanted, 1), "giving another GPU access");
  }

  [[nodiscard]] std::size_t allocations() const { return allocations_; }

  [[nodiscard]] std::size_t reserved_bytes() const {
    std::uint64_t bytes = 0;
    if (handle_ != nullptr) {
      check(cudaMemPoolGetAttribute(handle_, cudaMemPoolAttrReservedMemCurrent, &bytes), "querying the pool");
    }
    return bytes;
  }

 private:
  struct pooled_block final : block {
    pooled_block(pool& taken_from, const context& made_in) : source(&taken_from), home(&made_in) {}
    void drop() noexcept override { source->drop(this); }

    pool* source;
    const context* home;
    pooled_block* next = nullptr;  ///< in a queue
  };

  /// Dropped blocks, oldest first. It needs no allocation, which a destructor could not report.
  struct queue {
    pooled_block* first = nullptr;
    pooled_block* last = nullptr;
    std::size_t weight = 0;

    /// A small block counts as this many bytes, so that a limit on bytes is one on their number too.
    static std::size_t weight_of(const block& b) { return greater<std::size_t>(b.bytes, 64 << 10); }

    void push(pooled_block* b) {
      b->next = nullptr;
      (first == nullptr ? first : last->next) = b;
      last = b;
      weight += weight_of(*b);
    }
    /// Removes the block after `previous`, or the first if that is null.
    [[gnu::noinline]] pooled_block* pop(pooled_block* previous = nullptr) {
      pooled_block*& link = previous == nullptr ? first : previous->next;
      pooled_block* const b = std::exchange(link, link->next);
      if (b == last) last = previous;
      weight -= weight_of(*b);
      return b;
    }
  };

  /// Dropped blocks that other streams still use may weigh this much, or as much as the live ones.
  static constexpr std::size_t least_busy_allowance = std::size_t{128} << 20;
  /// An allocation stops looking for idle blocks after so many busy ones.
  static constexpr int most_busy_blocks_examined = 4;
  /// Memory is short once dropped blocks whose pointers were handed out fill this share of the GPU's.
  static constexpr std::size_t handed_out_share = 16;

  [[gnu::cold]] pool(int gpu, pool* older) : gpu_(gpu), older_(older) {
    const relaxed_capture relaxed;
    std::size_t free_bytes = 0;
    check(cudaMemGetInfo(&free_bytes, &gpu_bytes_), "querying the GPU");
    int supported = 0;
    check(cudaDeviceGetAttribute(&supported, cudaDevAttrMemoryPoolsSupported, gpu), "querying the GPU");
    if (supported == 0) return;
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, gpu};
    check(cudaMemPoolCreate(&handle_, &properties), "making a memory pool");
    // By default a pool gives its memory back at every synchronisation.
    std::uint64_t keep = UINT64_MAX;
    check(cudaMemPoolSetAttribute(handle_, cudaMemPoolAttrReleaseThreshold, &keep), "making a memory pool");
  }

  [[gnu::noinline]] cudaError_t take(void*& data, std::size_t bytes, stream on) {
    if (bytes == 0) return cudaSuccess;
    return handle_ != nullptr ? cudaMallocFromPoolAsync(&data, bytes, handle_, on.get()) : cudaMalloc(&data, bytes);
  }

  void drop(pooled_block* dropped) noexcept {
    live_bytes_ -= dropped->bytes;
    const scoped_lock lock(dropped_mutex_);
    dropped_.push(dropped);
  }

  void sort_dropped() {
    const scoped_lock lock(dropped_mutex_);
    while (dropped_.first != nullptr) {
      pooled_block* const b = dropped_.pop();
      (b->handed_out && b->home->is_alive() ? handed_out_ : busy_).push(b);
    }
  }

  /// Later work on `on` may reuse the memory.
  [[gnu::noinline]] void release(pooled_block* b, stream on) {
    void* const data = b->data;
    const context& home = *b->home;
    if (data != nullptr) fault_ledger::forget(b->span());
    delete b;
    if (data == nullptr) return;
    if (handle_ != nullptr) return check(cudaFreeAsync(data, on.get()), "freeing device memory");
    if (home.is_alive()) check(cudaFree(data), "freeing device memory");  // else a reset has freed it
  }

  /// Only a wait for the whole GPU shows that a handed-out block is idle. That wait destroys any thread's capture.
  [[gnu::cold]] void release_all(stream on) {
    check(cudaDeviceSynchronize(), "waiting for the GPU");
    for (queue* blocks : {&busy_, &handed_out_}) {
      while (blocks->first != nullptr) release(blocks->pop(), on);
    }
  }

  template <class Test>
  static bool all_marks(const block& b, const Test& test) {
    bool all = true;
    for_each_earlier_mark(b, access::write, [&](const shared<mark>& m) { all = all && test(*m); });
    return all;
  }

  /// Frees the oldest blocks that a stream can reuse without waiting for another.
  void release_idle(stream on, const stream_id& id) {
    pooled_block* last_busy = nullptr;
    for (int examined = 0; examined < most_busy_blocks_examined;) {
      pooled_block* const b = last_busy == nullptr ? busy_.first : last_busy->next;
      if (b == nullptr) return;
      if (all_marks(*b, [&](mark& m) { return m.place == id || m.is_reached(); })) {
        release(busy_.pop(last_busy), on);
      } else {
        last_busy = b;
        ++examined;
      }
    }
  }

  /// Makes a stream that runs far ahead of those that read its results wait for them, on the GPU.
  [[gnu::cold]] void release_excess(stream on, const stream_id& id) {
    const std::size_t allowance = greater<std::size_t>(live_bytes_, least_busy_allowance);
    while (busy_.weight > allowance && all_marks(*busy_.first, [](mark& m) { return m.can_be_waited_for(); })) {
      for_each_earlier_mark(*busy_.first, access::write, [&](const shared<mark>& m) { m->hold_back(on, id); });
      release(busy_.pop(), on);
    }
  }

  void reclaim(stream on, const stream_id& id) {
    const scoped_lock lock(mutex_);
    sort_dropped();
    if (handed_out_.weight > gpu_bytes_ / handed_out_share) release_all(on);
    release_idle(on, id);
    if (busy_.weight > least_busy_allowance) release_excess(on, id);
  }

  int gpu_;
  pool* older_;  ///< that of another GPU
  cudaMemPool_t handle_ = nullptr;
  std::size_t gpu_bytes_ = 0;
  std::atomic<std::size_t> allocations_ = 0;
  std::atomic<std::size_t> live_bytes_ = 0;
  // Its own lock, as `mutex_` is held while waiting for the GPU, whose host callbacks may drop arrays.
  mutex dropped_mutex_;
  queue dropped_;
  mutex mutex_;
  queue busy_;  ///< the library's queued work may still use them
  queue handed_out_;
};

}  // namespace viewfuse::detail
