// A result is the true value or NumPy's. These go through views; numbers_against_numpy.py has the whole table.
#include <climits>
#include <cmath>
#include <cuda/std/complex>
#include <optional>
#include "support/spaces.hpp"

namespace {

using cuda::std::nullopt;
using cuda::std::optional;
using cuda::std::tuple;
using std::int64_t;
using std::uint16_t;
using std::uint32_t;
using std::uint64_t;
using std::uint8_t;
using complex = cuda::std::complex<float>;
using double_complex = cuda::std::complex<double>;

/// The least positive integer that a `float` lacks, and that a `double` lacks.
constexpr int past_float = (1 << 24) + 1;
constexpr int64_t past_double = (int64_t{1} << 53) + 1;

static_assert(holds<bool, decltype(~of<bool>() & (of<bool>() ^ true))>);
static_assert(holds<int, decltype(of<bool>() + of<bool>())>);
static_assert(holds<int, decltype(of<uint16_t>() * 2 % 3)>);
static_assert(holds<uint32_t, decltype(vf::clip(of<uint32_t>() + 1, 0, 10))>);
static_assert(holds<int64_t, decltype(of<int>() + of<uint32_t>())>);
static_assert(holds<double, decltype(of<int64_t>() + of<uint64_t>())>);
static_assert(holds<float, decltype(of<uint16_t>() * 0.5F + of<float>())>);
static_assert(holds<double, decltype(of<int>() * 0.5F)>);
static_assert(holds<float, decltype(vf::where(of<bool>(), 1.F, 0))>);
static_assert(holds<int64_t, decltype(vf::where(of<bool>(), std::size_t{1}, -1))>);

SUITE_IN_BOTH_SPACES(numbers);

TYPED_TEST(numbers, bitwise_operators_keep_bools_and_bytes) {
  const auto x = row_of<TypeParam>({1, -2, 3});
  EXPECT_ELEMENTS(collected(vf::where(~(x > 0), 0, x)), 1, 0, 3);
  EXPECT_ELEMENTS(elements(~((x > 0) & (x < 3))), false, true, true);
  EXPECT_ELEMENTS(elements(~((x > 0) ^ (x < 3))), true, false, false);
  EXPECT_ELEMENTS(elements(~row_of<TypeParam, uint8_t>({0, 200})), 255, 55);
}

TYPED_TEST(numbers, comparisons_and_extremes_are_exact_across_signs) {
  const auto x = row_of<TypeParam, uint32_t>({0, 5, 20});
  EXPECT_ELEMENTS(elements(x > -1), true, true, true);
  EXPECT_ELEMENTS(elements(vf::clip(x, -1, 10)), 0, 5, 10);

  const auto huge = row_of<TypeParam, uint64_t>({UINT64_MAX});
  const auto minus_one = row_of<TypeParam, int64_t>({-1});
  EXPECT_ELEMENTS(elements(huge == minus_one), false);
  EXPECT_ELEMENTS(elements(vf::maximum(huge, minus_one)), UINT64_MAX);
  EXPECT_ELEMENTS(elements(vf::minimum(huge, minus_one)), -1);
  EXPECT_ELEMENTS(elements(vf::minimum(minus_one, UINT64_MAX)), -1);
}

TYPED_TEST(numbers, an_unsigned_operand_leaves_a_view_its_sign) {
  const auto x = row_of<TypeParam>({2, -4});
  EXPECT_ELEMENTS(elements(vf::abs(x - 5U)), 3, 9);
  EXPECT_ELEMENTS(elements(x / std::size_t{2}), 1, -2);
  EXPECT_ELEMENTS(elements(x / row_of<TypeParam, uint64_t>({2})), 1, -2);
  EXPECT_ELEMENTS(elements(x - row_of<TypeParam, uint32_t>({5})), -3, -9);
  EXPECT_ELEMENTS(elements(row_of<TypeParam, uint8_t>({2}) - 5U), -3);
}

TYPED_TEST(numbers, a_scalar_that_would_change_the_sign_throws) {
  const auto x = row_of<TypeParam, uint32_t>({13});
  EXPECT_ERROR(x + -1, "-1", "vf::cast");
  EXPECT_ERROR(vf::minimum(x, -1), "-1", "vf::cast");
  EXPECT_ERROR(vf::where(x > 0, x, -1), "-1", "vf::cast");
  EXPECT_ERROR(vf::cast<int>(x) * UINT64_MAX, "18446744073709551615", "vf::cast");
  EXPECT_ELEMENTS(elements(x & ~7), 8);
}

TYPED_TEST(numbers, division_never_traps) {
  const auto b = row_of<TypeParam>({2, 0, -1});
  EXPECT_ELEMENTS(collected(vf::where(b != 0, 8 / b, 0)), 4, 0, -8);
  EXPECT_ELEMENTS(elements(INT_MIN / b), INT_MIN / 2, 0, INT_MIN);
  EXPECT_ELEMENTS(elements(INT_MIN % b), 0, 0, 0);
}

TYPED_TEST(numbers, signed_overflow_wraps) {
  const auto x = row_of<TypeParam>({INT_MAX, INT_MIN});
  EXPECT_ELEMENTS(elements(x + 1 > x), false, true);
  EXPECT_ELEMENTS(elements(-x), -INT_MAX, INT_MIN);
  EXPECT_ELEMENTS(elements(vf::abs(x)), INT_MAX, INT_MIN);
  const auto words = row_of<TypeParam, uint16_t>({65535});
  EXPECT_ELEMENTS(elements(words * words), 4'294'836'225);
}

TYPED_TEST(numbers, long_integers_keep_their_low_bits) {
  const auto x = row_of<TypeParam>({past_float});
  EXPECT_ELEMENTS(elements(vf::where(x > 0, x, NAN)), past_float);
  EXPECT_ELEMENTS(elements(x > row_of<TypeParam>({0x1p24F})), true);
  EXPECT_ELEMENTS(elements(row_of<TypeParam>({past_double}) | vf::floor | vf::ceil | vf::rint), past_double);
}

TYPED_TEST(numbers, complex_numbers_meet_integers_and_reals) {
  EXPECT_ELEMENTS(elements(row_of<TypeParam>({2, -3}) * complex(0, 1)), double_complex(0, 2), double_complex(0, -3));
  const auto z = row_of<TypeParam>({complex(1, 2), complex(0, INFINITY), complex(NAN, 0)});
  EXPECT_ELEMENTS(elements(vf::isfinite(z)), true, false, false);
  EXPECT_ELEMENTS(elements(vf::isnan(z)), false, false, true);
  EXPECT_ELEMENTS(elements(z + row_of<TypeParam>({0.5}) == double_complex(1.5, 2)), true, false, false);
}

TYPED_TEST(numbers, pow_of_floats_stays_in_their_precision) {
  EXPECT_ELEMENTS(elements(vf::pow(row_of<TypeParam>({1e20F}), 2)), INFINITY);
}

TEST(long_double, is_computed_in_long_double_and_on_the_host) {
  const auto x = row_of<vf::host>({2.0L, 16777217.5L, 1e100L});
  EXPECT_EQ(vf::sqrt(x)(0), std::sqrt(2.0L));
  EXPECT_EQ(vf::floor(x)(1), 16777217.0L);
  EXPECT_TRUE(vf::isfinite(x)(2));
  EXPECT_EQ(vf::abs(-x / 3)(0), 2.0L / 3);
  static_assert(std::same_as<vf::space_t<decltype(vf::iota(3) * 0.5L)>, vf::host>);
}

/// Its operators do nothing that the library's would.
struct hours {
  int count;
  VF_HOST_DEVICE friend hours operator+(hours a, int b) { return {(a.count + b) % 12}; }
  VF_HOST_DEVICE friend int operator/(hours /*a*/, int b) { return b == 0 ? -1 : 1; }
  VF_HOST_DEVICE friend bool operator>(hours a, hours b) { return a.count % 12 > b.count % 12; }
  VF_HOST_DEVICE friend int sqrt(hours a) { return -a.count; }
};
enum class level { high = 4 };

TYPED_TEST(numbers, other_elements_keep_their_own_operators) {
  const auto x = row_of<TypeParam>({hours{11}});
  EXPECT_ELEMENTS(elements(vf::sqrt(x + 3)), -2);
  EXPECT_ELEMENTS(elements(x / 0), -1);
  EXPECT_ELEMENTS(elements(vf::sqrt(vf::maximum(x, hours{13}))), -11);
  EXPECT_ELEMENTS(elements(vf::sqrt(row_of<TypeParam>({level::high}))), 2.0);
}

struct metres {
  double value;
};
using reading = cuda::std::variant<cuda::std::monostate, int, double>;
using vf::detail::fits_in;

static_assert(fits_in<uint8_t, float> && fits_in<int, double> && fits_in<bool, float> && fits_in<uint32_t, int64_t>);
static_assert(!fits_in<int, float> && !fits_in<int64_t, double> && !fits_in<int, uint64_t> && !fits_in<uint8_t, bool>);
static_assert(fits_in<uint16_t, complex> && fits_in<complex, double_complex>);
static_assert(!fits_in<int, complex> && !fits_in<double_complex, complex> && !fits_in<complex, double>);
static_assert(fits_in<int, optional<double>> && fits_in<cuda::std::nullopt_t, optional<int>>);
static_assert(!fits_in<float, optional<int>> && !fits_in<float, std::optional<int>>);
static_assert(!fits_in<optional<float>, optional<int>> && !fits_in<optional<bool>, bool>);
static_assert(!fits_in<tuple<float, int>, tuple<int, int>> && !fits_in<float, tuple<int>>);
static_assert(!fits_in<tuple<optional<float>>, tuple<optional<int>>> && !fits_in<tuple<int>, tuple<int, int>>);
static_assert(fits_in<float, metres> && fits_in<int, reading> && fits_in<int, optional<reading>>);
static_assert(!fits_in<int64_t, metres> && !fits_in<int64_t, reading>);

TYPED_TEST(numbers, lossless_writes_need_no_cast) {
  const vf::array<float, 1, TypeParam> floats({2});
  const vf::array<optional<double>, 1, TypeParam> doubles({2});
  const auto bytes = row_of<TypeParam, uint8_t>({0, 255});
  vf::collect_into(vf::zipped(floats, doubles), vf::zipped(bytes, vf::lag(row_of<TypeParam>({past_float, 0}))));
  EXPECT_ELEMENTS(contents(floats), 0, 255);
  EXPECT_ELEMENTS(contents(doubles), nullopt, past_float);
}

TYPED_TEST(numbers, a_fill_is_checked_part_by_part) {
  const auto x = counting<TypeParam>({2});
  EXPECT_ERROR(vf::shifted(vf::lag(x), {1}, optional<float>(1.9F)), "1.9", "does not fit");
  EXPECT_ERROR(vf::shifted(vf::zipped(x, x), {1}, tuple(1, 1.9F)), "1.9", "does not fit");
}

}  // namespace
