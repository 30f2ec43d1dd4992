// Usage: lattice_boltzmann [INPUT.npy OUTPUT.npy]
//
// 1000 steps of a D2Q9 lattice-Boltzmann fluid in a periodic box. The files hold float32 populations (9, y, x).
// Streaming moves each of the nine planes its own way, in one kernel.

#include <cmath>
#include <numbers>

#include <viewfuse/reduce.hpp>

#include "example.hpp"

using examples::array_of;

constexpr int steps = 1000;
constexpr float relaxation = 1.9F;

struct direction {
  int y, x;
  float weight;
};

template <class Space>
vf::array<direction, 3, Space> d2q9() {
  constexpr float rest = 4.F / 9, straight = 1.F / 9, slant = 1.F / 36;
  return array_of<Space, direction>({9, 1, 1}, {{0, 0, rest},
                                                {0, 1, straight},
                                                {1, 0, straight},
                                                {0, -1, straight},
                                                {-1, 0, straight},
                                                {1, 1, slant},
                                                {1, -1, slant},
                                                {-1, -1, slant},
                                                {-1, 1, slant}});
}

/// The density and the momentum of a cell.
struct moments {
  float density, y, x;
};

struct moments_of {
  VF_HOST_DEVICE moments operator()(float f, direction c) const {
    return {f, f * static_cast<float>(c.y), f * static_cast<float>(c.x)};
  }
};

struct add_moments {
  VF_HOST_DEVICE moments operator()(moments a, moments b) const {
    return {a.density + b.density, a.y + b.y, a.x + b.x};
  }
};

VF_HOST_DEVICE float equilibrium(direction c, moments m) {
  const float uy = m.y / m.density, ux = m.x / m.density;
  const float along = static_cast<float>(c.y) * uy + static_cast<float>(c.x) * ux;
  return c.weight * m.density * (1 + 3 * along + 4.5F * along * along - 1.5F * (uy * uy + ux * ux));
}

struct collide {
  VF_HOST_DEVICE float operator()(float f, direction c, moments m) const {
    return f + relaxation * (equilibrium(c, m) - f);
  }
};

template <class Space>
void advance(const vf::array<float, 3, Space>& f) {
  const auto c = d2q9<Space>();
  const vf::array<float, 3, Space> arrived(f.shape(), vf::uninitialized);

  const auto streamed = f | vf::circshifted(vf::field(c, &direction::y), vf::along{1}) |
                        vf::circshifted(vf::field(c, &direction::x), vf::along{2});
  for (int step = 0; step < steps; ++step) {
    vf::collect_into(arrived, streamed);
    const auto cells = vf::reduce(vf::mapped(arrived, c, moments_of{}), {0}, moments{}, add_moments{});
    vf::collect_into(f, vf::mapped(arrived, c, cells, collide{}));
  }
}

/// A shear wave decays at the rate that the viscosity sets.
template <class Space>
void check_on_shear_wave() {
  constexpr int height = 64, width = 4;
  constexpr float speed = 0.05F, wavenumber = 2 * std::numbers::pi_v<float> / height;
  const auto c = d2q9<vf::host>();
  const vf::host_array<float, 3> start({9, height, width});
  for (int q = 0; q < 9; ++q) {
    for (int y = 0; y < height; ++y) {
      const moments flow{1, 0, speed * std::cos(wavenumber * static_cast<float>(y))};
      std::fill_n(&start(q, y, 0), width, equilibrium(c(q, 0, 0), flow));
    }
  }

  const auto f = vf::to<Space>(start);
  advance(f);

  const auto end = vf::to_host(f);
  moments crest{};
  for (int q = 0; q < 9; ++q) crest = add_moments{}(crest, moments_of{}(end(q, 0, 0), c(q, 0, 0)));
  constexpr float viscosity = (1 / relaxation - 0.5F) / 3;
  examples::check(std::abs(crest.x / (speed * std::exp(-viscosity * wavenumber * wavenumber * steps)) - 1) < 0.005F);
  examples::check(std::abs(crest.density - 1) < 1e-4F);
}

int main(int argc, char** argv) {
  return examples::run([&]<class Space>(Space) {
    if (!examples::given_files(argc, 2)) return check_on_shear_wave<Space>();
    const auto f = vf::to<Space>(vf::load_npy<float, 3>(argv[1]));
    advance(f);
    vf::save_npy(argv[2], f);
  });
}
