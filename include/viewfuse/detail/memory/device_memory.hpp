// Device memory. It needs the CUDA runtime's headers but not nvcc, and calls CUDA only once it is used.
#pragma once

#include <viewfuse/detail/memory/pool.hpp>

namespace viewfuse {

inline void synchronize(stream on = {});

namespace detail {

template <>
struct memory<device> {
  static storage allocate(std::size_t bytes, std::size_t /*alignment*/, stream on) {
    return pool::current().allocate(bytes, on);
  }

  static void zero(block& fresh, stream on) {
    block* used = &fresh;
    const ordered_use order({&used, 1}, on);
    if (fresh.bytes > 0) check(cudaMemsetAsync(fresh.data, 0, fresh.bytes, on.get()), "zeroing an array");
  }

  /// Calls `work`, which queues on `on`, in order with other uses of `blocks()`.
  template <class Blocks, class Work>
  static void in_order(stream on, const Blocks& blocks, const Work& work) {
    auto used = blocks();
    const ordered_use order(used, on);
    work();
  }

  static void copy(void* to, const void* from, std::size_t bytes, stream on) {
    if (bytes > 0)
      check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, on.get()), "copying between host and device");
  }
  /// A transfer ends in a wait, which would ruin a capture.
  static void start_transfer(stream on) {
    if (is_capturing(on)) fail("cannot wait for a transfer while the stream is capturing: use copy_async");
  }
  static void finish_transfer(host /*to*/, stream on) { synchronize(on); }
  static void finish_transfer(device /*to*/, stream on) {
    check(cudaStreamSynchronize(on.get()), "copying to the device");
  }

  static void check_borrowed(const void* data) {
    cudaPointerAttributes found{};
    check(cudaPointerGetAttributes(&found, data), "examining a pointer");
    if (found.type == cudaMemoryTypeUnregistered) {
      fail("device_ref: the pointer is to plain host memory: use host_ref, or to_device to copy it");
    }
    if (found.type == cudaMemoryTypeDevice && found.device != current_gpu()) {
      fail("device_ref: the memory is on GPU ", found.device, " but the current GPU is ", current_gpu());
    }
  }

  /// Kernels raise this when an index is out of range. It is pinned host memory, so looking at it costs no transfer.
  static int* fault_flag() {
    static int* const flag = [] {
      void* pinned = nullptr;
      auto mode = cudaStreamCaptureModeRelaxed;  // the first view that needs it may be made during a capture
      check(cudaThreadExchangeStreamCaptureMode(&mode), "allocating pinned memory");
      const cudaError_t status = cudaHostAlloc(&pinned, sizeof(int), cudaHostAllocPortable | cudaHostAllocMapped);
      check(cudaThreadExchangeStreamCaptureMode(&mode), "allocating pinned memory");
      check(status, "allocating pinned memory");
      return flag_in_use = new (pinned) int(0);
    }();
    return flag;
  }

  static inline std::atomic<int*> flag_in_use = nullptr;
};

}  // namespace detail

/// Waits for a stream. Throws if a kernel has met an index out of range since the last wait or download.
inline void synchronize(stream on) {
  detail::check(cudaStreamSynchronize(on.get()), "waiting for a stream");
  int* const flag = detail::memory<device>::flag_in_use;
  if (flag != nullptr && std::atomic_ref(*flag).exchange(0) != 0) {
    detail::fail(
        "a kernel met an index out of range in take or remapped: pass a fill, vf::pad::edge or vf::pad::wrap to allow "
        "that");
  }
}

/// Waits for the current GPU, and returns the memory of dropped arrays to the driver.
inline void trim() { detail::pool::current().trim(); }

struct pool_statistics {
  std::size_t allocations;     ///< device arrays made so far
  std::size_t reserved_bytes;  ///< taken from the driver, whether in use or not
};

inline pool_statistics pool_usage() {
  const auto& pool = detail::pool::current();
  return {pool.allocations(), pool.reserved_bytes()};
}

}  // namespace viewfuse
