// Collecting into new arrays and through views, at awkward shapes and alignments, and over the source itself.
#include <complex>
#include "support/spaces.hpp"

namespace {

SUITE_IN_BOTH_SPACES(collect);

/// One size for each way of running a job: by elements, planned, and planned with many threads or blocks.
constexpr std::array<index_t, 3> sides{3, 40, 1031};

/// Expects `a[k] == expected(k)` in row-major order.
template <class T, std::size_t R, class Space>
void expect_each(const vf::array<T, R, Space>& a, const std::function<index_t(index_t)>& expected) {
  const std::vector<T> values = contents(a);
  for (index_t k = 0; k < a.size(); ++k) ASSERT_EQ(values[k], T(expected(k))) << "element " << k << " of " << a.size();
}

/// `vf::collect_into`, which must make no temporary.
template <vf::view Destination, vf::view Source>
void collect_directly(const Destination& destination, const Source& source) {
  EXPECT_NE(overlap_of(destination, source), vf::detail::overlap::unknown);
#ifdef __CUDACC__
  using space = vf::space_t<Destination>;
  const auto allocations = [] { return is_device<space> ? vf::pool_usage().allocations : 0; };
  const std::size_t before = allocations();
  vf::collect_into(destination, source);
  EXPECT_EQ(allocations(), before);
#else
  vf::collect_into(destination, source);
#endif
}

TYPED_TEST(collect, copies_share_storage_and_collect_does_not) {
  const vf::array<int, 1, TypeParam> x({3});
  const auto shared = x;  // NOLINT(performance-unnecessary-copy-initialization)
  const auto deep = vf::collect(x);
  static_assert(std::same_as<decltype(deep), decltype(x)>);
  vf::collect_into(x, counting<TypeParam>({3}));
  EXPECT_ELEMENTS(contents(shared), 0, 1, 2);
  EXPECT_ELEMENTS(contents(deep), 0, 0, 0);
}

template <class Space>
auto view_of_locals(int offset) {
  const auto local = counting<Space>({3});
  return vf::reversed(local) + offset;
}

TYPED_TEST(collect, a_view_outlives_the_locals_that_it_was_made_of) {
  const auto v = view_of_locals<TypeParam>(10);
  const auto recycler = view_of_locals<TypeParam>(20);
  vf::collect_into(vf::root(recycler), row_of<TypeParam>({7, 7, 7}));
  EXPECT_ELEMENTS(collected(v), 12, 11, 10);
}

TYPED_TEST(collect, a_long_axis_may_be_in_any_position) {
  constexpr index_t n = 70'001;
  for (const auto& s : {vf::index<3>{n, 2, 3}, {2, n, 3}, {2, 3, n}, {1, 3 * n, 1}}) {
    expect_each(vf::collect(vf::permuted(counting<TypeParam>({s[0], s[1], s[2]}))),
                [&](index_t k) { return (k % s[0] * s[1] + k / s[0] % s[1]) * s[2] + k / s[0] / s[1]; });
  }
}

TYPED_TEST(collect, rank_0_has_one_element) {
  const vf::array<int, 0, TypeParam> single;
  EXPECT_ELEMENTS(contents(single), 0);
  vf::collect_into(single, vf::sliced(counting<TypeParam>({4}), 3));
  EXPECT_ELEMENTS(contents(vf::to_host(single)), 3);
  auto moved_from = single;
  const auto moved_to = std::move(moved_from);
  EXPECT_ELEMENTS(contents(moved_from), 3);  // NOLINT(bugprone-use-after-move): it cannot be empty
}

TYPED_TEST(collect, ranks_past_the_planner_still_work) {
  const auto x = counting<TypeParam>({2, 1, 1, 1, 1, 1, 1, 1, 1, 3});
  EXPECT_ELEMENTS(collected(vf::permuted(x)), 0, 3, 1, 4, 2, 5);
  EXPECT_ELEMENTS(collected(vf::sliced(x, vf::all, 0, 0, 0, 0, 0, 0, 0, 0) | vf::permuted), 0, 3, 1, 4, 2, 5);
}

TYPED_TEST(collect, refs_may_start_anywhere_and_keep_their_gaps) {
  using complex = std::complex<float>;
  const vf::detail::borrower<TypeParam> borrow;
  for (const index_t n : sides) {
    // One float in, these are aligned as std::complex is, but not as CUDA's complex is.
    const auto from = counting<TypeParam, float>({2 * n * n + 1});
    const vf::array<float, 1, TypeParam> to({4 * n * n + 1});
    vf::collect_into(borrow(reinterpret_cast<complex*>(to.data() + 1), {n, n}, {2 * n, 2}),
                     borrow(reinterpret_cast<const complex*>(from.data() + 1), {n, n}, {1, n}));
    expect_each(to, [&](index_t k) {
      const index_t cell = (k - 1) / 4;
      return k == 0 || (k - 1) % 4 >= 2 ? 0 : 2 * (cell % n * n + cell / n) + (k - 1) % 4 + 1;
    });
  }
}

TYPED_TEST(collect, writes_go_through_one_to_one_views) {
  const auto source = row_of<TypeParam>({7, 8, 9});
  const vf::array<int, 2, TypeParam> x({3, 3});
  vf::collect_into(x | vf::permuted | vf::reversed({1}), source);
  EXPECT_ELEMENTS(contents(x), 9, 9, 9, 8, 8, 8, 7, 7, 7);
  vf::collect_into(vf::diagonal(x), 0);
  EXPECT_ELEMENTS(contents(x), 0, 9, 9, 8, 0, 8, 7, 7, 0);
}

TYPED_TEST(collect, writes_to_filled_cells_are_dropped) {
  const auto x = row_of<TypeParam>({1, 2, 3});
  vf::collect_into(vf::shifted(x, {1}), row_of<TypeParam>({7, 8, 9}));
  EXPECT_ELEMENTS(contents(x), 8, 9, 3);
  collect_planned(vf::region(x, {5}), counting<TypeParam>({5}));
  EXPECT_ELEMENTS(contents(x), 1, 2, 3);
  collect_planned(vf::shifted(x, {3}), counting<TypeParam>({3}));
  EXPECT_ELEMENTS(contents(x), 1, 2, 3);
}

TYPED_TEST(collect, an_overlapping_source_is_read_first) {
  for (const index_t n : sides) {
    const auto a = counting<TypeParam>({n * n});
    vf::collect_into(a, vf::reversed(a));
    expect_each(a, [&](index_t k) { return n * n - 1 - k; });

    const auto b = counting<TypeParam>({n * n});
    vf::collect_into(vf::sliced(b, vf::range{1, vf::end}), vf::sliced(b, vf::range{0, -1}));
    expect_each(b, [](index_t k) { return std::max<index_t>(k - 1, 0); });

    const auto c = counting<TypeParam>({n, n});
    vf::collect_into(c, c + vf::permuted(c));
    expect_each(c, [&](index_t k) { return k + k % n * n + k / n; });

    const auto d = counting<TypeParam>({n, n});
    vf::collect_into(d, d + vf::sliced(d, vf::range{1, 2}));
    expect_each(d, [&](index_t k) { return k + n + k % n; });
  }
}

TYPED_TEST(collect, indices_may_be_overwritten_by_what_they_select) {
  for (const index_t n : sides) {
    const auto order = vf::collect(vf::reversed(counting<TypeParam>({n * n})));
    vf::collect_into(order, vf::take(order, order, 0));
    expect_each(order, [](index_t k) { return k; });
  }
}

TYPED_TEST(collect, an_update_in_place_needs_no_temporary) {
  for (const auto& shape : {vf::index<2>{3, 3}, {40, 40}, {1031, 1031}, {70'001, 3}, {3, 70'001}}) {
    const index_t m = shape[0];
    const index_t n = shape[1];
    const auto u = counting<TypeParam>({m, n});
    const auto g = counting<TypeParam>({n, m});
    collect_directly(u, u + 2 * vf::permuted(g));
    collect_directly(vf::permuted(u), vf::permuted(u) + 2 * g);
    expect_each(u, [&](index_t k) { return k + 4 * (k % n * m + k / n); });
  }
}

TYPED_TEST(collect, disjoint_parts_of_one_array_need_no_temporary) {
  const auto x = counting<TypeParam>({6});
  collect_directly(vf::sliced(x, vf::range{0, 3}), vf::sliced(x, vf::range{3, 6}));
  EXPECT_ELEMENTS(contents(x), 3, 4, 5, 3, 4, 5);
  collect_directly(vf::sliced(x, vf::range{0, 6, 2}), vf::sliced(x, vf::range{5, 0, -2}));
  EXPECT_ELEMENTS(contents(x), 5, 4, 3, 3, 4, 5);
}

struct particle {
  int position;
  short charge;
  int velocity;
  bool operator==(const particle&) const = default;
};

TYPED_TEST(collect, one_field_from_another_needs_no_temporary_and_spares_the_rest) {
  for (const index_t n : sides) {
    std::vector<particle> particles(n * n);
    for (int k = 0; k < n * n; ++k) particles[k] = {-1, static_cast<short>(k), k};
    const auto x = array_of<TypeParam>({n * n}, particles);
    collect_directly(vf::field(x, &particle::position), x | vf::reversed | vf::field(&particle::velocity));
    for (particle& p : particles) p.position = static_cast<int>(n * n) - 1 - p.velocity;
    EXPECT_TRUE(contents(x) == particles) << n;
  }
}

TYPED_TEST(collect, zipped_destinations_may_swap) {
  for (const index_t n : sides) {
    const auto a = counting<TypeParam>({n * n});
    const vf::array<int, 1, TypeParam> b({n * n});
    collect_directly(vf::zipped(a, b), vf::zipped(b, a));
    expect_each(a, [](index_t) { return 0; });
    expect_each(b, [](index_t k) { return k; });
    EXPECT_ERROR(vf::collect_into(vf::zipped(a, counting<TypeParam>({1})), vf::zipped(b, a)), "collect_into", "zipped");
  }
}

TYPED_TEST(collect, a_zipped_destination_that_a_fill_hides_is_still_read_first) {
  const auto a = row_of<TypeParam>({1, 2, 3, 4});
  const auto b = counting<TypeParam>({4});
  vf::collect_into(vf::zipped(vf::shifted(a, {-1}), b), vf::zipped(b, vf::shifted(a, {-1}, vf::pad::edge)));
  EXPECT_ELEMENTS(contents(a), 1, 0, 1, 2);
  EXPECT_ELEMENTS(contents(b), 2, 3, 4, 4);
}

TYPED_TEST(collect, an_overlapping_source_may_have_an_empty_part) {
  const auto a = counting<TypeParam>({4});
  vf::collect_into(a, vf::concatenated(0, vf::repeated(a, {0}), vf::reversed(a)));
  EXPECT_ELEMENTS(contents(a), 3, 2, 1, 0);
}

TYPED_TEST(collect, zipped_destinations_never_share_a_cell) {
  const auto x = counting<TypeParam>({40, 60});
  const auto write_both = [](const auto& first, const auto& second) {
    vf::collect_into(vf::zipped(first, second), cuda::std::tuple(-1, -2));
  };
  EXPECT_ERROR(write_both(vf::sliced(x, 1, 2), vf::sliced(x, 1, 2)), "zipped", "overlap");
  write_both(vf::sliced(x, 1, 2), vf::sliced(x, 1, 3));

  const auto tied = x | vf::permuted | vf::reshaped({-1});
  const auto part = [&](index_t first) { return vf::sliced(tied, vf::range{first, first + 1200}); };
  EXPECT_ERROR(write_both(part(0), part(1199)), "zipped", "overlap");
  EXPECT_EQ(contents(x).back(), 2399);
  write_both(part(0), part(1200));
  expect_each(x, [](index_t k) { return k % 60 < 30 ? -1 : -2; });
}

TYPED_TEST(collect, compound_assignments_write) {
  const auto x = counting<TypeParam>({2, 2});
  x += vf::permuted(x);
  vf::sliced(x, 1) *= 2;
  EXPECT_ELEMENTS(contents(x), 0, 3, 6, 12);

  const auto bytes = row_of<TypeParam, std::uint8_t>({1, 250});
  bytes += 10;
  EXPECT_ELEMENTS(contents(bytes), 11, 4);
  EXPECT_ERROR(bytes += 300, "300", "does not fit");
}

TEST(compound_assignments, are_their_operators) {
  const auto x = row_of<vf::host>({20, 31});
  x -= 1;
  x /= row_of<vf::host, short>({1, 2});
  x %= 8;
  x ^= 1;
  x &= 3;
  EXPECT_ELEMENTS(contents(x), 2, 2);
}

TEST(collect_on_threads, an_exception_reaches_the_caller) {
  const auto refuse_last = [](int value) { return value == 999'999 ? throw vf::error("the last one") : value; };
  EXPECT_ERROR(vf::collect(vf::mapped(counting<vf::host>({1'000'000}), refuse_last)), "the last one");
}

}  // namespace
