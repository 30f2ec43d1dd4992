// Host memory.
#pragma once

#include <cstdlib>
#include <cstring>
#include <viewfuse/detail/core/span.hpp>
#include <viewfuse/detail/memory/host_pages.hpp>
#include <viewfuse/detail/memory/storage.hpp>

namespace viewfuse {
namespace detail {

template <>
struct memory<host> {
  [[gnu::noinline]] static storage allocate(std::size_t bytes, std::size_t alignment, stream /*on*/) {
    constexpr std::size_t cache_line = 64;
    struct owned : block {
      host_pages* pages = nullptr;  ///< if it is large
      void* small = nullptr;
      ~owned() override { pages != nullptr ? host_pages::drop(pages) : std::free(small); }
    };
    auto* const made = new owned;
    storage result{shared<block>(made)};
    made->bytes = bytes;
    if (bytes >= 2 * host_pages::page_bytes) {
      made->pages = host_pages::take(bytes);
      if (made->pages != nullptr) made->data = made->pages->data();
    } else {
      // Aligned by hand: glibc's aligned allocation does not reuse what it has just freed, and so keeps faulting.
      alignment = greater(alignment, cache_line);
      made->small = std::malloc(bytes + alignment);
      const std::size_t gap = -reinterpret_cast<std::uintptr_t>(made->small) % alignment;
      if (made->small != nullptr) made->data = static_cast<char*>(made->small) + gap;
    }
    if (made->data == nullptr) fail("out of host memory for an array of ", bytes, " bytes");
    return result;
  }

  static void zero(block& fresh, stream /*on*/) { std::memset(fresh.data, 0, fresh.bytes); }

  static void check_borrowed(const void* /*data*/) {}
  static int* fault_flag() { return nullptr; }
};

/// Work on the host is done when its call returns, so it only has to wait for queued copies of pinned arrays.
template <>
class ordered_use<host> {
 public:
  ordered_use(span_of<use> uses, stream /*on*/) {
    for (const use& u : uses) {
      if (u.owner != nullptr && u.owner->await_on_host != nullptr) u.owner->await_on_host(*u.owner, u.kind);
    }
  }

  /// Rules on the host throw at once.
  template <class Parameter>
  void watch(Parameter& /*parameter*/) {}
};

template <>
struct memory<anywhere> {
  static int* fault_flag() { return nullptr; }
};

}  // namespace detail

/// Frees the memory of the last large host array to be dropped, which is otherwise kept for the next.
inline void trim_host() { detail::host_pages::drop(nullptr); }

}  // namespace viewfuse
