// Host memory.
#pragma once

#include <cstdlib>
#include <cstring>
#include <viewfuse/memory/host_pages.hpp>
#include <viewfuse/memory/storage.hpp>

namespace viewfuse {
namespace detail {

template <>
struct memory<host> {
  static storage allocate(std::size_t bytes, std::size_t alignment, stream /*on*/) {
    constexpr std::size_t cache_line = 64;
    struct owned : block {
      std::unique_ptr<host_pages> pages;  ///< if it is large
      ~owned() { pages ? host_pages::drop(std::move(pages)) : std::free(data); }
    };
    auto made = std::make_shared<owned>();
    made->bytes = bytes;
    const bool large = bytes >= 2 * host_pages::page_bytes;
    if (large) made->pages = host_pages::take(bytes);
    if (made->pages) {
      made->data = made->pages->data();
    } else if (large || posix_memalign(&made->data, greater(alignment, cache_line), bytes) != 0) {
      fail("out of host memory for an array of ", bytes, " bytes");
    }
    return storage(std::move(made));
  }

  static void zero(block& fresh, stream /*on*/) { std::memset(fresh.data, 0, fresh.bytes); }

  template <class Blocks, class Work>
  static void in_order(stream /*on*/, const Blocks& /*blocks*/, const Work& work) {
    work();
  }

  static void check_borrowed(const void* /*data*/) {}
  static int* fault_flag() { return nullptr; }
};

template <>
struct memory<anywhere> {
  static int* fault_flag() { return nullptr; }
};

}  // namespace detail

/// Frees the memory of the last large host array to be dropped, which is otherwise kept for the next.
inline void trim_host() { detail::host_pages::drop(nullptr); }

}  // namespace viewfuse
