// The planner's arithmetic against that of plain integers.
#include <gtest/gtest.h>

#include <viewfuse/detail/core/divider.hpp>
#include <viewfuse/detail/core/line.hpp>
#include "differential/dice.hpp"

namespace {

namespace vf = viewfuse;
using differential::dice;
using vf::index_t;
using vf::line;

constexpr std::size_t rank = 3;

/// A random expression of three coordinates. The seed alone decides its form, whatever `C` is.
template <class C>
C expression(dice& d, const vf::index<rank, C>& i, int depth) {
  if (depth == 0) return d.one_in(4) ? C(d.between(-9, 9)) : vf::pick(i, d.below(rank));
  const auto operand = [&] { return expression(d, i, static_cast<int>(d.below(depth))); };
  const C a = operand();
  const index_t constant = d.one_of({-12, -4, -3, -2, -1, 1, 2, 3, 5, 8});
  switch (d.below(9)) {
    case 0: return a + operand();
    case 1: return a - operand();
    case 2: return -a;
    case 3: return a * (constant - 1);
    case 4: return a * operand();
    case 5: return a / constant;
    case 6: return a % constant;
    case 7: return vf::clamped(a, constant, constant + 7);
    default: {
      const std::array others{operand(), operand(), operand()};
      return vf::if_less(a, others[0], others[1], others[2]);
    }
  }
}

template <class C>
C evaluate(std::uint64_t seed, const vf::index<rank, C>& i) {
  dice d(seed);
  return expression(d, i, 4);
}

line trace(std::uint64_t seed, const vf::index<rank>& from, index_t axis, index_t step) {
  vf::index<rank, line> i;
  for (index_t k = 0; k < index_t{rank}; ++k) i[k] = {from[k], k == axis ? step : 0, vf::detail::unbounded, 1U << k, 0};
  return evaluate(seed, i);
}

vf::index<rank> draw_position(dice& d) { return {d.between(-20, 20), d.between(-20, 20), d.between(-20, 20)}; }

constexpr std::uint64_t expressions = 50'000;

TEST(line, agrees_with_integers_at_every_step_of_its_run) {
  for (std::uint64_t seed = 0; seed < expressions; ++seed) {
    dice d(~seed);
    auto i = draw_position(d);
    const index_t axis = d.below(rank);
    const index_t step = d.between(-4, 4);
    const line traced = trace(seed, i, axis, step);
    ASSERT_GE(traced.run, 1) << "seed " << seed;
    for (index_t t = 0; t < std::min<index_t>(traced.run, 60); ++t, i[axis] += step) {
      ASSERT_EQ(traced.value + traced.slope * t, evaluate(seed, i)) << "seed " << seed << ", step " << t;
    }
  }
}

TEST(line, axes_that_it_does_not_depend_on_change_nothing) {
  for (std::uint64_t seed = 0; seed < expressions; ++seed) {
    dice d(~seed);
    auto i = draw_position(d);
    const line traced = trace(seed, i, 0, 1);
    for (std::size_t k = 0; k < rank; ++k) i[k] = (traced.depends >> k & 1) != 0 ? i[k] : d.between(-20, 20);
    ASSERT_EQ(traced.value, evaluate(seed, i)) << "seed " << seed;
  }
}

TEST(line, the_effects_of_untied_axes_add) {
  int untied = 0;
  for (std::uint64_t seed = 0; seed < expressions; ++seed) {
    dice d(~seed);
    if ((trace(seed, draw_position(d), 0, 1).ties & 0b10) != 0) continue;
    ++untied;
    const auto p = draw_position(d);
    const auto q = draw_position(d);
    const auto at = [&](index_t i, index_t j) { return evaluate<index_t>(seed, {i, j, p[2]}); };
    ASSERT_EQ(at(p[0], p[1]) + at(q[0], q[1]), at(p[0], q[1]) + at(q[0], p[1])) << "seed " << seed;
  }
  EXPECT_GT(untied, expressions / 4);
}

TEST(line, runs_last_until_the_next_bend) {
  const line i{3, 1, 100, 1, 0};
  EXPECT_EQ((2 * i + 7).run, 100);
  EXPECT_EQ((i % 10).run, 7);
  EXPECT_EQ((i * 10 / 5).run, 100);
  EXPECT_EQ((-i / 10).run, 7);
  EXPECT_EQ(vf::if_less(i, 8, i, 0).run, 5);
  EXPECT_EQ(vf::clamped(i, 0, 50).run, 48);
}

TEST(divider, divides_every_kind_of_number_exactly) {
  dice d(0);
  const auto any_width = [&] { return static_cast<index_t>(d.bits() >> d.between(1, 63)); };
  std::vector<index_t> divisors{INT64_MAX};
  for (index_t small = 1; small < 300; ++small) divisors.insert(divisors.end(), {small, any_width() | 1});
  for (int bit = 2; bit < 63; ++bit) {
    for (const index_t near : {-1, 0, 1}) divisors.push_back((index_t{1} << bit) + near);
  }
  for (const index_t divisor : divisors) {
    const vf::detail::divider divider(divisor);
    const index_t last_multiple = INT64_MAX / divisor * divisor;
    std::vector<index_t> numbers{0, 1, divisor - 1, divisor, last_multiple - 1, last_multiple, INT64_MAX};
    for (int k = 0; k < 200; ++k) numbers.push_back(any_width());
    for (const index_t number : numbers) {
      index_t quotient = number;
      ASSERT_EQ(divider.take_remainder(quotient), number % divisor) << number << " % " << divisor;
      ASSERT_EQ(quotient, number / divisor) << number << " / " << divisor;
    }
  }
}

}  // namespace
