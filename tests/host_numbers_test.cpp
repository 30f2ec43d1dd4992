// Number types that nvcc cannot compile.
#include <complex>
#include <cuda/std/complex>
#include <viewfuse/reduce.hpp>
#include "support/spaces.hpp"

namespace {

TEST(host_numbers, the_compilers_half_sums_in_double_and_rounds_once) {
#if defined(VF_HAS_FLOAT16) && !defined(__clang__)  // Clang's conversions need its own runtime library
  const auto hundredth = row_of<vf::host>({static_cast<_Float16>(0.01)});
  EXPECT_EQ(static_cast<float>(vf::sum(vf::broadcast(hundredth, {1'000'000}))()), 10'000);
  EXPECT_ELEMENTS(elements(vf::cast<float>(hundredth * 65536)), 655.5F);
#else
  GTEST_SKIP() << "this compiler has no _Float16";
#endif
}

TEST(host_numbers, complex_long_doubles_sum_in_their_own_precision) {
  const std::complex<long double> third(1.0L / 3, 1);
  EXPECT_EQ(vf::sum(row_of<vf::host>({third, third}))(), third + third);
}

TEST(host_numbers, families_of_complex_numbers_meet_in_the_left_one) {
  const auto z = row_of<vf::host>({std::complex<float>(1, 2)});
  EXPECT_ELEMENTS(elements(z * row_of<vf::host>({cuda::std::complex<double>(0, 1)}) + 2), std::complex<double>(0, 1));
}

template <class Dividend, class Divisor>
void expect_plain_quotients() {
  using namespace vf::detail;
  std::vector<std::int64_t> values{0, 3, 7, 10, 25, 641, 1'000'000'007, INT64_MAX, INT64_MIN};
  for (int bit = 0; bit < 63; ++bit) {
    for (const int by : {-1, 0, 1}) values.insert(values.end(), {(1LL << bit) + by, by - (1LL << bit)});
  }
  for (const std::int64_t b : values) {
    const auto divisor = static_cast<Divisor>(b);
    const fixed_divisor<Divisor> fixed(divisor);
    for (const std::int64_t a : values) {
      const auto dividend = static_cast<Dividend>(a);
      ASSERT_EQ(fixed.quotient_of(dividend), divide{}(dividend, divisor)) << +dividend << " / " << +divisor;
      ASSERT_EQ(fixed.remainder_of(dividend), vf::detail::remainder{}(dividend, divisor))
          << +dividend << " % " << +divisor;
    }
  }
}

template <class... Integers>
void expect_plain_quotients_of_pairs() {
  const auto by_each = []<class Dividend>(Dividend /*type*/) { (expect_plain_quotients<Dividend, Integers>(), ...); };
  (by_each(Integers{}), ...);
}

TEST(host_numbers, the_gpus_division_by_a_scalar_is_the_plain_one) {
  expect_plain_quotients_of_pairs<bool, std::int8_t, std::uint16_t, int, unsigned, std::int64_t, std::uint64_t>();
}

}  // namespace
