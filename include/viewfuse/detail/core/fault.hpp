// An index that turns out to be out of range while a view is being read.
#pragma once

#include <viewfuse/detail/core/line.hpp>

namespace viewfuse::detail {

/// Holds coordinates inside an axis, and reports those that were not. The host throws at once. A kernel must not trap,
/// as that kills the context, so it raises a flag: see fault_ledger.hpp.
struct range_guard {
  const char* call = "";
  int* device_flag = nullptr;

  /// Needs extent > 0.
  template <coordinate C>
  VF_INLINE C operator()(const C& c, index_t extent) const {
    if (is_known(c) && (value_of(c) < 0 || value_of(c) >= extent)) {
#ifdef __CUDA_ARCH__
      if (device_flag != nullptr) *device_flag = 1;
#else
      fail(call, ": index ", value_of(c), " is out of range for an axis of ", extent);
#endif
    }
    return clamped(c, 0, extent - 1);
  }
};

}  // namespace viewfuse::detail
