// Works on a file that need not fit in memory.
#include <cstdio>
#include <viewfuse/reduce.hpp>
#include <viewfuse/viewfuse.hpp>

namespace vf = viewfuse;

int main() try {
  vf::save_npy("scan.npy", vf::generated({50, 200, 300}, [](auto z, auto y, auto x) { return short(z + 2 * y + x); }));

  const auto scan = vf::open_npy<short, 3>("scan.npy");  // reads only the header
  const auto frame = vf::collect(vf::sliced(scan, 7));   // reads only that frame
  const auto above_floor = scan - vf::reduced(scan, {0}, vf::min);
  const auto report = [](double done) { std::printf("%3.0f%%\n", 100 * done); };
  vf::save_npy("turned.npy", above_floor | vf::permuted({1, 0, 2}), vf::memory_limit{4 << 20}, report);

  vf::visit_npy<4>("turned.npy", vf::as_one_of<short, int>, [](const auto& x, const vf::npy_header& header) {
    vf::save_npy("turned.npy", vf::reversed(x), vf::npy_rank{header.shape.size()});
  });

  const bool is_right = frame(10, 20) == 47 && vf::open_npy<int, 3>("turned.npy")(5, 0, 5) == 49;
  std::remove("scan.npy");
  std::remove("turned.npy");
  return is_right ? 0 : 1;
} catch (const vf::error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
