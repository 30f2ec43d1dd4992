// Operators, promotion, missing values and the usual functions.
#include <cmath>
#include <cuda/std/complex>
#include "support/spaces.hpp"

namespace {

using cuda::std::nullopt;
using cuda::std::optional;
using complex = cuda::std::complex<float>;

// Narrow integers add as `int`, and a scalar never widens floating-point or complex elements.
static_assert(holds<int, decltype(of<std::uint8_t>() + of<std::uint8_t>())>);
static_assert(holds<double, decltype(of<float>() + of<double>())>);
static_assert(holds<double, decltype(of<int>() * 0.5)>);
static_assert(holds<float, decltype(of<float>() * 0.5)>);
static_assert(holds<float, decltype(2L / of<float>())>);
static_assert(holds<complex, decltype(of<complex>() * 0.5)>);
static_assert(holds<complex, decltype(of<float>() * cuda::std::complex<double>())>);
static_assert(holds<float, decltype(vf::where(of<bool>(), of<float>(), 0.5))>);
static_assert(holds<float, decltype(vf::pow(of<float>(), 2.0))>);
static_assert(holds<double, decltype(vf::sqrt(of<int>()))>);
static_assert(holds<float, decltype(vf::abs(of<complex>()))>);
static_assert(holds<bool, decltype(of<float>() < 1)>);
// Optionals never nest.
static_assert(holds<optional<float>, decltype(of<optional<float>>() * 0.5)>);
static_assert(holds<optional<bool>, decltype(of<optional<int>>() == of<optional<int>>())>);
static_assert(holds<optional<int>, decltype(of<int>() | vf::lag | vf::lead)>);

SUITE_IN_BOTH_SPACES(arithmetic);

TYPED_TEST(arithmetic, integer_division_truncates) {
  const auto a = row_of<TypeParam>({7, -7, 6});
  const auto b = row_of<TypeParam>({2, 2, -3});
  EXPECT_ELEMENTS(collected(a + b * 2 - 1), 10, -4, -1);
  EXPECT_ELEMENTS(elements(a / b), 3, -3, -2);
  EXPECT_ELEMENTS(elements(a % b), 1, -1, 0);
  EXPECT_ELEMENTS(elements(10 - -a), 17, 3, 16);
  EXPECT_ELEMENTS(elements((a & 3) ^ ~b), -2, -4, 0);
}

TYPED_TEST(arithmetic, comparisons_give_bools) {
  const auto a = counting<TypeParam>({3});
  EXPECT_ELEMENTS(elements(a < 1), true, false, false);
  EXPECT_ELEMENTS(elements(a <= 1), true, true, false);
  EXPECT_ELEMENTS(elements(1 > a || a == 2), true, false, true);
  EXPECT_ELEMENTS(elements(a >= 1 && !(a != 2)), false, false, true);
}

struct digits {
  VF_HOST_DEVICE int operator()(int a, int b, int c) const { return 100 * a + 10 * b + c; }
};

TYPED_TEST(arithmetic, operands_broadcast) {
  const auto column = counting<TypeParam>({2, 1});
  const auto row = counting<TypeParam>({3});
  EXPECT_ELEMENTS(elements(vf::mapped(column, row, row, digits{})), 0, 11, 22, 100, 111, 122);
  EXPECT_ELEMENTS(elements(vf::where(row > column, row, -1)), -1, 1, 2, -1, -1, 2);
  EXPECT_ELEMENTS(extents_of(counting<TypeParam>({0}) + column), 2, 0);
}

TYPED_TEST(arithmetic, inner_fills_pass_through_functors_and_outer_ones_hide_them) {
  const auto divisors = row_of<TypeParam>({1, 2, 3, 0});
  EXPECT_ELEMENTS(collected(12 / vf::shifted(divisors, {1}, 6) | vf::shifted({1}, -1)), -1, 2, 12, 6);
  EXPECT_ELEMENTS(collected(12 / vf::shifted(divisors, {0}) | vf::shifted({1}, -1)), -1, 12, 6, 4);
}

TYPED_TEST(arithmetic, cast_is_static_cast) {
  EXPECT_ELEMENTS(elements(vf::cast<int>(row_of<TypeParam>({1.9F, -1.9F}))), 1, -1);
  EXPECT_ELEMENTS(elements(row_of<TypeParam>({257, -1}) | vf::cast<std::uint8_t>), 1, 255);
  EXPECT_ELEMENTS(elements(vf::cast<complex>(row_of<TypeParam>({2}))), complex(2, 0));
}

TYPED_TEST(arithmetic, lag_and_lead_leave_missing_values) {
  const auto x = row_of<TypeParam>({1, 4, 9});
  EXPECT_ELEMENTS(elements(vf::lag(x)), nullopt, 1, 4);
  EXPECT_ELEMENTS(elements(vf::lead(x, 2)), 9, nullopt, nullopt);
  EXPECT_ELEMENTS(elements(vf::lead(x, INT64_MIN)), nullopt, nullopt, nullopt);
  EXPECT_ELEMENTS(elements(x | vf::lag | vf::lead), 1, 4, nullopt);
  EXPECT_ELEMENTS(elements(x | vf::lag | vf::value_or(-1)), -1, 1, 4);
  EXPECT_ELEMENTS(elements(vf::lag(counting<TypeParam>({2, 2}), 1, vf::along{1})), nullopt, 0, nullopt, 2);
}

TYPED_TEST(arithmetic, missing_values_propagate) {
  const auto x = row_of<TypeParam>({100.F, 400.F, 900.F});
  const auto before = vf::shifted(x, {1}, vf::missing);
  EXPECT_ELEMENTS(collected(before < 320.F), nullopt, true, false);
  EXPECT_ELEMENTS(elements(vf::lead(x) - before), nullopt, 800.F, nullopt);
  EXPECT_ELEMENTS(elements(-vf::sqrt(before)), nullopt, -10.F, -20.F);
  EXPECT_ELEMENTS(elements(vf::cast<int>(before)), nullopt, 100, 400);
  EXPECT_ELEMENTS(elements(vf::where(before > 320, x, 0)), nullopt, 0.F, 900.F);
  EXPECT_ELEMENTS(elements(vf::where(x < 500, before, 0)), nullopt, 100.F, 0.F);
  EXPECT_ELEMENTS(elements(vf::where(x < 500, x, vf::missing)), 100.F, 400.F, nullopt);
  EXPECT_ELEMENTS(elements(vf::concatenated(0, before, before)), nullopt, 100.F, 400.F, nullopt, 100.F, 400.F);
}

TYPED_TEST(arithmetic, real_functions_match_the_standard_library) {
  const std::vector<float> inputs{0.25F, 0.5F, 0.875F};
  const auto x = array_of<TypeParam>({3}, inputs);
  const auto expect = [&](const char* name, const std::vector<float>& actual, double (*function)(double)) {
    for (std::size_t k = 0; k < inputs.size(); ++k) EXPECT_NEAR(actual.at(k), function(inputs[k]), 1e-6) << name;
  };
#define EXPECT_FUNCTION(f) expect(#f, elements(vf::f(x)), [](double v) { return std::f(v); })
  EXPECT_FUNCTION(sqrt);
  EXPECT_FUNCTION(exp);
  EXPECT_FUNCTION(log);
  EXPECT_FUNCTION(log2);
  EXPECT_FUNCTION(log10);
  EXPECT_FUNCTION(log1p);
  EXPECT_FUNCTION(sin);
  EXPECT_FUNCTION(cos);
  EXPECT_FUNCTION(tan);
  EXPECT_FUNCTION(asin);
  EXPECT_FUNCTION(acos);
  EXPECT_FUNCTION(atan);
  EXPECT_FUNCTION(sinh);
  EXPECT_FUNCTION(cosh);
  EXPECT_FUNCTION(tanh);
  EXPECT_FUNCTION(floor);
  EXPECT_FUNCTION(ceil);
  EXPECT_FUNCTION(rint);
#undef EXPECT_FUNCTION
  expect("pow", elements(vf::pow(2, x)), [](double v) { return std::pow(2, v); });
  expect("atan2", elements(vf::atan2(x, -1)), [](double v) { return std::atan2(v, -1); });
  expect("hypot", elements(vf::hypot(x, 2)), [](double v) { return std::hypot(v, 2); });
}

TYPED_TEST(arithmetic, extremes_keep_nans) {
  const auto x = row_of<TypeParam>({-2.F, NAN, INFINITY});
  EXPECT_ELEMENTS(elements(vf::isnan(vf::maximum(x, 0))), false, true, false);
  EXPECT_ELEMENTS(elements(vf::isnan(vf::minimum(0, x))), false, true, false);
  EXPECT_ELEMENTS(elements(vf::isfinite(x)), true, false, false);
  EXPECT_ELEMENTS(elements(row_of<TypeParam>({-5, 2, 9}) | vf::abs | vf::clip(3, 6)), 5, 3, 6);
}

TYPED_TEST(arithmetic, complex_functions) {
  const auto z = row_of<TypeParam>({complex(3, 4), complex(0, -2)});
  const auto near = [](const std::vector<float>& values) {
    return testing::Pointwise(testing::FloatNear(1e-5F), values);
  };
  EXPECT_ELEMENTS(elements(vf::conj(z) * 0.5), complex(1.5, -2), complex(0, 1));
  EXPECT_ELEMENTS(elements(vf::real(z) - vf::imag(z)), -1, 2);
  EXPECT_ELEMENTS(elements(vf::norm(z)), 25, 4);
  EXPECT_THAT(elements(vf::abs(z)), near({5, 2}));
  EXPECT_THAT(elements(vf::arg(z)), near({0.927295F, -1.570796F}));
  EXPECT_THAT(elements(vf::real(vf::exp(z))), near({-13.128783F, -0.416147F}));
}

template <int... Ks>
auto sum_of_shifts(const vf::view auto& x, std::integer_sequence<int, Ks...> /*terms*/) {
  return (... + vf::shifted(x, {Ks / 7 - 3, Ks % 7 - 3}));
}

// Its tree is 49 levels deep, which a compiler that is slow by the level does not finish.
TYPED_TEST(arithmetic, a_filter_of_49_terms_stays_planned) {
  const auto filter = sum_of_shifts(vf::to<TypeParam>(vf::full({100, 200}, 1)), std::make_integer_sequence<int, 49>{});
  EXPECT_THAT(vf::explain(filter), testing::HasSubstr("49 distinct, of 1 source"));
  const auto neighbours = [](index_t i, index_t n) {
    return std::min(i, index_t{3}) + std::min(n - 1 - i, index_t{3}) + 1;
  };
  const auto sums = contents(vf::collect(filter));
  for (index_t k = 0; k < std::ssize(sums); ++k)
    ASSERT_EQ(sums[k], neighbours(k / 200, 100) * neighbours(k % 200, 200));
}

/// Calls `check(a, b, f(a, b))` on every pair of some values, which is enough to fill the CPU's vectors.
template <class T, class F, class Check>
void on_all_pairs(std::initializer_list<T> listed, const F& f, const Check& check) {
  const auto values = vf::collect(vf::tiled(row_of<vf::host, T>(listed), {9}));
  const auto found = vf::collect(f(vf::expanded(values, 1), values));
  for (index_t i = 0; i < values.size(); ++i) {
    for (index_t j = 0; j < values.size(); ++j) check(values(i), values(j), found(i, j));
  }
}

template <class T>
void expect_within_4_ulp(T found, T expected) {
  const bool is_close = std::abs(found - expected) <= 4 * std::numeric_limits<T>::epsilon() * std::abs(expected);
  const bool is_same = found == expected && std::signbit(found) == std::signbit(expected);
  EXPECT_TRUE(std::isnan(expected) ? std::isnan(found) : is_same || (std::isnormal(expected) && is_close))
      << found << " is not " << expected;
}

template <class T>
void check_vector_functions() {
  constexpr T inf = std::numeric_limits<T>::infinity();
  const std::initializer_list<T> edges{0, -T{0}, 1, -1, 2, 3, -3, 0.5, -2.5, 7, -800, 8'388'609, inf, -inf, NAN};
  on_all_pairs(edges, vf::pow, [](T a, T b, T found) { expect_within_4_ulp(found, std::pow(a, b)); });
  on_all_pairs(
      edges, [](auto a, auto b) { return vf::exp(a - b) + vf::sqrt(a); },
      [](T a, T b, T found) { expect_within_4_ulp(found, std::exp(a - b) + std::sqrt(a)); });
}

TEST(cpu_loops, give_the_standard_functions_values) {
  check_vector_functions<float>();
  check_vector_functions<double>();
}

template <class T>
void check_division(std::initializer_list<T> values) {
  on_all_pairs(values, std::divides{}, [](T a, T b, T found) {
    EXPECT_EQ(found, b == 0 ? 0 : static_cast<T>(__int128_t{a} / b)) << a << " / " << b;
  });
  on_all_pairs(values, std::modulus{}, [](T a, T b, T found) {
    EXPECT_EQ(found, b == 0 ? 0 : static_cast<T>(__int128_t{a} % b)) << a << " % " << b;
  });
}

TEST(cpu_loops, divide_integers_exactly) {
  check_division<int>({0, 1, -1, 3, -7, 49, 49 * 43'826'196, 49 * 43'826'196 - 1, INT32_MAX, INT32_MIN});
  check_division<unsigned>({0, 1, 3, 49, 65'537, UINT32_MAX - 1, UINT32_MAX});
  check_division<std::int64_t>({0, 1, -1, 3, -7, 49, 1 << 29, -(1 << 30)});
  check_division<std::int64_t>({0, -1, 3, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN});
}

/// Bits are compared, so the signs of zeros count.
template <class Real>
void check_roundings(std::initializer_list<Real> magnitudes) {
  const auto listed = row_of<vf::host>(magnitudes);
  const auto x = vf::collect(vf::tiled(vf::concatenated(0, listed, -listed), {20}));
  const auto check = [&](const auto& v, Real (*expected)(Real)) {
    const auto found = vf::collect(v);
    for (index_t k = 0; k < x.size(); ++k) {
      const Real wanted = expected(x(k));
      const bool is_same = found(k) == wanted && std::signbit(found(k)) == std::signbit(wanted);
      ASSERT_TRUE(std::isnan(wanted) ? std::isnan(found(k)) : is_same) << x(k) << " gives " << found(k);
    }
  };
  check(vf::floor(x), std::floor);
  check(vf::ceil(x), std::ceil);
  check(vf::rint(x), std::rint);
}

TEST(cpu_loops, round_as_the_standard_functions_do) {
  check_roundings<float>({0, 1e-40F, 0.3F, 0.5F, 0.7F, 1, 1.5F, 2.5F, 8'388'607.5F, 8'388'609.F, 3e9F, INFINITY, NAN});
  check_roundings<double>({0, 0.49999999999999994, 0.5, 3.5, 1'073'741'823.5, 1e300, INFINITY, NAN});
  check_roundings<double>({0.5, 2'147'483'647.5, 4'503'599'627'370'495.5});
}

TEST(cpu_loops, convert_long_counters_and_truths) {
  for (const index_t first : {index_t{0}, (index_t{1} << 31) - 100, index_t{1} << 32}) {
    const auto counts = vf::sliced(vf::iota<double>(first + 300), vf::range{first, vf::end});
    const auto is_odd = vf::collect(vf::iota<int>(300) % 2 == 1);
    const auto found = vf::collect(counts * is_odd + (is_odd - vf::cast<double>(!is_odd)));
    for (index_t k = 0; k < 300; ++k) ASSERT_EQ(found(k), k % 2 == 1 ? static_cast<double>(first + k + 1) : -1);
  }
}

/// Scalars on both sides of what 16 bits hold, on every pair of bytes.
template <class Byte>
void check_short_arithmetic() {
  const auto bytes = vf::collect(vf::cast<Byte>(vf::iota<int>(256)));
  const auto a = vf::collect(vf::broadcast(vf::expanded(bytes, 1), {256, 256}));
  const auto b = vf::collect(vf::broadcast(bytes, {256, 256}));
  const auto check = [](const auto& v, int scalar) {
    const auto found = vf::collect(v);
    for (index_t k = 0; k < v.size(); ++k) ASSERT_EQ(found.data()[k], v(k / 256, k % 256)) << scalar << " at " << k;
  };
  for (const int k : {-256, -129, -128, -127, -7, -1, 0, 1, 2, 3, 7, 25, 127, 128, 129, 255, 256, 32'767, 32'768}) {
    check(a * k + b, k);
    check(vf::cast<Byte>(a * k - b), k);
    check(vf::expanded(bytes, 1) - b > k, k);
    check((a * 127 - b) / k + (a * 127 + b) % k, k);
    check(vf::where(vf::abs(a - b) > k || a == 3, vf::cast<Byte>(a * b / 2 + k), vf::minimum(-a, k)), k);
  }
}

TEST(cpu_loops, work_on_bytes_in_16_bits_only_where_that_is_exact) {
  check_short_arithmetic<std::uint8_t>();
  check_short_arithmetic<std::int8_t>();
}

}  // namespace
