// Jobs of ten unrelated kinds.
#include "job.hpp"

namespace {

using namespace bench;

void harris_response_f32(job j) {
  const auto dx = j.input<float>({2160, 3840});
  const auto dy = j.input<float>({2160, 3840});
  const auto summed = [](const auto& product) {
    return product | vf::padded({1, 1}, {1, 1}) | vf::windowed({3, 3}) | vf::reduced({2, 3}, vf::sum);
  };
  const auto response = [&] {
    const auto xx = summed(dx * dx);
    const auto yy = summed(dy * dy);
    const auto xy = summed(dx * dy);
    return xx * yy - xy * xy - 0.04 * (xx + yy) * (xx + yy);
  };
  j.time_view(response, dx, dy);
}

void chroma_key_u8(job j) {
  const auto front = j.input<u8>({2160, 3840, 3});
  const auto back = j.input<u8>({2160, 3840, 3});
  const auto key = j.input<u8>({3});
  const auto keyed = [&] {
    return vf::where(vf::reduced(vf::abs(front - key), {2}, vf::sum, vf::keepdims) < 200, back, front);
  };
  j.time_view(keyed, front, back);
}

void shallow_water_f32(job j) {
  const auto height = j.input<float>({3000, 3000});
  const auto u = j.input<float>({3000, 3000});
  const auto v = j.input<float>({3000, 3000});
  const auto slope = [](const auto& x, int y, int across) {
    return vf::circshifted(x, {-y, -across}) - vf::circshifted(x, {y, across});
  };
  const auto next = [&] {
    return vf::stacked(0, height - 0.1 * (slope(u, 0, 1) + slope(v, 1, 0)), u - 0.1 * slope(height, 0, 1),
                       v - 0.1 * slope(height, 1, 0));
  };
  j.time_view(next, height, u, v);
}

void repeat_heads_bf16(job j) {
  const auto keys = j.input<bf16>({4, 4096, 8, 128});
  j.time_view([&] { return keys | vf::permuted({0, 2, 1, 3}) | vf::repeated({1, 4, 1, 1}); }, keys);
}

void cosine_rows_f32(job j) {
  const auto a = j.input<float>({60'000, 512});
  const auto b = j.input<float>({60'000, 512});
  const auto dot = [](const auto& x, const auto& y) { return vf::reduced(x * y, {1}, vf::sum); };
  j.time_view([&] { return dot(a, b) / vf::sqrt(dot(a, a) * dot(b, b)); }, a, b);
}

void bin_volume_f32(job j) {
  const auto volume = j.input<float>({300, 402, 402});
  j.time_view([&] { return volume | vf::reshaped({100, 3, 134, 3, 134, 3}) | vf::reduced({1, 3, 5}, vf::mean); },
              volume);
}

void sinograms_f64(job j) {
  const auto counts = j.input<u8>({360, 400, 512});
  const auto dark = j.input<float>({400, 512});
  const auto flat = j.input<float>({400, 512});
  const auto absorbed = [&] { return -vf::log((counts + 2 - dark) / (flat + 260 - dark)) | vf::permuted({1, 0, 2}); };
  j.time_view(absorbed, counts, dark, flat);
}

void dropout_residual_bf16(job j) {
  const auto x = j.input<bf16>({8192, 4096});
  const auto residual = j.input<bf16>({8192, 4096});
  const auto kept = j.input<u8>({8192, 4096}, 2);
  const auto summed = [&] { return vf::cast<bf16>(vf::where(kept == 1, vf::cast<float>(x) * 2, 0) + residual); };
  j.time_view(summed, x, residual, kept);
}

void edge_lengths_f32(job j) {
  constexpr int vertices = 500'000;
  const auto places = j.input<float>({vertices, 3});
  const auto from = j.given(vf::iota<int>(12 * vertices) / 12);
  const auto to = j.given((vf::iota<int>(12 * vertices) / 12 + vf::iota<int>(12 * vertices) % 12 * 37) % vertices);
  const auto lengths = [&] {
    const auto apart = vf::take(places, to, 0) - vf::take(places, from, 0);
    return vf::sqrt(vf::reduced(apart * apart, {1}, vf::sum));
  };
  j.time_view(lengths, places, from, to);
}

void spectrogram_frames_f32(job j) {
  const auto sound = j.input<float>({32, 480'000});
  const auto taper = j.input<float>({400});
  j.time_view([&] { return (sound | vf::windowed({400}, {1}) | vf::strided({1, 160, 1})) * taper; }, sound);
}

}  // namespace

int main() {
  RUN_JOB(harris_response_f32);
  RUN_JOB(chroma_key_u8);
  RUN_JOB(shallow_water_f32);
  RUN_JOB(repeat_heads_bf16);
  RUN_JOB(cosine_rows_f32);
  RUN_JOB(bin_volume_f32);
  RUN_JOB(sinograms_f64);
  RUN_JOB(dropout_residual_bf16);
  RUN_JOB(edge_lengths_f32);
  RUN_JOB(spectrogram_frames_f32);
}
