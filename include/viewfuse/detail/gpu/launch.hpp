// Starts a kernel.
#pragma once

#ifdef __CUDACC__

#include <viewfuse/detail/gpu/current_traits.hpp>
#include <viewfuse/detail/memory/ordering.hpp>

namespace viewfuse::detail::inline VF_BUILD {

/// What a thread knows of one kernel.
struct loaded_kernel {
  const void* function = nullptr;
  int gpu = -1;
  int ptx_version = 0;

  [[gnu::noinline]] void start(launch_size size, int shared_bytes, stream on, void** parameters) {
    if (size.blocks > INT32_MAX) fail("collect: ", size.blocks, " blocks of threads exceed the GPU's limit");
    if (shared_bytes > max_shared_bytes) {
      const int most = current_traits().most_block_bytes();  // the same for all threads, which share the setting
      check(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, most), "loading a kernel");
    }
    index<2, cudaLaunchAttribute> attributes{};
    unsigned count = 0;
    // A user's graph keeps to plain edges, which all of CUDA's calls can read and edit.
    if (!is_capturing(on) && is_for_sm_90()) {
      attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
      attributes[count++].val.programmaticStreamSerializationAllowed = 1;
    }
    if (size.cluster_blocks > 1) {
      attributes[count].id = cudaLaunchAttributeClusterDimension;
      attributes[count++].val.clusterDim = {static_cast<unsigned>(size.cluster_blocks), 1, 1};
    }
    const cudaLaunchConfig_t configuration{dim3(static_cast<unsigned>(size.blocks)),
                                           dim3(block_threads),
                                           static_cast<std::size_t>(shared_bytes),
                                           on.get(),
                                           attributes.data(),
                                           count};
    check(cudaLaunchKernelExC(&configuration, function, parameters), "launching a kernel");
  }

  /// Whether the build of it that this GPU runs can start early, and knows of clusters.
  bool is_for_sm_90() {
    if (const int current = current_gpu(); current != gpu) {
      cudaFuncAttributes attributes{};
      check(cudaFuncGetAttributes(&attributes, function), "loading a kernel");
      ptx_version = attributes.ptxVersion;
      gpu = current;
    }
    return ptx_version >= 90;
  }
};

template <auto Kernel, class... Parameters>
void launch(launch_size size, int shared_bytes, stream on, const Parameters&... parameters) {
  static_assert(std::same_as<decltype(Kernel), void (*)(Parameters...)>);
  static_assert(
      (sizeof(Parameters) + ...) <= max_parameter_bytes,
      "viewfuse: this tree exceeds the 32,764 bytes of a kernel's parameters: collect a part of it first, or keep "
      "large tables in device arrays");
  thread_local loaded_kernel kernel;
  kernel.function = reinterpret_cast<const void*>(Kernel);
  void* pointers[]{const_cast<void*>(static_cast<const void*>(&parameters))...};  // NOLINT(modernize-avoid-c-arrays)
  kernel.start(size, shared_bytes, on, pointers);
}

template <class>
__global__ void viewfuse_probe() {}

/// The most blocks in a cluster, for this file's kernels on the current GPU.
template <class Unused = on_demand>
int most_cluster_blocks() {
  thread_local loaded_kernel probe;
  probe.function = reinterpret_cast<const void*>(viewfuse_probe<Unused>);
  return probe.is_for_sm_90() ? portable_cluster_blocks : 1;
}

}  // namespace viewfuse::detail::inline VF_BUILD

#endif
