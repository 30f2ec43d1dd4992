// Shares independent pieces of work among OpenMP's threads. Without OpenMP the calling thread does them all.
#pragma once

#include <exception>
#include <viewfuse/core/index.hpp>

namespace viewfuse::detail {

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunknown-pragmas"

/// Calls `work(k)` for each k below `count`. The first exception is rethrown once all threads have ended.
template <class Work>
void parallel_for(index_t count, bool worth_threads, const Work& work) {
  if (!worth_threads || count == 1) {
    for (index_t k = 0; k < count; ++k) work(k);
    return;
  }
  std::exception_ptr failure;
#pragma omp parallel for schedule(static)
  for (index_t k = 0; k < count; ++k) {
    try {
      work(k);
    } catch (...) {
#pragma omp critical(viewfuse_failure)
      failure = failure ? failure : std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

#pragma GCC diagnostic pop

}  // namespace viewfuse::detail
