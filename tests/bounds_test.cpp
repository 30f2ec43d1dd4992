// No byte outside a borrowed buffer is touched, however wide the loads: here such a byte is on a forbidden page.
#include <numeric>

#include "differential/dice.hpp"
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

TEST(emulated_gpu, looks_up_rows_and_columns_in_a_grid) {
  differential::dice dice(5);
  for (int trial = 0; trial < 6; ++trial) {
    const auto image = counting<vf::host>({20, 30, 1 + dice.below(3)});
    const auto rows = vf::collect(vf::iota<int>(8 + dice.below(70)) * 7 % 23 - 1);
    const auto columns = vf::collect(vf::iota<int>(224 + dice.below(300)) * 11 % 30);
    const auto sampled = [&](int step) {
      return image | vf::take(rows + step, 0, -5) | vf::take(columns + step, 1, vf::pad::edge);
    };
    const auto blended = sampled(0) * 3 + vf::shifted(sampled(1), {1, -2, 0}, 9);
    const auto found = vf::collect(vf::full(blended.shape(), index_t{-1}));
    const auto job = vf::detail::make_job<vf::host>(found, blended);
    ASSERT_EQ(vf::detail::plan_on_gpu(job, vf::detail::outline(job), false, {}).method, vf::detail::gpu_plan::grids);
    emulator::collect_into(found, blended);
    const auto expected = vf::collect(found);
    vf::detail::assign_by_elements(vf::detail::make_job<vf::host>(expected, blended), {});
    EXPECT_EQ(contents(found), contents(expected));
  }
}

}  // namespace
