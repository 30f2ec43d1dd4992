// A user's program. It is compiled as C++ and, under the name consumer.cu, as CUDA.

#include <cstdio>
#include <numeric>

#include <viewfuse/version.hpp>
#include <viewfuse/viewfuse.hpp>

namespace vf = viewfuse;

auto transformed(const auto& x) {
  return vf::to_host(vf::collect(x | vf::shifted({0, 1}, -1) | vf::reversed({0}) | vf::permuted({1, 0})));
}

int main() {
  vf::host_array<int, 2> x({2, 3});
  std::iota(x.data(), x.data() + x.size(), 0);

  auto y = transformed(x);
#ifdef __CUDACC__
  if (vf::gpu_available()) y = transformed(vf::to_device(x));
#endif

  std::printf("%d.%d.%d:", VF_VERSION_MAJOR, VF_VERSION_MINOR, VF_VERSION_PATCH);
  for (vf::index_t i = 0; i < y.size(); ++i) std::printf(" %d", y.data()[i]);
#ifdef _OPENMP
  std::printf(", with OpenMP");
#endif
  std::printf("\n");
}
