// Usage: demo [FILE.npy]
//
// Collects a chain of four views over a file of up to six axes, on the GPU if there is one and else on the CPU. Prints
// the plan and the bandwidth, and saves NAME-collected.npy and NAME-before-after.png in the current directory. A large
// file goes from disk to disk instead, with a progress bar.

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

/// Larger files are not loaded.
constexpr std::size_t most_bytes_loaded = 256 << 20;

/// Every file is viewed with this many axes. Its own are the last.
constexpr std::size_t most_axes = 6;

/// Three axes are a picture if the last is short enough to be the colour.
bool has_colours(const auto& shape, std::size_t own_axes) { return own_axes == 3 && shape.back() <= 4; }

/// Arguments are run-time values: a picture and a volume are one type and one kernel.
template <vf::view V>
auto chain(const V& x, std::size_t own_axes) {
  constexpr std::size_t rank = vf::rank_v<V>;
  constexpr vf::index<most_axes> divisors{8, -16, 32, -64, 128, -256};
  const std::size_t first = rank - std::max<std::size_t>(own_axes, 1);
  vf::index<rank> shifts{};
  vf::index<rank> steps{};
  vf::index<rank> axes{};
  for (std::size_t k = 0; k < rank; ++k) {
    shifts[k] = k < first ? 0 : x.shape()[k] / divisors[k - first];
    steps[k] = k == first ? 2 : 1;
    axes[k] = static_cast<vf::index_t>(k);
  }
  const auto turned_end = axes.end() - (has_colours(x.shape(), own_axes) ? 1 : 0);
  std::rotate(axes.begin() + first, turned_end - 1, turned_end);
  return x | vf::shifted(shifts) | vf::reversed({first}) | vf::strided(steps) | vf::permuted(axes);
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

auto collect_and_report(const auto& view, const char* processor, auto wait) {
  auto result = vf::collect(view);
  std::fputs(vf::explain(view).c_str(), stdout);

  const double seconds = seconds_per_call([&] { vf::collect_into(result, view); }, wait);
  const double bytes = 2.0 * static_cast<double>(result.size() * sizeof *result.data());
  std::printf("Collected on the %s in %.3g ms: %.1f GB/s, counting a read and a write of each result element\n",
              processor, seconds * 1e3, bytes / seconds / 1e9);
  return result;
}

template <class Array>
Array collect_on_best_processor(const Array& x, std::size_t own_axes) {
#ifdef __CUDACC__
  if (vf::gpu_available())
    return vf::to_host(collect_and_report(chain(vf::to_device(x), own_axes), "GPU", [] { vf::synchronize(); }));
#endif
  return collect_and_report(chain(x, own_axes), "CPU", [] {});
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

double brightness(const vf::index<2, std::uint64_t>& parts, vf::npy_dtype /*complex128*/) {
  return std::hypot(real_value(parts[0], 8), real_value(parts[1], 8));
}

/// Shows a file's first two axes, at the middle of any others. It reads only the elements that are shown.
template <vf::view V>
examples::picture picture_of(const V& x, const vf::npy_header& header) {
  const std::size_t own_axes = header.shape.size();
  const std::size_t down = vf::rank_v<V> - std::max<std::size_t>(own_axes, 2);
  const bool is_rgb = has_colours(x.shape(), own_axes) && x.shape().back() >= 3;
  const auto colour_at = [=, dtype = header.dtype](vf::index_t row, vf::index_t column) {
    auto i = x.shape();
    for (vf::index_t& position : i) position = (position - 1) / 2;
    i[down] = row;
    i[down + 1] = column;
    examples::colour found{};
    for (int channel = 0; channel < 3; ++channel) {
      if (is_rgb) i.back() = channel;
      found[channel] = brightness(x(i), dtype);
    }
    return found;
  };
  return {x.shape()[down], x.shape()[down + 1], colour_at};
}

void show_progress(double done) {
  constexpr int width = 50;
  const std::string bar(static_cast<std::size_t>(done * width), '#');
  std::fprintf(stderr, "\r[%-*s] %3.0f%%%s", width, bar.c_str(), 100 * done, done < 1 ? "" : "\n");
}

std::string stem(const std::string& path) {
  const std::string name = path.substr(path.rfind('/') + 1);
  return name.substr(0, name.rfind('.'));
}

/// These views only move elements, so one type serves every dtype of its size.
void run_on_file(const std::string& path) {
  const std::string name = stem(path);
  const std::string array_path = name + "-collected.npy";
  const std::string picture_path = name + "-before-after.png";
  vf::visit_npy<most_axes>(path, vf::as_bits, [&]<class V>(const V& before, const vf::npy_header& header) {
    const std::size_t own_axes = header.shape.size();
    if (before.size() == 0) throw std::runtime_error(name + " is empty: there is nothing to show");
    if (before.size() * header.dtype.bytes > most_bytes_loaded) {
      vf::save_npy(array_path, chain(before, own_axes), header.dtype, vf::npy_rank{own_axes}, show_progress);
    } else {
      const auto after = collect_on_best_processor(vf::collect(before), own_axes);
      vf::save_npy(array_path, after, header.dtype, vf::npy_rank{own_axes});
    }
    vf::visit_npy<most_axes>(array_path, vf::as_bits, [&](const auto& after, const vf::npy_header& /*alike*/) {
      examples::save_side_by_side(picture_path, {picture_of(before, header), picture_of(after, header)});
    });
  });
  std::printf("Saved %s and %s\n", array_path.c_str(), picture_path.c_str());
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
  const vf::npy_header header{vf::npy_dtype_of<float>, {side, side}};
  const auto after = collect_on_best_processor(words, 2);
  vf::save_npy("demo-collected.npy", after, header.dtype);
  examples::save_side_by_side("demo-before-after.png", {picture_of(words, header), picture_of(after, header)});
  std::puts("Saved demo-collected.npy and demo-before-after.png");
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2 || (argc == 2 && argv[1][0] == '-')) throw std::runtime_error("usage: demo [FILE.npy]");
  argc == 2 ? run_on_file(argv[1]) : run_on_generated_picture();
} catch (const std::exception& error) {
  std::fprintf(stderr, "demo: %s\n", error.what());
  return 1;
}
