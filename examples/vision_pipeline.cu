// Usage: vision_pipeline [BATCH.npy TENSOR.npy WINDOWS.npy]
//
// Makes uint8 pictures (n, y, x, 3) into a network's float16 input (n, 3, 224, 224), and cuts that into the shifted
// windows of a Swin transformer. Each is one kernel, and so is putting the windows back.

#include <cmath>
#include <cstdint>
#include <cstring>

#include "example.hpp"

#ifdef __CUDACC__
#include <cuda_fp16.h>
using float16 = __half;
#else
using float16 = _Float16;
#endif

using examples::array_of, examples::check;

constexpr int side = 224, window = 7;

template <class Space>
auto network_input(const vf::array<std::uint8_t, 4, Space>& batch) {
  const auto mean = array_of<Space>({3, 1, 1}, {123.675F, 116.28F, 103.53F});
  const auto deviation = array_of<Space>({3, 1, 1}, {58.395F, 57.12F, 57.375F});

  const auto planes =
      batch | vf::region({batch.shape()[0], side, side, 3}) | vf::reversed({2}) | vf::permuted({0, 3, 1, 2});
  return vf::collect(vf::cast<float16>((planes - mean) / deviation));
}

/// From (n, channel, y, x) to (window, position in it, channel).
auto shifted_windows(const vf::view auto& x) {
  const auto [n, channels, height, width] = x.shape();
  return x | vf::circshifted({0, 0, -window / 2, -window / 2}) |
         vf::reshaped({n, channels, height / window, window, width / window, window}) |
         vf::permuted({0, 2, 4, 3, 5, 1}) | vf::reshaped({-1, window * window, channels});
}

template <class Space>
void check_on_ramp() {
  const vf::host_array<std::uint8_t, 4> batch({2, side + 6, side + 10, 3});
  for (vf::index_t k = 0; k < batch.size(); ++k) batch.data()[k] = static_cast<std::uint8_t>(k % 251);

  const auto tensor = network_input(vf::to<Space>(batch));
  const auto windows = vf::collect(shifted_windows(tensor));

  // The inverse needs no code of its own: write through the same view.
  const vf::array<float16, 4, Space> restored(tensor.shape(), vf::uninitialized);
  vf::collect_into(shifted_windows(restored), windows);

  const auto before = vf::to_host(tensor), after = vf::to_host(restored);
  check(std::memcmp(before.data(), after.data(), before.size() * sizeof(float16)) == 0);
  const float first_red = (static_cast<float>(batch(0, 3 + 3, 5 + side - 1 - 3, 0)) - 123.675F) / 58.395F;
  check(std::abs(static_cast<float>(vf::to_host(windows)(0, 0, 0)) - first_red) < 2e-3F);
}

int main(int argc, char** argv) {
  return examples::run([&]<class Space>(Space) {
    if (!examples::given_files(argc, 3)) return check_on_ramp<Space>();
    const auto tensor = network_input(vf::to<Space>(vf::load_npy<std::uint8_t, 4>(argv[1])));
    vf::save_npy(argv[2], tensor);
    vf::save_npy(argv[3], shifted_windows(tensor));
  });
}
