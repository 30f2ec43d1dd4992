// The library's private pool of device memory.
#pragma once

#include <viewfuse/detail/memory/ordering.hpp>

namespace viewfuse::detail {

/// One GPU's pool. Dropping an array only lists its block here, and a later allocation frees it in stream order. So no
/// destructor calls CUDA, and arrays may die during a capture, after their stream, or at exit.
class pool {
 public:
  static pool& current() {
    static std::mutex mutex;
    static pool* newest = nullptr;  // none is ever destroyed: static arrays may outlive them
    const int gpu = current_gpu();
    const std::scoped_lock lock(mutex);
    for (pool* p = newest; p != nullptr; p = p->older_) {
      if (p->gpu_ == gpu) return *p;
    }
    return *(newest = new pool(gpu, newest));
  }

  [[gnu::cold]] pool(int gpu, pool* older) : gpu_(gpu), older_(older) {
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

  storage allocate(std::size_t bytes, stream on) {
    if (is_capturing(on)) fail("cannot allocate while the stream is capturing: use collect_into on existing arrays");
    std::shared_ptr<block> made(new block, [this](block* dropped) { retire(dropped); });
    made->gpu = gpu_;
    made->bytes = bytes;
    drain_at_thread_exit(on);
    reclaim(on);
    cudaError_t status = take(*made, on);
    if (status == cudaErrorMemoryAllocation) {
      forget_error();
      trim();
      status = take(*made, on);
    }
    if (status == cudaErrorMemoryAllocation) {
      forget_error();
      fail("out of device memory for an array of ", bytes, " bytes");
    }
    check(status, "allocating device memory");
    ++allocations_;
    // Its memory may still be in use by earlier work on this stream, which other streams must then wait for.
    start_on(*made, on);
    return storage(std::move(made));
  }

  /// Waits for the GPU, and returns all unused memory to the driver.
  [[gnu::cold]] void trim() {
    const std::scoped_lock lock(mutex_);
    sort_dropped();
    release_all();
    check(cudaStreamSynchronize(cudaStreamLegacy), "trimming the pool");
    if (handle_ != nullptr) check(cudaMemPoolTrimTo(handle_, 0), "trimming the pool");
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
  // Only a wait for the whole GPU shows that a handed-out block is idle, so those are freed in batches.
  static constexpr std::size_t batch_bytes = std::size_t{64} << 20;
  static constexpr std::size_t batch_blocks = 1024;

  cudaError_t take(block& b, stream on) {
    if (b.bytes == 0) return cudaSuccess;
    return handle_ != nullptr ? cudaMallocFromPoolAsync(&b.data, b.bytes, handle_, on.get())
                              : cudaMalloc(&b.data, b.bytes);
  }

  void retire(block* dropped) noexcept {
    const std::scoped_lock lock(dropped_mutex_);
    dropped_.emplace_back(dropped);
  }

  void sort_dropped() {
    const std::scoped_lock lock(dropped_mutex_);
    for (auto& b : dropped_) {
      if (b->handed_out) handed_out_bytes_ += b->bytes;
      auto& list = b->handed_out ? handed_out_ : retired_;
      list.push_back(std::move(b));
    }
    dropped_.clear();
  }

  void release(const block& b, stream on) {
    if (b.last_use != nullptr) check(cudaEventDestroy(b.last_use), "destroying an event");
    if (b.data == nullptr) return;
    check(handle_ != nullptr ? cudaFreeAsync(b.data, on.get()) : cudaFree(b.data), "freeing device memory");
  }

  [[gnu::cold]] void release_all() {
    check(cudaDeviceSynchronize(), "waiting for the GPU");
    handed_out_bytes_ = 0;
    for (auto* list : {&retired_, &handed_out_}) {
      for (const auto& b : std::exchange(*list, {})) release(*b, {});
    }
  }

  /// Frees the dropped blocks that a stream can reuse without waiting for another stream.
  void reclaim(stream on) {
    const unsigned long long id = on.is_legacy() ? 0 : stream_id(on);
    const std::scoped_lock lock(mutex_);
    sort_dropped();
    if (handed_out_bytes_ >= batch_bytes || handed_out_.size() >= batch_blocks) release_all();
    for (std::size_t k = retired_.size(); k-- > 0;) {
      block& b = *retired_[k];
      if (!was_last_on(b, on, id) && cudaEventQuery(last_use_event(b)) != cudaSuccess) continue;
      std::swap(retired_[k], retired_.back());
      const auto freed = std::move(retired_.back());
      retired_.pop_back();
      release(*freed, on);
    }
  }

  int gpu_;
  pool* older_;  ///< that of another GPU
  cudaMemPool_t handle_ = nullptr;
  std::atomic<std::size_t> allocations_ = 0;
  // Its own lock, as `mutex_` is held while waiting for the GPU, whose host callbacks may drop arrays.
  std::mutex dropped_mutex_;
  std::vector<std::unique_ptr<block>> dropped_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<block>> retired_;
  std::vector<std::unique_ptr<block>> handed_out_;
  std::size_t handed_out_bytes_ = 0;
};

}  // namespace viewfuse::detail
