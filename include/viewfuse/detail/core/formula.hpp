// What the rules of a tree compute, as data: sums of the output's coordinates, and of the steps that are not linear.
#pragma once

#include <viewfuse/detail/core/span.hpp>

namespace viewfuse::detail {

/// Bit k stands for output axis k.
using axis_set = std::uint64_t;
VF_INLINE constexpr axis_set only_axis(index_t axis) { return axis_set{1} << axis; }
inline constexpr axis_set all_axes = ~axis_set{0};

/// A bit for each way in which an index can fall outside a parent and into a fill.
using fill_mask = std::uint32_t;
inline constexpr std::size_t fill_mask_bits = 32;

/// The integers from `low` to `high`, both included.
struct interval {
  index_t low = 0;
  index_t high = 0;

  [[nodiscard]] index_t length() const { return high - low + 1; }
  [[nodiscard]] interval moved_by(index_t amount) const { return {low + amount, high + amount}; }
  [[nodiscard]] bool holds(const interval& other) const { return low <= other.low && other.high <= high; }
  friend bool operator==(const interval&, const interval&) = default;
};

/// Variables are numbered: the output's axes first, and then the steps.
struct summand {
  index_t variable;
  index_t factor;
};

/// `constant`, plus `count` of a formula's summands from `first` on. They are sorted by variable, and none is zero.
struct linear_sum {
  index_t constant = 0;
  int first = 0;
  int count = 0;
};

/// A variable that is not linear in those before it.
struct step {
  enum kind : std::uint8_t {
    quotient,  ///< `a / b` rounded down, where b is a positive constant
    clamp,     ///< `a` held within `range`; where that changes it, the bits in `marks` are set
    checked,   ///< the same, but a change is an error; b is the extent to name in it
    gate,      ///< `a < 0 ? b : 0`
    product,   ///< `a * b`
    lookup,    ///< the position that array of indices number b holds at row-major position `a`
    opaque,    ///< an unknown function of `a`, which b identifies
  };

  linear_sum a;
  linear_sum b;
  interval range;        ///< holds every value
  axis_set depends = 0;  ///< no other axis affects it
  fill_mask marks = 0;
  kind operation = quotient;
};

struct formula {
  list_of<index_t> shape;
  list_of<step> steps;
  list_of<summand> summands;
  const char* checker = "";  ///< the call that a failed check names

  [[nodiscard]] index_t rank() const { return std::ssize(shape); }
  [[nodiscard]] index_t variables() const { return rank() + std::ssize(steps); }
  [[nodiscard]] bool is_axis(index_t variable) const { return variable < rank(); }
  [[nodiscard]] const step& step_of(index_t variable) const { return steps[variable - rank()]; }
  [[nodiscard]] span_of<const summand> parts_of(const linear_sum& s) const {
    return {summands.data() + s.first, s.count};
  }

  [[nodiscard]] interval range_of(index_t variable) const {
    return is_axis(variable) ? interval{0, shape[variable] - 1} : step_of(variable).range;
  }

  [[nodiscard, gnu::noinline]] axis_set axes_of(const linear_sum& s) const {
    axis_set found = 0;
    for (const summand& part : parts_of(s)) {
      found |= is_axis(part.variable) ? only_axis(part.variable) : step_of(part.variable).depends;
    }
    return found;
  }

  [[nodiscard, gnu::noinline]] index_t factor_of(const linear_sum& s, index_t variable) const {
    for (const summand& part : parts_of(s)) {
      if (part.variable == variable) return part.factor;
    }
    return 0;
  }

  [[nodiscard]] bool is_affine(const linear_sum& s) const {
    return s.count == 0 || is_axis(parts_of(s)[s.count - 1].variable);
  }

  [[nodiscard, gnu::noinline]] bool differ_by_constant(const linear_sum& s, const linear_sum& t) const {
    if (s.count != t.count) return false;
    for (int k = 0; k < s.count; ++k) {
      const summand ours = parts_of(s)[k];
      const summand theirs = parts_of(t)[k];
      if (ours.variable != theirs.variable || ours.factor != theirs.factor) return false;
    }
    return true;
  }

  [[nodiscard]] bool are_equal(const linear_sum& s, const linear_sum& t) const {
    return s.constant == t.constant && differ_by_constant(s, t);
  }

  [[nodiscard, gnu::noinline]] int count_of(step::kind operation) const {
    int count = 0;
    for (const step& s : steps) count += s.operation == operation ? 1 : 0;
    return count;
  }
};

}  // namespace viewfuse::detail
