// A CUDA stream, named without needing CUDA's headers.
#pragma once

#include <concepts>
#include <cstddef>

struct CUstream_st;

namespace viewfuse {

/// A `cudaStream_t` or a `cuda::stream_ref`. The default is `cudaStreamLegacy`, whatever the compiler's flags say.
/// Work on host arrays ignores it.
class stream {
 public:
  stream() = default;
  stream(CUstream_st* handle) : handle_(handle) {}  // NOLINT(google-explicit-constructor)
  template <class Ref>
    requires requires(const Ref& ref) {
      { ref.get() } -> std::same_as<CUstream_st*>;
    }
  stream(const Ref& ref) : handle_(ref.get()) {}  // NOLINT(google-explicit-constructor)

  [[nodiscard]] CUstream_st* get() const { return handle_; }
  [[nodiscard]] bool is_legacy() const { return handle_ == stream().handle_; }

 private:
  CUstream_st* handle_ = reinterpret_cast<CUstream_st*>(1);  // NOLINT(performance-no-int-to-ptr): cudaStreamLegacy
};

}  // namespace viewfuse
