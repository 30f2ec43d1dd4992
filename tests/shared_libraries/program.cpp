// A program and a shared library, both built with -fvisibility=hidden, share one copy of the library's state.
#include "../support/spaces.hpp"
#include "plugin.hpp"

namespace {

TEST(shared_libraries, a_function_from_one_may_hold_the_destination) {
  const auto x = counting<vf::host>({4});
  vf::collect_into(x, vf::generated({4}, reader_of_reversed(x)));
  EXPECT_ELEMENTS(contents(x), 3, 2, 1, 0);
}

TEST(shared_libraries, share_one_pool_and_one_set_of_fault_flags) {
  if (!vf::gpu_available()) GTEST_SKIP() << "there is no GPU";
  const std::size_t before = vf::pool_usage().allocations;
  array_from_plugin();
  EXPECT_EQ(vf::pool_usage().allocations, before + 1);
  EXPECT_EQ(fault_flag_of_plugin(), vf::detail::memory<vf::device>::fault_flag());
}

}  // namespace
