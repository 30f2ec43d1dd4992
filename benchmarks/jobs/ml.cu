// Steps of neural networks.
#include "job.hpp"

namespace {

using namespace bench;

constexpr index_t head = 128;

void rope_split_heads_bf16(job j) {
  constexpr index_t tokens = 4096;
  constexpr index_t heads = 32;
  const auto qkv = j.input<bf16>({2, tokens, 3 * heads * head});
  const auto cos = j.input<float>({tokens, head});
  const auto sin = j.input<float>({tokens, head});
  const auto queries = [&] {
    return qkv | vf::reshaped({2, tokens, 3, heads, head}) | vf::sliced(vf::all, vf::all, 0, vf::all, vf::all) |
           vf::permuted({0, 2, 1, 3});
  };
  const auto rotated = [&] {
    const auto q = vf::cast<float>(queries());
    const auto half = [&](index_t first) {
      return vf::sliced(q, vf::all, vf::all, vf::all, range{first, first + head / 2});
    };
    return vf::cast<bf16>(q * cos + vf::concatenated(-1, -half(head / 2), half(0)) * sin);
  };
  j.time_view(rotated, queries(), cos, sin);
}

void paged_kv_gather_bf16(job j) {
  const auto cache = j.input<bf16>({4096, 16, 8, head});
  const auto table = j.given(vf::reshaped(vf::iota<int>(4096) * 1237 % 4096, {16, 256}));
  const auto gathered = [&] {
    return vf::take(cache, table, 0) | vf::reshaped({16, -1, 8, head}) | vf::permuted({0, 2, 1, 3});
  };
  j.time_view(gathered, cache);
}

void kv_append_bf16(job j) {
  const auto token = j.input<bf16>({64, 8 * head});
  const auto cache = j.input<bf16>({64, 8, 512, head});
  j.time(cache, 2 * bytes_in(token), [&](vf::stream on) {
    vf::collect_into(vf::sliced(cache, vf::all, vf::all, 77, vf::all), vf::reshaped(token, {64, 8, head}), on);
  });
}

void softmax_rows_f32(job j) {
  const auto x = j.input<float>({32'768, 1024});
  const auto softmax = [&] {
    const auto e = vf::exp(x - vf::reduced(x, {1}, vf::max, vf::keepdims));
    return e / vf::reduced(e, {1}, vf::sum, vf::keepdims);
  };
  j.time_view(softmax, x);
}

void layernorm_rows_bf16(job j) {
  const auto in = j.input<bf16>({2048, 4096});
  const auto gain = j.input<float>({4096});
  const auto bias = j.input<float>({4096});
  const auto normalised = [&] {
    const auto x = vf::cast<float>(in);
    const auto centred = x - vf::reduced(x, {1}, vf::mean, vf::keepdims);
    const auto variance = vf::reduced(centred * centred, {1}, vf::mean, vf::keepdims);
    return vf::cast<bf16>(centred / vf::sqrt(variance + 1e-5) * gain + bias);
  };
  j.time_view(normalised, in);
}

void im2col3x3_f32(job j) {
  const auto x = j.input<float>({32, 64, 56, 56});
  const auto columns = [&] {
    return x | vf::padded({0, 0, 1, 1}, {0, 0, 1, 1}) | vf::windowed({3, 3}, {2, 3}) |
           vf::permuted({0, 1, 4, 5, 2, 3}) | vf::reshaped({32, 64 * 9, 56 * 56});
  };
  j.time_view(columns, x);
}

void argmax_logits_f32(job j) {
  const auto logits = j.input<float>({64, 128'256});
  j.time_view([&] { return vf::reduced(logits, {1}, vf::argmax); }, logits);
}

}  // namespace

int main() {
  RUN_JOB(rope_split_heads_bf16);
  RUN_JOB(paged_kv_gather_bf16);
  RUN_JOB(kv_append_bf16);
  RUN_JOB(softmax_rows_f32);
  RUN_JOB(layernorm_rows_bf16);
  RUN_JOB(im2col3x3_f32);
  RUN_JOB(argmax_logits_f32);
}
