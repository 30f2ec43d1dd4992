// A remembered plan must serve just the jobs that it fits.
#include <thread>
#include "support/spaces.hpp"

namespace {

using matrix = vf::host_array<int, 2>;

/// The plan that `collect_into` would use.
template <class Destination, class Source>
auto plan_of(const Destination& destination, const Source& source) {
  const auto job = vf::detail::make_job<vf::host>(destination, source);
  return vf::detail::plan_for(job, vf::detail::outline(job), false);
}

TEST(plan_memory, serves_other_arrays_and_other_values_of_the_same_geometry) {
  const auto both = counting<vf::host>({4, 64, 64});
  const auto part = [&](index_t k) { return vf::host_ref(both.data() + k * 64 * 64, {64, 64}); };
  const auto chain = [](const auto& x, int fill) { return (x | vf::shifted({1, -2}, fill) | vf::permuted) * fill; };
  const matrix out({64, 64});
  EXPECT_EQ(plan_of(out, chain(part(0), 5)), plan_of(out, chain(part(3), 7)));
  for (const int k : {0, 3, 1}) {
    vf::collect_into(out, chain(part(k), k + 2));
    EXPECT_EQ(contents(out), elements(chain(part(k), k + 2)));
  }
}

TEST(plan_memory, tells_one_source_from_two) {
  const auto both = counting<vf::host>({2, 64, 64});
  const auto a = vf::host_ref(both.data(), {64, 64});
  const auto b = vf::host_ref(both.data() + 64 * 64, {64, 64});
  for (const auto& other : {a, b, a}) EXPECT_EQ(collected(a * other), elements(a * other));
}

TEST(plan_memory, tells_overlaps_apart_by_their_distance) {
  for (const index_t distance : {0, 1024, 0, 32, 4096}) {
    const auto x = counting<vf::host>({8192});
    vf::collect_into(vf::host_ref(x.data() + distance, {4096}), vf::host_ref(x.data(), {4096}) + 1);
    EXPECT_EQ(elements(vf::sliced(x, vf::range{distance, distance + 4096})), elements(vf::iota<int>(4096) + 1));
  }
}

TEST(plan_memory, sees_a_rule_change_with_what_it_points_to) {
  const auto x = counting<vf::host>({1000});
  index_t by = 0;
  const auto turned = vf::remapped(x, {1000}, [&by](auto i) { return vf::coordinates((i[0] + by) % 1000); });
  for (by = 0; by < 3; ++by) EXPECT_EQ(contents(vf::collect(turned)), elements(vf::circshifted(x, {-by})));
}

TEST(plan_memory, outlasts_more_jobs_than_it_holds) {
  const auto x = counting<vf::host>({300});
  for (index_t k = 0; k < 600; ++k) ASSERT_EQ(vf::collect(vf::circshifted(x, {k}))(k % 300), 0);
}

TEST(plan_memory, may_have_gone_before_a_threads_last_collect) {
  static int last = 0;
  struct collects_at_exit {
    ~collects_at_exit() { last = vf::collect(vf::reversed(vf::iota<int>(1000)))(0); }  // NOLINT(*-exception-escape)
  };
  std::thread([] {
    thread_local const collects_at_exit made_first;
    vf::collect(vf::reversed(vf::iota<int>(1000)));
  }).join();
  EXPECT_EQ(last, 999);
}

}  // namespace
