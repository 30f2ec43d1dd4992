// The arithmetic of index rules. On integers a rule is element access; on lines the same code tells the planner
// how the result moves as the output index advances.
#pragma once

#include <concepts>
#include <viewfuse/detail/core/index.hpp>

namespace viewfuse {

namespace detail {

/// Bit k stands for output axis k.
using axis_set = std::uint32_t;
/// Byte k is the `axis_set` tied to axis k: the axes whose effects do not simply add to its own.
using tie_matrix = std::uint64_t;
inline constexpr std::size_t max_planned_rank = 8;
/// In an `axis_set`: the value depends on data that the planner has not read, and is only a placeholder.
inline constexpr axis_set unread_data = axis_set{1} << max_planned_rank;

VF_INLINE constexpr tie_matrix tie(axis_set together) {
  tie_matrix rows = 0;
  VF_UNROLL
  for (std::size_t k = 0; k < max_planned_rank; ++k) rows |= tie_matrix{together >> k & 1} << 8 * k;
  return rows * (together & ~unread_data);
}

/// How many of the values 0, step, 2 step, ... are at most `room`. Needs room >= 0 and step > 0.
VF_INLINE constexpr index_t steps_within(index_t room, index_t step) { return (step == 1 ? room : room / step) + 1; }

}  // namespace detail

/// A coordinate that is `value + slope * t` for the next `run` steps t along one output axis.
struct line {
  index_t value = 0;
  index_t slope = 0;
  index_t run = detail::unbounded;
  detail::axis_set depends = 0;
  detail::tie_matrix ties = 0;

  constexpr line() = default;
  VF_INLINE constexpr line(index_t constant) : value(constant) {}  // NOLINT(google-explicit-constructor)
  VF_INLINE constexpr line(index_t first, index_t step, index_t length, detail::axis_set axes, detail::tie_matrix tied)
      : value(first), slope(step), run(length), depends(axes), ties(tied) {}

  /// This line after a step that is not linear: it holds for `length` steps at most, and ties the axes it depends on.
  [[nodiscard]] VF_INLINE constexpr line bent(index_t length) const {
    return {value, slope, detail::lesser(run, length), depends, ties | detail::tie(depends)};
  }

  /// For how many steps the line stays within [low, high], where it starts.
  [[nodiscard]] VF_INLINE constexpr index_t steps_between(index_t low, index_t high) const {
    if (slope == 0) return detail::unbounded;
    return detail::steps_within(slope > 0 ? high - value : value - low, detail::magnitude(slope));
  }

  /// For how many steps the line stays on its side of `value < 0`.
  [[nodiscard]] VF_INLINE constexpr index_t steps_to_sign_change() const {
    return (value < 0) == (slope < 0) ? detail::unbounded : steps_between(0, -1);
  }

  VF_INLINE friend constexpr line operator+(const line& a, const line& b) {
    return {a.value + b.value, a.slope + b.slope, detail::lesser(a.run, b.run), a.depends | b.depends, a.ties | b.ties};
  }
  VF_INLINE friend constexpr line operator-(const line& a) { return {-a.value, -a.slope, a.run, a.depends, a.ties}; }
  VF_INLINE friend constexpr line operator-(const line& a, const line& b) { return a + -b; }

  VF_INLINE friend constexpr line operator*(const line& a, index_t factor) {
    return factor == 0 ? line{} : line{a.value * factor, a.slope * factor, a.run, a.depends, a.ties};
  }
  VF_INLINE friend constexpr line operator*(index_t factor, const line& a) { return a * factor; }
  VF_INLINE friend constexpr line operator*(const line& a, const line& b) {
    line product = a + b;
    product.value = a.value * b.value;
    product.slope = a.slope * b.value + a.value * b.slope;
    return product.bent(a.slope != 0 && b.slope != 0 ? 1 : detail::unbounded);
  }

  /// Truncates, as integers do.
  VF_INLINE friend constexpr line operator/(const line& a, index_t divisor) {
    const index_t d = detail::magnitude(divisor);
    line quotient = a;
    if (d != 1) {
      const index_t q = a.value / d;
      const bool whole_steps = detail::magnitude(a.slope) >= d && a.slope % d == 0;
      quotient = a.bent(whole_steps ? a.steps_to_sign_change()
                                    : a.steps_between(q * d - (q <= 0 ? d - 1 : 0), q * d + (q >= 0 ? d - 1 : 0)));
      quotient.value = q;
      quotient.slope = whole_steps ? a.slope / d : 0;
    }
    return divisor < 0 ? -quotient : quotient;
  }
  VF_INLINE friend constexpr line operator%(const line& a, index_t divisor) { return a - a / divisor * divisor; }

  VF_INLINE constexpr line& operator+=(const line& b) { return *this = *this + b; }
  VF_INLINE constexpr line& operator-=(const line& b) { return *this = *this - b; }
  VF_INLINE constexpr line& operator*=(index_t factor) { return *this = *this * factor; }
  VF_INLINE constexpr line& operator/=(index_t divisor) { return *this = *this / divisor; }
  VF_INLINE constexpr line& operator%=(index_t divisor) { return *this = *this % divisor; }

  // A branch would hide a bend from the planner, and a fraction would be cut off silently.
  template <class T>
  VF_HOST_DEVICE friend constexpr int operator<=>(const line& /*a*/, const T& /*b*/) {
    static_assert(sizeof(T) == 0,
                  "viewfuse: a rule on `auto` coordinates cannot branch: use vf::if_less, or take vf::index<R>");
    return 0;
  }
  template <class T>
  VF_HOST_DEVICE friend constexpr bool operator==(const line& a, const T& b) {
    return (a <=> b) == 0;
  }
  template <std::floating_point F>
  line(F) = delete;
  template <std::floating_point F>
  friend line operator*(const line&, F) = delete;
  template <std::floating_point F>
  friend line operator*(F, const line&) = delete;
  template <std::floating_point F>
  friend line operator/(const line&, F) = delete;
  template <std::floating_point F>
  line& operator*=(F) = delete;
  template <std::floating_point F>
  line& operator/=(F) = delete;
};

template <class C>
concept coordinate = std::integral<C> || std::same_as<C, line>;

namespace detail {

template <coordinate... Cs>
using common_coordinate = std::conditional_t<(std::same_as<Cs, line> || ...), line, index_t>;

VF_INLINE constexpr index_t value_of(index_t c) { return c; }
VF_INLINE constexpr index_t value_of(const line& c) { return c.value; }
VF_INLINE constexpr bool is_known(index_t /*c*/) { return true; }
VF_INLINE constexpr bool is_known(const line& c) { return (c.depends & unread_data) == 0; }

}  // namespace detail

/// `a < b ? x : y`.
template <coordinate A, coordinate B, coordinate X, coordinate Y>
VF_INLINE constexpr auto if_less(const A& a, const B& b, const X& x, const Y& y) {
  using common = detail::common_coordinate<A, B, X, Y>;
  if constexpr (std::same_as<common, index_t>) {
    return common(a) < common(b) ? common(x) : common(y);
  } else {
    const line difference = line(a) - line(b);
    line chosen = difference.value < 0 ? line(x) : line(y);
    const line all = difference + line(x) + line(y);
    chosen.run = detail::lesser(chosen.run, detail::lesser(difference.run, difference.steps_to_sign_change()));
    if (difference.depends != 0) {
      chosen.depends = all.depends;
      chosen.ties = all.ties | detail::tie(all.depends);
    }
    return chosen;
  }
}

/// `c` held within [low, high].
template <coordinate C>
VF_INLINE constexpr auto clamped(const C& c, index_t low, index_t high) {
  return if_less(c, low, low, if_less(high, c, high, c));
}

namespace detail {

/// Whether coordinates may be those of a user's loop on the CPU. There a choice that is fixed for a view is best made
/// by a product, which compilers move out of the loop more readily than a branch.
template <class C>
#ifdef __CUDA_ARCH__
inline constexpr bool in_host_loop = false;
#else
inline constexpr bool in_host_loop = std::same_as<C, index_t>;
#endif

}  // namespace detail

/// `i[k]` for a run-time k, without moving `i` from registers to a GPU's local memory. 0 if k is no axis.
template <std::size_t R, coordinate C>
VF_INLINE constexpr C pick(const index<R, C>& i, index_t k) {
  C picked = 0;
  VF_UNROLL
  for (index_t axis = 0; axis < index_t{R}; ++axis) {
    if constexpr (detail::in_host_loop<C>) {
      picked += i[axis] * (axis == k);
    } else {
      picked = axis == k ? i[axis] : picked;
    }
  }
  return picked;
}

/// The result of a rule whose parent has another rank: `return vf::coordinates(i[0], i[0]);`.
template <coordinate... Cs>
VF_INLINE constexpr auto coordinates(const Cs&... cs) {
  using common = detail::common_coordinate<Cs...>;
  return index<sizeof...(Cs), common>{common(cs)...};
}

}  // namespace viewfuse
