// CUDA's 16-bit floats, with their own conversions and operators disabled, as PyTorch extensions are built.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): these are CUDA's names
#define __CUDA_NO_HALF_CONVERSIONS__
#define __CUDA_NO_HALF_OPERATORS__
#define __CUDA_NO_HALF2_OPERATORS__
#define __CUDA_NO_BFLOAT16_CONVERSIONS__
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

#include <gtest/gtest.h>

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <viewfuse/reduce.hpp>
#include "support/spaces.hpp"

namespace {

SUITE_IN_BOTH_SPACES(half_precision);

TYPED_TEST(half_precision, casts_round_to_nearest) {
  const auto x = row_of<TypeParam>({0.5F, 2051.F, -259.F});
  const auto halves = vf::collect(vf::cast<__half>(x));
  EXPECT_ELEMENTS(elements(vf::cast<float>(halves)), 0.5F, 2052.F, -259.F);
  EXPECT_ELEMENTS(elements(halves | vf::cast<__nv_bfloat16> | vf::cast<double>), 0.5, 2048, -260);
  EXPECT_ELEMENTS(elements(row_of<TypeParam, std::uint8_t>({0, 255}) | vf::cast<__half> | vf::cast<int>), 0, 255);
}

TYPED_TEST(half_precision, fills_and_functions_take_plain_numbers) {
  const auto x = row_of<TypeParam>({__float2half(4), __float2half(-9)});
  EXPECT_ELEMENTS(elements(x | vf::shifted({1}, 1.5) | vf::cast<float>), 1.5F, 4.F);
  EXPECT_ELEMENTS(elements(x | vf::shifted({1}) | vf::cast<float>), 0.F, 4.F);
  EXPECT_ELEMENTS(elements(x | vf::abs | vf::sqrt | vf::cast<float>), 2.F, 3.F);
  EXPECT_ELEMENTS(elements(x | vf::clip(-1, 1) | vf::cast<float>), 1.F, -1.F);
}

TYPED_TEST(half_precision, a_scalar_stays_a_float_and_the_result_is_rounded_once) {
  const auto x = row_of<TypeParam>({__float2half(0.01F)});
  static_assert(std::same_as<vf::element_t<decltype(x * 65536)>, __half>);
  EXPECT_ELEMENTS(collected(vf::cast<float>(x * 65536)), 655.5F);
  EXPECT_ELEMENTS(elements(vf::cast<float>(65536.0 * vf::lag(x, 0))), 655.5F);
  EXPECT_ELEMENTS(elements(x == 0.01), true);
}

TYPED_TEST(half_precision, operators_need_none_of_their_own) {
  const auto x = row_of<TypeParam>({__float2half(3), __float2half(0)});
  EXPECT_ELEMENTS(elements(vf::cast<float>(-x * x + x)), -6.F, 0.F);
  EXPECT_ELEMENTS(elements(x > x - x || !x), true, true);
  EXPECT_ELEMENTS(elements(vf::cast<float>(vf::where(x, x, 7))), 3.F, 7.F);
}

TYPED_TEST(half_precision, meets_floats_and_the_other_format_in_float) {
  const auto half = row_of<TypeParam>({__float2half(2048)});
  const auto brain = row_of<TypeParam>({__float2bfloat16(1)});
  const auto single = row_of<TypeParam>({0.25F});
  EXPECT_ELEMENTS(elements(half + single), 2048.25F);
  EXPECT_ELEMENTS(elements(single * brain), 0.25F);
  EXPECT_ELEMENTS(elements(half + brain), 2049.F);
}

TYPED_TEST(half_precision, sums_in_double_precision) {
  const auto hundredths = vf::broadcast(row_of<TypeParam>({__float2half(0.01F)}), {1'000'000});
  EXPECT_EQ(__half2float(contents(vf::sum(hundredths))[0]), 10'000);
}

using vf::detail::fits_in;
static_assert(!fits_in<__half, __nv_bfloat16> && !fits_in<__nv_bfloat16, __half>);
static_assert(!fits_in<std::int16_t, __half> && !fits_in<__half, int>);
static_assert(fits_in<std::uint8_t, __nv_bfloat16> && fits_in<__nv_bfloat16, float>);

TYPED_TEST(half_precision, is_written_to_wider_elements_without_a_cast) {
  const vf::array<cuda::std::optional<float>, 1, TypeParam> wide({1});
  vf::collect_into(wide, row_of<TypeParam>({__float2half(1.5F)}));
  EXPECT_ELEMENTS(contents(wide), 1.5F);
  EXPECT_ERROR(vf::shifted(counting<TypeParam>({1}), {1}, __float2half(1.5F)), "1.5", "does not fit");
}

/// Every short float, and floats at and beside each tie between two of them.
template <class Short>
void check_host_casts(float (*widen)(Short), Short (*narrow)(float)) {
  const auto patterns = vf::collect(vf::iota<std::uint16_t>(1 << 16));
  const auto shorts = vf::host_ref(reinterpret_cast<const Short*>(patterns.data()), patterns.shape());
  const auto wide = vf::collect(vf::cast<float>(shorts));
  const vf::host_array<float, 2> near_ties({3, wide.size()});
  for (index_t k = 0; k + 1 < wide.size(); ++k) {
    ASSERT_THAT(wide(k), testing::NanSensitiveFloatEq(widen(shorts(k))));
    near_ties(0, k) = wide(k) / 2 + wide(k + 1) / 2;
    near_ties(1, k) = std::nextafter(near_ties(0, k), 0.0F);
    near_ties(2, k) = std::nextafter(near_ties(0, k), INFINITY);
  }
  const auto narrowed = vf::collect(vf::cast<Short>(near_ties));
  for (index_t k = 0; k < narrowed.size(); ++k) {
    const float from = near_ties.data()[k];
    ASSERT_EQ(vf::detail::pun<std::uint16_t>(narrowed.data()[k]), vf::detail::pun<std::uint16_t>(narrow(from))) << from;
  }
}

TEST(cpu_loops, cast_short_floats_as_cuda_does) {
  check_host_casts<__half>([](__half h) { return __half2float(h); }, [](float f) { return __float2half(f); });
  check_host_casts<__nv_bfloat16>([](__nv_bfloat16 h) { return __bfloat162float(h); },
                                  [](float f) { return __float2bfloat16(f); });
}

}  // namespace
#else
TEST(half_precision, casts_round_to_nearest) { GTEST_SKIP() << "this build has no nvcc"; }
#endif
