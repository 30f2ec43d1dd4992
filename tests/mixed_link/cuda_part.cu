#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "archs.hpp"
#include "parts.hpp"

namespace {

namespace vf = viewfuse;

constexpr int side = 500;

void expect_transposed(const matrix<vf::host>& result) {
  for (int i = 0; i < side; ++i) {
    for (int j = 0; j < side; ++j) ASSERT_EQ(result(i, j), j * side + i);
  }
}

TEST(mixed_link, either_file_collects_a_host_view) {
  expect_transposed(vf::collect(make_host_view(side)));
  expect_transposed(collect_on_host(make_host_view(side)));
}

TEST(mixed_link, nvcc_collects_a_device_view_made_without_it) {
  if (!vf::gpu_available()) GTEST_SKIP() << "there is no GPU";
  expect_transposed(download(vf::collect(make_device_view(side))));
  expect_transposed(vf::to_host(make_device_view(side)));
}

TEST(mixed_link, each_file_runs_the_kernels_of_its_own_arch) {
  if (!vf::gpu_available()) GTEST_SKIP() << "there is no GPU";
  const vf::device_array<int, 1> x({1});
  const auto here = vf::mapped(x, arch_of_kernel{});
  EXPECT_THAT(archs_in_oldest_build(here), testing::Each(750));
  EXPECT_THAT(archs_seen(here), testing::Each(testing::AnyOf(__CUDA_ARCH_LIST__)));
}

}  // namespace
