// What each view means. The expected values are NumPy's.
#include <array>
#include <climits>
#include "support/spaces.hpp"

namespace {

SUITE_IN_BOTH_SPACES(views);

TYPED_TEST(views, circshifted_is_roll) {
  const auto r5 = counting<TypeParam>({5});
  EXPECT_ELEMENTS(collected(vf::circshifted(r5, {-7})), 2, 3, 4, 0, 1);
  EXPECT_ELEMENTS(collected(vf::circshifted(r5, {INT64_MIN})), 3, 4, 0, 1, 2);
  EXPECT_ELEMENTS(collected(vf::circshifted(r5, {2U})), 3, 4, 0, 1, 2);
  EXPECT_ELEMENTS(collected(vf::circshifted(r5, {UINT64_MAX - 1})), 1, 2, 3, 4, 0);
  EXPECT_ELEMENTS(collected(vf::circshifted(counting<TypeParam>({0}), {3})));
  const auto x = counting<TypeParam>({2, 3});
  EXPECT_ELEMENTS(elements(x | vf::circshifted({1, 1})), 5, 3, 4, 2, 0, 1);
  EXPECT_ELEMENTS(elements(x | vf::circshifted(1, vf::along{-1})), 2, 0, 1, 5, 3, 4);
}

TYPED_TEST(views, fftshifted_and_its_inverse_differ_on_odd_axes) {
  const auto r5 = counting<TypeParam>({5});
  EXPECT_ELEMENTS(collected(vf::fftshifted(r5)), 3, 4, 0, 1, 2);
  EXPECT_ELEMENTS(collected(vf::ifftshifted(r5)), 2, 3, 4, 0, 1);
  EXPECT_ELEMENTS(elements(counting<TypeParam>({2, 3}) | vf::fftshifted({0})), 3, 4, 5, 0, 1, 2);
}

TYPED_TEST(views, shifted_fills_what_it_leaves) {
  const auto x = row_of<TypeParam>({1, 2, 3, 4});
  EXPECT_ELEMENTS(collected(vf::shifted(x, {1})), 0, 1, 2, 3);
  EXPECT_ELEMENTS(collected(vf::shifted(x, -2, vf::along{0}, 7)), 3, 4, 7, 7);
  for (const vf::integer far : std::array<vf::integer, 5>{4, -4, INT64_MAX, INT64_MIN, UINT64_MAX}) {
    EXPECT_ELEMENTS(collected(vf::shifted(x, {far}, 7)), 7, 7, 7, 7);
  }
}

TYPED_TEST(views, filling_views_never_merge_or_cancel) {
  const auto x = row_of<TypeParam>({1, 2, 3, 4});
  EXPECT_ELEMENTS(collected(x | vf::shifted({1}, 8) | vf::shifted({1}, 9)), 9, 8, 1, 2);
  EXPECT_ELEMENTS(collected(x | vf::shifted({1}) | vf::shifted({-1})), 1, 2, 3, 0);
}

TYPED_TEST(views, shifted_takes_pad_modes) {
  const auto x = counting<TypeParam>({4});
  EXPECT_ELEMENTS(elements(vf::shifted(x, {2}, vf::pad::edge)), 0, 0, 0, 1);
  EXPECT_ELEMENTS(elements(vf::shifted(x, {2}, vf::pad::reflect)), 2, 1, 0, 1);
  EXPECT_ELEMENTS(elements(vf::shifted(x, {-2}, vf::pad::symmetric)), 2, 3, 3, 2);
  EXPECT_ELEMENTS(elements(vf::shifted(x, {INT64_MIN + 1}, vf::pad::wrap)), 3, 0, 1, 2);
}

TYPED_TEST(views, shifts_may_differ_from_row_to_row) {
  const auto x = counting<TypeParam>({3, 3});
  const auto amounts = array_of<TypeParam, index_t>({3, 1}, {1, -1, INT64_MIN});
  EXPECT_ELEMENTS(elements(vf::shifted(x, amounts, vf::along{1}, 9)), 9, 0, 1, 4, 5, 9, 9, 9, 9);
  EXPECT_ELEMENTS(elements(vf::circshifted(x, amounts, vf::along{1})), 2, 0, 1, 4, 5, 3, 8, 6, 7);
}

TYPED_TEST(views, reversed_is_flip) {
  const auto x = counting<TypeParam>({2, 3});
  EXPECT_ELEMENTS(elements(x | vf::reversed), 5, 4, 3, 2, 1, 0);
  EXPECT_ELEMENTS(elements(vf::reversed(x, {-1})), 2, 1, 0, 5, 4, 3);
}

TYPED_TEST(views, permuted_is_transpose) {
  const auto x = counting<TypeParam>({2, 2, 3});
  EXPECT_ELEMENTS(extents_of(vf::permuted(x, {2, 0, 1})), 3, 2, 2);
  EXPECT_ELEMENTS(elements(vf::permuted(x, {-1, 0, 1})), 0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11);
  EXPECT_ELEMENTS(elements(vf::permuted(x)), 0, 6, 3, 9, 1, 7, 4, 10, 2, 8, 5, 11);
}

TYPED_TEST(views, strided_takes_any_step) {
  const auto r5 = counting<TypeParam>({5});
  EXPECT_ELEMENTS(collected(vf::strided(r5, {2})), 0, 2, 4);
  EXPECT_ELEMENTS(collected(vf::strided(r5, {-3})), 4, 1);
  EXPECT_ELEMENTS(collected(vf::strided(r5, {INT64_MIN})), 4);
  EXPECT_ELEMENTS(collected(vf::strided(r5, {UINT64_MAX})), 0);
}

TYPED_TEST(views, sliced_is_basic_indexing) {
  const auto x = counting<TypeParam>({2, 4, 5});
  EXPECT_ELEMENTS(elements(vf::sliced(x, vf::all, vf::range{1, vf::end, 2}, 3)), 8, 18, 28, 38);
  EXPECT_ELEMENTS(elements(vf::sliced(x, -1, 0, -2)), 23);
  EXPECT_ELEMENTS(extents_of(vf::sliced(x, 1, vf::newaxis)), 1, 4, 5);
  const auto r5 = counting<TypeParam>({5});
  EXPECT_ELEMENTS(elements(vf::sliced(r5, vf::range{-100, 100})), 0, 1, 2, 3, 4);
  EXPECT_ELEMENTS(elements(vf::sliced(r5, vf::range{-2, vf::end, -2})), 3, 1);
  EXPECT_ELEMENTS(elements(vf::sliced(r5, vf::range{INT64_MAX, INT64_MIN, INT64_MIN})), 4);
  EXPECT_ELEMENTS(elements(vf::sliced(r5, vf::range{3, 1})));
}

TYPED_TEST(views, padded_is_pad_at_any_width) {
  const auto r3 = counting<TypeParam>({3});
  EXPECT_ELEMENTS(collected(vf::padded(counting<TypeParam>({4}), {5}, {2}, vf::pad::wrap)), 3, 0, 1, 2, 3, 0, 1, 2, 3,
                  0, 1);
  EXPECT_ELEMENTS(collected(vf::padded(r3, {1}, {7}, vf::pad::reflect)), 1, 0, 1, 2, 1, 0, 1, 2, 1, 0, 1);
  EXPECT_ELEMENTS(elements(vf::padded(r3, {4}, {2}, vf::pad::symmetric)), 2, 2, 1, 0, 0, 1, 2, 2, 1);
  EXPECT_ELEMENTS(elements(vf::padded(r3, {2}, {1}, vf::pad::edge)), 0, 0, 0, 1, 2, 2);
  EXPECT_ELEMENTS(collected(vf::padded(row_of<TypeParam>({7}), {2}, {1}, vf::pad::reflect)), 7, 7, 7, 7);
  EXPECT_ELEMENTS(collected(vf::padded(counting<TypeParam>({0}), {1}, {1}, 9)), 9, 9);
}

TYPED_TEST(views, region_keeps_the_centre) {
  EXPECT_ELEMENTS(collected(vf::region(counting<TypeParam>({8}), {5})), 2, 3, 4, 5, 6);
  EXPECT_ELEMENTS(collected(vf::region(counting<TypeParam>({3}), {6}, 9)), 9, 9, 0, 1, 2, 9);
}

TYPED_TEST(views, reshaped_follows_the_view_rather_than_its_memory) {
  const auto x = counting<TypeParam>({6}) | vf::reshaped({2, -1});
  EXPECT_ELEMENTS(extents_of(x), 2, 3);
  EXPECT_ELEMENTS(collected(x | vf::sliced(vf::all, vf::range{0, 2}) | vf::reshaped({-1})), 0, 1, 3, 4);
  EXPECT_ELEMENTS(elements(x | vf::permuted | vf::reshaped({2, 3})), 0, 3, 1, 4, 2, 5);
  EXPECT_ELEMENTS(extents_of(counting<TypeParam>({0, 3}) | vf::reshaped({-1, 6})), 0, 6);
}

TYPED_TEST(views, axes_of_one_come_and_go) {
  const auto x = counting<TypeParam>({2, 1, 3});
  EXPECT_ELEMENTS(extents_of(vf::expanded(x, -1)), 2, 1, 3, 1);
  EXPECT_ELEMENTS(extents_of(vf::squeezed(x, -2)), 2, 3);
  EXPECT_ELEMENTS(elements(x | vf::squeezed(1) | vf::expanded(0)), 0, 1, 2, 3, 4, 5);
}

TYPED_TEST(views, broadcast_tiled_and_repeated_repeat_differently) {
  const auto column = counting<TypeParam>({2, 1});
  EXPECT_ELEMENTS(elements(vf::broadcast(column, {2, 2, 2})), 0, 0, 1, 1, 0, 0, 1, 1);
  EXPECT_ELEMENTS(elements(vf::tiled(column, {2, 2})), 0, 0, 1, 1, 0, 0, 1, 1);
  EXPECT_ELEMENTS(elements(vf::repeated(column, {3, 1})), 0, 0, 0, 1, 1, 1);
  EXPECT_ELEMENTS(extents_of(vf::repeated(column, {0, 2})), 0, 2);
}

TYPED_TEST(views, diagonal_takes_an_offset_and_axes) {
  const auto x = counting<TypeParam>({3, 4});
  EXPECT_ELEMENTS(elements(vf::diagonal(x)), 0, 5, 10);
  EXPECT_ELEMENTS(elements(vf::diagonal(x, 2)), 2, 7);
  EXPECT_ELEMENTS(elements(vf::diagonal(x, 1, 1, 0)), 4, 9);
  EXPECT_ELEMENTS(elements(vf::diagonal(x, INT64_MIN)));
}

TYPED_TEST(views, windowed_puts_the_window_last) {
  const auto x = counting<TypeParam>({2, 3});
  EXPECT_ELEMENTS(extents_of(vf::windowed(x, {2, 2})), 1, 2, 2, 2);
  EXPECT_ELEMENTS(elements(vf::windowed(x, {2, 2})), 0, 1, 3, 4, 1, 2, 4, 5);
  EXPECT_ELEMENTS(elements(vf::windowed(x, {2}, {1})), 0, 1, 1, 2, 3, 4, 4, 5);
}

TYPED_TEST(views, concatenated_and_stacked_join) {
  const auto a = counting<TypeParam>({2, 2});
  const auto b = array_of<TypeParam, int>({2, 1}, {8, 9});
  EXPECT_ELEMENTS(elements(vf::concatenated(-1, a, b, a)), 0, 1, 8, 0, 1, 2, 3, 9, 2, 3);
  EXPECT_ELEMENTS(elements(vf::stacked(2, a, vf::reversed(a))), 0, 3, 1, 2, 2, 1, 3, 0);
}

TYPED_TEST(views, take_gathers_along_an_axis) {
  const auto x = counting<TypeParam>({2, 3});
  const auto wild = row_of<TypeParam, index_t>({-1, 4, INT64_MIN, INT64_MAX});
  EXPECT_ELEMENTS(elements(vf::take(x, row_of<TypeParam>({2, -3, 2}), 1)), 2, 0, 2, 5, 3, 5);
  EXPECT_ELEMENTS(elements(vf::take(x, array_of<TypeParam, int>({2, 1}, {1, 0}), 0)), 3, 4, 5, 0, 1, 2);
  EXPECT_ELEMENTS(elements(vf::take(x, wild, 1, vf::pad::edge)), 0, 2, 0, 2, 3, 5, 3, 5);
  EXPECT_ELEMENTS(elements(vf::take(x, wild, 1, vf::pad::wrap)), 2, 1, 1, 1, 5, 4, 4, 4);
  EXPECT_ELEMENTS(elements(vf::take(x, wild, 1, 9)), 2, 9, 9, 9, 5, 9, 9, 9);
}

TYPED_TEST(views, take_reports_an_index_out_of_range_and_carries_on) {
  const auto x = counting<TypeParam>({3});
  for (const int bad : {3, -4}) {
    const auto taken = vf::take(x, row_of<TypeParam>({0, bad}), 0);
    EXPECT_ERROR(vf::to_host(taken), "take", "out of range");
    const auto out = counting<TypeParam>({2});
    EXPECT_ERROR((collect_planned(out, taken), elements(out)), "take", "out of range");
  }
  EXPECT_ELEMENTS(contents(vf::to_host(vf::take(x, row_of<TypeParam>({2, 0}), 0))), 2, 0);
}

struct doubling {
  VF_HOST_DEVICE vf::index<1> operator()(vf::index<1> i) const { return {2 * i[0]}; }
};

TYPED_TEST(views, views_that_read_no_memory_report_an_index_out_of_range_too) {
  const auto three = vf::iota<int>(3);
  EXPECT_ERROR(vf::to_host(vf::to<TypeParam>(vf::take(three, vf::iota(4), 0))), "take", "out of range");
  EXPECT_ERROR(vf::to_host(vf::to<TypeParam>(vf::remapped(three, {3}, doubling{}))), "remapped", "out of range");
  EXPECT_ELEMENTS(contents(vf::to<TypeParam>(vf::remapped(three, {2}, doubling{}))), 0, 2);
}

struct place_value {
  VF_HOST_DEVICE int operator()(index_t row, index_t column) const { return static_cast<int>(10 * row + column); }
};

TYPED_TEST(views, generated_views_run_in_the_space_of_their_peers) {
  const vf::array<int, 2, TypeParam> zeros({2, 3});
  EXPECT_ELEMENTS(elements(zeros + vf::iota<int>(3)), 0, 1, 2, 0, 1, 2);
  EXPECT_ELEMENTS(elements(zeros + vf::full({2, 1}, 7)), 7, 7, 7, 7, 7, 7);
  collect_planned(zeros, vf::generated({2, 3}, place_value{}) | vf::reversed({1}));
  EXPECT_ELEMENTS(contents(zeros), 2, 1, 0, 12, 11, 10);
}

TYPED_TEST(views, lists_may_be_braces_arrays_or_shapes_and_steps_compose) {
  const auto x = counting<TypeParam>({2, 3});
  const auto step = vf::circshifted({std::size_t{1}, short{0}}) | vf::circshifted(std::array{0, 1});
  EXPECT_ELEMENTS(elements(x | step), 5, 3, 4, 2, 0, 1);
  EXPECT_ELEMENTS(elements(x | vf::circshifted(x.shape())), 0, 1, 2, 3, 4, 5);
  const auto ones = vf::full({1}, 1);
  const auto steps_of_views = vf::circshifted(ones, vf::along{1}) | vf::shifted(ones, vf::along{1}, 9);
  EXPECT_ELEMENTS(elements(x | steps_of_views | vf::take(vf::iota(2), 1)), 9, 2, 9, 5);
}

template <class X, int... Ks>
auto box_sum(const X& x, std::integer_sequence<int, Ks...> /*cells*/) {
  return (vf::circshifted(x, {Ks / 5 - 2, Ks % 5 - 2}) + ...);
}

TYPED_TEST(views, a_gather_of_many_operands_fits_in_a_block) {
  const auto ones = array_of<TypeParam>({8, 2048}, std::vector<float>(8 * 2048, 1));
  const auto v = vf::take(box_sum(ones, std::make_integer_sequence<int, 25>{}), row_of<TypeParam>({3, 0}), 0);
  const vf::array<float, 2, TypeParam> sums(v.shape());
  collect_planned(sums, v);
  EXPECT_THAT(contents(sums), testing::Each(25));
}

}  // namespace
