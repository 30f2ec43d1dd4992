// A mutex and its lock. They stand in for <mutex>, which brings <tuple> and <chrono> to every file.
#pragma once

#include <pthread.h>

namespace viewfuse::detail {

class mutex {
 public:
  mutex() = default;
  mutex(const mutex&) = delete;
  mutex& operator=(const mutex&) = delete;

  void lock() noexcept { pthread_mutex_lock(&handle_); }
  void unlock() noexcept { pthread_mutex_unlock(&handle_); }

 private:
  pthread_mutex_t handle_ = PTHREAD_MUTEX_INITIALIZER;
};

class scoped_lock {
 public:
  explicit scoped_lock(mutex& held) : held_(held) { held_.lock(); }
  scoped_lock(const scoped_lock&) = delete;
  scoped_lock& operator=(const scoped_lock&) = delete;
  ~scoped_lock() { held_.unlock(); }

 private:
  mutex& held_;
};

}  // namespace viewfuse::detail
