// Device memory. It needs the CUDA runtime's headers but not nvcc, and calls CUDA only once it is used.
#pragma once

#include <viewfuse/detail/core/bytes.hpp>
#include <viewfuse/detail/memory/pool.hpp>

namespace viewfuse {
namespace detail {

template <>
struct memory<device> {
  static storage allocate(std::size_t bytes, std::size_t /*alignment*/, stream on) {
    return pool::current().allocate(bytes, on);
  }

  static void zero(block& fresh, stream on) {
    use whole{&fresh, fresh.span(), access::overwrite};
    const ordered_use<device> order({&whole, 1}, on);
    if (fresh.bytes > 0) check(cudaMemsetAsync(fresh.data, 0, fresh.bytes, on.get()), "zeroing an array");
  }

  /// Queues a copy between two ranges of one size.
  static void copy(const use& to, const use& from, stream on) {
    if (to.span.size() == 0) return;
    // Pageable memory is written before this returns, so its faults are not left for later.
    const bool is_pageable = to.owner != nullptr && !to.owner->is_ordered();
    {
      index<2, use> both{from, to};
      const ordered_use<device> order({both.data(), is_pageable ? 1 : 2}, on);
      const relaxed_capture relaxed;
      check(cudaMemcpyAsync(&memory_at<char>(to.span.begin), &memory_at<char>(from.span.begin), to.span.size(),
                            cudaMemcpyDefault, on.get()),
            "copying between host and device");
    }
    if (is_pageable && !is_capturing(on)) finish_transfer(on, from.span);
  }

  /// A transfer ends in a wait, which would ruin a capture.
  static void start_transfer(stream on) {
    if (is_capturing(on)) fail("cannot wait for a transfer while the stream is capturing: use copy_async");
  }

  /// Waits for a stream, and throws if what was downloaded came from a bad index.
  static void finish_transfer(stream on, const byte_range& downloaded = {}) {
    mark::finish(on, "copying between host and device");
    fault_ledger* const ledger = fault_ledger::if_in_use();
    if (ledger != nullptr && downloaded.size() > 0) ledger->verify(downloaded);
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

  /// What a new rule raises in a kernel when an index is out of range.
  template <class Demand = on_demand>
  static int* fault_flag() {
    return suspect_ledger<Demand>::common_flag();
  }
};

}  // namespace detail

/// Waits for a stream. Throws if its work has met an index out of range that has not been thrown yet.
inline void synchronize(stream on = {}) {
  detail::mark::finish(on, "waiting for a stream");
  if (auto* const ledger = detail::fault_ledger::if_in_use()) ledger->verify(detail::stream_id::of(on));
}

/// Waits for the current GPU, and returns the memory of dropped arrays to the driver.
inline void trim() { detail::pool::current().trim(); }

/// Lets kernels on GPU `peer` reach the current GPU's arrays, which `cudaDeviceEnablePeerAccess` alone does not.
inline void allow_peer_access(int peer) { detail::pool::current().open_to(peer); }

struct pool_statistics {
  std::size_t allocations;     ///< device arrays made so far
  std::size_t reserved_bytes;  ///< taken from the driver, whether in use or not
};

inline pool_statistics pool_usage() {
  const auto& pool = detail::pool::current();
  return {pool.allocations(), pool.reserved_bytes()};
}

}  // namespace viewfuse
