// Small RGB pictures for the examples to show their results in.
#pragma once

#include <stb_image_write.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <stdexcept>
#include <string>
#include <vector>

namespace examples {

/// Red, green and blue, in the units of the data.
using colour = std::array<double, 3>;

struct picture {
  std::int64_t rows, columns;
  std::function<colour(std::int64_t row, std::int64_t column)> colour_at;
};

namespace detail {

/// A shown pixel, and where it goes.
struct sample {
  std::int64_t row, column;
  colour value;
};

/// Maps the finite values among some samples onto 0 to 255. The others are black.
class brightness_scale {
 public:
  explicit brightness_scale(const std::vector<sample>& samples) {
    for (const sample& s : samples) {
      for (const double value : s.value) {
        if (!std::isfinite(value)) continue;
        low_ = std::min(low_, value);
        high_ = std::max(high_, value);
      }
    }
  }

  std::uint8_t operator()(double value) const {
    const double share = (value - low_) / (high_ - low_);
    return std::isfinite(share) ? static_cast<std::uint8_t>(std::lround(255 * share)) : 0;
  }

 private:
  double low_ = std::numeric_limits<double>::infinity();
  double high_ = -std::numeric_limits<double>::infinity();
};

}  // namespace detail

/// Saves pictures side by side as one PNG. They share one zoom and one brightness scale, so they can be compared.
inline void save_side_by_side(const std::string& path, const std::vector<picture>& pictures) {
  constexpr std::int64_t longest_side = 512, margin = 16;

  std::int64_t longest_extent = 1;
  for (const picture& p : pictures) longest_extent = std::max({longest_extent, p.rows, p.columns});
  const auto zoomed = [&](std::int64_t extent) {
    return (extent * longest_side + longest_extent - 1) / longest_extent;
  };
  const auto unzoomed = [&](std::int64_t position) { return position * longest_extent / longest_side; };

  std::vector<detail::sample> samples;
  std::int64_t width = margin, height = 0;
  for (const picture& p : pictures) {
    for (std::int64_t row = 0; row < zoomed(p.rows); ++row) {
      for (std::int64_t column = 0; column < zoomed(p.columns); ++column) {
        samples.push_back({margin + row, width + column, p.colour_at(unzoomed(row), unzoomed(column))});
      }
    }
    width += zoomed(p.columns) + margin;
    height = std::max(height, zoomed(p.rows) + 2 * margin);
  }

  const detail::brightness_scale brightness(samples);
  std::vector<std::array<std::uint8_t, 3>> canvas(width * height, {255, 255, 255});
  for (const auto& [row, column, value] : samples) {
    std::ranges::transform(value, canvas[row * width + column].begin(), brightness);
  }
  if (!stbi_write_png(path.c_str(), static_cast<int>(width), static_cast<int>(height), 3, canvas.data(), 0)) {
    throw std::runtime_error("cannot write " + path);
  }
}

}  // namespace examples
