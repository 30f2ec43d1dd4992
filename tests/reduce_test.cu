#include <cuda/std/complex>
#include <viewfuse/reduce.hpp>

#include "differential/dice.hpp"
#include "support/spaces.hpp"

namespace {

using testing::ElementsAre;

SUITE_IN_BOTH_SPACES(reduce);

/// Adds each element of a host view to the output that it belongs to.
template <class V>
std::vector<index_t> sum_by_loop(const V& v, const std::array<bool, 3>& reduced) {
  auto kept = v.shape();
  for (int k = 0; k < 3; ++k) kept[k] = reduced[k] ? 1 : kept[k];
  std::vector<index_t> sums(kept[0] * kept[1] * kept[2]);
  for (index_t i = 0; i < v.shape()[0]; ++i) {
    for (index_t j = 0; j < v.shape()[1]; ++j) {
      for (index_t k = 0; k < v.shape()[2]; ++k)
        sums[(i % kept[0] * kept[1] + j % kept[1]) * kept[2] + k % kept[2]] += v(i, j, k);
    }
  }
  return sums;
}

struct shear {
  index_t width;
  VF_HOST_DEVICE auto operator()(auto i) const {
    i[2] = (i[2] + i[0]) % width;
    return i;
  }
};

TYPED_TEST(reduce, sums_random_chains_along_any_axes) {
  differential::dice dice(1);
  for (int trial = 0; trial < 90; ++trial) {
    SCOPED_TRACE(trial);
    vf::index<3> shape{1 + dice.below(4), 1 + dice.below(40), 1 + dice.below(trial % 10 == 0 ? 20'000 : 300)};
    std::swap(shape[2], shape[dice.below(3)]);
    const auto drawn = dice.permutation(3);
    const vf::index<3> order{drawn[0], drawn[1], drawn[2]};
    const vf::index<3> shift{dice.below(3) - 1, dice.below(3) - 1, dice.below(3) - 1};
    const index_t width = trial % 2 == 0 ? shape[2] : 1;
    const auto chain = [&](const auto& x) {
      return vf::remapped(x, shape, shear{width}) | vf::shifted(shift, 7) | vf::reversed({trial % 3}) |
             vf::permuted(order);
    };
    const auto x = counting<TypeParam>({shape[0], shape[1], shape[2]});
    const auto expected = chain(vf::to_host(x));
    const int axis = trial / 2 % 3;
    EXPECT_EQ(contents(vf::sum(chain(x))), sum_by_loop(expected, {true, true, true}));
    EXPECT_EQ(contents(vf::sum(chain(x), {axis})), sum_by_loop(expected, {axis == 0, axis == 1, axis == 2}));
    EXPECT_EQ(contents(vf::sum(chain(x), {axis - 1, axis - 2})),
              sum_by_loop(expected, {axis != 0, axis != 1, axis != 2}));
  }
}

/// Sides on both hands of each length at which the CPU turns its row of accumulators, vectorises it, or cuts it.
TEST(cpu_reduce, sums_dense_and_broken_rows_of_any_length) {
  differential::dice dice(2);
  for (int trial = 0; trial < 300; ++trial) {
    SCOPED_TRACE(trial);
    const index_t longest = trial % 20 == 0 ? 40'000 : trial % 4 == 0 ? 1500 : 130;
    vf::index<3> shape{1 + dice.below(3), 1 + dice.below(trial % 20 == 0 ? 3 : 70), 1 + dice.below(longest)};
    std::swap(shape[0], shape[dice.below(3)]);
    std::swap(shape[1], shape[1 + dice.below(2)]);
    const auto v = counting<vf::host>({shape[0], shape[1], shape[2]}) |
                   vf::shifted({0, dice.below(2), dice.below(2) * dice.below(20)}, -5);
    const int axis = trial % 3;
    EXPECT_EQ(contents(vf::sum(v, {axis})), sum_by_loop(v, {axis == 0, axis == 1, axis == 2}));
    EXPECT_EQ(contents(vf::sum(v, {axis - 1, axis - 2})), sum_by_loop(v, {axis != 0, axis != 1, axis != 2}));
  }
}

TYPED_TEST(reduce, sums_floats_accurately) {
  // A running float would stop growing at 2^24 times the element.
  const auto tenths = vf::broadcast(row_of<TypeParam>({0.1F}), {30'000'000});
  EXPECT_EQ(vf::to_host(vf::sum(tenths))(), static_cast<float>(double{0.1F} * 30'000'000));
}

TEST(cpu_reduce, keeps_float_accumulators_accurate_for_many_outputs) {
  const auto tenths = vf::broadcast(vf::collect(vf::full({40'000}, 0.1F)), {5000, 40'000});
  const auto sums = vf::reduce(tenths, {0}, 0.0F, std::plus{});
  EXPECT_NEAR(sums(0), 500, 0.003);  // one running float is off by 0.02
  EXPECT_EQ(sums(39'999), sums(0));
}

TYPED_TEST(reduce, widens_integers_and_keeps_complex_numbers) {
  EXPECT_THAT(contents(vf::sum(row_of<TypeParam, std::uint8_t>({200, 200}))), ElementsAre(400));
  using complex = cuda::std::complex<float>;
  EXPECT_EQ(vf::to_host(vf::sum(row_of<TypeParam, complex>({{1, 2}, {3, -5}})))(), complex(4, -3));
}

TYPED_TEST(reduce, finds_extremes_and_nans) {
  const auto x = array_of<TypeParam, float>({2, 3}, {3, -1, 2, 0, NAN, 5});
  EXPECT_THAT(contents(vf::min(x, {0})), ElementsAre(0, testing::IsNan(), 2));
  EXPECT_THAT(contents(vf::max(x, {-1})), ElementsAre(3, testing::IsNan()));
}

TYPED_TEST(reduce, handles_empty_axes_and_refuses_bad_ones) {
  const vf::array<float, 2, TypeParam> x({0, 3});
  EXPECT_THAT(contents(vf::sum(x, {0})), ElementsAre(0, 0, 0));
  EXPECT_EQ(vf::max(x, {1}).size(), 0);
  EXPECT_THROW(vf::max(x, {0}), vf::error);
  EXPECT_THROW(vf::sum(x, {2}), vf::error);
  EXPECT_THROW(vf::sum(x, {1, -1}), vf::error);
  EXPECT_THAT(contents(vf::sum(vf::padded(x, {2, 0}, {0, 0}, 4), {0})), ElementsAre(8, 8, 8));
}

struct product {
  VF_HOST_DEVICE int operator()(int a, int b) const { return a * b; }
};
struct skip_one {
  VF_HOST_DEVICE vf::index<1> operator()(vf::index<1> i) const { return {i[0] < 1 ? i[0] : i[0] + 1}; }
};

TYPED_TEST(reduce, takes_the_initial_value_once_with_any_rule) {
  const auto x = vf::remapped(row_of<TypeParam>({2, 100, 3, 5}), {3}, skip_one{});
  EXPECT_EQ(vf::to_host(vf::reduce(x, 7, product{}))(), 210);
}

}  // namespace
