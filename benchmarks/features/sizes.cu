// One chain from a few kilobytes up, chains of two depths, misaligned memory, and the cost of a call.
#include "feature.hpp"

namespace {

using namespace bench;

auto four_views(const vf::view auto& x) {
  return x | vf::shifted({1, -1, 1}) | vf::reversed({0, 2}) | vf::circshifted({0, 3, 0}) | vf::permuted({2, 0, 1});
}

#ifndef __CUDACC__
/// Makes a plan, as the first call on a new shape does.
void only_plan(const auto& destination, const auto& source) {
  const auto job = vf::detail::make_job<space>(destination, source);
  const auto plan = vf::detail::plan_on_cpu(job, vf::detail::outline(job), {});
  asm volatile("" : : "r"(&plan) : "memory");
}
#endif

void run_size(index_t side) {
  const auto x = random_array<float>({side, side, side});
  const auto y = vf::collect(four_views(x));
  const std::string name = "cube_of_" + std::to_string(side);
  check(name, y, vf::adapt(four_views(x)));
  report_copy(name, 2 * bytes_in(x));
  report_collects(name, y, [&] { return four_views(x); });
#ifdef __CUDACC__
  if (side == 32) report(name, "empty-launch", [] { for_each_index(1, [] __device__(index_t) {}); });
#else
  if (side == 8) report(name, "viewfuse-planning", [&] { only_plan(y, four_views(x)); });
#endif
}

template <class T>
void run_depths(const std::string& element, index_t side) {
  const auto x = random_array<T>({side, side + 2, side + 4});
  // Four of these shift each axis by its own amount, and turn the axes once.
  const auto turn = vf::circshifted({1, 2, 3}) | vf::reversed | vf::permuted({1, 2, 0}) | vf::reversed;
  const auto deep = x | turn | turn | turn | turn;  // NOLINT(misc-redundant-expression)
  const auto shallow = x | vf::circshifted({7, 8, 9}) | vf::permuted({1, 2, 0});
  check("depth_16_" + element, deep, vf::adapt(shallow));
  run_view("depth_2_" + element, shallow, bytes_in(x));
  run_view("depth_16_" + element, deep, bytes_in(x));
}

void run_awkward_shapes() {
  const auto points = random_array<float>({20'000'003, 3});
  run_view("points_reversed", vf::reversed(points, {1}), bytes_in(points));
  run_view("points_to_planes", vf::permuted(points), bytes_in(points));
  const auto planes = random_array<float>({3, 20'000'003});
  run_view("planes_to_points", vf::permuted(planes), bytes_in(planes));
  const auto square = random_array<float>({8192, 8193});
  const auto askew = vf::sliced(square, vf::all, vf::range{1, vf::end});
  run_assignment("misaligned", vf::sliced(array<float, 2>({8192, 8195}), vf::all, vf::range{3, vf::end}),
                 vf::permuted(askew), bytes_in(askew));
}

}  // namespace

int main() {
  for (const index_t side : {8, 10, 16, 32, 48, 64, 100, 128, 200, 256, 512, 1000}) run_size(side);
  if constexpr (std::same_as<space, vf::device>) run_size(1640);  // past 2^32 elements
  run_depths<u8>("u8", 700);
  run_depths<float>("f32", 430);
  run_awkward_shapes();
}
