// Jobs from several fields.
#include "job.hpp"

namespace {

using namespace bench;

void bias_gelu_f32(job j) {
  const auto in = j.input<float>({8192, 3072});
  const auto bias = j.input<float>({3072});
  const auto gelu = [&] {
    const auto x = in + bias;
    return 0.5 * x * (1 + vf::tanh(0.7978845608 * (x + 0.044715 * x * x * x)));
  };
  j.time_view(gelu, in);
}

void rmsnorm_f32(job j) {
  const auto x = j.input<float>({32'768, 768});
  const auto gain = j.input<float>({768});
  j.time_view([&] { return x / vf::sqrt(vf::reduced(x * x, {1}, vf::mean, vf::keepdims) + 1e-6) * gain; }, x);
}

void batchnorm_nchw_f32(job j) {
  const auto x = j.input<float>({64, 96, 56, 56});
  const auto statistic = [&](const auto& op) { return vf::reduced(x, {0, 2, 3}, op, vf::keepdims); };
  j.time_view([&] { return (x - statistic(vf::mean)) / vf::sqrt(statistic(vf::var) + 1e-5); }, x);
}

void avgpool2x2_nhwc_f32(job j) {
  const auto x = j.input<float>({32, 112, 112, 96});
  j.time_view([&] { return x | vf::reshaped({32, 56, 2, 56, 2, 96}) | vf::reduced({2, 4}, vf::mean); }, x);
}

void embed_tokens_f32(job j) {
  const auto table = j.input<float>({50'257, 768});
  const auto tokens = j.input<int>({32, 1024}, 50'257);
  const auto positions = j.input<float>({1024, 768});
  j.time_view([&] { return vf::take(table, tokens, 0) + positions; }, vf::take(table, tokens, 0), positions);
}

void filter7x7_f32(job j) {
  const auto image = j.input<float>({2160, 3840});
  const auto weights = j.input<float>({7, 7});
  j.time_view([&] { return vf::correlated(image, weights, vf::pad::edge); }, image);
}

void dilate9x9_u8(job j) {
  const auto image = j.input<u8>({2160, 3840});
  j.time_view([&] { return image | vf::padded({4, 4}, {4, 4}) | vf::windowed({9, 9}) | vf::reduced({2, 3}, vf::max); },
              image);
}

void rgb_to_grey_u8(job j) {
  const auto image = j.input<u8>({2160, 3840, 3});
  const auto colour = [&](int k) { return vf::cast<float>(vf::sliced(image, vf::all, vf::all, k)); };
  j.time_view([&] { return vf::cast<u8>(0.299 * colour(0) + 0.587 * colour(1) + 0.114 * colour(2) + 0.5); }, image);
}

void life_step_u8(job j) {
  const auto world = j.input<u8>({8192, 8192}, 2);
  const auto row = [&](int y) {
    return vf::circshifted(world, {y, -1}) + vf::circshifted(world, {y, 0}) + vf::circshifted(world, {y, 1});
  };
  const auto next = [&] {
    const auto nine = row(-1) + row(0) + row(1);
    return vf::cast<u8>(nine == 3 || (nine == 4 && world == 1));
  };
  j.time_view(next, world);
}

void gradient_magnitude_f32(job j) {
  const auto x = j.input<float>({5000, 5000});
  const auto slope = [&](int y, int across) {
    return vf::shifted(x, {-y, -across}, vf::pad::edge) - vf::shifted(x, {y, across}, vf::pad::edge);
  };
  j.time_view([&] { return 0.5 * vf::hypot(slope(1, 0), slope(0, 1)); }, x);
}

}  // namespace

int main() {
  RUN_JOB(bias_gelu_f32);
  RUN_JOB(rmsnorm_f32);
  RUN_JOB(batchnorm_nchw_f32);
  RUN_JOB(avgpool2x2_nhwc_f32);
  RUN_JOB(embed_tokens_f32);
  RUN_JOB(filter7x7_f32);
  RUN_JOB(dilate9x9_u8);
  RUN_JOB(rgb_to_grey_u8);
  RUN_JOB(life_step_u8);
  RUN_JOB(gradient_magnitude_f32);
}
