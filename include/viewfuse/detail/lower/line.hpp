// Evaluates a formula along a line of output indices, which says how far each result stays straight.
#pragma once

#include <viewfuse/detail/core/formula.hpp>

namespace viewfuse::detail {

/// A number that is `value + slope * t` after t moves along the output.
struct line {
  index_t value;  // no defaults, which a kernel would write to every line that it has room for
  index_t slope;

  [[nodiscard]] VF_INLINE constexpr index_t after(index_t moves) const { return value + slope * moves; }

  /// How many of its values, from the first on, lie within `limits`. Needs the first to.
  [[nodiscard]] VF_INLINE constexpr index_t run_within(const interval& limits) const {
    if (slope == 0) return unbounded;
    const index_t room = slope > 0 ? limits.high - value : value - limits.low;
    return (magnitude(slope) == 1 ? room : room / magnitude(slope)) + 1;
  }

  /// How many of its values, from the first on, lie on one side of `value < threshold`.
  [[nodiscard]] VF_INLINE constexpr index_t run_to(index_t threshold) const {
    const bool moves_away = (value < threshold) == (slope < 0);
    return moves_away ? unbounded : run_within({threshold, threshold - 1});
  }

  friend bool operator==(const line&, const line&) = default;
};

/// Stands in for a line where only its value matters, so that no slope or run is worked out or stored.
struct level_line {
  index_t value;
  static constexpr index_t slope = 0;

  VF_INLINE level_line& operator=(const line& whole) {
    value = whole.value;
    return *this;
  }
};

/// A formula's arrays, wherever they lie: a kernel finds them among its parameters.
struct formula_ref {
  int rank;
  int step_count;
  const step* steps;
  const summand* summands;
};

inline formula_ref ref_to(const formula& f) {
  return {static_cast<int>(f.rank()), static_cast<int>(f.steps.size()), f.steps.data(), f.summands.data()};
}

/// `Data` supplies `look_up(number, position)`, a line of one value, and `report(value, extent)` for a failed check.
/// `Lines` is indexed like a pointer to lines.
template <class Lines>
class line_evaluator {
 public:
  index_t run = unbounded;  ///< all results hold for so many values, at least one
  fill_mask filled = 0;

  /// `variables` starts with a line for each axis, and has room for the steps. Marks are set only by steps that depend
  /// on no axis outside `watched`. The formula must have no opaque step.
  template <class Data>
  VF_INLINE line_evaluator(const formula_ref& f, Lines variables, axis_set watched, const Data& data)
      : summands_(f.summands), variables_(variables) {
    VF_UNROLL_BY(1)
    for (int k = 0; k < f.step_count; ++k) variables[f.rank + k] = take(f.steps[k], watched, data);
  }

  [[nodiscard]] VF_INLINE line operator()(const linear_sum& s) const {
    line total{s.constant, 0};
    VF_UNROLL_BY(1)
    for (int k = s.first; k < s.first + s.count; ++k) {
      const auto& variable = variables_[summands_[k].variable];
      total.value += summands_[k].factor * variable.value;
      total.slope += summands_[k].factor * variable.slope;
    }
    return total;
  }

 private:
  VF_INLINE void shorten(index_t length) { run = lesser(run, length); }

  template <class Data>
  VF_INLINE line take(const step& s, axis_set watched, const Data& data) {
    const line a = (*this)(s.a);
    const line b = (*this)(s.b);
    switch (s.operation) {
      case step::quotient: return quotient(a, b.value);
      case step::gate: shorten(a.run_to(0)); return a.value < 0 ? b : line{};
      case step::product:
        if (a.slope != 0 && b.slope != 0) shorten(1);
        return {a.value * b.value, a.slope * b.value + a.value * b.slope};
      case step::lookup:
        if (a.slope != 0) shorten(1);
        return data.look_up(b.value, a);
      default: break;
    }
    const line inside = clamp(a, s.range);
    if (inside.value == a.value) return inside;
    if ((s.depends & ~watched) == 0) filled |= s.marks;
    if (s.operation == step::checked) data.report(a.value, b.value);
    return inside;
  }

  VF_INLINE line quotient(const line& a, index_t divisor) {
    const index_t rounded = floor_div(a.value, divisor);
    const bool moves_by_multiples = magnitude(a.slope) >= divisor && a.slope % divisor == 0;
    if (moves_by_multiples) return {rounded, a.slope / divisor};
    shorten(a.run_within({rounded * divisor, rounded * divisor + divisor - 1}));
    return {rounded, 0};
  }

  VF_INLINE line clamp(const line& a, const interval& limits) {
    if (a.value < limits.low) {
      shorten(a.run_to(limits.low));
      return {limits.low, 0};
    }
    if (a.value > limits.high) {
      shorten(a.run_to(limits.high + 1));
      return {limits.high, 0};
    }
    shorten(a.run_within(limits));
    return a;
  }

  const summand* summands_;
  Lines variables_;
};

}  // namespace viewfuse::detail
