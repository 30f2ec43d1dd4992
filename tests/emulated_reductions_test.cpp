// The GPU's kernels for windows, for statistics of rows and for short axes, in emulation.
#include <viewfuse/reduce.hpp>

#include "support/emulator.hpp"
// These need the emulator's stand-ins for CUDA.
#include <viewfuse/detail/gpu/kernels/segment_kernel.hpp>

#include "support/fused_reductions.hpp"
#include "support/one_kernel.hpp"

namespace {

struct emulated_gpu {
  using space = vf::host;

  static index_t cases() { return setting("VIEWFUSE_EMULATED_CASES", 2400); }

  /// Every other call is for a GPU so small that nothing stays in its cache.
  template <class V>
  static auto in_one_kernel(const V& v) {
    static bool is_tiny = false;
    is_tiny = !is_tiny;
    const auto gpu = is_tiny ? vf::detail::gpu_traits{.multiprocessors = 1, .l2_bytes = 0} : vf::detail::gpu_traits{};
    return collected_by_one_kernel<space>(v, gpu, 1, emulator::launcher{});
  }

  static auto as_short_rows(const auto& v) { return collected_as_short_rows<space>(v, emulator::launcher{}); }
};

TEST(emulated_reductions, windows_match_their_element_access) { fused_reductions<emulated_gpu>().windows(); }
TEST(emulated_reductions, filters_match_their_element_access) { fused_reductions<emulated_gpu>().filters(); }
TEST(emulated_reductions, functions_of_windows_match_plain_loops) {
  fused_reductions<emulated_gpu>().functions_of_windows();
}
TEST(emulated_reductions, small_windows_match_their_element_access) {
  fused_reductions<emulated_gpu>().small_windows();
}
TEST(emulated_reductions, short_rows_match_plain_loops) { fused_reductions<emulated_gpu>().short_rows(); }
TEST(emulated_reductions, statistics_match_plain_loops) { fused_reductions<emulated_gpu>().statistics(3000); }
TEST(emulated_reductions, columns_match_plain_loops) { fused_reductions<emulated_gpu>().columns(); }
TEST(emulated_reductions, functions_of_short_rows_match_their_element_access) {
  fused_reductions<emulated_gpu>().functions_of_short_rows();
}
TEST(emulated_reductions, looked_up_rows_match_plain_loops) { fused_reductions<emulated_gpu>().looked_up_rows(); }
TEST(emulated_reductions, groups_match_plain_loops) { fused_reductions<emulated_gpu>().groups(); }

TEST(emulated_reductions, statistics_of_different_rows_take_stages) {
  const auto centred = [](const auto& x) { return x - vf::reduced(x, {-1}, vf::max, vf::keepdims); };
  const auto rows = centred(counting<vf::host>({8, 8}));
  EXPECT_TRUE(emulated_gpu::in_one_kernel(vf::permuted(rows, {0, 1}) + rows).has_value());
  EXPECT_FALSE(emulated_gpu::in_one_kernel(vf::permuted(rows, {1, 0}) + rows).has_value());

  using of_two_ranks = decltype(vf::detail::borrow<vf::host>(rows + centred(counting<vf::host>({8}))));
  static_assert(!vf::detail::uses_statistics<of_two_ranks>);
}

TEST(emulated_reductions, only_windows_that_share_many_terms_or_are_few_take_tiles) {
  using namespace vf::detail;
  const auto takes_tiles = [](index_t side, index_t step) {
    const auto x = stand_in_for<float, vf::host>(vf::index<2>{side, side});
    const auto terms = borrow<vf::host>(x | vf::windowed({3, 3}) | vf::strided({step, step, 1, 1}));
    using job_type = window_job<vf::host, std::remove_const_t<decltype(terms)>, finding_max<float>>;
    return job_type(nullptr, terms, {false, false, true, true}, {}, {}, {}).plan != nullptr;
  };
  EXPECT_TRUE(takes_tiles(900, 1));
  EXPECT_FALSE(takes_tiles(900, 2));
  EXPECT_TRUE(takes_tiles(90, 3));
}

/// The terms lie along two axes, one of which wraps round. The results have a bend or none, and packets or none.
TEST(emulated_reductions, short_sums_match_their_element_access) {
  using namespace vf::detail;
  for (const index_t columns : {1, 3, 44, 1001}) {
    for (const index_t shift : {0, 1, 4}) {
      const auto x = vf::collect(vf::cast<std::int16_t>(counting<vf::host>({2, 26'000 / columns, 3, columns}) % 9999));
      const auto terms = vf::shifted(vf::circshifted(x, {0, 0, 1, 0}), {0, shift, 0, columns > 4 ? shift : 0}, 7);
      const auto expected = vf::reduced(terms, {0, 2}, vf::sum);
      const vf::host_array<index_t, 2> found(expected.shape());
      auto job = make_statistic_job<vf::host>(found, borrow<vf::host>(terms), {true, false, true, false},
                                              expected.operation());
      const outline o(job);
      const auto plan = threadwise_plan_for<decltype(job)>(o, 6, 1);
      ASSERT_NE(plan.get(), nullptr);
      if (columns == 44) {
        EXPECT_EQ(plan->walk.in_packets, shift != 1);
      }
      run_threadwise<true>(job, o, *plan, emulator::launcher{});
      EXPECT_EQ(contents(found), contents(element_by_element(expected))) << columns << " columns, shifted by " << shift;
    }
  }
}

TEST(emulated_reductions, indirections_take_what_numpy_does_and_refuse_the_rest) {
  const auto table = counting<vf::host>({5, 4});
  const auto first_taken = [&](int position) {
    const vf::host_array<int, 2> row({1, 4});
    emulator::collect_into(row, vf::take(table, array_of<vf::host, int>({1}, {position}), 0));
    return row(0, 0);
  };
  for (const int position : {-5, -1, 0, 4}) EXPECT_EQ(first_taken(position), table((position + 5) % 5, 0));

  // An emulated thread cannot throw.
  const auto rule = vf::take(table, vf::iota<int>(1), 0).rule();
  for (const int position : {INT32_MIN, -6, 5, INT32_MAX})
    EXPECT_THROW(static_cast<void>(rule.short_position(position)), vf::error) << position;
}

/// Checks the first pass of a sum of `x`, moved and scaled along its first axis, and returns its plan.
vf::detail::segment_pass check_segments(const vf::index<4>& shape, const vf::index<2>& axes) {
  using namespace vf::detail;
  const auto x = counting<vf::host>({shape[0], shape[1], shape[2], shape[3]});
  const auto factors = counting<vf::host>({shape[0], 1, 1, 1});
  const auto terms = vf::cast<index_t>(vf::shifted(vf::reversed(x, {0}), {3, 0, 0, 0}, 7)) * factors;
  const auto expected = vf::reduced(terms, axes, vf::sum);
  const auto job = make_reduction_job<vf::host>(borrow<vf::host>(terms), expected.facts().is_reduced);
  const outline o(job);
  const gpu_reduction_plan plan = plan_reduction<3, false>(o, 4);

  const vf::host_array<index_t, 2> partials({plan.pass.segments, expected.size()});
  const reduction_target<index_t, index_t, summing<index_t>, index_t> target{
      {}, nullptr, partials.data(), expected.size()};
  run_segments<4>(make_task<false>(job, o, plan.bindings), plan.locator.as<reduction_locator<3>>(), plan.pass, target,
                  emulator::launcher{});
  EXPECT_EQ(contents(element_by_element(vf::reduced(partials, {0}, vf::sum))), contents(element_by_element(expected)))
      << text(shape, " along ", axes);
  return plan.pass;
}

/// Packets lie along the terms, across the outputs, or nowhere.
TEST(emulated_reductions, segments_add_up_to_their_element_access) {
  for (const index_t columns : {2, 24, 333, 4096}) {
    for (const index_t axis : {0, 3})
      EXPECT_EQ(check_segments({70'001 / columns, 1, 1, columns}, {axis, 1}).in_packets, columns % 4 == 0);
  }
}

/// There are fewer stripes than lanes, or more, and they have one segment or several.
TEST(emulated_reductions, stripes_add_up_to_their_element_access) {
  for (const index_t width : {3, 8, 20, 45, 200}) {
    for (const index_t height : {9, 150})
      EXPECT_EQ(check_segments({height, 2, 3, width}, {0, 3}).stripes, width % 4 == 0 ? width / 4 : width);
  }
}

}  // namespace
