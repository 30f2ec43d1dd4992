// Orders the library's work on a block across streams and host threads.
#pragma once

#include <algorithm>
#include <span>
#include <viewfuse/memory/cuda_status.hpp>
#include <viewfuse/memory/storage.hpp>

namespace viewfuse::detail {

inline bool is_capturing(stream on) {
  if (on.is_legacy()) return false;
  cudaStreamCaptureStatus status{};
  check(cudaStreamIsCapturing(on.get(), &status), "asking whether a stream is capturing");
  return status != cudaStreamCaptureStatusNone;
}

/// Driver 580 never lets a thread exit while its default stream has unfinished work that follows a pool's allocation.
/// So a thread whose default stream the library has used waits for it as it exits.
inline void drain_at_thread_exit(stream on) {
  struct drain {
    std::vector<int> gpus;
    ~drain() {
      for (const int gpu : gpus) {
        if (cudaSetDevice(gpu) == cudaSuccess) static_cast<void>(cudaStreamSynchronize(cudaStreamPerThread));
      }
    }
  };
  if (on.get() != cudaStreamPerThread && on.get() != nullptr) return;
  const int gpu = current_gpu();
  thread_local drain used;
  if (std::find(used.gpus.begin(), used.gpus.end(), gpu) == used.gpus.end()) used.gpus.push_back(gpu);
}

/// Unlike a handle, an id is never reused and differs between the default streams of two threads.
inline unsigned long long stream_id(stream on) {
  unsigned long long id = 0;
  check(cudaStreamGetId(on.get(), &id), "identifying a stream");
  return id;
}

/// The event that follows the last use of `b`.
inline cudaEvent_t last_use_event(block& b) {
  if (b.last_use == nullptr) check(cudaEventCreateWithFlags(&b.last_use, cudaEventDisableTiming), "making an event");
  if (b.last_on_legacy) {
    check(cudaEventRecord(b.last_use, cudaStreamLegacy), "recording an event");
    b.last_on_legacy = false;
    b.last_stream_id = stream_id({});
  }
  return b.last_use;
}

/// Work queued on `on` while this lives follows all earlier uses of the blocks, and precedes all later ones.
/// A program that keeps to the default stream makes no CUDA call for it. Under capture nothing is ordered.
class ordered_use {
 public:
  /// `blocks` is rearranged, and must outlive this.
  ordered_use(std::span<block*> blocks, stream on) : on_(on) {
    // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): any one order of locking suits all threads
    std::sort(blocks.begin(), blocks.end(), std::less{});
    blocks = blocks.first(std::unique(blocks.begin(), blocks.end()) - blocks.begin());
    const auto on_host = [](const block* b) { return b->gpu < 0; };  // a user's object may hold such arrays too
    blocks = blocks.first(std::remove_if(blocks.begin(), blocks.end(), on_host) - blocks.begin());
    const int gpu = current_gpu();
    for (const block* b : blocks) {
      if (b->gpu != gpu) fail("an operand is on GPU ", b->gpu, " but the current GPU is ", gpu);
    }
    if (is_capturing(on)) {
      for (block* b : blocks) b->handed_out = true;
      return;
    }
    drain_at_thread_exit(on);
    if (!on.is_legacy()) id_ = stream_id(on);
    try {
      for (block* b : blocks) {
        b->mutex.lock();
        locked_ = blocks.first(locked_.size() + 1);
        const bool same_stream = b->last_on_legacy ? on.is_legacy() : !on.is_legacy() && b->last_stream_id == id_;
        if (!same_stream) check(cudaStreamWaitEvent(on.get(), last_use_event(*b)), "waiting for another stream");
      }
    } catch (...) {
      for (block* b : locked_) b->mutex.unlock();
      throw;
    }
  }

  ordered_use(const ordered_use&) = delete;
  ordered_use& operator=(const ordered_use&) = delete;

  ~ordered_use() {
    for (block* b : locked_) {
      b->last_on_legacy = on_.is_legacy();
      b->last_stream_id = id_;
      if (!on_.is_legacy() && cudaEventRecord(b->last_use, on_.get()) != cudaSuccess) b->handed_out = true;
      b->mutex.unlock();
    }
  }

 private:
  std::span<block*> locked_;
  stream on_;
  unsigned long long id_ = 0;
};

}  // namespace viewfuse::detail
