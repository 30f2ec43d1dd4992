// Steps of neural networks and of image processing.
#include "job.hpp"

namespace {

using namespace bench;

void groupnorm_silu_f32(job j) {
  const auto x = j.input<float>({16, 320, 64, 64});
  const auto gain = j.input<float>({320, 1, 1});
  const auto bias = j.input<float>({320, 1, 1});
  const auto activated = [&] {
    const auto groups = vf::reshaped(x, {16, 32, -1});
    const auto statistic = [&](const auto& op) { return vf::reduced(groups, {2}, op, vf::keepdims); };
    const auto normalised = (groups - statistic(vf::mean)) / vf::sqrt(statistic(vf::var) + 1e-5);
    const auto y = vf::reshaped(normalised, x.shape()) * gain + bias;
    return y / (1 + vf::exp(-y));
  };
  j.time_view(activated, x);
}

void logsumexp_rows_bf16(job j) {
  const auto logits = j.input<bf16>({2048, 32'000});
  const auto totals = [&] {
    const auto x = vf::cast<float>(logits);
    const auto top = vf::reduced(x, {1}, vf::max, vf::keepdims);
    return top + vf::log(vf::reduced(vf::exp(x - top), {1}, vf::sum, vf::keepdims));
  };
  j.time_view(totals, logits);
}

void swiglu_bf16(job j) {
  const auto both = j.input<bf16>({4096, 2 * 5504});
  const auto gated = [&] {
    const auto gate = vf::cast<float>(vf::sliced(both, vf::all, range{0, 5504}));
    const auto up = vf::cast<float>(vf::sliced(both, vf::all, range{5504, vf::end}));
    return vf::cast<bf16>(gate / (1 + vf::exp(-gate)) * up);
  };
  j.time_view(gated, both);
}

void dequantise_blocks_i8(job j) {
  const auto weights = j.input<std::int8_t>({8192, 8192});
  const auto scales = j.input<float>({8192, 128});
  j.time_view([&] { return vf::cast<bf16>(weights * vf::repeated(scales, {1, 64})); }, weights, scales);
}

void upsample_add_f32(job j) {
  const auto coarse = j.input<float>({8, 256, 50, 68});
  const auto lateral = j.input<float>({8, 256, 100, 136});
  j.time_view([&] { return lateral + vf::repeated(coarse, {1, 1, 2, 2}); }, coarse, lateral);
}

void sharpen_rgb_u8(job j) {
  const auto image = j.input<u8>({2160, 3840, 3});
  const auto at = [&](int y, int x) { return vf::shifted(image, {y, x, 0}, vf::pad::edge); };
  j.time_view([&] { return vf::cast<u8>(vf::clip(5 * image - at(1, 0) - at(-1, 0) - at(0, 1) - at(0, -1), 0, 255)); },
              image);
}

void restrict_grid_f32(job j) {
  const auto fine = j.input<float>({8193, 8193});
  const auto at = [&](int y, int x) { return vf::sliced(fine, range{2 + y, 8191 + y, 2}, range{2 + x, 8191 + x, 2}); };
  const auto coarse = [&] {
    const auto sides = at(0, 1) + at(0, -1) + at(1, 0) + at(-1, 0);
    return (4 * at(0, 0) + 2 * sides + at(1, 1) + at(1, -1) + at(-1, 1) + at(-1, -1)) / 16;
  };
  j.time_view(coarse, fine);
}

void tone_curve_u8(job j) {
  const auto frames = j.input<u8>({4, 2160, 3840, 3});
  const auto curve = j.input<u8>({256});
  j.time_view([&] { return vf::take(curve, frames, 0); }, frames);
}

void depthwise3x3_nhwc_f32(job j) {
  const auto x = j.input<float>({32, 56, 56, 144});
  const auto weights = j.input<float>({144, 3, 3});
  const auto convolved = [&] {
    const auto windows = x | vf::padded({0, 1, 1, 0}, {0, 1, 1, 0}) | vf::windowed({3, 3}, {1, 2});
    return vf::reduced(windows * weights, {4, 5}, vf::sum);
  };
  j.time_view(convolved, x);
}

void crop_normalise_u8(job j) {
  const auto images = j.input<u8>({256, 256, 256, 3});
  const auto mean = j.input<float>({3, 1, 1});
  const auto scale = j.input<float>({3, 1, 1});
  const auto planes = [&] {
    return images | vf::sliced(vf::all, range{13, 237}, range{7, 231}, vf::all) | vf::permuted({0, 3, 1, 2});
  };
  j.time_view([&] { return (planes() - mean) * scale; }, planes());
}

}  // namespace

int main() {
  RUN_JOB(groupnorm_silu_f32);
  RUN_JOB(logsumexp_rows_bf16);
  RUN_JOB(swiglu_bf16);
  RUN_JOB(dequantise_blocks_i8);
  RUN_JOB(upsample_add_f32);
  RUN_JOB(sharpen_rgb_u8);
  RUN_JOB(restrict_grid_f32);
  RUN_JOB(tone_curve_u8);
  RUN_JOB(depthwise3x3_nhwc_f32);
  RUN_JOB(crop_normalise_u8);
}
