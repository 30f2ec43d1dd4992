// A thread's room for a box of each operand.
#pragma once

#include <new>
#include <viewfuse/detail/cpu/raw_memory.hpp>

namespace viewfuse::detail::cpu {

/// The room for one of several buffers. An odd number of lines keeps them in different sets of the cache.
inline index_t staggered_room(index_t bytes) { return (ceil_div(bytes, cache_line) | 1) * cache_line; }

/// A thread keeps this memory between jobs. If it were freed along with a result of its own size, malloc would give
/// both back to the system, and page faults would take five times as long as the next job.
class scratch_memory {
 public:
  scratch_memory() = default;
  scratch_memory(const scratch_memory&) = delete;
  scratch_memory& operator=(const scratch_memory&) = delete;
  ~scratch_memory() {
    if (exiting_) {
      own_.free();
      return;
    }
    thread_local const free_at_exit kept;
    spare_count_ < std::ssize(spares_) ? void(spares_[spare_count_++] = own_) : own_.free();
  }

  /// The address of so many bytes, at the start of a cache line.
  index_t reserve(index_t bytes) {
    if (own_.bytes < bytes) {
      std::exchange(own_, {}).free();
      own_ = {::operator new(bytes + cache_line), bytes};
    }
    return round_up(address_of(own_.data), cache_line);
  }

 private:
  /// It has no destructor, so that a job may still run in that of a static or thread-local object.
  struct buffer {
    void* data;
    index_t bytes;
    void free() const { ::operator delete(data); }
  };
  struct free_at_exit {
    ~free_at_exit() {
      while (spare_count_ > 0) spares_[--spare_count_].free();
      exiting_ = true;
    }
  };

  /// A stack, so that a job which runs again gets each of its buffers back.
  static inline thread_local index<16, buffer> spares_{};
  static inline thread_local index_t spare_count_ = 0;
  static inline thread_local bool exiting_ = false;
  buffer own_ = spare_count_ > 0 ? spares_[--spare_count_] : buffer{};
};

}  // namespace viewfuse::detail::cpu
