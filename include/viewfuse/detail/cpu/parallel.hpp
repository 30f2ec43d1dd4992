// Shares independent pieces of work among OpenMP's threads. Without OpenMP the calling thread does them all.
#pragma once

#include <exception>
#include <viewfuse/detail/core/index.hpp>

// g++ 12 cannot be told to ignore an unknown pragma in silence.
#ifdef _OPENMP
#include <viewfuse/detail/cpu/fork.hpp>
#define VF_OPENMP(directive) _Pragma(directive)
#else
#define VF_OPENMP(directive)
#endif

namespace viewfuse::detail {

/// Calls `region()`, which holds an `omp parallel`, in a way that is safe after a `fork`.
template <class Region>
void enter_parallel(const Region& region) {
#ifdef _OPENMP
  // GNU OpenMP keeps a pool for each thread, and in a child would wait for ever for those that the fork left behind.
  // A nested region has no pool: it starts threads of its own.
  if (thread_came_through_fork()) {
#pragma omp parallel num_threads(1)
    region();
    return;
  }
#endif
  region();
}

/// Calls `work(first, last)` once on each thread, for ranges that make up [0, count). The first exception is rethrown
/// once all threads have ended.
template <class Work>
void parallel_ranges(index_t count, bool worth_threads, const Work& work) {
  if (!worth_threads || count <= 1) return work(0, count);
  std::exception_ptr failure;
  enter_parallel([&] {
    VF_OPENMP("omp parallel") {
      index_t first = count;
      index_t last = 0;
      // This finds the thread's share without <omp.h>, which a build without OpenMP may lack.
      VF_OPENMP("omp for schedule(static) nowait")
      for (index_t k = 0; k < count; ++k) {
        first = lesser(first, k);
        last = k + 1;
      }
      try {
        if (first < last) work(first, last);
      } catch (...) {
        VF_OPENMP("omp critical(viewfuse_failure)")
        failure = failure ? failure : std::current_exception();
      }
    }
  });
  if (failure) std::rethrow_exception(failure);
}

/// Calls `work(k)` for each k below `count`.
template <class Work>
void parallel_for(index_t count, bool worth_threads, const Work& work) {
  parallel_ranges(count, worth_threads, [&](index_t first, index_t last) {
    for (index_t k = first; k < last; ++k) work(k);
  });
}

}  // namespace viewfuse::detail
