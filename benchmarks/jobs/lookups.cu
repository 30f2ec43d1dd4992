// Jobs that look up short rows, or reduce the rows that they look up.
#include "job.hpp"

namespace {

using namespace bench;

void embedding_bag_f32(job j) {
  const auto table = j.input<float>({200'000, 128});
  const auto bags = j.input<int>({16'384, 20}, 200'000);
  j.time_view([&] { return table | vf::take(bags, 0) | vf::reduced({1}, vf::mean); }, vf::take(table, bags, 0), bags);
}

void combine_experts_bf16(job j) {
  const auto outputs = j.input<bf16>({16'384, 4096});
  const auto slots = j.given(vf::reshaped(vf::iota<int>(16'384) * 4099 % 16'384, {8192, 2}));
  const auto gates = j.input<float>({8192, 2, 1});
  j.time_view([&] { return vf::cast<bf16>(vf::reduced(vf::take(outputs, slots, 0) * gates, {1}, vf::sum)); }, outputs);
}

void smooth_mesh_f32(job j) {
  constexpr int vertices = 2'000'000;
  const auto places = j.input<float>({vertices, 3});
  const auto neighbours = j.given((vf::expanded(vf::iota<int>(vertices), 1) + vf::iota<int>(6) * 11) % vertices);
  const auto smoothed = [&] {
    return 0.5 * places + 0.5 * vf::reduced(vf::take(places, neighbours, 0), {1}, vf::mean);
  };
  j.time_view(smoothed, places, neighbours);
}

void palette_u8(job j) {
  const auto colours = j.input<u8>({256, 3});
  const auto image = j.input<u8>({4320, 7680});
  j.time_view([&] { return vf::take(colours, image, 0); }, image);
}

void remap_rgb_u8(job j) {
  const auto pixels = j.input<u8>({2160 * 3840, 3});
  const auto row = vf::expanded(vf::iota<int>(2160), 1) * 7 / 8 + vf::iota<int>(3840) / 16;
  const auto map = j.given(row * 3840 + vf::iota<int>(3840) * 7 / 8);
  const auto remapped = [&] { return vf::cast<u8>((vf::take(pixels, map, 0) + vf::take(pixels, map + 1, 0) + 1) / 2); };
  j.time_view(remapped, pixels, map);
}

}  // namespace

int main() {
  RUN_JOB(embedding_bag_f32);
  RUN_JOB(combine_experts_bf16);
  RUN_JOB(smooth_mesh_f32);
  RUN_JOB(palette_u8);
  RUN_JOB(remap_rgb_u8);
}
