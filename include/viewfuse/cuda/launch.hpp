// Starts a kernel.
#pragma once

#ifdef __CUDACC__

#include <viewfuse/memory/cuda_status.hpp>
#include <viewfuse/plan/gpu_facts.hpp>

namespace viewfuse::detail {

template <class... Parameters>
void launch(void (*kernel)(Parameters...), index_t blocks, int shared_bytes, stream on,
            const Parameters&... parameters) {
  static_assert(
      (sizeof(Parameters) + ...) <= 32'764,
      "viewfuse: this tree exceeds the 32,764 bytes of a kernel's parameters: collect a part of it first, or keep "
      "large tables in device arrays");
  if (blocks > INT32_MAX) fail("collect: ", blocks, " blocks of threads exceed the GPU's limit");
  std::array<void*, sizeof...(Parameters)> pointers{const_cast<void*>(static_cast<const void*>(&parameters))...};
  check(cudaLaunchKernel(reinterpret_cast<const void*>(kernel), dim3(static_cast<unsigned>(blocks)),
                         dim3(block_threads), pointers.data(), shared_bytes, on.get()),
        "launching a kernel");
}

}  // namespace viewfuse::detail

#endif
