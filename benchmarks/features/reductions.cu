// Reductions, beside a copy that moves as many bytes as they read and write.
#include <viewfuse/reduce.hpp>

#include "feature.hpp"

namespace {

using namespace bench;

struct add {
  VF_HOST_DEVICE double operator()(double a, double b) const { return a + b; }
};

/// Checks that `whole` of the result is what a plain loop over the source gives.
template <class Reduce, class Whole>
void run_reduction(const std::string& name, index_t bytes_read, const Reduce& reduce, const Whole& whole,
                   double expected) {
  const auto result = reduce();
  const double found = whole(vf::to_host(result));
  if (std::abs(found - expected) > 1e-6 * expected)
    throw vf::error(name + ": " + std::to_string(found) + " is not " + std::to_string(expected));
  report_copy(name, bytes_read + bytes_in(result));
  report(name, "viewfuse", reduce);
}

constexpr auto total = [](const auto& x) { return std::accumulate(x.data(), x.data() + x.size(), 0.0); };
constexpr auto largest = [](const auto& x) { return *std::max_element(x.data(), x.data() + x.size()); };
constexpr auto smallest = [](const auto& x) { return *std::min_element(x.data(), x.data() + x.size()); };

}  // namespace

int main() {
  const auto x = random_array<float>({120, 1000, 1100});
  const auto on_host = vf::to_host(x);
  const double sum = total(on_host);
  const index_t all = bytes_in(x);
  run_reduction("sum", all, [&] { return vf::sum(x); }, total, sum);
  run_reduction("sum_axis_0", all, [&] { return vf::sum(x, {0}); }, total, sum);
  run_reduction("sum_axis_1", all, [&] { return vf::sum(x, {1}); }, total, sum);
  run_reduction("sum_axis_2", all, [&] { return vf::sum(x, {2}); }, total, sum);
  run_reduction("sum_axes_0_2", all, [&] { return vf::sum(x, {0, 2}); }, total, sum);
  run_reduction(
      "sum_of_chain", all,
      [&] { return vf::sum(x | vf::circshifted({3, 5, 7}) | vf::permuted({2, 0, 1}) | vf::reversed); }, total, sum);
  run_reduction("min", all, [&] { return vf::min(x); }, smallest, smallest(on_host));
  run_reduction("max_axis_1", all, [&] { return vf::max(x, {1}); }, largest, largest(on_host));
  run_reduction("reduce", all, [&] { return vf::reduce(x, 0.0, add{}); }, total, sum);
  for (const index_t width : {3, 20, 100}) {
    const auto rows = vf::reshaped(x, {-1, width});
    const std::string suffix = "_of_" + std::to_string(width);
    run_reduction("sum_columns" + suffix, all, [&] { return vf::sum(rows, {0}); }, total, sum);
    run_reduction("sum_rows" + suffix, all, [&] { return vf::sum(rows, {1}); }, total, sum);
  }
  for (const index_t side : {10, 32, 100, 1000}) {
    const auto cube = random_array<float>({side, side, side});
    const double cube_sum = total(vf::to_host(cube));
    const std::string suffix = "_cube_of_" + std::to_string(side);
    run_reduction("sum" + suffix, bytes_in(cube), [&] { return vf::sum(cube); }, total, cube_sum);
    run_reduction("sum_axis_1" + suffix, bytes_in(cube), [&] { return vf::sum(cube, {1}); }, total, cube_sum);
  }
}
