// Scans, scatters, masks, gathers along an axis and joins of lists, against plain loops and NumPy's values.
#include <viewfuse/compress.hpp>
#include <viewfuse/scan.hpp>
#include <viewfuse/scatter.hpp>

#include "differential/dice.hpp"
#include "support/spaces.hpp"

namespace {

using testing::ElementsAre;
using testing::IsNan;

SUITE_IN_BOTH_SPACES(indexing);

/// One side is long in some trials, so that lines are cut into strips and shared among threads.
vf::index<3> any_shape(differential::dice& dice, int trial) {
  vf::index<3> shape{1 + dice.below(5), 1 + dice.below(40), 1 + dice.below(trial % 5 == 0 ? 9000 : 40)};
  std::swap(shape[2], shape[dice.below(3)]);
  return shape;
}

TYPED_TEST(indexing, sums_along_any_axis) {
  differential::dice dice(1);
  for (int trial = 0; trial < 45; ++trial) {
    SCOPED_TRACE(trial);
    const auto shape = any_shape(dice, trial);
    const int axis = trial % 3;
    const auto x = counting<TypeParam>({shape[0], shape[1], shape[2]});
    const auto terms = contents(x);
    std::vector<index_t> expected(terms.begin(), terms.end());
    const index_t stride = axis == 0 ? shape[1] * shape[2] : axis == 1 ? shape[2] : 1;
    for (index_t k = 0; k < x.size(); ++k) expected[k] += k / stride % shape[axis] > 0 ? expected[k - stride] : 0;
    EXPECT_EQ(contents(vf::cumsum(x, axis)), expected);
    EXPECT_EQ(contents(vf::cumsum(vf::reshaped(x, shape), axis - 3)), expected);
  }
}

struct append_digits {
  VF_HOST_DEVICE int operator()(int earlier, int later) const {
    for (int left = later; left > 0; left /= 10) earlier *= 10;
    return earlier + later;
  }
};

TYPED_TEST(indexing, scans_in_order_and_in_wide_types) {
  EXPECT_THAT(contents(vf::scan(row_of<TypeParam>({1, 2, 3, 4}), 0, append_digits{})), ElementsAre(1, 12, 123, 1234));
  EXPECT_THAT(contents(vf::cumsum(row_of<TypeParam, std::uint8_t>({200, 200}), 0)), ElementsAre(200, 400));
  const auto floats = row_of<TypeParam, float>({1 << 24, 1, 1, NAN, 3});
  EXPECT_THAT(contents(vf::cumsum(floats, 0)), ElementsAre(1 << 24, 1 << 24, (1 << 24) + 2, IsNan(), IsNan()));
  EXPECT_THAT(contents(vf::scan(floats, 0, vf::min)), ElementsAre(1 << 24, 1, 1, IsNan(), IsNan()));
  EXPECT_EQ(vf::cumsum(vf::array<float, 1, TypeParam>({0}), 0).size(), 0);
  EXPECT_THROW(vf::cumsum(floats, 1), vf::error);
}

TYPED_TEST(indexing, scatters_as_a_loop_in_order_does) {
  differential::dice dice(2);
  for (int trial = 0; trial < 45; ++trial) {
    SCOPED_TRACE(trial);
    const auto shape = any_shape(dice, trial);
    const int axis = trial % 3;
    auto taken = shape;
    taken[axis] = dice.below(2 * shape[axis] + 1);
    const auto picks = vf::collect(vf::iota(taken[axis]) * (1 + dice.below(6)) % (2 * shape[axis]) - shape[axis]);
    const auto values = counting<TypeParam>({taken[0], taken[1], taken[2]});
    const auto overwritten = counting<TypeParam>({shape[0], shape[1], shape[2]});
    const auto added = counting<TypeParam>({shape[0], shape[1], shape[2]});
    const auto last = vf::to_host(overwritten);
    const auto sums = vf::to_host(overwritten);
    for (index_t k = 0; k < values.size(); ++k) {
      auto i = vf::detail::unflattened(k, taken);
      i[axis] = (picks(i[axis]) + shape[axis]) % shape[axis];
      last(i) = static_cast<int>(k);
      vf::reversed(sums)(i) += static_cast<int>(k);
    }
    vf::scatter(overwritten, vf::to<TypeParam>(picks), axis, values);
    vf::scatter(vf::reversed(added), vf::to<TypeParam>(picks), axis, values, vf::sum);
    EXPECT_EQ(contents(overwritten), contents(last));
    EXPECT_EQ(contents(added), contents(sums));
  }
}

TYPED_TEST(indexing, scatters_read_their_source_and_indices_first) {
  const auto x = row_of<TypeParam>({2, 0, 3, 1});
  vf::scatter(x, x, 0, x);
  EXPECT_THAT(contents(x), ElementsAre(0, 1, 2, 3));
  vf::scatter(x, array_of<TypeParam, int>({2, 2}, {3, 3, 0, 3}), 0, 5, vf::sum);
  EXPECT_THAT(contents(x), ElementsAre(5, 1, 2, 18));

  const auto peaks = row_of<TypeParam, float>({1, 1});
  vf::scatter(peaks, row_of<TypeParam>({0, 1, 0, 1}), 0, row_of<TypeParam, float>({4, NAN, 2, 7}), vf::max);
  EXPECT_THAT(contents(peaks), ElementsAre(4, IsNan()));
}

TYPED_TEST(indexing, a_scatter_out_of_range_is_an_error_and_stays_in_its_destination) {
  const auto x = row_of<TypeParam>({1, 2, 3});
  const auto scatter_and_read = [&] {
    vf::scatter(vf::sliced(x, vf::range{0, 2}), row_of<TypeParam>({0, 2}), 0, 9);
    vf::to_host(x);
  };
  EXPECT_THROW(scatter_and_read(), vf::error);
  EXPECT_EQ(contents(x)[2], 3);
  EXPECT_THROW(vf::scatter(x, row_of<TypeParam>({0, 1}), 0, x), vf::error);
}

TYPED_TEST(indexing, masks_pick_as_numpys_do) {
  const auto x = array_of<TypeParam, float>({2, 3}, {0, 0.5, 0, NAN, 0, -2});
  const auto [rows, columns] = vf::nonzero(x);
  EXPECT_THAT(contents(rows), ElementsAre(0, 1, 1));
  EXPECT_THAT(contents(columns), ElementsAre(1, 0, 2));
  EXPECT_THAT(contents(vf::compress(x, row_of<TypeParam>({0, 7, 7}), 1)), ElementsAre(0.5, 0, 0, -2));
  EXPECT_THAT(contents(vf::compress(x, row_of<TypeParam>({1}), 0)), ElementsAre(0, 0.5, 0));
  EXPECT_EQ(vf::compress(x, row_of<TypeParam>({0, 0}), 0).shape(), (vf::index<2>{0, 3}));
  EXPECT_THROW(vf::to_host(vf::compress(x, row_of<TypeParam>({0, 0, 1}), 0)), vf::error);

  const auto [sevenths] = vf::nonzero(counting<TypeParam>({700'000}) % 7 == 6);
  EXPECT_EQ(contents(sevenths), contents(vf::collect(vf::iota(100'000) * 7 + 6)));
}

TYPED_TEST(indexing, takes_along_an_axis) {
  const auto x = array_of<TypeParam, int>({2, 3}, {10, 30, 20, 60, 40, 50});
  const auto order = array_of<TypeParam, int>({2, 3}, {0, 2, 1, 1, -1, 0});
  EXPECT_THAT(collected(vf::take_along(x, order, 1)), ElementsAre(10, 20, 30, 40, 50, 60));
  EXPECT_THAT(collected(x | vf::take_along(array_of<TypeParam, int>({1, 3}, {1, 0, 1}), 0)), ElementsAre(60, 30, 50));
  EXPECT_THAT(collected(vf::take_along(x, array_of<TypeParam, int>({1, 2}, {2, 0}), -1)), ElementsAre(20, 10, 50, 60));
  EXPECT_THROW(vf::to_host(vf::take_along(x, array_of<TypeParam, int>({1, 1}, {3}), 1)), vf::error);
  EXPECT_THROW(vf::take_along(x, array_of<TypeParam, int>({3, 1}, {0, 0, 0}), 1), vf::error);
}

TYPED_TEST(indexing, joins_lists_of_any_length) {
  std::vector parts{array_of<TypeParam, int>({2, 1}, {1, 4}), array_of<TypeParam, int>({2, 2}, {2, 3, 5, 6})};
  parts.insert(parts.begin() + 1, vf::array<int, 2, TypeParam>({2, 0}));
  EXPECT_THAT(contents(vf::concatenated(-1, parts)), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THROW(vf::concatenated(0, parts), vf::error);
  EXPECT_THROW(vf::stacked(0, parts), vf::error);
  EXPECT_THAT(contents(vf::stacked(1, std::vector(2, parts[0]))), ElementsAre(1, 1, 4, 4));
  parts.clear();
  EXPECT_THROW(vf::concatenated(0, parts), vf::error);
}

}  // namespace
