// Simulation and signal processing.
#include "job.hpp"

namespace {

using namespace bench;

constexpr index_t cells = 256;
constexpr index_t ghosts = 4;
constexpr index_t side = cells + 2 * ghosts;

void wave25_ghosted(job j) {
  const auto u = j.input<float>({side, side, side});
  const auto old = j.input<float>({side, side, side});
  const auto speed = j.input<float>({cells, cells, cells});
  const auto next = j.input<float>({side, side, side});
  const auto inside = [](const auto& a, int z = 0, int y = 0, int x = 0) {
    const auto moved = [](int by) { return range{ghosts + by, ghosts + cells + by}; };
    return vf::sliced(a, moved(z), moved(y), moved(x));
  };
  const auto ring = [&](int k) {
    return inside(u, k) + inside(u, -k) + inside(u, 0, k) + inside(u, 0, -k) + inside(u, 0, 0, k) + inside(u, 0, 0, -k);
  };
  j.time(next, bytes_in(u) + 3 * bytes_in(speed), [&](vf::stream on) {
    const auto laplacian =
        -205.0 / 24 * inside(u) + 1.6 * ring(1) - 0.2 * ring(2) + 8.0 / 315 * ring(3) - 1.0 / 560 * ring(4);
    vf::collect_into(inside(next), 2 * inside(u) - inside(old) + speed * laplacian, on);
  });
}

void ghost_update_6_faces(job j) {
  const auto u = j.input<float>({side, side, side});
  j.time(u, 8 * (u.size() - cells * cells * cells), [&](vf::stream on) {
    const auto wrap = [&](const auto& face) {
      vf::collect_into(face(range{0, ghosts}), face(range{cells, cells + ghosts}), on);
      vf::collect_into(face(range{cells + ghosts, side}), face(range{ghosts, 2 * ghosts}), on);
    };
    wrap([&](range r) { return vf::sliced(u, r, vf::all, vf::all); });
    wrap([&](range r) { return vf::sliced(u, vf::all, r, vf::all); });
    wrap([&](range r) { return vf::sliced(u, vf::all, vf::all, r); });
  });
}

void cross_power_c64(job j) {
  const auto a = j.input<complex>({4096, 2049});
  const auto b = j.input<complex>({4096, 2049});
  const auto spectrum = [&] {
    const auto product = a * vf::conj(b);
    return product / (vf::abs(product) + 1e-6);
  };
  j.time_view(spectrum, a, b);
}

void rolling_mean_32(job j) {
  const auto x = j.input<float>({64, 65'536});
  j.time_view([&] { return x | vf::windowed({32}, {1}) | vf::reduced({-1}, vf::mean); }, x);
}

struct particle {
  float x, y, z, vx, vy, vz, mass, charge;
};
constexpr index_t particles = 4'500'000;

void particle_drift_fields(job j) {
  const auto p = j.input<particle>({particles});
  const auto field = [&](auto member) { return vf::field(p, member); };
  const auto moved = [&](auto place, auto speed) { return field(place) + 1e-3F * field(speed); };
  j.time(p, 2 * bytes_in(p), [&](vf::stream on) {
    vf::collect_into(vf::zipped(field(&particle::x), field(&particle::y), field(&particle::z)),
                     vf::zipped(moved(&particle::x, &particle::vx), moved(&particle::y, &particle::vy),
                                moved(&particle::z, &particle::vz)),
                     on);
  });
}

void particle_gather(job j) {
  const auto p = j.input<particle>({particles});
  const auto order = j.input<int>({particles}, particles);
  j.time_view([&] { return vf::take(p, order, 0); }, p, order);
}

}  // namespace

int main() {
  RUN_JOB(wave25_ghosted);
  RUN_JOB(ghost_update_6_faces);
  RUN_JOB(cross_power_c64);
  RUN_JOB(rolling_mean_32);
  RUN_JOB(particle_drift_fields);
  RUN_JOB(particle_gather);
}
