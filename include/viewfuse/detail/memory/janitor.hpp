// A thread that releases memory on behalf of destructors. They may run inside a CUDA callback, where CUDA refuses to
// free anything, or to wait.
#pragma once

#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>
#include <viewfuse/detail/memory/cuda_status.hpp>

namespace viewfuse::detail {

class janitor {
 public:
  /// The first call must follow the start of the CUDA runtime, so that the thread stops before the runtime does.
  VF_ONE_A_PROCESS static janitor& get() {
    static janitor* const only = [] {
      auto* const made = new janitor;  // never destroyed: static arrays may outlive it
      std::thread(&janitor::work, made).detach();
      std::atexit([] { get().stop(); });
      return made;
    }();
    return *only;
  }

  /// Has `chore`, which must not throw, run soon. On an idle GPU it has usually ended when this returns. The wait for
  /// its end is bounded because the chore may itself be waiting for the callback that this is called from.
  void hand_over(std::function<void()> chore) {
    constexpr std::chrono::milliseconds patience{5};
    std::unique_lock lock(mutex_);
    if (is_stopped_ || is_in_forked_child()) return;
    chores_.push_back(std::move(chore));
    changed_.notify_all();
    // With every core in use, the thread may take longer than `patience` to wake.
    changed_.wait(lock, [&] { return is_working_ || chores_.empty(); });
    changed_.wait_for(lock, patience, [&] { return chores_.empty(); });
  }

 private:
  [[noreturn]] void work() {
    std::unique_lock lock(mutex_);
    for (;;) {
      changed_.wait(lock, [&] { return !chores_.empty(); });
      std::function<void()> chore = std::move(chores_.front());
      is_working_ = true;
      changed_.notify_all();
      lock.unlock();
      std::exchange(chore, nullptr)();
      lock.lock();
      is_working_ = false;
      chores_.pop_front();
      changed_.notify_all();
    }
  }

  /// The system takes back whatever is dropped from here on.
  void stop() {
    if (is_in_forked_child()) return;
    std::unique_lock lock(mutex_);
    is_stopped_ = true;
    changed_.wait(lock, [&] { return chores_.empty(); });
  }

  /// Such a child has neither the thread nor the use of CUDA.
  bool is_in_forked_child() const { return getpid() != process_; }

  const pid_t process_ = getpid();
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> chores_;  ///< the first stays here until it is done
  bool is_working_ = false;
  bool is_stopped_ = false;
};

}  // namespace viewfuse::detail
