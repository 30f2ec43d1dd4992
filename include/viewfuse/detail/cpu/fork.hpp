// Tells the child of a `fork` from a process that started afresh.
#pragma once

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

namespace viewfuse::detail {

/// Linux's own record of whether this process was forked, and has not called `exec` since.
inline bool kernel_reports_fork() noexcept {
  constexpr unsigned forked_without_exec = 0x40;  // PF_FORKNOEXEC
  std::FILE* const status = std::fopen("/proc/self/stat", "re");
  if (status == nullptr) return false;
  char text[256]{};
  const std::size_t length = std::fread(text, 1, sizeof text - 1, status);
  std::fclose(status);
  // The flags are the seventh field after the program's name, which may itself hold brackets and spaces.
  const auto* const after_name = static_cast<const char*>(::memrchr(text, ')', length));
  unsigned flags = 0;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel printed it from this type
  if (after_name != nullptr) std::sscanf(after_name, ") %*s %*s %*s %*s %*s %*s %u", &flags);
  return (flags & forked_without_exec) != 0;
}

class fork_watch {
 public:
  [[nodiscard]] static bool in_child() { return in_child_; }

 private:
  static void note_fork() { in_child_ = true; }

  /// A library that is loaded in the child has missed the fork, and so asks.
  static bool start() noexcept {
    ::pthread_atfork(nullptr, nullptr, note_fork);
    return kernel_reports_fork();
  }

  /// Set on loading, as a fork may come before the first collect. A library with hidden symbols watches for itself.
  static inline bool in_child_ = start();
};

/// The thread that called `fork` is the main thread of the child.
inline bool thread_came_through_fork() { return fork_watch::in_child() && ::syscall(SYS_gettid) == ::getpid(); }

}  // namespace viewfuse::detail
