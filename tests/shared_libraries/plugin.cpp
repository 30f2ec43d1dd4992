#include "plugin.hpp"

namespace vf = viewfuse;

std::function<int(vf::index_t)> reader_of_reversed(const vf::host_array<int, 1>& x) {
  return [x](vf::index_t k) { return x(x.size() - 1 - k); };
}

vf::device_array<int, 1> array_from_plugin() { return vf::device_array<int, 1>({1}); }

int* fault_flag_of_plugin() { return vf::detail::memory<vf::device>::fault_flag(); }
