// The memory spaces that this build can use.
#pragma once

#include <viewfuse/detail/memory/host_memory.hpp>
#if __has_include(<cuda_runtime_api.h>) && __has_include(<crt/host_defines.h>)
#define VF_HAS_CUDA_RUNTIME
#include <viewfuse/detail/memory/device_memory.hpp>
#endif
