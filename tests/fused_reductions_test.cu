// The GPU's kernels for windows and for statistics of rows.
#include <gtest/gtest.h>

#ifdef __CUDACC__
#include "support/fused_reductions.hpp"
#include "support/one_kernel.hpp"

namespace {

struct gpu {
  using space = vf::device;

  static index_t cases() { return setting("VIEWFUSE_CASES", 6000); }

  template <class V>
  static auto in_one_kernel(const V& v) {
    return collected_by_one_kernel<space>(v, vf::detail::current_traits(), vf::detail::most_cluster_blocks(),
                                          vf::detail::gpu_launcher{});
  }

  static auto as_short_rows(const auto& v) { return collected_as_short_rows<space>(v, vf::detail::gpu_launcher{}); }
};

class fused : public testing::Test {
 protected:
  void SetUp() override {
    if (!vf::gpu_available()) GTEST_SKIP() << "there is no GPU";
  }
};

TEST_F(fused, windows_match_their_element_access) { fused_reductions<gpu>().windows(); }
TEST_F(fused, filters_match_their_element_access) { fused_reductions<gpu>().filters(); }
TEST_F(fused, functions_of_windows_match_plain_loops) { fused_reductions<gpu>().functions_of_windows(); }
TEST_F(fused, small_windows_match_their_element_access) { fused_reductions<gpu>().small_windows(); }
TEST_F(fused, short_rows_match_plain_loops) { fused_reductions<gpu>().short_rows(); }
TEST_F(fused, statistics_match_plain_loops) { fused_reductions<gpu>().statistics(60'000); }
TEST_F(fused, columns_match_plain_loops) { fused_reductions<gpu>().columns(); }
TEST_F(fused, functions_of_short_rows_match_their_element_access) { fused_reductions<gpu>().functions_of_short_rows(); }
TEST_F(fused, looked_up_rows_match_plain_loops) { fused_reductions<gpu>().looked_up_rows(); }
TEST_F(fused, groups_match_plain_loops) { fused_reductions<gpu>().groups(); }

TEST_F(fused, a_softmax_in_place_is_one_kernel_in_a_graph) {
  const auto x = array_of<vf::device, float>({2, 4}, {5, 5, 5, 5, 1000, -1000, 1000, -1000});
  const auto e = vf::exp(x - vf::reduced(x, {1}, vf::max, vf::keepdims));
  const auto softmax = e / vf::reduced(e, {1}, vf::sum, vf::keepdims);
  vf::synchronize();
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal), cudaSuccess);
  vf::collect_into(x, softmax, cudaStreamPerThread);
  ASSERT_EQ(cudaStreamEndCapture(cudaStreamPerThread, &graph), cudaSuccess);
  std::size_t nodes = 0;
  cudaGraphGetNodes(graph, nullptr, &nodes);
  cudaGraphDestroy(graph);
  EXPECT_EQ(nodes, 1);

  vf::collect_into(x, softmax);
  EXPECT_THAT(contents(x), testing::ElementsAre(0.25, 0.25, 0.25, 0.25, 0.5, 0, 0.5, 0));
}

}  // namespace
#else
TEST(fused, reductions_match_their_element_access) { GTEST_SKIP() << "this build has no GPU code"; }
#endif
