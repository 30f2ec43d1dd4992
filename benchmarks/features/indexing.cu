// Scans, scatters, masks and gathers along an axis, beside a copy that moves as many bytes as they read and write.
// Their results are checked by tests/indexing_test.cu.
#include <viewfuse/compress.hpp>
#include <viewfuse/scan.hpp>
#include <viewfuse/scatter.hpp>

#include "feature.hpp"

int main() {
  using namespace bench;
  const auto run = [](const std::string& name, index_t bytes, const auto& work) {
    report_copy(name, bytes);
    report(name, "viewfuse", work);
  };
  constexpr index_t rows = 40'000;
  constexpr index_t columns = 1000;
  constexpr index_t large_prime = 7919;
  const auto x = random_array<float>({rows, columns});
  const auto y = vf::collect(x);
  const auto order = vf::to<space>(vf::iota(rows) * large_prime % rows);
  const auto each = vf::to<space>(vf::cast<int>(vf::iota(x.size()) * large_prime % columns) | vf::reshaped(x.shape()));
  const auto half = vf::collect(each % 2 == 0);
  const index_t all = bytes_in(x);

  run("cumsum_axis_0", 2 * all, [&] { vf::cumsum(x, 0); });
  run("cumsum_axis_1", 2 * all, [&] { vf::cumsum(x, 1); });
  run("scatter_rows", 2 * all, [&] { vf::scatter(y, order, 0, x); });
  run("scatter_add_rows", 3 * all, [&] { vf::scatter(y, order, 0, x, vf::sum); });
  run("compress_rows", all, [&] { vf::compress(x, order % 2 == 0, 0); });
  run("nonzero", bytes_in(half) + 2 * all, [&] { vf::nonzero(half); });
  run("take_along_axis_1", 3 * all, [&] { vf::collect_into(y, vf::take_along(x, each, 1)); });
}
