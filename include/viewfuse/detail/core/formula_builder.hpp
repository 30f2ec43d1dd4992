// Records arithmetic on coordinates as a formula. It leaves out what ranges show to be idle, and keeps equal steps
// once, so that rules which compute the same thing give equal sums.
#pragma once

#include <viewfuse/detail/core/formula.hpp>

namespace viewfuse::detail {

/// A sum, and an interval that holds its every value. That may be tighter than the summands' own ranges show.
struct bounded_sum {
  linear_sum value;
  interval range;

  VF_INLINE static constexpr bounded_sum constant(index_t number) { return {{number}, {number, number}}; }
  [[nodiscard]] VF_INLINE constexpr bool is_constant() const { return value.count == 0; }
};

// Arithmetic on intervals saturates. It is sound wherever the values themselves do not overflow.

inline index_t saturated(__int128_t wide) {
  return static_cast<index_t>(lesser<__int128_t>(greater<__int128_t>(wide, -unbounded), unbounded));
}
[[gnu::noinline]] inline interval operator+(const interval& a, const interval& b) {
  return {saturated(__int128_t{a.low} + b.low), saturated(__int128_t{a.high} + b.high)};
}
[[gnu::noinline]] inline interval operator*(const interval& a, index_t factor) {
  const index_t first = saturated(__int128_t{a.low} * factor);
  const index_t second = saturated(__int128_t{a.high} * factor);
  return {lesser(first, second), greater(first, second)};
}
inline interval hull(const interval& a, const interval& b) { return {lesser(a.low, b.low), greater(a.high, b.high)}; }
inline interval operator*(const interval& a, const interval& b) { return hull(a * b.low, a * b.high); }
/// The values of `a`, each held within `limits`.
inline interval held_within(const interval& a, const interval& limits) {
  return {lesser(greater(a.low, limits.low), limits.high), lesser(greater(a.high, limits.low), limits.high)};
}

/// An interval that holds every value of a sum. It is the least such if the sum is affine.
inline interval range_of(const formula& f, const linear_sum& s) {
  interval range{s.constant, s.constant};
  for (const summand& part : f.parts_of(s)) {
    range = range + f.range_of(part.variable) * part.factor;
    // Later summands could bring a saturated bound back to where it excludes true values.
    if (range.low == -unbounded || range.high == unbounded) return {-unbounded, unbounded};
  }
  return range;
}

class formula_builder {
 public:
  /// Needs every extent to be positive.
  [[gnu::noinline]] explicit formula_builder(span_of<const index_t> shape) {
    made_.shape = {shape.begin(), shape.end()};
    made_.summands.reserve(usual_summands);
  }

  [[nodiscard]] const formula& made() const { return made_; }
  [[nodiscard]] formula finish() && { return std::move(made_); }

  [[gnu::noinline]] bounded_sum variable(index_t number) {
    const int first = next_summand();
    made_.summands.push_back({number, 1});
    return known_within({{0, first, 1}, made_.range_of(number)}, made_.range_of(number));
  }

  /// `a`, which the caller knows to lie within `limits`.
  [[gnu::noinline]] static bounded_sum known_within(const bounded_sum& a, const interval& limits) {
    const interval range = held_within(a.range, limits);
    return range.low == range.high ? bounded_sum::constant(range.low) : bounded_sum{a.value, range};
  }

  /// `a + factor * b`.
  [[gnu::noinline]] bounded_sum add_multiple(const bounded_sum& a, index_t factor, const bounded_sum& b) {
    bounded_sum result{a.value, a.range + b.range * factor};
    result.value.constant += factor * b.value.constant;
    if (factor == 0 || b.is_constant()) return result;

    result.value.first = next_summand();
    int in_a = a.value.first;
    int in_b = b.value.first;
    const auto variable_at = [&](int at, const linear_sum& s) {
      return at < s.first + s.count ? made_.summands[at].variable : unbounded;
    };
    for (;;) {
      const index_t next = lesser(variable_at(in_a, a.value), variable_at(in_b, b.value));
      if (next == unbounded) break;
      index_t total = 0;
      if (variable_at(in_a, a.value) == next) total += made_.summands[in_a++].factor;
      if (variable_at(in_b, b.value) == next) total += factor * made_.summands[in_b++].factor;
      if (total != 0) made_.summands.push_back({next, total});
    }
    result.value.count = next_summand() - result.value.first;
    return known_within(result, range_of(made_, result.value));
  }

  bounded_sum scaled(const bounded_sum& a, index_t factor) { return add_multiple({}, factor, a); }

  [[gnu::noinline]] bounded_sum product(const bounded_sum& a, const bounded_sum& b) {
    if (a.is_constant()) return scaled(b, a.value.constant);
    if (b.is_constant()) return scaled(a, b.value.constant);
    return add_step(step::product, a.value, b.value, a.range * b.range);
  }

  /// `a / divisor` rounded down. Needs divisor > 0. Whole multiples of the divisor pass by the step.
  [[gnu::noinline]] bounded_sum floor_quotient(const bounded_sum& a, index_t divisor) {
    const interval range = quotients_of(a.range, divisor);
    if (range.low == range.high) return bounded_sum::constant(range.low);
    bounded_sum multiples = bounded_sum::constant(floor_div(a.value.constant, divisor));
    for (int k = 0; k < a.value.count; ++k) {
      const summand part = made_.parts_of(a.value)[k];
      if (part.factor % divisor == 0)
        multiples = add_multiple(multiples, part.factor / divisor, variable(part.variable));
    }
    const bounded_sum rest = add_multiple(a, -divisor, multiples);
    const interval left = quotients_of(rest.range, divisor);
    const bounded_sum rounded =
        left.low == left.high ? bounded_sum::constant(left.low) : add_step(step::quotient, rest.value, {divisor}, left);
    return known_within(add_multiple(multiples, 1, rounded), range);
  }

  /// `a / divisor` as C++ has it.
  [[gnu::noinline]] bounded_sum truncated_quotient(const bounded_sum& a, index_t divisor) {
    if (divisor < 0) return scaled(truncated_quotient(a, -divisor), -1);
    const bounded_sum towards_zero = gate(a, bounded_sum::constant(divisor - 1));
    const interval range{a.range.low / divisor, a.range.high / divisor};
    return known_within(floor_quotient(add_multiple(a, 1, towards_zero), divisor), range);
  }

  /// `a % divisor` as C++ has it.
  [[gnu::noinline]] bounded_sum remainder(const bounded_sum& a, index_t divisor) {
    const index_t most = magnitude(divisor) - 1;
    const interval range = held_within(hull(a.range, {0, 0}), {-most, most});
    return known_within(add_multiple(a, -divisor, truncated_quotient(a, divisor)), range);
  }

  /// `a < 0 ? b : 0`.
  [[gnu::noinline]] bounded_sum gate(const bounded_sum& a, const bounded_sum& b) {
    if (a.range.high < 0) return b;
    if (a.range.low >= 0 || b.range == interval{0, 0}) return {};
    return add_step(step::gate, a.value, b.value, hull(b.range, {0, 0}));
  }

  /// `a < b ? x : y`. What x and y share passes by the step.
  [[gnu::noinline]] bounded_sum choice(const bounded_sum& a, const bounded_sum& b, const bounded_sum& x,
                                       const bounded_sum& y) {
    const bounded_sum difference = add_multiple(a, -1, b);
    if (difference.range.high < 0) return x;
    return known_within(add_multiple(y, 1, gate(difference, add_multiple(x, -1, y))), hull(x.range, y.range));
  }

  /// `a` held within `limits`. Where that changes it, the bits in `marks` are set.
  [[gnu::noinline]] bounded_sum clamp(const bounded_sum& a, const interval& limits, fill_mask marks = 0) {
    if (limits.holds(a.range)) return a;
    return add_step(step::clamp, a.value, {}, held_within(a.range, limits), marks);
  }

  /// The bits that an equal `clamp` already sets.
  [[nodiscard]] fill_mask marks_of_clamp(const bounded_sum& a, const interval& limits) const {
    const index_t known = find(step::clamp, a.value, {}, held_within(a.range, limits));
    return known == made_.variables() ? 0 : made_.step_of(known).marks;
  }

  /// `a`, which it is an error of `call` to find outside an axis.
  [[gnu::noinline]] bounded_sum check(const char* call, const bounded_sum& a, index_t extent) {
    made_.checker = call;
    const interval limits{0, extent - 1};
    if (limits.holds(a.range)) return a;
    return add_step(step::checked, a.value, {extent}, held_within(a.range, limits));
  }

  [[gnu::noinline]] bounded_sum add_step(step::kind operation, const linear_sum& a, const linear_sum& b,
                                         const interval& range, fill_mask marks = 0) {
    const index_t number = find(operation, a, b, range);
    if (number == made_.variables())
      made_.steps.push_back({a, b, range, made_.axes_of(a) | made_.axes_of(b), 0, operation});
    made_.steps[number - made_.rank()].marks |= marks;
    return variable(number);
  }

 private:
  static constexpr std::size_t usual_summands = 64;

  static interval quotients_of(const interval& a, index_t divisor) {
    return {floor_div(a.low, divisor), floor_div(a.high, divisor)};
  }

  [[nodiscard]] int next_summand() const { return static_cast<int>(made_.summands.size()); }

  /// The variable of an equal step, or else the next free one.
  [[nodiscard]] index_t find(step::kind operation, const linear_sum& a, const linear_sum& b,
                             const interval& range) const {
    index_t number = made_.rank();
    for (const step& s : made_.steps) {
      if (s.operation == operation && s.range == range && made_.are_equal(s.a, a) && made_.are_equal(s.b, b)) break;
      ++number;
    }
    return number;
  }

  formula made_;
};

}  // namespace viewfuse::detail
