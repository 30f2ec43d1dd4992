// Image processing, mostly on one 1080p frame of bytes.
#include "job.hpp"

namespace {

using namespace bench;

constexpr index_t height = 1080;
constexpr index_t width = 1920;

void nv12_to_planar_rgb(job j) {
  const auto frame = j.input<u8>({height * 3 / 2, width});
  const auto chroma = [&](int k) {
    return vf::cast<float>(frame | vf::sliced(range{height, vf::end}, range{k, vf::end, 2}) | vf::repeated({2, 2})) -
           128;
  };
  const auto rgb = [&] {
    const auto y = vf::cast<float>(vf::sliced(frame, range{0, height}, vf::all));
    const auto u = chroma(0);
    const auto v = chroma(1);
    const auto planes = vf::stacked(0, y + 1.402 * v, y - 0.344 * u - 0.714 * v, y + 1.772 * u);
    return vf::cast<u8>(vf::clip(planes + 0.5, 0, 255));
  };
  j.time_view(rgb, frame);
}

void bayer_bilinear(job j) {
  const auto raw = j.input<u8>({height, width});
  const auto at = [&](int y, int x) { return vf::shifted(raw, {-y, -x}, vf::pad::reflect); };
  const auto rgb = [&] {
    const auto odd_row = vf::expanded(vf::iota<int>(height), 1) % 2 == 1;
    const auto odd_column = vf::iota<int>(width) % 2 == 1;
    const auto own = vf::cast<int>(raw);
    const auto across = (at(0, -1) + at(0, 1)) / 2;
    const auto down = (at(-1, 0) + at(1, 0)) / 2;
    const auto sides = (at(0, -1) + at(0, 1) + at(-1, 0) + at(1, 0)) / 4;
    const auto corners = (at(-1, -1) + at(-1, 1) + at(1, -1) + at(1, 1)) / 4;
    const auto red = vf::where(odd_row, vf::where(odd_column, corners, down), vf::where(odd_column, across, own));
    const auto green = vf::where(odd_row == odd_column, sides, own);
    const auto blue = vf::where(odd_row, vf::where(odd_column, own, across), vf::where(odd_column, down, corners));
    return vf::cast<u8>(vf::stacked(-1, red, green, blue));
  };
  j.time_view(rgb, raw);
}

void sobel_u8(job j) {
  const auto image = j.input<u8>({height, width});
  const auto at = [&](int y, int x) { return vf::shifted(image, {-y, -x}, vf::pad::edge); };
  const auto edges = [&] {
    const auto across = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1);
    const auto down = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1);
    return vf::cast<u8>(vf::minimum(vf::abs(across) + vf::abs(down), 255));
  };
  j.time_view(edges, image);
}

void box5x5_rgb_u8(job j) {
  const auto image = j.input<u8>({height, width, 3});
  const auto blurred = [&] {
    const auto windows = image | vf::padded({2, 2, 0}, {2, 2, 0}, vf::pad::reflect) | vf::windowed({5, 5}, {0, 1});
    return vf::cast<u8>(vf::reduced(windows, {-2, -1}, vf::sum) / 25);
  };
  j.time_view(blurred, image);
}

void resize_bilinear_rgb_u8(job j) {
  const auto image = j.input<u8>({height, width, 3});
  const auto smaller = [&] {
    const auto y = (vf::iota<float>(720) + 0.5) * 1.5 - 0.5;
    const auto x = (vf::iota<float>(1280) + 0.5) * 1.5 - 0.5;
    const auto below = vf::reshaped(y - vf::floor(y), {-1, 1, 1});
    const auto right = vf::reshaped(x - vf::floor(x), {-1, 1});
    const auto at = [&](int dy, int dx) {
      return image | vf::take(vf::cast<int>(y) + dy, 0, vf::pad::edge) |
             vf::take(vf::cast<int>(x) + dx, 1, vf::pad::edge);
    };
    const auto row = [&](int dy) { return (1 - right) * at(dy, 0) + right * at(dy, 1); };
    return vf::cast<u8>((1 - below) * row(0) + below * row(1) + 0.5);
  };
  j.time_view(smaller, image);
}

void rot90_rgb_u8(job j) {
  const auto image = j.input<u8>({height, width, 3});
  j.time_view([&] { return image | vf::reversed({1}) | vf::permuted({1, 0, 2}); }, image);
}

void maxpool3x3s2_f32(job j) {
  const auto x = j.input<float>({64, 64, 112, 112});
  const auto pooled = [&] {
    return x | vf::padded({0, 0, 1, 1}, {0, 0, 1, 1}, -INFINITY) | vf::windowed({3, 3}, {2, 3}) |
           vf::strided({1, 1, 2, 2, 1, 1}) | vf::reduced({-2, -1}, vf::max);
  };
  j.time_view(pooled, x);
}

}  // namespace

int main() {
  RUN_JOB(nv12_to_planar_rgb);
  RUN_JOB(bayer_bilinear);
  RUN_JOB(sobel_u8);
  RUN_JOB(box5x5_rgb_u8);
  RUN_JOB(resize_bilinear_rgb_u8);
  RUN_JOB(rot90_rgb_u8);
  RUN_JOB(maxpool3x3s2_f32);
}
