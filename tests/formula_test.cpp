// Formulas, their folds and their regrouping, against the arithmetic of plain integers.
#include <gtest/gtest.h>

#include <viewfuse/detail/core/divider.hpp>
#include <viewfuse/detail/core/unflatten.hpp>
#include <viewfuse/detail/lower/fold.hpp>
#include <viewfuse/detail/lower/regroup.hpp>
#include "differential/dice.hpp"

namespace formulas {

namespace vf = viewfuse;
using differential::dice;
using vf::index_t;
using namespace vf::detail;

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

constexpr std::uint64_t expressions = 20'000;

/// One random expression over a random shape, on integers and as a formula.
class sample {
 public:
  dice d;
  vf::index<rank> shape;
  addressing recorded;
  interval range;

  explicit sample(std::uint64_t seed)
      : d(~seed), shape{d.one_of({1, 4, 6, 7}), d.one_of({1, 3, 8, 10}), d.one_of({2, 12, 30})}, seed_(seed) {
    formula_builder builder(shape);
    vf::index<rank, term> i;
    for (index_t k = 0; k < index_t{rank}; ++k) i[k] = {builder, builder.variable(k)};
    const bounded_sum result = evaluate(seed, i).sum();
    recorded = {std::move(builder).finish(), {result.value}};
    range = result.range;
  }

  [[nodiscard]] index_t at(const vf::index<rank>& i) const { return evaluate(seed_, i); }
  vf::index<rank> any_index() { return {d.below(shape[0]), d.below(shape[1]), d.below(shape[2])}; }

  /// At every index, in rising order.
  [[nodiscard]] std::vector<index_t> sorted_values() const {
    std::vector<index_t> values(size_of(shape));
    for (index_t flat = 0; flat < std::ssize(values); ++flat) values[flat] = at(unflattened(flat, shape));
    std::ranges::sort(values);
    return values;
  }

 private:
  std::uint64_t seed_;
};

TEST(formula, agrees_with_integers_at_every_move_of_a_run) {
  for (std::uint64_t seed = 0; seed < expressions; ++seed) {
    sample s(seed);
    auto i = s.any_index();
    const index_t axis = s.d.below(rank);
    const index_t move = s.d.one_of({-3, -1, 1, 1, 2, 4});
    std::vector<line> variables(s.recorded.steps.variables());
    for (index_t k = 0; k < index_t{rank}; ++k) variables[k] = {i[k], k == axis ? move : 0};
    const line_evaluator evaluated(ref_to(s.recorded.steps), variables.data(), all_axes, unread_data{});
    ASSERT_GE(evaluated.run, 1) << "seed " << seed;
    for (index_t t = 0; t < evaluated.run && is_inside(i[axis], s.shape[axis]); ++t, i[axis] += move) {
      ASSERT_EQ(evaluated(s.recorded.offsets[0]).after(t), s.at(i)) << "seed " << seed << ", move " << t;
      ASSERT_TRUE(s.range.holds({s.at(i), s.at(i)})) << "seed " << seed;
    }
  }
}

TEST(formula, an_exact_fold_adds_up_to_every_value) {
  std::uint64_t exact = 0;
  for (std::uint64_t seed = 0; seed < expressions; ++seed) {
    sample s(seed);
    const fold f = folder::of(s.recorded, folder::max_pieces);
    if (!f.exact) continue;
    ++exact;
    const auto i = s.any_index();
    index_t total = f.start[0];
    for (const folded_axis& a : f.axes) {
      index_t position = 0;
      for (index_t k = 0; k < index_t{rank}; ++k)
        position = (a.tied >> k & 1) != 0 ? position * s.shape[k] + i[k] : position;
      auto p = a.pieces.begin();
      while (position >= p->length) position -= p++->length;
      total += p->lines[0].after(position);
    }
    ASSERT_EQ(total, s.at(i)) << "seed " << seed;
  }
  EXPECT_GT(exact, expressions / 2);
}

TEST(formula, regrouped_axes_give_the_same_values) {
  int regrouped = 0;
  for (std::uint64_t seed = 0; seed < expressions / 4; ++seed) {
    const sample s(seed);
    const addressing tidy = tidied(s.recorded);
    const addressing other = with_axes_split(with_axes_joined(tidy, 1 + static_cast<index_t>(seed % 4)), 8);
    if (other.steps.shape == tidy.steps.shape) continue;
    ++regrouped;
    std::vector<index_t> values(size_of(s.shape));
    for (index_t flat = 0; flat < std::ssize(values); ++flat)
      values[flat] = trace(other, all_axes, flat).lines[0].value;
    std::ranges::sort(values);
    ASSERT_EQ(values, s.sorted_values()) << "seed " << seed;
  }
  EXPECT_GT(regrouped, 500);
}

TEST(formula, has_no_step_that_ranges_make_idle) {
  const vf::index<2> shape{6, 10};
  formula_builder builder(shape);
  const term row(builder, builder.variable(0));
  const term column(builder, builder.variable(1));
  const term flat = row * 10 + column;
  EXPECT_TRUE(builder.made().are_equal((flat / 10).sum().value, row.sum().value));
  EXPECT_TRUE(builder.made().are_equal((flat % 10).sum().value, column.sum().value));
  EXPECT_TRUE(builder.made().are_equal(vf::clamped(flat, 0, 59).sum().value, flat.sum().value));
  EXPECT_TRUE(builder.made().steps.empty());
  EXPECT_TRUE(builder.made().are_equal((flat / 7 * 7 + flat % 7).sum().value, flat.sum().value));
  EXPECT_EQ(builder.made().steps.size(), 1);
}

TEST(line, runs_last_until_the_next_bend) {
  EXPECT_EQ((line{3, 1}.run_within({0, 9})), 7);
  EXPECT_EQ((line{3, -2}.run_within({0, 9})), 2);
  EXPECT_EQ((line{3, 0}.run_within({0, 9})), unbounded);
  EXPECT_EQ((line{3, 2}.run_to(8)), 3);
  EXPECT_EQ((line{9, -1}.run_to(8)), 2);
  EXPECT_EQ((line{9, 1}.run_to(8)), unbounded);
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

}  // namespace formulas
