// Orders the library's work on a block across streams and host threads.
#pragma once

#include <cstdlib>
#include <cstring>
#include <viewfuse/detail/core/span.hpp>
#include <viewfuse/detail/memory/cuda_status.hpp>
#include <viewfuse/detail/memory/storage.hpp>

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
  for (const int known : used.gpus) {
    if (known == gpu) return;
  }
  used.gpus.push_back(gpu);
}

/// Unlike a handle, an id is never reused and differs between the default streams of two threads.
inline unsigned long long stream_id(stream on) {
  unsigned long long id = 0;
  check(cudaStreamGetId(on.get(), &id), "identifying a stream");
  return id;
}

/// Makes the first use of a new block follow the work that is now queued on `on`.
inline void start_on(block& b, stream on) {
  if (on.is_legacy()) return;
  check(cudaEventCreateWithFlags(&b.last_use, cudaEventDisableTiming), "making an event");
  check(cudaEventRecord(b.last_use, on.get()), "recording an event");
  b.last_stream_id = stream_id(on);
  b.last_on_legacy = false;
}

inline bool was_last_on(const block& b, stream on, unsigned long long id) {
  return b.last_on_legacy ? on.is_legacy() : !on.is_legacy() && b.last_stream_id == id;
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

/// Moves the device blocks to the front, once each, in the one order that all threads lock them in.
/// A user's object may hold host arrays too.
inline span_of<block*> in_locking_order(span_of<block*> blocks) {
  // Not std::sort: its header and its instances cost each file half a second of nvcc's time.
  const auto compare = [](const void* a, const void* b) { return std::memcmp(a, b, sizeof(block*)); };
  if (blocks.size() > 1) std::qsort(static_cast<void*>(blocks.data()), blocks.size(), sizeof(block*), compare);
  index_t kept = 0;
  for (block* b : blocks) {
    if (b->gpu >= 0 && (kept == 0 || blocks[kept - 1] != b)) blocks[kept++] = b;
  }
  return blocks.first(kept);
}

/// Work queued on `on` while this lives follows all earlier uses of the blocks, and precedes all later ones.
/// A program that keeps to the default stream records and waits on no event. Under capture nothing is ordered.
class ordered_use {
 public:
  /// `blocks` is rearranged, and must outlive this.
  ordered_use(span_of<block*> blocks, stream on) : on_(on) {
    blocks = in_locking_order(blocks);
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
        if (!was_last_on(*b, on, id_))
          check(cudaStreamWaitEvent(on.get(), last_use_event(*b)), "waiting for another stream");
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
  span_of<block*> locked_;
  stream on_;
  unsigned long long id_ = 0;
};

}  // namespace viewfuse::detail
