// The program of docs/first-steps.md.

#include <chrono>
#include <iostream>
#include <viewfuse/viewfuse.hpp>
namespace vf = viewfuse;

template <class Space>
int first_steps() {
  const auto x = vf::to<Space>(vf::iota<float>(12) | vf::reshaped({3, 4}));
  const auto turned = x | vf::reversed({1}) | vf::permuted;
  std::cout << vf::collect(2 * turned + 1) << '\n';

  const vf::array<float, 2, Space> image({4096, 4096});
  const vf::array<float, 2, Space> slope(image.shape());
  const auto difference = vf::shifted(image, {0, -1}, vf::pad::edge) - image;
  std::cout << vf::explain(difference);

  constexpr int calls = 20;
  vf::collect_into(slope, difference);  // the first call also plans, and loads the kernel
  if constexpr (std::same_as<Space, vf::device>) vf::synchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int k = 0; k < calls; ++k) vf::collect_into(slope, difference);
  if constexpr (std::same_as<Space, vf::device>) vf::synchronize();
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  std::cout << time.count() / calls << " microseconds a call\n";

  return vf::to_host(turned)(0, 2) == 11 ? 0 : 1;
}

int main() {
#ifdef __CUDACC__
  if (vf::gpu_available()) return first_steps<vf::device>();
#endif
  return first_steps<vf::host>();
}
