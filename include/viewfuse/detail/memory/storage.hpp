// Shared ownership of a block of memory.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>
#include <viewfuse/detail/core/concepts.hpp>
#include <viewfuse/detail/memory/stream.hpp>

struct CUevent_st;

namespace viewfuse::detail {

struct block {
  void* data = nullptr;
  std::size_t bytes = 0;

  // The rest orders the uses of device memory.
  int gpu = -1;
  std::atomic<bool> handed_out = false;  // work that the library cannot see may be using it
  std::mutex mutex;
  bool last_on_legacy = true;  // if so `last_use` is stale: the legacy stream outlives us, so it is recorded on demand
  CUevent_st* last_use = nullptr;
  unsigned long long last_stream_id = 0;
};

/// Allocation and copies in a memory space.
template <class Space>
struct memory {
  static_assert(sizeof(Space) == 0, "viewfuse: device memory needs the CUDA Toolkit's headers on the include path");
};

/// A counted reference to a block. Kernels receive its bytes and never touch them.
class storage {
 public:
  storage() = default;
  explicit storage(std::shared_ptr<block> owned) : block_(std::move(owned)) {}
  storage(const storage& other) : block_(other.block_) {
    if (census_ != nullptr && block_) census_->push_back(block_.get());
  }
  storage(storage&&) noexcept = default;
  storage& operator=(const storage&) = default;
  storage& operator=(storage&&) noexcept = default;
  ~storage() = default;

  [[nodiscard]] block* get() const { return block_.get(); }

  /// The blocks of the arrays inside a user's functor, rule or wrapper. C++ cannot list an object's members, but
  /// copying the object copies each of them.
  template <class T>
  static std::vector<block*> held_by(const T& object) {
    std::vector<block*> found;
    if constexpr (!std::is_trivially_copyable_v<T>) {
      const auto stop = [](std::vector<block*>* /*found*/) { census_ = nullptr; };
      const std::unique_ptr<std::vector<block*>, decltype(stop)> counting(census_ = &found, stop);
      static_cast<void>(T(object));
    }
    return found;
  }

 private:
  static inline thread_local std::vector<block*>* census_ = nullptr;
  std::shared_ptr<block> block_;
};

}  // namespace viewfuse::detail
