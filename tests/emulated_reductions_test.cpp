// The GPU's kernels for windows, for statistics of rows and for short axes, in emulation.
#include <viewfuse/reduce.hpp>

#include "support/emulator.hpp"
// These need the emulator's stand-ins for CUDA.
#include <viewfuse/detail/gpu/kernels/segment_kernel.hpp>
#include <viewfuse/detail/gpu/kernels/statistics_kernel.hpp>
#include <viewfuse/detail/gpu/kernels/threadwise_kernel.hpp>
#include <viewfuse/detail/gpu/kernels/window_kernel.hpp>

#include "support/fused_reductions.hpp"

namespace {

struct emulated_gpu {
  using space = vf::host;

  /// Empty if the kernel does not take the tree.
  template <class V>
  static std::optional<vf::host_array<vf::element_t<V>, V::rank>> in_one_kernel(const V& v) {
    vf::host_array<vf::element_t<V>, V::rank> results(v.shape());
    const auto tree = vf::detail::borrow<vf::host>(v);
    static bool is_tiny = false;
    is_tiny = !is_tiny;
    const auto gpu = is_tiny ? vf::detail::gpu_traits{.multiprocessors = 1, .l2_bytes = 0} : vf::detail::gpu_traits{};
    const auto whole = [&] {
      if constexpr (vf::detail::uses_statistics<std::remove_const_t<decltype(tree)>>) {
        return vf::detail::statistics_job<vf::host, decltype(results), std::remove_const_t<decltype(tree)>>(
            results, tree, 1, gpu);
      } else {
        using terms = std::remove_cvref_t<decltype(tree.parent())>;
        using operation = std::remove_cvref_t<decltype(tree.operation())>;
        return vf::detail::window_job<vf::host, terms, operation>(results.data(), tree.parent(),
                                                                  tree.facts().is_reduced, tree.operation(), gpu);
      }
    }();
    if (whole.plan == nullptr) return std::nullopt;
    run_plan(whole, emulator::launcher{});
    return results;
  }
};

TEST(emulated_reductions, windows_match_their_element_access) { fused_reductions<emulated_gpu>().windows(); }
TEST(emulated_reductions, filters_match_their_element_access) { fused_reductions<emulated_gpu>().filters(); }
TEST(emulated_reductions, statistics_match_plain_loops) { fused_reductions<emulated_gpu>().statistics(3000); }
TEST(emulated_reductions, groups_match_plain_loops) { fused_reductions<emulated_gpu>().groups(); }

TEST(emulated_reductions, statistics_of_different_rows_take_stages) {
  const auto centred = [](const auto& x) { return x - vf::reduced(x, {-1}, vf::max, vf::keepdims); };
  const auto rows = centred(counting<vf::host>({8, 8}));
  EXPECT_TRUE(emulated_gpu::in_one_kernel(vf::permuted(rows, {0, 1}) + rows).has_value());
  EXPECT_FALSE(emulated_gpu::in_one_kernel(vf::permuted(rows, {1, 0}) + rows).has_value());

  using of_two_ranks = decltype(vf::detail::borrow<vf::host>(rows + centred(counting<vf::host>({8}))));
  static_assert(!vf::detail::uses_statistics<of_two_ranks>);
}

/// The slowest axis divides among a thread's outputs evenly, nearly so, badly, or has a bend.
TEST(emulated_reductions, short_sums_match_their_element_access) {
  using namespace vf::detail;
  for (const index_t planes : {8, 31, 5, 2}) {
    for (const index_t shift : {0, 1}) {
      const auto x = counting<vf::host>({planes, 3, 34'001 / planes});
      const auto terms = vf::shifted(x, {shift, 0, 1}, 7);
      const auto job = make_reduction_job<vf::host>(borrow<vf::host>(terms), {false, true, false});
      const outline o(job);
      const gpu_reduction_plan plan = plan_reduction<2, false>(o, {.has_threadwise = 1});
      ASSERT_TRUE(plan.is_threadwise);

      const auto expected = vf::reduced(terms, {1}, vf::sum);
      const vf::host_array<index_t, 2> found(expected.shape());
      const reduction_target<index_t, index_t, summing<int>, int> target{{}, found.data(), nullptr, found.size()};
      run_threadwise(make_task<false>(job, o, plan.marks), plan.locator.as<reduction_locator<2>>(), plan, target,
                     emulator::launcher{});
      EXPECT_EQ(contents(found), contents(element_by_element(expected))) << planes << " planes, shifted by " << shift;
    }
  }
}

/// Packets lie along the terms, across the outputs, or nowhere. The factors are still along one axis.
TEST(emulated_reductions, segments_add_up_to_their_element_access) {
  using namespace vf::detail;
  for (const index_t columns : {2, 24, 333, 4096}) {
    for (const index_t axis : {0, 1}) {
      const auto x = counting<vf::host>({70'001 / columns, columns});
      const auto factors = counting<vf::host>({x.shape()[0], 1});
      const auto terms = vf::cast<index_t>(vf::shifted(vf::reversed(x, {0}), {3, 0}, 7)) * factors;
      const auto job = make_reduction_job<vf::host>(borrow<vf::host>(terms), {axis == 0, axis == 1});
      const outline o(job);
      const gpu_reduction_plan plan = plan_reduction<3, false>(o, {.packet = 4});
      EXPECT_EQ(plan.pass.in_packets(), columns % 4 == 0);

      const auto expected = vf::reduced(terms, {axis}, vf::sum);
      const vf::host_array<index_t, 2> partials({plan.pass.segments, expected.size()});
      const reduction_target<index_t, index_t, summing<index_t>, index_t> target{
          {}, nullptr, partials.data(), expected.size()};
      run_segments<4>(make_task<false>(job, o, plan.marks), plan.locator.as<reduction_locator<3>>(), plan.pass, target,
                      emulator::launcher{});
      EXPECT_EQ(contents(element_by_element(vf::reduced(partials, {0}, vf::sum))),
                contents(element_by_element(expected)))
          << columns << " columns, along axis " << axis;
    }
  }
}

}  // namespace
