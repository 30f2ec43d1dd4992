// Jobs that neither backend has been tuned to.
#include "job.hpp"

namespace {

using namespace bench;

void grey_world_f32(job j) {
  const auto photos = j.input<u8>({4, 2160, 3840, 3});
  const auto balanced = [&] {
    const auto values = vf::cast<float>(photos);
    return values * (0.5 / vf::reduced(values, {1, 2}, vf::mean, vf::keepdims));
  };
  j.time_view(balanced, photos);
}

void edge_diffusion_f32(job j) {
  const auto image = j.input<float>({5000, 6000});
  const auto flux = [&](int y, int x) {
    const auto slope = vf::shifted(image, {-y, -x}, vf::pad::edge) - image;
    return slope / (1 + 4 * slope * slope);
  };
  j.time_view([&] { return image + 0.2 * (flux(1, 0) + flux(-1, 0) + flux(0, 1) + flux(0, -1)); }, image);
}

void head_norm_bf16(job j) {
  const auto queries = j.input<bf16>({4, 3072, 24, 128});
  const auto gain = j.input<float>({128});
  const auto by_heads = [&] {
    const auto q = vf::cast<float>(queries);
    const auto scaled = q / vf::sqrt(vf::reduced(q * q, {3}, vf::mean, vf::keepdims) + 1e-6) * gain;
    return vf::permuted(vf::cast<bf16>(scaled), {0, 2, 1, 3});
  };
  j.time_view(by_heads, queries);
}

void mixup_u8(job j) {
  const auto images = j.input<u8>({384, 3, 224, 224});
  const auto shares = j.input<float>({384, 1, 1, 1});
  const auto partners = j.input<int>({384}, 384);
  const auto mixed = [&] { return (shares * images + (1 - shares) * vf::take(images, partners, 0)) / 255; };
  j.time_view(mixed, images);
}

void distillation_loss_f32(job j) {
  const auto student = j.input<float>({24'000, 1000});
  const auto teacher = j.input<float>({24'000, 1000});
  const auto losses = [&] {
    const auto log_shares = [](const auto& logits) {
      return logits - vf::log(vf::reduced(vf::exp(logits), {1}, vf::sum, vf::keepdims));
    };
    const auto wanted = log_shares(teacher);
    return vf::reduced(vf::exp(wanted) * (wanted - log_shares(student)), {1}, vf::sum);
  };
  j.time_view(losses, student, teacher);
}

void neighbour_density_f32(job j) {
  constexpr int particles = 1'000'000;
  const auto places = j.input<float>({particles, 3});
  const auto own = vf::expanded(vf::iota<int>(particles), 1);
  const auto neighbours = j.given((own + vf::iota<int>(24) * 29 + 1) % particles);
  const auto densities = [&] {
    const auto apart = vf::take(places, neighbours, 0) - vf::expanded(places, 1);
    return vf::reduced(vf::exp(-vf::reduced(apart * apart, {2}, vf::sum)), {1}, vf::sum);
  };
  j.time_view(densities, places, neighbours);
}

void coarse_correction_f64(job j) {
  const auto fine = j.input<double>({240, 240, 240});
  const auto coarse = j.input<double>({120, 120, 120});
  const auto corrected = [&] {
    const auto spread = vf::repeated(coarse, {2, 2, 2});
    return fine + 0.5 * (spread + vf::shifted(spread, {-1, -1, -1}, vf::pad::edge));
  };
  j.time_view(corrected, fine, coarse);
}

void chroma_plane_u8(job j) {
  const auto frames = j.input<u8>({6, 2160, 3840, 3});
  const auto plane = [&] {
    const auto colour = [&](int k) { return vf::sliced(frames, vf::all, vf::all, vf::all, k); };
    const auto blue = vf::reshaped(128 * colour(2) - 43 * colour(0) - 85 * colour(1), {6, 1080, 2, 1920, 2});
    return vf::cast<u8>((vf::reduced(blue, {2, 4}, vf::sum) + 128 * 1024) / 1024);
  };
  j.time_view(plane, frames);
}

void sorted_candidates_f32(job j) {
  const auto boxes = j.input<float>({64, 100'000, 4});
  const auto order = j.input<int>({64, 100'000, 1}, 100'000);
  const auto scales = j.input<float>({64, 1, 4});
  j.time_view([&] { return vf::take_along(boxes, order, 1) * scales; }, boxes, order);
}

void drawdown_f32(job j) {
  const auto prices = j.input<float>({3000, 10'000});
  const auto falls = [&] {
    const auto recent = prices | vf::padded({0, 23}, {0, 0}, vf::pad::edge) | vf::windowed({24}, {1});
    return vf::reduced(recent, {2}, vf::max) - prices;
  };
  j.time_view(falls, prices);
}

}  // namespace

int main() {
  RUN_JOB(grey_world_f32);
  RUN_JOB(edge_diffusion_f32);
  RUN_JOB(head_norm_bf16);
  RUN_JOB(mixup_u8);
  RUN_JOB(distillation_loss_f32);
  RUN_JOB(neighbour_density_f32);
  RUN_JOB(coarse_correction_f64);
  RUN_JOB(chroma_plane_u8);
  RUN_JOB(sorted_candidates_f32);
  RUN_JOB(drawdown_f32);
}
