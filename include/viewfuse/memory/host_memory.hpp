// Host memory.
#pragma once

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <viewfuse/memory/storage.hpp>

namespace viewfuse::detail {

template <>
struct memory<host> {
  static storage allocate(std::size_t bytes, std::size_t alignment, stream /*on*/) {
    // Faulting in 4 KiB pages takes several times as long as the copy that fills them.
    constexpr std::size_t cache_line = 64;
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    const bool huge = bytes >= 2 * huge_page;
    alignment = greater(alignment, huge ? huge_page : cache_line);

    struct owned : block {
      ~owned() { std::free(data); }
    };
    auto made = std::make_shared<owned>();
    made->bytes = bytes;
    if (posix_memalign(&made->data, alignment, bytes) != 0)
      fail("out of host memory for an array of ", bytes, " bytes");
#ifdef MADV_HUGEPAGE
    if (huge) madvise(made->data, bytes, MADV_HUGEPAGE);
#endif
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

}  // namespace viewfuse::detail
