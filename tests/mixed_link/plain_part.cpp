#include "parts.hpp"

#include <numeric>

namespace vf = viewfuse;

transposed<vf::host> make_host_view(int side) {
  const matrix<vf::host> x({side, side});
  std::iota(x.data(), x.data() + x.size(), 0);
  return vf::permuted(x);
}

transposed<vf::device> make_device_view(int side) {
  return vf::permuted(vf::to_device(vf::parent(make_host_view(side))));
}

matrix<vf::host> collect_on_host(const transposed<vf::host>& view) { return vf::collect(view); }

matrix<vf::host> download(const matrix<vf::device>& array) { return vf::to_host(array); }
