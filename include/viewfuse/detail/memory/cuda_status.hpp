// CUDA's return codes as exceptions.
#pragma once

#include <cuda_runtime_api.h>

#include <viewfuse/detail/core/config.hpp>
#include <viewfuse/detail/core/error.hpp>

namespace viewfuse {
namespace detail {

/// Clears the error that one of the library's own calls has just left, so that the user's next check does not meet it.
inline void forget_error() { static_cast<void>(cudaGetLastError()); }

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_with(cudaError_t status, const char* doing) {
  forget_error();
  if (status == cudaErrorStubLibrary || status == cudaErrorInsufficientDriver || status == cudaErrorNoDevice) {
    fail("no usable GPU: there is no NVIDIA GPU, or no driver for CUDA ", CUDART_VERSION / 1000, " (",
         cudaGetErrorName(status), "); host arrays need neither");
  }
  fail("CUDA failed while ", doing, ": ", cudaGetErrorString(status), " (", cudaGetErrorName(status), ")");
}

inline void check(cudaError_t status, const char* doing) {
  if (status != cudaSuccess) fail_with(status, doing);
}

/// For callers that have nobody to tell, and may run after the runtime has shut down.
inline void ignore(cudaError_t status) {
  if (status != cudaSuccess) forget_error();
}

/// By default, allocating or waiting on any thread destroys a graph capture on any other. While this lives it does not.
class relaxed_capture {
 public:
  relaxed_capture() { exchange(); }
  relaxed_capture(const relaxed_capture&) = delete;
  relaxed_capture& operator=(const relaxed_capture&) = delete;
  ~relaxed_capture() { exchange(); }

 private:
  [[gnu::noinline]] void exchange() { ignore(cudaThreadExchangeStreamCaptureMode(&mode_)); }
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

inline int current_gpu() {
  int gpu = 0;
  check(cudaGetDevice(&gpu), "finding the current GPU");
  return gpu;
}

}  // namespace detail

/// Whether device arrays can be made on this machine.
inline bool gpu_available() {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) detail::forget_error();
  return count > 0;
}

}  // namespace viewfuse
