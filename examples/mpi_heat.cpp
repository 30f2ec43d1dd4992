// Usage: mpirun -n 4 mpi_heat
// Diffuses a sine wave through a periodic cube that is cut over the ranks, and checks its decay against theory.
#include <cmath>
#include <cstdio>
#include <numbers>
#include <viewfuse/mpi.hpp>
#include <viewfuse/viewfuse.hpp>

namespace vf = viewfuse;

bool decays_as_it_should() {
  constexpr int side = 48;
  constexpr int steps = 20;
  constexpr double rate = 0.1;
  constexpr double frequency = 2 * std::numbers::pi / side;
  const auto wave =
      vf::generated({side, side, side}, [](auto z, auto y, auto x) { return std::sin(frequency * double(z + y + x)); });

  vf::sharded_array<double, 3> u(MPI_COMM_WORLD, {side, side, side}, {0, 0, 1});
  vf::sharded_array<double, 3> next(MPI_COMM_WORLD, {side, side, side}, {0, 0, 1});
  vf::collect_into(u, wave);  // each rank computes its own block
  for (int step = 0; step < steps; ++step) {
    const auto along = [&](int axis) {
      return vf::circshifted(u, 1, vf::along{axis}) + vf::circshifted(u, -1, vf::along{axis});
    };
    vf::collect_into(next, u + rate * (along(0) + along(1) + along(2) - 6 * u));  // one exchange, of the faces
    std::swap(u, next);
  }

  const double decay = std::pow(1 - 6 * rate * (1 - std::cos(frequency)), steps);
  const double error = vf::max(vf::abs(u - decay * wave))();
  if (u.offset() == vf::index<3>{}) std::printf("The largest error is %g\n", error);
  return error < 1e-12;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  bool is_right = false;
  try {
    is_right = decays_as_it_should();
  } catch (const vf::error& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  MPI_Finalize();
  return is_right ? 0 : 1;
}
