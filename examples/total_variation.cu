// Usage: total_variation [NOISY.npy OUTPUT.npy]
//
// Total-variation denoising of a float32 picture in [0, 1], by Chambolle's projection. The gradient, the divergence
// and the norm that tests convergence are views, and are never stored.

#include <cmath>
#include <random>

#include <viewfuse/reduce.hpp>

#include "example.hpp"

constexpr float weight = 0.1F;      // more is smoother
constexpr float tolerance = 1e-4F;  // on the root mean square change of a step
constexpr int most_steps = 500;

/// Moves the dual field along the gradient, and keeps its length within `weight`.
struct ascend {
  VF_HOST_DEVICE auto operator()(float py, float px, float here, float below, float right) const {
    constexpr float rate = 0.25F;
    const float dy = below - here, dx = right - here;
    const float scale = 1 + rate / weight * std::sqrt(dy * dy + dx * dx);
    return cuda::std::tuple<float, float>((py + rate * dy) / scale, (px + rate * dx) / scale);
  }
};

struct square {
  VF_HOST_DEVICE float operator()(float x) const { return x * x; }
};

template <class Space>
auto denoised(const vf::array<float, 2, Space>& noisy) {
  const vf::array<float, 2, Space> py(noisy.shape()), px(noisy.shape());
  auto u = vf::collect(noisy);

  const auto below = vf::shifted(u, {-1, 0}, vf::pad::edge), right = vf::shifted(u, {0, -1}, vf::pad::edge);
  const auto next = noisy + (py - vf::shifted(py, {1, 0})) + (px - vf::shifted(px, {0, 1}));
  for (int step = 0; step < most_steps; ++step) {
    vf::collect_into(vf::zipped(py, px), vf::mapped(py, px, u, below, right, ascend{}));
    const float change = vf::to_host(vf::sum(vf::mapped(next - u, square{})))();
    vf::collect_into(u, next);
    if (change <= tolerance * tolerance * static_cast<float>(u.size())) return u;
  }
  throw std::runtime_error("the denoising did not converge");
}

/// Most of the noise goes, and the edge stays sharp.
template <class Space>
void check_on_noisy_edge() {
  constexpr int side = 48;
  const auto clean = [](int x) { return x < side / 2 ? 0.2F : 0.8F; };
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): the check is repeatable
  std::normal_distribution<float> noise(0, 0.1F);
  const vf::host_array<float, 2> noisy({side, side});
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) noisy(y, x) = clean(x) + noise(random);
  }

  const auto result = vf::to_host(denoised(vf::to<Space>(noisy)));

  float error_before = 0, error_after = 0;
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      error_before += square{}(noisy(y, x) - clean(x));
      error_after += square{}(result(y, x) - clean(x));
    }
  }
  examples::check(error_after < error_before / 10);
}

int main(int argc, char** argv) {
  return examples::run([&]<class Space>(Space) {
    if (!examples::given_files(argc, 2)) return check_on_noisy_edge<Space>();
    vf::save_npy(argv[2], denoised(vf::to<Space>(vf::load_npy<float, 2>(argv[1]))));
  });
}
