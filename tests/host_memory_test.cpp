// The pages of large host arrays, which are kept for one more array and no longer.
#include <unistd.h>

#include <fstream>
#include "support/spaces.hpp"

namespace {

using bytes = vf::host_array<char, 1>;
constexpr index_t large = 40 << 20;

index_t mapped_bytes() {
  index_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

TEST(host_memory, gives_dropped_pages_to_the_next_array_zeroed) {
  const char* const first = vf::collect(vf::full({large}, char{7})).data();
  const bytes next({large - 1000});
  EXPECT_EQ(next.data(), first);
  EXPECT_EQ(std::count(next.data(), next.data() + next.size(), 0), next.size());
  EXPECT_NE(bytes({large - 1000}).data(), next.data());
}

TEST(host_memory, reuses_pages_that_were_rounded_up) {
  using vf::detail::host_pages;
  constexpr std::size_t just_over = 2 * host_pages::page_bytes + 1;
  host_pages* const pages = host_pages::take(just_over);
  *static_cast<char*>(pages->data()) = 7;
  host_pages::drop(pages);
  host_pages* const again = host_pages::take(just_over);
  EXPECT_EQ(*static_cast<char*>(again->data()), 7);
  host_pages::drop(again);
}

TEST(host_memory, keeps_one_dropped_array_until_another_size_or_a_trim) {
  vf::trim_host();
  const index_t before = mapped_bytes();
  const auto arrays_mapped = [&] { return (mapped_bytes() - before) / large; };
  {
    const std::array several{bytes({3 * large}), bytes({3 * large}), bytes({3 * large})};
    EXPECT_EQ(arrays_mapped(), 9);
  }
  EXPECT_EQ(arrays_mapped(), 3);
  {
    const bytes smaller({large});
    EXPECT_EQ(arrays_mapped(), 1);
  }
  vf::trim_host();
  EXPECT_EQ(arrays_mapped(), 0);
}

TEST(host_memory, runs_out_and_carries_on) {
  EXPECT_ERROR(bytes({index_t{1} << 60}), "out of host memory");
  EXPECT_EQ(bytes({large})(large - 1), 0);
}

}  // namespace
