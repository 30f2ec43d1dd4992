#include <viewfuse/soa.hpp>

#include "support/spaces.hpp"

struct sample {
  char tag;
  double weight;
  int counts[3];  // NOLINT(modernize-avoid-c-arrays): as users write it
};
BOOST_HANA_ADAPT_STRUCT(sample, tag, weight, counts);

namespace {

using namespace boost::hana::literals;

SUITE_IN_BOTH_SPACES(soa);

TYPED_TEST(soa, splits_a_view_and_joins_it_back) {
  for (const int rows : {3, 700}) {  // below and above the size at which a GPU plans
    constexpr int columns = 801;
    std::vector<sample> samples(std::size_t{columns} * rows);
    for (int k = 0; k < columns * rows; ++k) samples[k] = {static_cast<char>(k % 100), k + 0.5, {k, -k, 7}};
    const auto parts = vf::split(vf::permuted(array_of<TypeParam>({rows, columns}, samples)));

    const auto tags = vf::to_host(parts[0_c]);
    const auto weights = vf::to_host(parts[1_c]);
    const auto counts = vf::to_host(parts[2_c]);
    const auto back = vf::to_host(vf::permuted(vf::joined<sample>(parts)));
    int wrong = 0;
    for (int k = 0; k < columns * rows; ++k) {
      const int i = k / columns;
      const int j = k % columns;
      wrong += tags(j, i) != k % 100 || weights(j, i) != k + 0.5 || counts(j, i) != cuda::std::array{k, -k, 7};
      wrong += back(i, j).tag != k % 100 || back(i, j).weight != k + 0.5 || back(i, j).counts[1] != -k;
    }
    EXPECT_EQ(wrong, 0);
  }
}

#ifdef __CUDACC__
TEST(soa_on_device, split_is_one_kernel) {
  if (!vf::gpu_available()) GTEST_SKIP() << "there is no GPU";
  const auto x = vf::permuted(vf::device_array<sample, 2>({700, 801}));
  const auto parts = vf::split(x);
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamCreate(&stream), cudaSuccess);
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  vf::split_into(parts, x, stream);
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  std::size_t nodes = 0;
  EXPECT_EQ(cudaGraphGetNodes(graph, nullptr, &nodes), cudaSuccess);
  EXPECT_EQ(nodes, 1);
  cudaGraphDestroy(graph);
  cudaStreamDestroy(stream);
}
#endif

}  // namespace
