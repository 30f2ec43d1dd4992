// What lies outside an array: a fill, or one of NumPy's pad modes.
#pragma once

#include <viewfuse/detail/core/remap.hpp>
#include <viewfuse/views/values.hpp>

namespace viewfuse {
namespace pad {

// A mode has a `period` (0 if it does not repeat) and maps a coordinate within one period into [0, n).

/// `a a | a b c | c c`
inline constexpr struct edge_t {
  VF_INLINE static index_t period(index_t /*n*/) { return 0; }
  VF_INLINE static auto inside(const auto& c, index_t n) { return clamped(c, 0, n - 1); }
} edge;

/// `b c | a b c | a b`
inline constexpr struct wrap_t {
  VF_INLINE static index_t period(index_t n) { return detail::greater<index_t>(n, 1); }
  VF_INLINE static auto inside(const auto& c, index_t /*n*/) { return c; }
} wrap;

/// `c b | a b c | b a`
inline constexpr struct reflect_t {
  VF_INLINE static index_t period(index_t n) { return detail::greater<index_t>(2 * n - 2, 1); }
  VF_INLINE static auto inside(const auto& c, index_t n) { return if_less(c, n, c, 2 * n - 2 - c); }
} reflect;

/// `b a | a b c | c b`
inline constexpr struct symmetric_t {
  VF_INLINE static index_t period(index_t n) { return detail::greater<index_t>(2 * n, 1); }
  VF_INLINE static auto inside(const auto& c, index_t n) { return if_less(c, n, c, 2 * n - 1 - c); }
} symmetric;

}  // namespace pad

template <class T>
concept pad_mode = requires(index_t n) { T::inside(T::period(n), n); };

namespace detail {

/// Leaves coordinates outside the parent, for a fill to cover.
struct open_border {
  VF_INLINE static index_t period(index_t /*n*/) { return 0; }
  VF_INLINE static auto inside(const auto& c, index_t /*n*/) { return c; }
};

template <class Border>
using mode_of = std::conditional_t<pad_mode<Border>, Border, open_border>;

template <class Mode>
inline constexpr bool repeats = !std::same_as<Mode, open_border> && !std::same_as<Mode, pad::edge_t>;

/// The offset that does what a shift by `amount` does, and is small enough for any sum: in [0, period), or [-n, n].
template <class Mode>
VF_INLINE index_t offset_for_shift(integer amount, index_t n) {
  if constexpr (repeats<Mode>) {
    const index_t remainder = amount.modulo(Mode::period(n));
    return remainder == 0 ? 0 : Mode::period(n) - remainder;
  } else {
    return -clamped(amount.value(), -n, n);
  }
}

/// `c` brought into an axis of `n`. If the mode repeats, `c` must not be negative.
template <class Mode, coordinate C>
VF_INLINE C through_border(const C& c, index_t n) {
  if constexpr (repeats<Mode>) {
    return Mode::inside(c % Mode::period(n), n);
  } else {
    return Mode::inside(c, n);
  }
}

/// `rule` with the fill that `border` gives for elements of type T; for a pad mode, `rule` as it is.
template <class T, class Rule, class Border>
auto with_border(const Rule& rule, const Border& border) {
  if constexpr (pad_mode<Border>) {
    return rule;
  } else {
    return filling<Rule, decltype(as_fill<T>(border))>{{}, rule, as_fill<T>(border)};
  }
}

/// A window onto the parent and its surroundings: `out[i] = x[i + offset]`.
template <std::size_t R, class Mode>
struct window_rule {
  static constexpr bool one_to_one = std::same_as<Mode, open_border>;
  static constexpr int bends = repeats<Mode> ? many_bends : one_to_one ? 0 : 2;
  const char* label;
  index<R> offset;
  index<R> parent_shape;
  [[nodiscard]] const char* name() const { return label; }

  VF_INLINE auto operator()(auto i) const {
    VF_UNROLL
    for (const index_t k : axes<R>()) {
      if constexpr (one_to_one) {
        i[k] += offset[k];
      } else if (parent_shape[k] > 0) {
        i[k] = through_border<Mode>(i[k] + offset[k], parent_shape[k]);
      }
    }
    return i;
  }
};

/// The window of this shape whose first element is `x[offset]`.
template <view P, class Border>
[[gnu::noinline]] auto window(const char* call, P x, const index<rank_v<P>>& shape, const index<rank_v<P>>& offset,
                              const Border& border) {
  using mode = mode_of<Border>;
  const auto from = shape_of(x);
  checked_size(call, shape, sizeof(element_t<P>));
  window_rule<rank_v<P>, mode> rule{call, offset, {}};
  if constexpr (pad_mode<Border>) {
    for (const index_t k : axes<rank_v<P>>()) {
      if (from[k] == 0 && shape[k] > 0)
        fail(call, ": axis ", k, " of shape ", from, " is empty, so only a fill can extend it");
      const bool stays_inside = offset[k] == 0 && shape[k] <= from[k];
      rule.parent_shape[k] = stays_inside ? 0 : from[k];  // 0 spares the axis the border's arithmetic
      if (repeats<mode>) rule.offset[k] = floor_mod(offset[k], mode::period(from[k]));
    }
  }
  return remap(shape, with_border<element_t<P>>(rule, border), std::move(x));
}

}  // namespace detail

}  // namespace viewfuse
