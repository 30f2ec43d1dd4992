// Each view that the workload lists do not use.
#include "feature.hpp"

namespace {

using namespace bench;

struct roll {
  index_t shift;
  index_t extent;
  VF_HOST_DEVICE auto operator()(auto i) const {
    i[2] = (i[2] + extent - shift) % extent;
    return i;
  }
};

struct shear {
  index_t width;
  VF_HOST_DEVICE auto operator()(auto i) const {
    i[2] = (i[2] + i[1]) % width;
    return i;
  }
};

struct ramp {
  VF_HOST_DEVICE float operator()(index_t i, index_t j, index_t k) const {
    return static_cast<float>(static_cast<int>(i + 2 * j + 3 * k));
  }
};

void run_shapes(const array<float, 3>& x) {
  const index_t all = bytes_in(x);
  run_view("reshaped", x | vf::reversed({1}) | vf::reshaped({-1, 50}), all);
  run_view("reshaped_permuted", x | vf::permuted({0, 2, 1}) | vf::reshaped({60, -1}), all);
  run_view("reshaped_inside", x | vf::reversed({1}) | vf::reshaped({60, 40, 25, 1100}) | vf::permuted({0, 2, 1, 3}),
           all);
  run_view("expanded_squeezed", x | vf::expanded(1) | vf::reversed({2}) | vf::squeezed(1), all);
  const auto plane = random_array<float>({1000, 1100});
  run_view("broadcast", vf::broadcast(plane, x.shape()), bytes_in(plane));
  const auto part = random_array<float>({60, 500, 550});
  run_view("tiled", vf::tiled(part, {1, 2, 2}), bytes_in(part));
  run_view("repeated", vf::repeated(part, {1, 2, 2}), bytes_in(part));
  const auto blocks = random_array<float>({40, 40, 250'000});
  run_view("diagonal", blocks | vf::diagonal(0, 0, 1) | vf::permuted, bytes_in(blocks) / 40);
  const auto image = random_array<float>({2700, 2700});
  run_view("windowed", vf::windowed(image, {3, 3}), bytes_in(image));
  const auto other = random_array<float>({60, 500, 550});
  run_view("concatenated", vf::concatenated(2, part, other), 2 * bytes_in(part));
  run_view("stacked", vf::stacked(0, part, other), 2 * bytes_in(part));
  run_view("stacked_last", vf::stacked(-1, part, other), 2 * bytes_in(part));
}

void run_borders(const array<float, 3>& x) {
  const index_t all = bytes_in(x);
  run_view("padded_constant", vf::padded(x, {0, 3, 5}, {0, 4, 6}, 1), all);
  run_view("padded_edge", vf::padded(x, {0, 3, 5}, {0, 4, 6}, vf::pad::edge), all);
  run_view("padded_symmetric", vf::padded(x, {0, 3, 5}, {0, 4, 6}, vf::pad::symmetric), all);
  run_view("padded_wrap", vf::padded(x, {0, 3, 5}, {0, 4, 6}, vf::pad::wrap), all);
  run_view("shifted_reflect", vf::shifted(x, 7, vf::along{2}, vf::pad::reflect), all);
  const auto rgb = random_array<u8>({40, 1080, 1920, 3});
  run_view("padded_channels", vf::padded(rgb, {0, 0, 0, 0}, {0, 0, 0, 1}, 255), bytes_in(rgb));
  run_view("region", vf::region(x, {60, 900, 1200}), all / 10 * 9);
}

void run_indices(const array<float, 3>& x) {
  const index_t all = bytes_in(x);
  const auto order = vf::collect(vf::iota<int>(1000) * 377 % 1000 + array<int, 0>());
  run_view("take_rows", vf::take(x, order, 1), all);
  run_view("shift_each_row", vf::circshifted(x, vf::expanded(order, 1), vf::along{2}), all);
  const auto drift = vf::sliced(order, vf::range{0, 60}, vf::newaxis, vf::newaxis);
  run_view("shift_each_frame", x | vf::circshifted(drift, vf::along{1}) | vf::circshifted(drift, vf::along{2}), all);
  run_view("circshifted", vf::circshifted(x, {0, 0, 37}), all);
  run_view("rule_like_circshifted", vf::remapped(x, x.shape(), roll{37, 1100}), all);
  run_view("rule_shear", vf::remapped(x, x.shape(), shear{1100}), all);
}

void run_values(const array<float, 3>& x) {
  const index_t all = bytes_in(x);
  const auto y = vf::collect(vf::reversed(x));
  run_view("arithmetic", x * 2 + y, 2 * all);
  run_view("row_broadcast", x - random_array<float>({1100}), all);
  run_view("where", vf::where(x > 500, x, y), 2 * all);
  run_view("sqrt", vf::sqrt(x), all);
  run_view("generated", vf::generated(x.shape(), ramp{}) + x, all);
  run_assignment("two_destinations", vf::zipped(y, array<float, 3>(x.shape())), vf::zipped(x + 1, x * 2), all);
}

template <class T>
void run_stencil(const std::string& name, index_t height, index_t width) {
  const auto x = random_array<T>({height, width});
  const auto around =
      vf::shifted(x, {1, 0}) + vf::shifted(x, {-1, 0}) + vf::shifted(x, {0, 1}) + vf::shifted(x, {0, -1});
  run_view(name, vf::cast<T>(around - 4 * x), bytes_in(x));
}

}  // namespace

int main() {
  const auto x = random_array<float>({60, 1000, 1100});
  run_shapes(x);
  run_borders(x);
  run_indices(x);
  run_values(x);
  run_stencil<float>("five_point", 7000, 9000);
  run_stencil<float>("five_point_odd_width", 7000, 9001);
  run_stencil<u8>("five_point_u8", 14000, 18000);
}
