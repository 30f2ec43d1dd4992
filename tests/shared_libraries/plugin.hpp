// What a shared library that hides its symbols offers.
#pragma once

#include <functional>
#include <viewfuse/viewfuse.hpp>

#define PLUGIN_API __attribute__((visibility("default")))

PLUGIN_API std::function<int(viewfuse::index_t)> reader_of_reversed(const viewfuse::host_array<int, 1>& x);
PLUGIN_API viewfuse::device_array<int, 1> array_from_plugin();
PLUGIN_API int* fault_flag_of_plugin();
