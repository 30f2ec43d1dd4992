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

}  // namespace
#else
TEST(half_precision, casts_round_to_nearest) { GTEST_SKIP() << "this build has no nvcc"; }
#endif
