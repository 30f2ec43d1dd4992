// Look-ups with sums, norms, pools and changes of layout.
#include "job.hpp"

namespace {

using namespace bench;

void skin_vertices_f32(job j) {
  constexpr int vertices = 2'000'000;
  const auto offsets = j.input<float>({128, 3});
  const auto bones = j.input<int>({vertices, 4}, 128);
  const auto weights = j.input<float>({vertices, 4, 1});
  const auto rest = j.input<float>({vertices, 3});
  const auto posed = [&] { return rest + vf::reduced(vf::take(offsets, bones, 0) * weights, {1}, vf::sum); };
  j.time_view(posed, bones, weights, rest);
}

void pair_scores_f32(job j) {
  const auto users = j.input<float>({300'000, 64});
  const auto items = j.input<float>({300'000, 64});
  const auto user = j.input<int>({400'000}, 300'000);
  const auto item = j.input<int>({400'000}, 300'000);
  const auto scores = [&] { return vf::reduced(vf::take(users, user, 0) * vf::take(items, item, 0), {1}, vf::sum); };
  j.time_view(scores, vf::take(users, user, 0), vf::take(items, item, 0));
}

void blur_pool_nhwc_f32(job j) {
  const auto x = j.input<float>({32, 64, 64, 192});
  const auto taps = j.input<float>({3, 3});
  const auto pooled = [&] {
    const auto padded = vf::padded(x, {0, 1, 1, 0}, {0, 1, 1, 0}, vf::pad::reflect);
    const auto windows = padded | vf::windowed({3, 3}, {1, 2}) | vf::strided({1, 2, 2, 1, 1, 1});
    return vf::reduced(windows * taps, {4, 5}, vf::sum);
  };
  j.time_view(pooled, x);
}

void despeckle_f32(job j) {
  const auto image = j.input<float>({4000, 5000});
  const auto limited = [&] {
    const auto windows = image | vf::padded({1, 1}, {1, 1}, vf::pad::edge) | vf::windowed({3, 3});
    return vf::minimum(image, vf::reduced(windows, {2, 3}, vf::mean) + 0.25);
  };
  j.time_view(limited, image);
}

void residual_norm_f64(job j) {
  const auto u = j.input<double>({4002, 4002});
  const auto sources = j.input<double>({4000, 4000});
  const auto at = [&](int y, int x) { return vf::sliced(u, range{1 + y, 4001 + y}, range{1 + x, 4001 + x}); };
  const auto row_norms = [&] {
    const auto residual = at(1, 0) + at(-1, 0) + at(0, 1) + at(0, -1) - 4 * at(0, 0) - sources;
    return vf::sqrt(vf::reduced(residual * residual, {1}, vf::sum));
  };
  j.time_view(row_norms, u, sources);
}

void modulated_norm_f32(job j) {
  const auto x = j.input<float>({16, 1024, 1152});
  const auto scale = j.input<float>({16, 1, 1152});
  const auto shift = j.input<float>({16, 1, 1152});
  const auto modulated = [&] {
    const auto statistic = [&](const auto& op) { return vf::reduced(x, {2}, op, vf::keepdims); };
    return (x - statistic(vf::mean)) / vf::sqrt(statistic(vf::var) + 1e-6) * (1 + scale) + shift;
  };
  j.time_view(modulated, x);
}

void common_reference_f32(job j) {
  const auto probes = j.input<float>({20, 96, 30'000});
  j.time_view([&] { return probes - vf::reduced(probes, {1}, vf::mean, vf::keepdims); }, probes);
}

void mosaic_u8(job j) {
  const auto tiles = j.input<u8>({12 * 14, 360, 480, 3});
  const auto sheet = [&] {
    const auto framed = vf::padded(tiles, {0, 2, 2, 0}, {0, 2, 2, 0}, 255);
    return framed | vf::reshaped({12, 14, 364, 484, 3}) | vf::permuted({0, 2, 1, 3, 4});
  };
  j.time_view(sheet, tiles);
}

void haar_bands_f32(job j) {
  const auto image = j.input<float>({6000, 6000});
  const auto at = [&](int y, int x) { return vf::sliced(image, range{y, vf::end, 2}, range{x, vf::end, 2}); };
  const auto bands = [&] {
    const auto band = [&](float down, float across) {
      return at(0, 0) + across * at(0, 1) + down * (at(1, 0) + across * at(1, 1));
    };
    return 0.5 * vf::stacked(0, band(1, 1), band(1, -1), band(-1, 1), band(-1, -1));
  };
  j.time_view(bands, image);
}

void motion_blocks_u8(job j) {
  const auto frames = j.input<u8>({17, 2160, 3840});
  const auto changes = [&] {
    const auto from = [&](int first) { return vf::sliced(frames, range{first, first + 16}); };
    const auto blocks = vf::reshaped(vf::abs(from(1) - from(0)), {16, 135, 16, 240, 16});
    return vf::cast<int>(vf::reduced(blocks, {2, 4}, vf::sum));
  };
  j.time_view(changes, frames);
}

}  // namespace

int main() {
  RUN_JOB(skin_vertices_f32);
  RUN_JOB(pair_scores_f32);
  RUN_JOB(blur_pool_nhwc_f32);
  RUN_JOB(despeckle_f32);
  RUN_JOB(residual_norm_f64);
  RUN_JOB(modulated_norm_f32);
  RUN_JOB(common_reference_f32);
  RUN_JOB(mosaic_u8);
  RUN_JOB(haar_bands_f32);
  RUN_JOB(motion_blocks_u8);
}
