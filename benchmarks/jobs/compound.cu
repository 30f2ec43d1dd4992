// Short reductions, windows inside expressions, and stacks.
#include "job.hpp"

namespace {

using namespace bench;

void colour_matrix_f32(job j) {
  const auto image = j.input<float>({2160, 3840, 1, 3});
  const auto matrix = j.input<float>({3, 3});
  j.time_view([&] { return vf::reduced(image * matrix, {3}, vf::sum); }, image);
}

void halve_rgb_u8(job j) {
  const auto frames = j.input<u8>({4, 2160, 3840, 3});
  const auto halved = [&] {
    const auto squares = vf::reshaped(frames, {4, 1080, 2, 1920, 2, 3});
    return vf::cast<u8>((vf::reduced(squares, {2, 4}, vf::sum) + 2) / 4);
  };
  j.time_view(halved, frames);
}

void unit_vectors_f32(job j) {
  const auto v = j.input<float>({8'000'000, 3});
  j.time_view([&] { return v / vf::sqrt(vf::reduced(v * v, {1}, vf::sum, vf::keepdims)); }, v);
}

void pairwise_distances_f32(job j) {
  const auto rows = j.input<float>({6000, 1, 3});
  const auto columns = j.input<float>({6000, 3});
  const auto distances = [&] {
    const auto apart = rows - columns;
    return vf::sqrt(vf::reduced(apart * apart, {2}, vf::sum));
  };
  j.time_view(distances, rows, columns);
}

void cross_entropy_f32(job j) {
  const auto logits = j.input<float>({8192, 5000});
  const auto labels = j.input<int>({8192, 1}, 5000);
  const auto losses = [&] {
    const auto top = vf::reduced(logits, {1}, vf::max, vf::keepdims);
    const auto total = vf::reduced(vf::exp(logits - top), {1}, vf::sum, vf::keepdims);
    return top + vf::log(total) - vf::take_along(logits, labels, 1);
  };
  j.time_view(losses, logits);
}

void unsharp_mask_f32(job j) {
  const auto image = j.input<float>({4000, 6000});
  const auto weights = j.input<float>({5, 5});
  j.time_view([&] { return image + 1.5 * (image - vf::correlated(image, weights, vf::pad::edge)); }, image);
}

void keep_peaks_f32(job j) {
  const auto x = j.input<float>({16, 80, 128, 128});
  const auto peaks = [&] {
    const auto around = x | vf::padded({0, 0, 1, 1}, {0, 0, 1, 1}, -INFINITY) | vf::windowed({3, 3}, {2, 3});
    return vf::where(x == vf::reduced(around, {-2, -1}, vf::max), x, 0);
  };
  j.time_view(peaks, x);
}

void causal_conv_silu_f32(job j) {
  const auto x = j.input<float>({8, 1536, 2048});
  const auto weights = j.input<float>({1536, 1, 4});
  const auto activated = [&] {
    const auto past = x | vf::padded({0, 0, 3}, {0, 0, 0}) | vf::windowed({4}, {2});
    const auto y = vf::reduced(past * weights, {3}, vf::sum);
    return y / (1 + vf::exp(-y));
  };
  j.time_view(activated, x);
}

void curl_f32(job j) {
  const auto flow = j.input<float>({3, 256, 256, 256});
  const auto slope = [&](int component, int axis) {
    vf::index<3> ahead{};
    vf::index<3> behind{};
    ahead[axis] = -1;
    behind[axis] = 1;
    return vf::circshifted(vf::sliced(flow, component), ahead) - vf::circshifted(vf::sliced(flow, component), behind);
  };
  j.time_view(
      [&] { return vf::stacked(0, slope(2, 1) - slope(1, 2), slope(0, 2) - slope(2, 0), slope(1, 0) - slope(0, 1)); },
      flow);
}

void upsample_bilinear_f32(job j) {
  const auto x = j.input<float>({8, 64, 128, 128});
  const auto larger = [&] {
    const auto place = (vf::iota<float>(256) + 0.5) * 0.5 - 0.5;
    const auto low = vf::cast<int>(vf::floor(place));
    const auto right = place - vf::floor(place);
    const auto below = vf::expanded(right, 1);
    const auto at = [&](int dy, int dx) {
      return x | vf::take(low + dy, 2, vf::pad::edge) | vf::take(low + dx, 3, vf::pad::edge);
    };
    const auto row = [&](int dy) { return (1 - right) * at(dy, 0) + right * at(dy, 1); };
    return (1 - below) * row(0) + below * row(1);
  };
  j.time_view(larger, x);
}

}  // namespace

int main() {
  RUN_JOB(colour_matrix_f32);
  RUN_JOB(halve_rgb_u8);
  RUN_JOB(unit_vectors_f32);
  RUN_JOB(pairwise_distances_f32);
  RUN_JOB(cross_entropy_f32);
  RUN_JOB(unsharp_mask_f32);
  RUN_JOB(keep_peaks_f32);
  RUN_JOB(causal_conv_silu_f32);
  RUN_JOB(curl_f32);
  RUN_JOB(upsample_bilinear_f32);
}
