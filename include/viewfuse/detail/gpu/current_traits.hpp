// Reads what plans depend on from the GPU.
#pragma once

#include <viewfuse/detail/gpu/plan/gpu_facts.hpp>
#include <viewfuse/detail/memory/spaces.hpp>

#ifdef VF_HAS_CUDA_RUNTIME

namespace viewfuse::detail {

[[gnu::noinline]] inline const gpu_traits& current_traits() {
  thread_local int known_gpu = -1;
  thread_local gpu_traits traits;
  if (const int gpu = current_gpu(); gpu != known_gpu) {
    const auto read = [&](cudaDeviceAttr attribute) {
      int value = 0;
      check(cudaDeviceGetAttribute(&value, attribute, gpu), "querying the GPU");
      return value;
    };
    traits = {read(cudaDevAttrMultiProcessorCount), read(cudaDevAttrMaxSharedMemoryPerMultiprocessor),
              read(cudaDevAttrL2CacheSize)};
    known_gpu = gpu;
  }
  return traits;
}

}  // namespace viewfuse::detail

#endif
