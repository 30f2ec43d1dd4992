// A shared library that takes a tensor of any framework and gives back a collected chain. dlpack_client.py calls it.

#include <exception>
#include <string>

#include <viewfuse/interop/dlpack.hpp>
#include <viewfuse/viewfuse.hpp>

namespace vf = viewfuse;

template <class Space>
vf::dlpack_ptr rolled_and_turned(vf::dlpack_ptr tensor, vf::stream stream) {
  const auto x = vf::from_dlpack<const float, 2, Space>(std::move(tensor), stream);
  const auto y = vf::collect(x | vf::circshifted({0, 1}) | vf::reversed({1}) | vf::permuted, stream);
  return vf::to_dlpack(y, stream);
}

/// Takes over `given`. On failure it returns null, and points `error` at the reason.
extern "C" DLManagedTensorVersioned* roll_and_turn(DLManagedTensorVersioned* given, [[maybe_unused]] bool on_gpu,
                                                   CUstream_st* stream, const char** error) try {
  vf::dlpack_ptr tensor(given);
#ifdef __CUDACC__
  if (on_gpu) return rolled_and_turned<vf::device>(std::move(tensor), stream).release();
#endif
  return rolled_and_turned<vf::host>(std::move(tensor), stream).release();
} catch (const std::exception& failure) {
  thread_local std::string reason;
  *error = (reason = failure.what()).c_str();
  return nullptr;
}
