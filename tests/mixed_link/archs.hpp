// What two .cu files that are built for different GPUs both instantiate.
#pragma once

#include <viewfuse/reduce.hpp>
#include <viewfuse/viewfuse.hpp>

struct arch_of_kernel {
  VF_HOST_DEVICE int operator()(int /*element*/) const {
#ifdef __CUDA_ARCH__
    return __CUDA_ARCH__;
#else
    return 0;
#endif
  }
};

using arch_view = decltype(viewfuse::mapped(viewfuse::device_array<int, 1>(), arch_of_kernel{}));

/// What this file's download, write and reduction of a view were built for.
static std::array<int, 3> archs_seen(const arch_view& v) {
  const viewfuse::device_array<int, 1> written({1});
  viewfuse::collect_into(written, v);
  return {viewfuse::to_host(v)(0), viewfuse::to_host(written)(0), viewfuse::to_host(viewfuse::max(v))()};
}

std::array<int, 3> archs_in_oldest_build(const arch_view& v);
