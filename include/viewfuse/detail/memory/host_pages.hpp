// The memory of large host arrays.
#pragma once

#include <sys/mman.h>

#include <atomic>
#include <cstdlib>
#include <viewfuse/detail/core/index.hpp>

namespace viewfuse::detail {

/// Faulting in huge pages takes as long as the copy that fills them, and small ones several times as long. So the last
/// pages to be dropped wait for the next large array, which either takes them or frees them. Meanwhile the system may
/// have them back whenever it likes.
class host_pages {
 public:
  static constexpr std::size_t page_bytes = std::size_t{2} << 20;

  host_pages(const host_pages&) = delete;
  host_pages& operator=(const host_pages&) = delete;
  ~host_pages() { std::free(data_); }

  /// Null if there is no memory. What it returns must be given to `drop`.
  static host_pages* take(std::size_t wanted) {
    const std::size_t bytes = static_cast<std::size_t>(ceil_div(static_cast<index_t>(wanted), page_bytes)) * page_bytes;
    host_pages* pages = spare().exchange(nullptr);
    if (pages != nullptr && bytes <= pages->bytes_ && pages->bytes_ - bytes <= bytes / 8) return pages;
    delete pages;
    pages = new host_pages(bytes);
    if (pages->data_ != nullptr) return pages;
    delete pages;
    return nullptr;
  }

  static void drop(host_pages* pages) noexcept {
    constexpr std::size_t kept_by_malloc = std::size_t{32} << 20;  // so much is not worth a system call
    if (pages != nullptr && pages->bytes_ > kept_by_malloc) madvise(pages->data_, pages->bytes_, MADV_FREE);
    delete spare().exchange(pages);
  }

  [[nodiscard]] void* data() const { return data_; }

 private:
  explicit host_pages(std::size_t bytes) : bytes_(bytes), data_(std::aligned_alloc(page_bytes, bytes_)) {
    if (data_ != nullptr) madvise(data_, bytes_, MADV_HUGEPAGE);
  }

  VF_ONE_A_PROCESS static std::atomic<host_pages*>& spare() {
    static std::atomic<host_pages*> only = nullptr;
    return only;
  }

  std::size_t bytes_;
  void* data_;
};

}  // namespace viewfuse::detail
