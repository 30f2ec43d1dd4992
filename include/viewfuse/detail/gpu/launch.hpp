// Starts a kernel.
#pragma once

#ifdef __CUDACC__

#include <viewfuse/detail/gpu/plan/gpu_facts.hpp>
#include <viewfuse/detail/memory/ordering.hpp>

namespace viewfuse::detail::inline VF_BUILD {

/// What a thread knows of one kernel.
struct loaded_kernel {
  const void* function = nullptr;
  int gpu = -1;
  bool waits = false;  ///< the build of it that this GPU runs has a body in `wait_for_previous_kernel`

  [[gnu::noinline]] void start(index_t blocks, int shared_bytes, stream on, void** parameters) {
    if (blocks > INT32_MAX) fail("collect: ", blocks, " blocks of threads exceed the GPU's limit");
    cudaLaunchAttribute early_start{};
    early_start.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early_start.val.programmaticStreamSerializationAllowed = 1;
    // A user's graph keeps to plain edges, which all of CUDA's calls can read and edit.
    const bool starts_early = !is_capturing(on) && waits_for_previous_kernel();
    const cudaLaunchConfig_t configuration{dim3(static_cast<unsigned>(blocks)),
                                           dim3(block_threads),
                                           static_cast<std::size_t>(shared_bytes),
                                           on.get(),
                                           &early_start,
                                           starts_early ? 1U : 0U};
    check(cudaLaunchKernelExC(&configuration, function, parameters), "launching a kernel");
  }

  bool waits_for_previous_kernel() {
    if (const int current = current_gpu(); current != gpu) {
      cudaFuncAttributes attributes{};
      check(cudaFuncGetAttributes(&attributes, function), "loading a kernel");
      waits = attributes.ptxVersion >= 90;
      gpu = current;
    }
    return waits;
  }
};

template <auto Kernel, class... Parameters>
void launch(index_t blocks, int shared_bytes, stream on, const Parameters&... parameters) {
  static_assert(std::same_as<decltype(Kernel), void (*)(Parameters...)>);
  static_assert(
      (sizeof(Parameters) + ...) <= max_parameter_bytes,
      "viewfuse: this tree exceeds the 32,764 bytes of a kernel's parameters: collect a part of it first, or keep "
      "large tables in device arrays");
  thread_local loaded_kernel kernel;
  kernel.function = reinterpret_cast<const void*>(Kernel);
  void* pointers[]{const_cast<void*>(static_cast<const void*>(&parameters))...};  // NOLINT(modernize-avoid-c-arrays)
  kernel.start(blocks, shared_bytes, on, pointers);
}

}  // namespace viewfuse::detail::inline VF_BUILD

#endif
