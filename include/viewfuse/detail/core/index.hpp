// Indices and shapes.
#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <cuda/std/array>
#include <viewfuse/detail/core/config.hpp>
#include <viewfuse/detail/core/error.hpp>

namespace viewfuse {

using index_t = std::int64_t;

/// A position or a shape. The planner runs rules on positions whose coordinates are `term`s.
template <std::size_t R, class Coordinate = index_t>
using index = cuda::std::array<Coordinate, R>;

namespace detail {

inline constexpr index_t unbounded = INT64_MAX;

template <class T>
VF_INLINE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}
template <class T>
VF_INLINE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}
VF_INLINE constexpr index_t magnitude(index_t a) { return a < 0 ? -a : a; }
/// Needs a >= 0 and b > 0.
VF_INLINE constexpr index_t ceil_div(index_t a, index_t b) { return a == 0 ? 0 : (a - 1) / b + 1; }
VF_INLINE constexpr index_t round_up(index_t a, index_t unit) { return ceil_div(a, unit) * unit; }
/// Both need n > 0.
VF_INLINE constexpr index_t floor_div(index_t a, index_t n) { return a < 0 ? ~(~a / n) : a / n; }
VF_INLINE constexpr index_t floor_mod(index_t a, index_t n) { return a % n < 0 ? a % n + n : a % n; }

VF_INLINE constexpr bool is_inside(index_t i, index_t extent) {
  return static_cast<std::uint64_t>(i) < static_cast<std::uint64_t>(extent);
}

/// 0, 1, ..., R - 1, for range-for over the axes.
template <std::size_t R>
VF_INLINE constexpr index<R> axes() {
  index<R> all{};
  for (index_t k = 0; k < index_t{R}; ++k) all[k] = k;
  return all;
}

template <std::size_t R, class T = index_t>
VF_INLINE constexpr index<R, T> repeat(const std::type_identity_t<T>& value) {
  index<R, T> all{};
  for (T& item : all) item = value;
  return all;
}

template <std::size_t R>
VF_INLINE constexpr index_t size_of(const index<R>& shape) {
  index_t size = 1;
  for (const index_t extent : shape) size *= extent;
  return size;
}

/// The number of elements. Throws on a negative extent, or if the non-empty axes span more bytes than 63 bits count.
template <std::size_t R>
[[gnu::noinline]] index_t checked_size(const char* call, const index<R>& shape, std::size_t element_bytes) {
  auto bytes = static_cast<index_t>(element_bytes);
  for (const index_t extent : shape) {
    if (extent < 0) fail(call, ": shape ", shape, " has a negative extent");
    if (extent == unbounded || __builtin_mul_overflow(bytes, greater<index_t>(extent, 1), &bytes)) {
      fail(call, ": the size of shape ", shape, " overflows 64 bits");
    }
  }
  return size_of(shape);
}

/// a + b for sizes. It saturates, which `checked_size` then refuses.
inline index_t saturating_add(index_t a, index_t b) { return a > unbounded - b ? unbounded : a + b; }
inline index_t saturating_mul(index_t a, index_t b) { return b != 0 && a > unbounded / b ? unbounded : a * b; }

/// Row-major strides, in units of `element`.
template <std::size_t R>
VF_INLINE constexpr index<R> dense_strides(const index<R>& shape, index_t element) {
  index<R> strides{};
  for (auto k = index_t{R} - 1; k >= 0; --k) {
    strides[k] = element;
    element *= shape[k];
  }
  return strides;
}

/// `values` with `value` put in at `axis`.
template <std::size_t R>
index<R + 1> with_axis(const index<R>& values, index_t axis, index_t value) {
  index<R + 1> out{};
  for (const index_t k : axes<R>()) out[k < axis ? k : k + 1] = values[k];
  out[axis] = value;
  return out;
}

template <std::size_t R>
index<R - 1> without_axis(const index<R>& values, index_t axis) {
  index<R - 1> out{};
  for (const index_t k : axes<R - 1>()) out[k] = values[k < axis ? k : k + 1];
  return out;
}

}  // namespace detail
}  // namespace viewfuse
