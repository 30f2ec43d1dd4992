// What a view knows of its parents, and what it owns.
#include <boost/hana/at.hpp>
#include <boost/hana/length.hpp>
#include <viewfuse/reduce.hpp>

#include "support/spaces.hpp"

namespace {

namespace hana = boost::hana;
using matrix = vf::host_array<int, 2>;

struct wrapper {
  matrix inner;
  [[nodiscard]] const matrix& parent() const { return inner; }
  [[nodiscard]] auto shape() const { return inner.shape(); }
  int operator()(index_t i, index_t j) const { return -inner(i, j); }
};

static_assert(!vf::has_parent_v<matrix> && !vf::has_parent_v<vf::ref<int, 2, vf::device>> && !vf::has_parent_v<int>);
static_assert(vf::has_parent_v<const vf::reversed_view<matrix>&> && vf::has_parent<wrapper>::value);
static_assert(vf::has_parent_v<decltype(matrix() + 1)>);
static_assert(std::same_as<decltype(matrix() | vf::shifted({1, 1})), vf::shifted_view<matrix>>);
static_assert(std::same_as<decltype(matrix() | vf::fftshifted), vf::circshifted_view<matrix>>);
static_assert(
    std::same_as<decltype(matrix() | vf::strided({1, 1}) | vf::permuted), vf::permuted_view<vf::strided_view<matrix>>>);

TEST(tree, parent_is_one_step_down_and_root_is_the_last) {
  const auto x = counting<vf::host>({2, 3});
  const auto v = wrapper{x} | vf::permuted | vf::strided({2, 1});
  EXPECT_ELEMENTS(elements(vf::parent(v)), 0, -3, -1, -4, -2, -5);
  EXPECT_EQ(vf::parent(vf::parent(v)).inner.data(), x.data());
  EXPECT_EQ(vf::root(v).data(), x.data());
  EXPECT_EQ(vf::root(x).data(), x.data());
}

TEST(tree, parents_and_leaves_run_from_left_to_right) {
  const matrix a({2, 2});
  const vf::host_array<float, 1> b({2});
  const vf::host_array<short, 1> order({2});
  const auto v = vf::reversed(a) * vf::take(b, order, 0);
  static_assert(decltype(hana::length(vf::parents(a)))::value == 0);
  static_assert(decltype(hana::length(vf::parents(v)))::value == 2);
  EXPECT_EQ(vf::root(hana::at_c<1>(vf::parents(v))).data(), b.data());
  const auto leaves = vf::leaves(v);
  static_assert(decltype(hana::length(leaves))::value == 3);
  EXPECT_EQ(hana::at_c<0>(leaves).data(), a.data());
  EXPECT_EQ(hana::at_c<1>(leaves).data(), b.data());
  EXPECT_EQ(hana::at_c<2>(leaves).data(), order.data());
}

TEST(tree, views_are_lazy) {
  const matrix x({2, 2});
  const auto v = vf::reversed(x) + 1;
  x(0, 0) = 5;
  EXPECT_EQ(v(1, 1), 6);
  vf::permuted(x)(0, 1) = 7;
  EXPECT_EQ(x(1, 0), 7);
}

TEST(tree, a_moved_from_array_owns_nothing) {
  matrix first({2, 2});
  matrix second = std::move(first);
  matrix third({3, 3});
  third = std::move(second);
  EXPECT_ELEMENTS(extents_of(third), 2, 2);
  for (const matrix* moved : {&first, &second}) {  // NOLINT(bugprone-use-after-move)
    EXPECT_EQ(moved->size(), 0);
    EXPECT_EQ(moved->data(), nullptr);
  }
}

TEST(tree, planning_does_not_grow_with_the_extents) {
  const auto v = vf::iota(3) | vf::tiled({index_t{1} << 55}) | vf::sliced(vf::range{1, vf::end});
  EXPECT_THAT(vf::explain(v), testing::HasSubstr("the kernel follows the rules"));
}

TEST(explain, folds_short_tied_axes_as_one) {
  const auto windows = [](vf::index_t count) {
    const auto x = vf::host_array<char, 2>({count * count, 10'000});
    return vf::explain<vf::device>(x | vf::circshifted({3, 0}) | vf::reshaped({count, count, -1}) |
                                   vf::permuted({1, 0, 2}));
  };
  EXPECT_THAT(windows(8), testing::HasSubstr("with those tied to it"));
  EXPECT_THAT(windows(40), testing::HasSubstr("the kernel follows the rules"));
}

TEST(explain, regroups_axes_so_that_nothing_divides) {
  const vf::host_array<float, 2> x({4099, 8191});
  const auto reshuffled = x | vf::permuted | vf::reshaped({4099, 8191}) | vf::reversed;
  EXPECT_THAT(vf::explain(reshuffled),
              testing::HasSubstr("1 piece over 4099 positions, with source steps of (-32764)"));
  EXPECT_THAT(vf::explain(x | vf::repeated({1, 2})), testing::HasSubstr("over 2 positions, with source steps of (0)"));
  EXPECT_THAT(vf::explain(x | vf::tiled({500, 1})), testing::HasSubstr("over 500 positions, with source steps of (0)"));
  const vf::host_array<float, 10> deep({1, 9, 9, 1, 9, 9, 9, 9, 9, 1});
  EXPECT_THAT(vf::explain<vf::device>(vf::permuted(deep)), testing::HasSubstr("tiles of"));
}

TEST(explain, names_the_gpus_single_kernels_for_reductions) {
  const matrix x({500, 300});
  const auto centred = x - vf::reduced(x, {1}, vf::mean, vf::keepdims);
  EXPECT_THAT(vf::explain<vf::device>(centred), testing::HasSubstr("for each row of 300, in packets"));
  EXPECT_THAT(vf::explain<vf::device>(centred - vf::reduced(x, {0}, vf::max, vf::keepdims)),
              testing::HasSubstr("stage:"));
  EXPECT_THAT(vf::explain<vf::device>(vf::correlated(x, matrix({3, 3}))), testing::HasSubstr("by tiles of"));
}

TEST(overlap, opposite_faces_of_one_array_need_no_temporary) {
  const vf::host_array<float, 3> u({9, 10, 11});
  const auto needs_temporary = [&](const auto& to, const auto& from) {
    const auto job = vf::detail::make_job<vf::host>(to, from);
    return vf::detail::find_overlap<vf::host>(vf::detail::outline(job), from) == vf::detail::overlap::unknown;
  };
  const auto columns = [&](int first) { return vf::sliced(u, vf::all, vf::all, vf::range{first, first + 2}); };
  const auto rows = [&](int first) { return vf::sliced(u, vf::all, vf::range{first, first + 2}, vf::all); };
  EXPECT_FALSE(needs_temporary(columns(0), columns(7)));
  EXPECT_FALSE(needs_temporary(rows(8), rows(2)));
  EXPECT_TRUE(needs_temporary(columns(0), columns(1)));
}

TEST(explain, counts_equal_reads_once) {
  const matrix x({100, 100});
  const auto s = vf::shifted(x, {1, 0});
  EXPECT_THAT(vf::explain(s * s), testing::HasSubstr("1 distinct, of 1 source\n"));
  EXPECT_THAT(vf::explain(s * x + vf::reversed(vf::reversed(x))), testing::HasSubstr("2 distinct, of 1 source\n"));
  EXPECT_THAT(vf::explain(s * vf::shifted(x, {1, 0}, vf::pad::edge)), testing::HasSubstr("2 distinct"));
  EXPECT_THAT(vf::explain(s * matrix({100, 100})), testing::HasSubstr("2 distinct, of 2 sources"));
}

TEST(explain, drops_a_final_reshape_as_collect_does) {
  const auto v = vf::host_array<float, 2>({700, 900}) | vf::permuted | vf::reshaped({-1});
  EXPECT_THAT(vf::explain(v), testing::HasSubstr("cache blocks, rearranged in vector registers"));
}

}  // namespace
