// Storage over memory that the library's own allocators did not make.
#pragma once

#include <viewfuse/detail/memory/spaces.hpp>

namespace viewfuse::detail {

/// Storage whose block the caller fills in. `release(block)`, which must not throw, is called when its last user goes.
template <class Release>
storage adopt(host /*space*/, Release release, stream /*on*/ = {}) {
  struct adopted : block {
    Release release;
    explicit adopted(Release given) : release(std::move(given)) {}
    ~adopted() { release(*this); }
  };
  return storage(std::make_shared<adopted>(std::move(release)));
}

inline void wait_until_idle(host /*space*/, const block& /*b*/) {}

#ifdef VF_HAS_CUDA_RUNTIME
/// For destructors, which have nobody to tell, and may run after the runtime has shut down.
inline void ignore(cudaError_t status) {
  if (status != cudaSuccess) forget_error();
}

/// Lets `release` free memory while some stream is capturing.
template <class Release>
auto in_relaxed_capture_mode(Release release) {
  return [release = std::move(release)](const block& b) {
    auto mode = cudaStreamCaptureModeRelaxed;
    ignore(cudaThreadExchangeStreamCaptureMode(&mode));
    release(b);
    ignore(cudaThreadExchangeStreamCaptureMode(&mode));
  };
}

/// The same on the current GPU. The library's uses of it follow the work that is now queued on `on`.
template <class Release>
storage adopt(device /*space*/, Release release, stream on) {
  if (is_capturing(on)) fail("cannot allocate or import while the stream is capturing: do so before the capture");
  const int gpu = current_gpu();
  storage made = adopt(host{}, in_relaxed_capture_mode([release = std::move(release)](const block& b) {
                         release(b);
                         if (b.last_use != nullptr) ignore(cudaEventDestroy(b.last_use));
                       }));
  block& b = *made.get();
  b.gpu = gpu;
  start_on(b, on);
  return made;
}

/// Returns when no queued work can still touch `b`.
inline void wait_until_idle(device /*space*/, const block& b) {
  int previous = b.gpu;
  ignore(cudaGetDevice(&previous));
  ignore(cudaSetDevice(b.gpu));
  ignore(b.handed_out       ? cudaDeviceSynchronize()
         : b.last_on_legacy ? cudaStreamSynchronize(cudaStreamLegacy)
                            : cudaEventSynchronize(b.last_use));
  ignore(cudaSetDevice(previous));
}
#endif

}  // namespace viewfuse::detail
