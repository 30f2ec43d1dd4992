// Usage: mpirun -n 4 mpi_transposes
// A Fourier transform of a volume that is cut into pencils. Each rank transforms its own rows, and then the axes turn.
#include <complex>
#include <cstdio>
#include <numbers>
#include <vector>
#include <viewfuse/mpi.hpp>
#include <viewfuse/viewfuse.hpp>

namespace vf = viewfuse;
using complex = std::complex<double>;

complex turned_by(vf::index_t numerator, vf::index_t denominator) {
  return std::polar(1.0, 2 * std::numbers::pi * static_cast<double>(numerator) / static_cast<double>(denominator));
}

/// The plain sum that defines the transform. A block is dense, so FFTW could take its place.
void transform_rows(const vf::host_array<complex, 3>& block) {
  const vf::index_t n = block.shape()[2];
  for (complex* row = block.data(); row != block.data() + block.size(); row += n) {
    const std::vector<complex> given(row, row + n);
    for (vf::index_t k = 0; k < n; ++k) {
      row[k] = 0;
      for (vf::index_t j = 0; j < n; ++j) row[k] += given[j] * turned_by(-j * k, n);
    }
  }
}

bool finds_the_wave() {
  vf::sharded_array<complex, 3> a(MPI_COMM_WORLD, {10, 12, 15}, {0, 0, 1});
  vf::collect_into(a, vf::generated(a.shape(), [](auto z, auto y, auto x) {
                     return turned_by(3 * z, 10) * turned_by(5 * y, 12) * turned_by(7 * x, 15);
                   }));

  for (int turn = 0; turn < 3; ++turn) {
    transform_rows(a.local());
    a = vf::collect(a | vf::permuted({2, 0, 1}));  // one exchange, and the last axis is whole again
  }

  auto spectrum = vf::gather(a);
  spectrum(3, 5, 7) -= static_cast<double>(a.size());
  return vf::max(vf::abs(spectrum))() < 1e-9;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  bool is_right = false;
  try {
    is_right = finds_the_wave();
  } catch (const vf::error& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  MPI_Finalize();
  return is_right ? 0 : 1;
}
