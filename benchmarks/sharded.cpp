// Times jobs on a sharded cube of floats, on two ranks, for sharded.py. "raw" sends as many bytes in one message, and
// copies a block.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <vector>
#include <viewfuse/mpi.hpp>
#include <viewfuse/viewfuse.hpp>

namespace vf = viewfuse;

namespace {

int bytes_sent = 0;

double median_seconds(const auto& work) {
  std::vector<double> times(7);
  for (double& time : times) {
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    work();
    MPI_Barrier(MPI_COMM_WORLD);
    time = MPI_Wtime() - start;
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void run(int side, int rank) {
  using cube = vf::sharded_array<float, 3>;
  const cube a(MPI_COMM_WORLD, {side, side, side}, {2, 1, 1});
  const cube b(MPI_COMM_WORLD, a.shape(), {2, 1, 1});
  const cube across(MPI_COMM_WORLD, a.shape(), {1, 2, 1});
  const auto received = vf::collect(a.local());
  vf::collect_into(a, vf::generated(a.shape(), [](auto i, auto j, auto k) { return float(i + 2 * j + 3 * k); }));

  const auto time = [&](const char* job, const cube& destination, const auto& v) {
    const double ours = median_seconds([&] {
      bytes_sent = 0;
      vf::collect_into(destination, v);
    });
    const double raw = median_seconds([&] {
      MPI_Sendrecv(a.local().data(), bytes_sent, MPI_BYTE, 1 - rank, 0, received.data(), bytes_sent, MPI_BYTE, 1 - rank,
                   0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      std::memcpy(b.local().data(), a.local().data(), a.local().size() * sizeof(float));
    });
    if (rank == 0) std::printf("%s\traw\t%.2f\n%s\tviewfuse\t%.2f\n", job, raw * 1e3, job, ours * 1e3);
  };
  const auto rolled = [&](int amount, int axis) { return vf::circshifted(a, amount, vf::along{axis}); };
  time("redistribute", across, a);
  time("roll", b, vf::circshifted(a, {7, 5, 3}));
  time("flip", b, vf::reversed(a));
  time("chain", b, a | vf::circshifted({7, 5, 3}) | vf::reversed({1}) | vf::permuted({2, 0, 1}));
  time("stencil", b, rolled(1, 0) + rolled(-1, 0) + rolled(1, 1) + rolled(-1, 1) + rolled(1, 2) + rolled(-1, 2));
}

}  // namespace

extern "C" int MPI_Isend(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                         MPI_Request* request) {
  bytes_sent += count;
  return PMPI_Isend(data, count, type, peer, tag, comm, request);
}

int main(int argc, char** argv) try {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  run(argc > 1 ? std::stoi(argv[1]) : 400, rank);
  MPI_Finalize();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
