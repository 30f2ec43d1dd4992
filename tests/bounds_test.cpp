// No byte outside a borrowed buffer is touched, however wide the loads: here such a byte is on a forbidden page.
#include <numeric>

#include "support/emulator.hpp"
#include "support/fenced_memory.hpp"
#include "support/spaces.hpp"

namespace {

TEST(bounds, neither_backend_steps_outside_a_buffer) {
  const fenced_memory source(1 << 16);
  const fenced_memory destination(1 << 16);
  for (const auto& [rows, columns] : {std::pair{1, 9001}, {3001, 3}, {67, 131}, {128, 64}}) {
    for (int variant = 0; variant < 16; ++variant) {
      const auto chosen = [&](int bit) { return (variant >> bit & 1) != 0; };
      const auto x = source.array<std::uint8_t, 2>({rows, columns}, chosen(0));
      std::iota(x.data(), x.data() + x.size(), variant);
      const int last = chosen(1) ? 0 : 1;
      const auto v = x | vf::strided({1, chosen(2) ? -1 : 1}) | vf::shifted({0, chosen(3) ? 5 : -5}) |
                     vf::permuted({1 - last, last});
      const auto result = destination.array<std::uint8_t>(v.shape(), chosen(0));
      vf::collect_into(result, v);
      ASSERT_EQ(elements(result), elements(v));
      std::fill_n(result.data(), result.size(), 0);
      emulator::collect_into(result, v);
      ASSERT_EQ(elements(result), elements(v));
    }
  }
}

}  // namespace
