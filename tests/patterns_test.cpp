// What patterns_against_einops.py leaves out: refusals, empty axes and writing.
#include <viewfuse/rearranged.hpp>

#include "support/spaces.hpp"

namespace {

auto throws(const char* words) { return testing::ThrowsMessage<vf::error>(testing::HasSubstr(words)); }

TEST(patterns, refuse_extents_that_do_not_fit) {
  const auto x = counting<vf::host>({6, 2});
  constexpr auto split = vf::rearranged<"(h p) w -> p h w">;
  EXPECT_THAT([&] { split(x, {{"p", 4}}); }, throws("axis 0 of shape (6, 2) does not divide by 4 to give h"));
  EXPECT_THAT([&] { split(x, {{"p", 0}}); }, throws("does not divide by 0"));
  EXPECT_THAT([&] { split(x); }, throws("h or p needs an extent"));
  EXPECT_THAT([&] { split(x, {{"q", 2}}); }, throws("there is no axis q"));
  EXPECT_THAT([&] { split(x, {{"p", -2}}); }, throws("axis p is given the extent -2"));
  EXPECT_THAT([&] { split(x, {{"p", 2}, {"p", 3}}); }, throws("axis p is given two extents"));
  EXPECT_THAT([&] { split(x, {{"p", 2}, {"w", 3}}); }, throws("axis 1 of shape (6, 2) is not of extent 3"));
  EXPECT_THAT([&] { vf::rearranged<"h 1 -> h">(x); }, throws("is not of extent 1"));
  EXPECT_THAT([&] { vf::rearranged<"h w -> h w c">(x); }, throws("the new axis c needs an extent"));
  EXPECT_THAT([&] { vf::rearranged<"h w -> (h w c)">(x, {{"c", INT64_MAX / 2}}); }, throws("overflows"));
}

TEST(patterns, take_empty_axes) {
  const vf::host_array<int, 2> none({0, 4});
  EXPECT_EQ(vf::collect(vf::rearranged<"(h p) w -> p (w h)">(none, {{"p", 3}})).shape(), (vf::index<2>{3, 0}));
}

TEST(patterns, compose_and_can_be_written_through) {
  const auto patches = vf::rearranged<"(h p) (w q) -> (h w) (p q)">({{"p", 2}, {"q", 2}}) | vf::reversed({0});
  const vf::host_array<int, 2> image({2, 4});
  vf::collect_into(image | patches, array_of<vf::host, int>({2, 4}, {1, 2, 3, 4, 5, 6, 7, 8}));
  EXPECT_THAT(contents(image), testing::ElementsAre(5, 6, 1, 2, 7, 8, 3, 4));
}

}  // namespace
