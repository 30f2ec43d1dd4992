// An index that turns out to be out of range while a view is being read.
#pragma once

#include <viewfuse/detail/core/coordinate.hpp>

namespace viewfuse::detail {

/// Holds coordinates inside an axis, and reports those that were not. The host throws at once. A kernel must not trap,
/// as that kills the context, so it raises a flag: see fault_ledger.hpp.
struct range_guard {
  const char* call = "";
  int* device_flag = nullptr;

  /// Needs extent > 0.
  VF_INLINE index_t operator()(index_t c, index_t extent) const {
    if (!is_inside(c, extent)) report(c, extent);
    return clamped(c, 0, extent - 1);
  }

  VF_INLINE void report([[maybe_unused]] index_t c, [[maybe_unused]] index_t extent) const {
#ifdef __CUDA_ARCH__
    // A plain store would keep what follows from the kernel's parameters inside loops.
    if (device_flag != nullptr) asm volatile("st.global.u32 [%0], 1;" ::"l"(device_flag));
#else
    term::fail_out_of_range(call, c, extent);
#endif
  }

  VF_HOST_DEVICE term operator()([[maybe_unused]] const term& c, [[maybe_unused]] index_t extent) const {
    return VF_RECORDED(c.checked(call, extent));
  }
};

}  // namespace viewfuse::detail
