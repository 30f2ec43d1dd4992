// Usage: fourier_filter [FRAMES.npy DRIFT.npy OUTPUT.npy]
//
// Undoes the drift of each frame of a film, then low-passes and halves the frames in Fourier space. All that happens
// between two FFTs is one kernel. FRAMES is float32 (frame, y, x), and DRIFT is int32 (frame, 2), in pixels.

#include "example.hpp"

#ifdef __CUDACC__
#include <cufft.h>

#include <cmath>
#include <cuda/std/complex>
#include <numbers>

using complex = cuda::std::complex<float>;

void check_cufft(cufftResult status) {
  if (status != CUFFT_SUCCESS) throw std::runtime_error("cuFFT failed with status " + std::to_string(status));
}

void transform_frames(const vf::device_array<complex, 3>& frames, int direction) {
  const auto [count, height, width] = frames.shape();
  std::array<long long, 2> extents{height, width};
  cufftHandle plan = 0;
  std::size_t work_bytes = 0;
  check_cufft(cufftCreate(&plan));
  check_cufft(
      cufftMakePlanMany64(plan, 2, extents.data(), nullptr, 1, 0, nullptr, 1, 0, CUFFT_C2C, count, &work_bytes));
  auto* const data = reinterpret_cast<cufftComplex*>(frames.data());
  check_cufft(cufftExecC2C(plan, data, data, direction));
  vf::synchronize();  // the plan owns the work area
  check_cufft(cufftDestroy(plan));
}

/// The ellipse that just fits in a centred spectrum.
struct pupil {
  vf::index_t half_height, half_width;
  VF_HOST_DEVICE float operator()(vf::index_t row, vf::index_t column) const {
    const auto y = (row - half_height) * half_width, x = (column - half_width) * half_height;
    const auto radius = half_height * half_width;
    return y * y + x * x < radius * radius ? 1 : 0;
  }
};

auto filtered(const vf::device_array<float, 3>& frames, const vf::device_array<int, 2>& drift) {
  const auto [count, height, width] = frames.shape();
  const auto undo_drift = [&](int k) {
    return vf::circshifted(-vf::sliced(drift, vf::all, k, vf::newaxis, vf::newaxis), vf::along{1 + k});
  };
  const auto centre = vf::fftshifted({1, 2});
  const auto uncentre = vf::ifftshifted({1, 2});

  const auto spectrum = vf::collect(frames | undo_drift(0) | undo_drift(1) | uncentre | vf::cast<complex>);
  transform_frames(spectrum, CUFFT_FORWARD);

  const auto cropped = spectrum | centre | vf::region({count, height / 2, width / 2});
  const auto aperture = vf::generated({height / 2, width / 2}, pupil{height / 4, width / 4});
  const auto halved = vf::collect((cropped * aperture) | uncentre);
  transform_frames(halved, CUFFT_INVERSE);

  return vf::collect(vf::real(halved | centre) / (height * width));
}

/// Of two drifting waves, only the slow one is left, and it stands still.
void check_on_waves() {
  constexpr int count = 3, side = 32;
  const auto wave = [](int cycles, int position) { return std::cos(2 * std::numbers::pi * cycles * position / side); };
  const vf::host_array<float, 3> frames({count, side, side});
  const vf::host_array<int, 2> drift({count, 2});
  for (int k = 0; k < count; ++k) {
    drift(k, 0) = 2 * k;
    drift(k, 1) = -5 * k;
    for (int y = 0; y < side; ++y) {
      for (int x = 0; x < side; ++x) frames(k, y, x) = static_cast<float>(wave(2, x + y + 3 * k) + wave(11, x));
    }
  }
  const auto result = vf::to_host(filtered(vf::to_device(frames), vf::to_device(drift)));
  for (int k = 0; k < count; ++k) {
    for (int y = 0; y < side / 2; ++y) {
      for (int x = 0; x < side / 2; ++x) examples::check(std::abs(result(k, y, x) - wave(2, 2 * (x + y))) < 1e-4);
    }
  }
}

int main(int argc, char** argv) {
  if (!vf::gpu_available()) return examples::skip_without_gpu();
  return examples::run([&](auto /*space*/) {
    if (!examples::given_files(argc, 3)) return check_on_waves();
    const auto frames = vf::to_device(vf::load_npy<float, 3>(argv[1]));
    vf::save_npy(argv[3], filtered(frames, vf::to_device(vf::load_npy<int, 2>(argv[2]))));
  });
}
#else
int main() { return examples::skip_without_gpu(); }
#endif
