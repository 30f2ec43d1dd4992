// More jobs from several fields.
#include "job.hpp"

namespace {

using namespace bench;

void separable_blur_f32(job j) {
  const auto image = j.input<float>({2160, 3840});
  const auto taps = j.input<float>({9});
  const auto blurred = [&] {
    const auto across = vf::correlated(image, vf::expanded(taps, 0), vf::pad::edge);
    return vf::correlated(across, vf::expanded(taps, 1), vf::pad::edge);
  };
  j.time_view(blurred, image);
}

void local_threshold_u8(job j) {
  const auto page = j.input<u8>({3508, 2480});
  const auto ink = [&] {
    const auto around = page | vf::padded({7, 7}, {7, 7}, vf::pad::edge) | vf::windowed({15, 15});
    return vf::cast<u8>(225 * page < vf::cast<int>(vf::reduced(around, {2, 3}, vf::sum)));
  };
  j.time_view(ink, page);
}

void alpha_blend_u8(job j) {
  const auto front = j.input<u8>({2160, 3840, 4});
  const auto back = j.input<u8>({2160, 3840, 3});
  const auto blended = [&] {
    const auto alpha = vf::sliced(front, vf::all, vf::all, range{3, 4});
    return vf::cast<u8>((vf::sliced(front, vf::all, vf::all, range{0, 3}) * alpha + back * (255 - alpha)) / 255);
  };
  j.time_view(blended, front, back);
}

void unit_rows_f32(job j) {
  const auto x = j.input<float>({100'000, 384});
  j.time_view([&] { return x / vf::maximum(vf::sqrt(vf::reduced(x * x, {1}, vf::sum, vf::keepdims)), 1e-12); }, x);
}

void minmax_columns_f32(job j) {
  const auto table = j.input<float>({500'000, 48});
  const auto scaled = [&] {
    const auto low = vf::reduced(table, {0}, vf::min);
    return (table - low) / (vf::reduced(table, {0}, vf::max) - low);
  };
  j.time_view(scaled, table);
}

void nearest_centre_f32(job j) {
  const auto points = j.input<float>({200'000, 1, 32});
  const auto centres = j.input<float>({8, 32});
  const auto distances = [&] {
    const auto apart = points - centres;
    return vf::reduced(vf::reduced(apart * apart, {2}, vf::sum), {1}, vf::min);
  };
  j.time_view(distances, points);
}

void divergence_f64(job j) {
  constexpr index_t n = 200;
  const auto u = j.input<float>({n + 1, n, n});
  const auto v = j.input<float>({n, n + 1, n});
  const auto w = j.input<float>({n, n, n + 1});
  constexpr range before{0, n};
  constexpr range after{1, n + 1};
  const auto divergence = [&] {
    const auto du = vf::cast<double>(vf::sliced(u, after)) - vf::sliced(u, before);
    const auto dv = vf::cast<double>(vf::sliced(v, vf::all, after)) - vf::sliced(v, vf::all, before);
    const auto dw = vf::cast<double>(vf::sliced(w, vf::all, vf::all, after)) - vf::sliced(w, vf::all, vf::all, before);
    return (du + dv + dw) * 200;
  };
  j.time_view(divergence, u, v, w);
}

void pixel_shuffle_relu_f32(job j) {
  const auto x = j.input<float>({4, 64 * 4, 135, 240});
  const auto larger = [&] {
    return vf::maximum(x, 0) | vf::reshaped({4, 64, 2, 2, 135, 240}) | vf::permuted({0, 1, 4, 2, 5, 3}) |
           vf::reshaped({4, 64, 270, 480});
  };
  j.time_view(larger, x);
}

void masked_mean_f32(job j) {
  const auto states = j.input<float>({128, 512, 768});
  const auto mask = j.input<u8>({128, 512, 1}, 2);
  const auto pooled = [&] {
    return vf::reduced(states * mask, {1}, vf::sum) / vf::cast<float>(vf::reduced(mask, {1}, vf::sum));
  };
  j.time_view(pooled, states);
}

void upwind_step_f32(job j) {
  const auto c = j.input<float>({4000, 4000});
  const auto u = j.input<float>({4000, 4000});
  const auto v = j.input<float>({4000, 4000});
  const auto carried = [&](const auto& speed, int y, int x) {
    return speed * vf::where(speed > 0, c - vf::circshifted(c, {y, x}), vf::circshifted(c, {-y, -x}) - c);
  };
  j.time_view([&] { return c - 0.25 * (carried(u, 0, 1) + carried(v, 1, 0)); }, c, u, v);
}

}  // namespace

int main() {
  RUN_JOB(separable_blur_f32);
  RUN_JOB(local_threshold_u8);
  RUN_JOB(alpha_blend_u8);
  RUN_JOB(unit_rows_f32);
  RUN_JOB(minmax_columns_f32);
  RUN_JOB(nearest_centre_f32);
  RUN_JOB(divergence_f64);
  RUN_JOB(pixel_shuffle_relu_f32);
  RUN_JOB(masked_mean_f32);
  RUN_JOB(upwind_step_f32);
}
