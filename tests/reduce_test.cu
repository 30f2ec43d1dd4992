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

TYPED_TEST(reduce, gives_numpys_statistics) {
  const auto x = array_of<TypeParam, int>({2, 4}, {1, 7, 7, 1, -2, 0, 4, 6});
  EXPECT_THAT(contents(vf::prod(x, {1})), ElementsAre(49, 0));
  EXPECT_THAT(contents(vf::mean(x, {0})), ElementsAre(-0.5, 3.5, 5.5, 3.5));
  EXPECT_THAT(contents(vf::var(x, {1})), ElementsAre(9, 10));
  EXPECT_THAT(contents(vf::argmax(x, {1})), ElementsAre(1, 3));
  EXPECT_THAT(contents(vf::argmin(x)), ElementsAre(4));
  EXPECT_THAT(contents(vf::all_of(x, {1})), ElementsAre(true, false));
  EXPECT_THAT(contents(vf::any_of(x < 0, {1})), ElementsAre(false, true));
  EXPECT_EQ(vf::mean(x, {0}, vf::keepdims).shape(), (vf::index<2>{1, 4}));

  const auto far = array_of<TypeParam, float>({2, 3}, {1e7, 1e7 + 3, 1e7 + 6, 9, NAN, NAN});
  EXPECT_THAT(contents(vf::var(far, {1})), ElementsAre(6, testing::IsNan()));
  EXPECT_THAT(contents(vf::argmin(far, {1})), ElementsAre(0, 1));

  const vf::array<int, 2, TypeParam> none({0, 1});
  EXPECT_THAT(contents(vf::mean(none, {0})), ElementsAre(testing::IsNan()));
  EXPECT_THAT(contents(vf::prod(none, {0})), ElementsAre(1));
  EXPECT_THAT(contents(vf::all_of(none, {0})), ElementsAre(true));
  EXPECT_THROW(vf::argmax(none, {0}), vf::error);
}

TYPED_TEST(reduce, is_lazy_and_reads_its_source_before_writing) {
  const auto x = array_of<TypeParam, float>({2, 2}, {1, 2, 3, 4});
  const auto columns = x | vf::reduced({0}, vf::sum, vf::keepdims);
  vf::collect_into(x, x * 10 - columns);
  EXPECT_THAT(contents(x), ElementsAre(6, 14, 26, 34));
  vf::collect_into(x, vf::permuted(x, {1, 0}) + columns);
  EXPECT_THAT(contents(x), ElementsAre(38, 74, 46, 82));
  const auto first_row = vf::sliced(x, vf::range{0, 1}, vf::all);
  vf::collect_into(first_row, columns);
  EXPECT_THAT(contents(x), ElementsAre(84, 156, 46, 82));
  vf::collect_into(x, x + vf::reduced(columns, {0, 1}, vf::max));
  EXPECT_THAT(contents(x), ElementsAre(322, 394, 284, 320));
}

TYPED_TEST(reduce, keeps_a_nan_or_a_huge_value_to_its_own_windows) {
  const auto x = row_of<TypeParam, float>({1, 1e30, 2, 3, NAN, 4, 5});
  EXPECT_THAT(contents(vf::collect(x | vf::windowed({2}) | vf::reduced({1}, vf::sum))),
              ElementsAre(1e30F, 1e30F, 5, testing::IsNan(), testing::IsNan(), 9));
}

// The values are those of scipy.ndimage.
TYPED_TEST(reduce, filters_with_weights_of_odd_and_even_sizes) {
  const auto x = array_of<TypeParam, float>({2, 3}, {1, 2, 3, 4, 5, 6});
  const auto weights = array_of<TypeParam, float>({2, 3}, {1, 0, 2, 0, 10, 100});
  EXPECT_THAT(contents(vf::collect(vf::correlated(x, weights))), ElementsAre(210, 320, 30, 544, 657, 62));
  EXPECT_THAT(contents(vf::collect(x | vf::convolved(weights, vf::pad::edge))),
              ElementsAre(123, 134, 246, 453, 464, 576));
  EXPECT_THROW(vf::correlated(x, vf::array<float, 2, TypeParam>({0, 3})), vf::error);
}

TYPED_TEST(reduce, applies_a_function_to_windows_also_in_place) {
  const auto x = array_of<TypeParam, float>({2, 3}, {1, 2, 3, 4, 5, 6});
  const auto weights = array_of<TypeParam, float>({2, 3}, {1, 0, 2, 0, 10, 100});
  const auto detail = vf::correlated(x, weights) - x;
  EXPECT_THAT(vf::explain<vf::device>(detail), testing::HasSubstr("applies the rest as it stores"));
  const vf::array<float, 2, TypeParam> apart(x.shape());
  vf::collect_into(apart, detail);
  EXPECT_THAT(contents(apart), ElementsAre(209, 318, 27, 540, 652, 56));
  vf::collect_into(x, detail);
  EXPECT_EQ(contents(x), contents(apart));
}

TYPED_TEST(reduce, sums_many_short_rows) {
  const auto x = counting<TypeParam>({3, 20'001, 2});
  const auto on_host = vf::to_host(x);
  EXPECT_EQ(contents(vf::sum(x, {2})), sum_by_loop(on_host, {false, false, true}));
  EXPECT_EQ(contents(vf::sum(x, {0})), sum_by_loop(on_host, {true, false, false}));
}

/// Element access is a plain loop over the terms, on the host.
template <class Found, class Expected>
void expect_same_elements(const Found& found, const Expected& expected) {
  const auto collected = vf::to_host(found);
  ASSERT_EQ(collected.shape(), expected.shape());
  for (index_t k = 0; k < expected.size(); ++k) {
    const auto i = vf::detail::unflattened(k, expected.shape());
    ASSERT_EQ(collected(i), expected(i)) << "element " << k;
  }
}

TYPED_TEST(reduce, slides_random_windows_over_large_images) {
  differential::dice dice(3);
  for (int trial = 0; trial < 16; ++trial) {
    SCOPED_TRACE(trial);
    const vf::index<3> shape{150 + dice.below(50), 250 + dice.below(50), 3 + dice.below(2)};
    const index_t widest = trial % 4 == 0 ? 12 : 4;
    const vf::index<3> window{1 + dice.below(widest), 1 + dice.below(widest), 1 + dice.below(2)};
    const vf::index<6> steps{1 + dice.below(2), 1, 1, 1, trial % 2 == 0 ? 1 : -1, 1};
    const auto blur = [&](const auto& x) {
      const auto windows = x | vf::padded({2, 1, 0}, {0, 3, 0}, vf::pad::reflect) | vf::windowed(window);
      return vf::cast<int>(vf::reduced(windows | vf::strided(steps), {3, 4, 5}, vf::sum) / 3);
    };
    const auto x = vf::collect(vf::cast<std::uint8_t>(counting<TypeParam>({shape[0], shape[1], shape[2]}) * 37 % 251));
    expect_same_elements(blur(x), blur(vf::to_host(x)));
  }
}

TYPED_TEST(reduce, sums_rows_of_bytes_at_any_alignment) {
  differential::dice dice(4);
  for (int trial = 0; trial < 40; ++trial) {
    SCOPED_TRACE(trial);
    const index_t grain = trial % 4 == 0 ? 1 : 8;
    const vf::index<2> shape{1 + dice.below(9), grain * (1 + dice.below(trial % 3 == 0 ? 3000 : 40))};
    const vf::index<2> shift{dice.below(2), grain * dice.below(3)};
    const auto rows = [&](const auto& x) { return vf::reduced(vf::shifted(x, shift, 200), {1}, vf::sum); };
    const auto x = vf::collect(vf::cast<std::uint8_t>(counting<TypeParam>({shape[0], shape[1]}) * 37 % 251));
    expect_same_elements(rows(x), rows(vf::to_host(x)));
    expect_same_elements(vf::argmax(x, {1}), vf::reduced(vf::to_host(x), {1}, vf::argmax));
  }
}

TYPED_TEST(reduce, sums_short_integers_past_an_int) {
  const auto line = vf::broadcast(row_of<TypeParam, std::uint16_t>({65'535}), {500, 400});
  const auto windows = vf::collect(line) | vf::windowed({300, 200});
  EXPECT_THAT(contents(vf::sum(windows, {2, 3})), testing::Each(std::uint64_t{65'535} * 300 * 200));
}

TYPED_TEST(reduce, tells_functions_of_one_reduction_apart) {
  const auto spread = [](const auto& x) {
    const auto total = vf::reduced(vf::shifted(x, {2, 0}, 7), {1}, vf::sum, vf::keepdims);
    return x + total * 2 + total * 3 - total + (total + 2);
  };
  const auto x = counting<TypeParam>({40'000, 3});
  expect_same_elements(spread(x), spread(vf::to_host(x)));
  EXPECT_THAT(contents(vf::collect(vf::reduced(vf::array<int, 2, TypeParam>({0, 1}), {0}, vf::prod) + 4)),
              ElementsAre(5));
}

TYPED_TEST(reduce, works_out_statistics_beside_a_look_up) {
  const auto x = array_of<TypeParam, float>({2, 3}, {1, 5, 2, -4, 0, 8});
  const auto labels = array_of<TypeParam, int>({2, 1}, {2, 0});
  const auto top = vf::reduced(x, {1}, vf::max, vf::keepdims);
  const auto loss = top + vf::reduced(x - top, {1}, vf::sum, vf::keepdims) - vf::take_along(x, labels, 1);
  EXPECT_THAT(vf::explain<vf::device>(loss), testing::HasSubstr("stage:  a team of"));
  EXPECT_THAT(contents(vf::collect(loss)), ElementsAre(-4, -8));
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
