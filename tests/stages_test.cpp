// Trees with reductions, as the CPU runs them under any tuning, against their element access, which is a plain loop.
#include <viewfuse/reduce.hpp>

#include "differential/dice.hpp"
#include "support/spaces.hpp"

namespace {

namespace cpu = vf::detail::cpu;
using shape3 = vf::index<3>;

class stages : public testing::TestWithParam<cpu::instruction_set> {
 protected:
  void SetUp() override {
    if (GetParam() > cpu::best_instruction_set()) GTEST_SKIP() << "this CPU lacks the instruction set";
  }

  index_t between(index_t low, index_t high) { return low + dice_.below(high - low + 1); }
  bool one_in(index_t n) { return dice_.below(n) == 0; }

  /// One side is tiny, one middling and one long, in any order.
  shape3 any_shape() {
    shape3 shape{between(1, 5), between(1, 24), between(1, one_in(6) ? 1500 : 150)};
    std::swap(shape[2], shape[dice_.below(3)]);
    std::swap(shape[0], shape[dice_.below(2)]);
    return shape;
  }

  template <class T>
  vf::host_array<T, 3> any_array(const shape3& shape) {
    vf::host_array<T, 3> made(shape, vf::uninitialized);
    for (index_t k = 0; k < made.size(); ++k) made.data()[k] = static_cast<T>(dice_.below(200));
    return made;
  }

  shape3 any_order() {
    const auto drawn = dice_.permutation(3);
    return one_in(2) ? shape3{0, 1, 2} : shape3{drawn[0], drawn[1], drawn[2]};
  }

  /// Thresholds so low that small arrays are cut into many strips, bands, shares and chunks.
  cpu::tuning any_tuning() {
    static index_t variants = 0;
    cpu::tuning t{.set = GetParam(), .min_planned_elements = 1, .variant = ++variants};
    if (one_in(2)) t.min_threaded_elements = 64;
    if (one_in(2)) t.shortest_strip = t.longest_strip = 64 << between(0, 2);
    if (one_in(2)) t.band_columns = between(1, 600);
    if (one_in(8)) t.most_listed_columns = 0;
    if (one_in(2)) t.least_rows_for_tables = 1;
    t.chunk_bytes >>= between(0, 3) * 4;
    return t;
  }

  /// Elements are small whole numbers, so any order of adding gives the same.
  template <class V>
  void check(const V& v) {
    const vf::host_array<vf::element_t<V>, V::rank> found(v.shape());
    vf::detail::cpu_stages<vf::host> queue({}, {}, any_tuning());
    const auto job =
        vf::detail::make_job<vf::host>(found, vf::detail::resolver(queue).resolved(vf::detail::borrow<vf::host>(v)));
    queue.finish(job, vf::detail::outline(job), false, found);
    for (index_t k = 0; k < found.size(); ++k) {
      const auto i = vf::detail::unflattened(k, v.shape());
      ASSERT_EQ(found.data()[k], v(i)) << "element " << k << " in round " << round_ << " of\n" << vf::explain(v);
    }
  }

  void repeat(int rounds, const auto& scenario) {
    for (round_ = 0; round_ < rounds && !HasFailure(); ++round_) scenario();
  }

 private:
  differential::dice dice_{7};
  int round_ = 0;
};

TEST_P(stages, reduce_any_axes_of_a_chain) {
  repeat(150, [&] {
    const shape3 shift{one_in(3), one_in(3), one_in(3) ? between(-9, 9) : 0};
    const auto x = any_array<std::uint8_t>(any_shape()) | vf::shifted(shift, 3) | vf::reversed({between(0, 2)}) |
                   vf::permuted(any_order());
    const index_t axis = between(0, 2);
    check(vf::reduced(x, {axis}, vf::sum));
    check(vf::reduced(x, {axis - 1, axis - 2}, vf::sum));
    check(vf::reduced(x, {0, 1, 2}, vf::sum, vf::keepdims));
  });
}

TEST_P(stages, reduce_dense_arrays_and_find_positions) {
  repeat(100, [&] {
    const auto x = any_array<float>(any_shape());
    const index_t axis = between(0, 2);
    check(vf::reduced(x, {axis}, vf::argmax));
    check(vf::reduced(x, {axis - 1, axis - 2}, vf::max));
  });
}

TEST_P(stages, slide_windows_over_borders) {
  repeat(100, [&] {
    const shape3 window{between(1, 5), between(1, 5), one_in(2) ? 1 : between(1, 4)};
    const shape3 after{window[0] - 1, window[1] - 1, window[2] - 1};
    const vf::index<6> steps{between(1, 3), between(1, 2), 1, 1, 1, between(1, 2)};
    const auto x = any_array<std::uint8_t>(any_shape()) | vf::padded({1, 0, 0}, after, vf::pad::wrap);
    check(vf::reduced(x | vf::windowed(window) | vf::strided(steps), {3, 4, 5}, vf::sum) + 1);
  });
}

TEST_P(stages, find_positions_in_rows_of_many_strips) {
  repeat(40, [&] {
    const auto x = any_array<float>({1, between(1, 3), between(100, 3000)});
    const index_t spike = between(0, x.size() - 1);
    x.data()[spike] = one_in(2) ? NAN : 300;
    x.data()[between(spike, x.size() - 1)] = x.data()[spike];
    check(vf::reduced(x | vf::reversed({between(1, 2)}), {2}, vf::argmax));
  });
}

TEST_P(stages, weigh_windows) {
  repeat(60, [&] {
    const shape3 shape{between(5, 12), between(5, 30), between(1, one_in(2) ? 8 : 160)};
    const vf::index<2> window{between(1, 5), between(1, 5)};
    const auto windows = any_array<float>(shape) | vf::windowed({window[0], window[1]}, {0, 1});
    const auto weights = any_array<float>({one_in(2) ? 1 : shape[2], window[0], window[1]});
    check(vf::reduced(windows * weights, {3, 4}, vf::sum));
    check(vf::correlated(any_array<std::uint8_t>(shape), any_array<float>({window[0], 1, window[1]}), vf::pad::edge));
  });
}

TEST_P(stages, split_long_windows) {
  repeat(60, [&] {
    const index_t axis = between(0, 2);
    const index_t window = between(10, 140);
    shape3 shape{between(1, 4), between(1, 4), between(1, 4)};
    shape[axis] = window + between(0, 300);
    const auto x =
        vf::collect(vf::maximum(any_array<std::uint8_t>(shape), one_in(2) ? 0 : 255) | vf::cast<std::uint8_t>);
    const auto windows = vf::windowed(x, {window}, {axis});
    check(vf::reduced(windows, {3}, vf::sum) / between(1, 30));
    check(vf::reduced(windows, {3}, vf::max));
  });
}

TEST_P(stages, feed_statistics_to_their_own_rows_and_to_others) {
  repeat(60, [&] {
    shape3 shape = any_shape();
    const index_t axis = between(0, 2);
    shape[axis] = std::min<index_t>(shape[axis], 20);  // element access takes its cube
    shape[(axis + 1) % 3] = std::min<index_t>(shape[(axis + 1) % 3], 30);
    const auto x = any_array<float>(shape);
    const auto centred = x - vf::reduced(x, {axis}, vf::max, vf::keepdims);
    const auto total = vf::reduced(centred, {axis}, vf::sum, vf::keepdims);
    check(centred + (total | vf::shifted({one_in(3), 0, one_in(3)}, 5) | vf::reversed({between(0, 2)})));
  });
}

TEST_P(stages, reduce_axes_that_are_tied_or_looked_up) {
  repeat(60, [&] {
    const auto x = any_array<float>(any_shape());
    const index_t axis = between(0, 2);
    const auto picks = vf::collect(vf::iota<int>(between(1, 40)) * 7 % static_cast<int>(x.shape()[1]));
    const auto shuffled = x | vf::take(picks, 1) | vf::permuted(any_order());
    const auto tied = vf::reshaped(shuffled, {shuffled.shape()[2], shuffled.shape()[0], shuffled.shape()[1]});
    check(vf::reduced(tied, {axis}, vf::max));
  });
}

TEST_P(stages, load_short_rows_that_are_taken_one_by_one) {
  for (int round = 0; round < 40 && !HasFailure(); ++round) {
    const auto table = any_array<float>({between(1, 3), 100, between(1, 9)});
    const auto x = table | vf::reversed({between(0, 2)}) | vf::strided({1, 1, between(1, 2)});
    const auto indices = vf::collect(vf::sliced(any_array<int>({1, between(1, 200), between(1, 4)}), 0) - 100);
    const auto rows = vf::take(x, indices, 1) - vf::take(x, 2 * indices, 1, 7);
    EXPECT_TRUE(vf::detail::takes_few_elements(vf::detail::borrow<vf::host>(rows), 27));
    check(rows);
    check(vf::reduced(rows, {between(0, 3)}, vf::sum));
    check(vf::take_along(x, any_array<std::uint8_t>({one_in(2) ? 1 : x.shape()[0], 50, x.shape()[2]}) % 100, 1));
  }
}

INSTANTIATE_TEST_SUITE_P(cpu, stages,
                         testing::Values(cpu::instruction_set::baseline, cpu::instruction_set::avx2,
                                         cpu::instruction_set::avx512));

}  // namespace
