// Memory with an inaccessible page on each side, so that a load which reaches past an array ends the test.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <span>
#include <viewfuse/viewfuse.hpp>

class fenced_memory {
 public:
  explicit fenced_memory(viewfuse::index_t bytes) : size_(viewfuse::detail::round_up(bytes, page_)) {
    begin_ =
        static_cast<char*>(mmap(nullptr, size_ + 2 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) + page_;
    mprotect(begin_, size_, PROT_READ | PROT_WRITE);
  }
  fenced_memory(const fenced_memory&) = delete;
  fenced_memory& operator=(const fenced_memory&) = delete;
  ~fenced_memory() { munmap(begin_ - page_, size_ + 2 * page_); }

  [[nodiscard]] std::span<char> bytes() const { return {begin_, begin_ + size_}; }

  /// An array that touches the first fence or the last.
  template <class T, std::size_t R>
  [[nodiscard]] auto array(const viewfuse::index<R>& shape, bool at_end) const {
    const std::size_t used = viewfuse::detail::size_of(shape) * sizeof(T);
    return viewfuse::host_ref(reinterpret_cast<T*>(at_end ? bytes().last(used).data() : begin_), shape);
  }

 private:
  viewfuse::index_t page_ = sysconf(_SC_PAGESIZE);
  viewfuse::index_t size_;
  char* begin_;
};
