// Usage: demo [FILE.npy]
//
// Collects a chain of four views over a picture or a volume, on the GPU if there is one and else on the CPU. Prints the
// plan and the bandwidth, and saves NAME-collected.npy and NAME-before-after.png in the current directory.

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>

#include <viewfuse/viewfuse.hpp>

#include "picture.hpp"

namespace {

namespace vf = viewfuse;

/// Rank 3 is a picture if its last axis is short enough to be the colour, and else a volume.
bool is_picture(const vf::index<3>& shape) { return shape[2] <= 4; }

template <class Array>
auto chain(const Array& x) {
  const auto n = x.shape();
  if constexpr (vf::rank_v<Array> == 2) {
    return x | vf::shifted({n[0] / 8, -n[1] / 16}) | vf::reversed({0}) | vf::strided({2, 1}) | vf::permuted({1, 0});
  } else {
    // Arguments are run-time values: both cases are one type and one kernel.
    const vf::index<3> axes = is_picture(n) ? vf::index<3>{1, 0, 2} : vf::index<3>{2, 0, 1};
    return x | vf::shifted({n[0] / 8, -n[1] / 16, n[2] / 32}) | vf::reversed({0}) | vf::strided({2, 1, 1}) |
           vf::permuted(axes);
  }
}

/// The mean time of `launch`, over enough calls to fill a tenth of a second. `wait` returns when they are done.
double seconds_per_call(auto launch, auto wait) {
  using clock = std::chrono::steady_clock;
  for (int calls = 1;; calls *= 2) {
    wait();
    const auto start = clock::now();
    for (int call = 0; call < calls; ++call) launch();
    wait();
    const std::chrono::duration<double> elapsed = clock::now() - start;
    if (elapsed.count() >= 0.1) return elapsed.count() / calls;
  }
}

auto collect_and_report(const auto& x, const char* processor, auto wait) {
  const auto view = chain(x);
  auto result = vf::collect(view);
  std::fputs(vf::explain(view).c_str(), stdout);

  const double seconds = seconds_per_call([&] { vf::collect_into(result, view); }, wait);
  const double bytes = 2.0 * static_cast<double>(result.size() * sizeof *result.data());
  std::printf("Collected on the %s in %.3g ms: %.1f GB/s, counting a read and a write of each result element\n",
              processor, seconds * 1e3, bytes / seconds / 1e9);
  return result;
}

template <class Array>
Array collect_on_best_processor(const Array& x) {
#ifdef __CUDACC__
  if (vf::gpu_available()) return vf::to_host(collect_and_report(vf::to_device(x), "GPU", [] { vf::synchronize(); }));
#endif
  return collect_and_report(x, "CPU", [] {});
}

double real_value(std::uint64_t bits, std::size_t bytes) {
  if (bytes == 8) return std::bit_cast<double>(bits);
  if (bytes == 4) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  // A half: moving its fields into those of a float leaves only the bias of the exponent to correct.
  if ((bits & 0x7c00) == 0x7c00) return NAN;
  return real_value((bits & 0x8000) << 16 | (bits & 0x7fff) << 13, 4) * 0x1p112;
}

/// What the bits of an element look like in a picture.
double brightness(std::uint64_t bits, vf::npy_dtype dtype) {
  using kind = vf::npy_dtype::kind_type;
  const std::size_t unused_bits = 64 - 8 * dtype.bytes;
  switch (dtype.kind) {
    case kind::real: return real_value(bits, dtype.bytes);
    case kind::complex: return std::hypot(real_value(bits, 4), real_value(bits >> 32, 4));
    case kind::signed_integer:
      return static_cast<double>(static_cast<std::int64_t>(bits << unused_bits) >> unused_bits);
    default: return static_cast<double>(bits);
  }
}

/// A volume shows its middle slice.
template <class Array>
examples::picture picture_of(const Array& x, vf::npy_dtype dtype) {
  const auto colour_at = [=](vf::index_t row, vf::index_t column) -> examples::colour {
    if constexpr (vf::rank_v<Array> == 2) {
      const double grey = brightness(x(row, column), dtype);
      return {grey, grey, grey};
    } else {
      const vf::index_t depth = x.shape()[2];
      const bool is_rgb = is_picture(x.shape()) && depth >= 3;
      const auto channel = [&](int k) { return brightness(x(row, column, is_rgb ? k : (depth - 1) / 2), dtype); };
      return {channel(0), channel(1), channel(2)};
    }
  };
  return {x.shape()[0], x.shape()[1], colour_at};
}

void run(const auto& before, vf::npy_dtype dtype, const std::string& name) {
  if (before.size() == 0) throw std::runtime_error(name + " is empty: there is nothing to show");
  const auto after = collect_on_best_processor(before);
  const std::string array_path = name + "-collected.npy", picture_path = name + "-before-after.png";
  vf::save_npy(array_path, after, dtype);
  examples::save_side_by_side(picture_path, {picture_of(before, dtype), picture_of(after, dtype)});
  std::printf("Saved %s and %s\n", array_path.c_str(), picture_path.c_str());
}

std::string stem(const std::string& path) {
  const std::string name = path.substr(path.rfind('/') + 1);
  return name.substr(0, name.rfind('.'));
}

template <class Word>
void run_on_words(const std::string& path, const vf::npy_header& header) {
  switch (header.shape.size()) {
    case 2: return run(vf::load_npy<Word, 2>(path, header.dtype), header.dtype, stem(path));
    case 3: return run(vf::load_npy<Word, 3>(path, header.dtype), header.dtype, stem(path));
    default: throw std::runtime_error(path + " has rank " + std::to_string(header.shape.size()) + ", not 2 or 3");
  }
}

/// These views only move elements, so one unsigned type serves every dtype of its size.
void run_on_file(const std::string& path) {
  const vf::npy_header header = vf::inspect_npy(path);
  switch (header.dtype.bytes) {
    case 1: return run_on_words<std::uint8_t>(path, header);
    case 2: return run_on_words<std::uint16_t>(path, header);
    case 4: return run_on_words<std::uint32_t>(path, header);
    case 8: return run_on_words<std::uint64_t>(path, header);
    default:
      throw std::runtime_error(path + " holds " + header.dtype.name() + "; the demo takes up to 8 bytes an element");
  }
}

/// A letter F over ripples, in float32. It has no symmetry, so every view of the chain shows.
void run_on_generated_picture() {
  constexpr vf::index_t side = 4096;
  vf::host_array<std::uint32_t, 2> words({side, side});
  for (vf::index_t row = 0; row < side; ++row) {
    for (vf::index_t column = 0; column < side; ++column) {
      const float y = static_cast<float>(row) / side, x = static_cast<float>(column) / side;
      const auto within = [&](float top, float bottom, float right) {
        return y > top && y < bottom && x > 0.3F && x < right;
      };
      const bool is_letter = within(0.2F, 0.8F, 0.42F) || within(0.2F, 0.32F, 0.72F) || within(0.44F, 0.56F, 0.62F);
      words(row, column) = std::bit_cast<std::uint32_t>(is_letter ? 1 : 0.4F + 0.15F * std::cos(60 * std::hypot(x, y)));
    }
  }
  run(words, vf::npy_dtype_of<float>, "demo");
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2 || (argc == 2 && argv[1][0] == '-')) throw std::runtime_error("usage: demo [FILE.npy]");
  argc == 2 ? run_on_file(argv[1]) : run_on_generated_picture();
} catch (const std::exception& error) {
  std::fprintf(stderr, "demo: %s\n", error.what());
  return 1;
}
