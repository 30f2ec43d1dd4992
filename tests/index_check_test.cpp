// The debug mode in which element access checks its indices.
#define VF_CHECK_INDICES

#include "support/spaces.hpp"

namespace {

TEST(index_check, names_the_index_and_the_shape) {
  const auto x = counting<vf::host>({2, 3});
  const auto v = vf::permuted(x) + 1;
  EXPECT_EQ(v(2, 1), x(1, 2) + 1);
  EXPECT_THAT([&] { return x(0, 3); },
              testing::ThrowsMessage<vf::error>(testing::HasSubstr("(0, 3) is outside shape (2, 3)")));
  EXPECT_THROW(v(vf::index<2>{-1, 0}), vf::error);
  EXPECT_THROW(v(0, 2), vf::error);
}

}  // namespace
