// The CPU's fast paths, on every instruction set that this machine has, against element access.
#include <gtest/gtest.h>

#ifdef _OPENMP
#include <omp.h>
#endif

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>
#include <span>
#include <thread>
#include <viewfuse/reduce.hpp>

#include "support/fenced_memory.hpp"

namespace {

namespace vf = viewfuse;
namespace cpu = vf::detail::cpu;
using vf::index_t;
using shape4 = vf::index<4>;

template <std::size_t Size>
struct record {
  std::array<char, Size> bytes;
};

class fast_paths : public testing::TestWithParam<cpu::instruction_set> {
 protected:
  void SetUp() override {
    if (GetParam() > cpu::best_instruction_set()) GTEST_SKIP() << "this CPU lacks the instruction set";
  }

  index_t between(index_t low, index_t high) { return low + static_cast<index_t>(random_() % (high - low + 1)); }
  bool one_in(index_t n) { return between(1, n) == 1; }

  /// Two or three axes are wide enough for whole vectors, and the others are narrow.
  shape4 any_shape() {
    shape4 shape{between(1, 5), one_in(2) ? between(1, 4) : between(5, 18), between(5, 30), between(16, 100)};
    std::ranges::shuffle(shape, random_);
    return shape;
  }

  /// Random bytes that start or end at a fence.
  template <class T>
  vf::ref<T, 4, vf::host> any_array(const shape4& shape) {
    const index_t size = vf::detail::size_of(shape) * index_t{sizeof(T)};
    const std::span<char> bytes = arrays_.emplace_back(std::make_unique<fenced_memory>(size))->bytes();
    for (std::size_t k = 0; k < bytes.size(); k += 8) {
      const std::uint64_t noise = random_() & 0x3f3f'3f3f'3f3f'3f3f;  // so that no float is infinite or NaN
      std::memcpy(&bytes[k], &noise, 8);
    }
    return arrays_.back()->array<T>(shape, one_in(2));
  }

  shape4 any_amounts(const shape4& shape, index_t fraction) {
    shape4 amounts{};
    for (int k = 0; k < 4; ++k) amounts[k] = one_in(2) ? 0 : between(-shape[k] / fraction, shape[k] / fraction);
    return amounts;
  }
  shape4 any_steps() {
    shape4 steps{};
    for (index_t& step : steps) step = (one_in(3) ? -1 : 1) * (one_in(6) ? between(2, 3) : 1);
    return steps;
  }
  shape4 any_order() {
    shape4 order{0, 1, 2, 3};
    if (!one_in(4)) std::ranges::shuffle(order, random_);
    return order;
  }

  /// Wraps, two fills, reversals, strides and a permutation.
  template <class T>
  auto any_chain() {
    const auto x = any_array<T>(any_shape());
    const auto fills = any_array<T>({1, 1, 1, 2});
    const auto inner = x | vf::circshifted(any_amounts(x.shape(), 1)) |
                       vf::shifted(any_amounts(x.shape(), 3), fills(0, 0, 0, 0)) | vf::strided(any_steps()) |
                       vf::permuted(any_order());
    return inner | vf::shifted(any_amounts(inner.shape(), 5), fills(0, 0, 0, 1));
  }

  /// A destination of this shape, which sometimes has gaps and sometimes runs backwards.
  template <class T>
  auto any_destination(shape4 shape) {
    const shape4 steps = one_in(3) ? any_steps() : shape4{1, 1, 1, 1};
    for (int k = 0; k < 4; ++k) shape[k] *= std::abs(steps[k]);
    return vf::strided(any_array<T>(shape), steps);
  }

  /// Thresholds so low that small arrays are cut into many boxes, prefetched, streamed and shared among threads.
  cpu::tuning any_tuning() {
    cpu::tuning s{.set = GetParam(), .min_planned_elements = 1};
    s.min_boxed_elements = one_in(8) ? vf::detail::unbounded : 1;
    s.min_threaded_bytes = one_in(8) ? 0 : vf::detail::unbounded;
    if (one_in(2)) s.min_prefetched_bytes = 0;
    if (one_in(2)) s.min_streamed_bytes = s.least_streamed_row = 0;
    s.large_box_bytes >>= between(0, 7);
    s.small_box_bytes >>= between(0, 5);
    if (one_in(2)) s.shortest_strip = s.longest_strip = 64 << between(0, 2);
    if (one_in(2)) s.band_columns = between(1, 600);
    if (one_in(4)) s.most_listed_columns = 0;
    if (one_in(2)) s.least_rows_for_tables = 1;
    return s;
  }

  /// Every byte of every array, gaps included, must end up as it does when elements are assigned one by one.
  void check(const auto& destination, const auto& source) {
    const auto job = vf::detail::make_job<vf::host>(destination, source);
    const std::vector<char> before = snapshot();
    vf::detail::assign_by_elements(job, {});
    const std::vector<char> expected = snapshot();
    restore(before);
    const vf::detail::outline outline(job);
    const auto plan = vf::detail::plan_on_cpu(job, outline, any_tuning());
    vf::detail::execute(job, outline, &plan, {});
    EXPECT_TRUE(snapshot() == expected) << "round " << round_ << ":\n" << vf::explain(source);
  }

  void repeat(int rounds, const auto& scenario) {
    for (round_ = 0; round_ < rounds && !HasFailure(); ++round_) {
      scenario();
      arrays_.clear();
    }
  }

  template <class T>
  void check_moves() {
    repeat(100, [&] {
      const auto chain = any_chain<T>();
      check(any_destination<T>(chain.shape()), chain);
    });
  }

 private:
  [[nodiscard]] std::vector<char> snapshot() const {
    std::vector<char> all;
    for (const auto& array : arrays_) all.insert(all.end(), array->bytes().begin(), array->bytes().end());
    return all;
  }
  void restore(std::span<const char> all) const {
    for (const auto& array : arrays_) {
      std::ranges::copy(all.first(array->bytes().size()), array->bytes().begin());
      all = all.subspan(array->bytes().size());
    }
  }

  std::mt19937_64 random_{static_cast<std::uint64_t>(GetParam())};
  std::vector<std::unique_ptr<fenced_memory>> arrays_;
  int round_ = 0;
};

TEST_P(fast_paths, move_words) {
  check_moves<std::uint8_t>();
  check_moves<std::uint16_t>();
  check_moves<float>();
  check_moves<double>();
}

TEST_P(fast_paths, move_elements_that_straddle_vectors) {
  check_moves<record<3>>();
  check_moves<record<68>>();
}

TEST_P(fast_paths, move_borders_and_broadcasts) {
  repeat(100, [&] {
    shape4 shape = any_shape();
    const shape4 whole = shape;
    shape[between(0, 3)] = 1;
    const auto wide = vf::broadcast(any_array<std::uint16_t>(shape), whole) | vf::permuted(any_order());
    const auto chain = vf::shifted(wide, any_amounts(wide.shape(), 2), vf::pad::reflect);
    check(any_destination<std::uint16_t>(chain.shape()), chain);
  });
}

TEST_P(fast_paths, pad_narrow_channels) {
  repeat(50, [&] {
    const shape4 shape{between(1, 2), between(20, 40), between(40, 70), between(1, 3)};
    const auto pad = [&]<class T>(const T& fill) {
      const auto padded = vf::padded(any_array<T>(shape), {0, 0, 0, between(0, 2)}, {0, 0, 1, between(0, 2)}, fill);
      check(any_destination<T>(padded.shape()), padded);
    };
    pad(std::uint16_t{0x1234});
    pad(record<3>{{1, 2, 3}});
  });
}

TEST_P(fast_paths, evaluate_with_fills_and_counters) {
  repeat(100, [&] {
    const auto a = any_chain<std::uint8_t>();
    const auto sum = vf::cast<float>(a) * 0.3F + any_array<float>(a.shape()) +
                     vf::generated(a.shape(), [](index_t i, index_t j, index_t k, index_t l) {
                       return static_cast<float>(i + 2 * j + 3 * k + 5 * l);
                     });
    check(any_destination<float>(a.shape()), vf::shifted(sum, any_amounts(a.shape(), 5), -1.0F));
  });
}

TEST_P(fast_paths, evaluate_fills_that_alternate) {
  repeat(50, [&] {
    shape4 shape = any_shape();
    shape[3] = between(1, 4);
    const auto x = any_array<std::uint8_t>(shape);
    const auto joined = vf::concatenated(3, x, vf::shifted(x, any_amounts(shape, 3)));
    check(any_destination<std::uint8_t>(joined.shape()), joined);
  });
}

TEST_P(fast_paths, write_several_destinations_with_hidden_parts) {
  repeat(100, [&] {
    const shape4 shape = any_shape();
    const auto clipped = vf::shifted(any_destination<float>(shape), any_amounts(shape, 4));
    check(vf::zipped(clipped, any_destination<std::uint8_t>(shape)),
          vf::zipped(vf::reversed(any_array<float>(shape)), any_array<std::uint8_t>(shape)));
  });
}

TEST_P(fast_paths, work_in_place) {
  repeat(100, [&] {
    const auto x = any_destination<float>(any_shape());
    check(x, x);
    check(x, x * 2 + vf::reversed(any_array<float>(x.shape())));
  });
}

TEST_P(fast_paths, follow_tied_axes) {
  repeat(100, [&] {
    const auto x = any_array<float>(any_shape());
    const auto [a, b, c, d] = x.shape();
    const auto tied =
        x | vf::circshifted(any_amounts(x.shape(), 1)) | vf::reshaped({a, c, b, d}) | vf::permuted(any_order());
    check(any_destination<float>(tied.shape()), tied);
    check(any_destination<float>(tied.shape()), -tied);
  });
}

TEST_P(fast_paths, gather_short_runs) {
  repeat(30, [&] {
    const auto x = any_array<std::uint16_t>({1, between(1, 3), between(1, 4), between(1, 1500)});
    const auto wide = vf::repeated(x, {1, 1, between(1, 2), between(1, 10)});
    const auto chain = vf::shifted(wide, any_amounts(wide.shape(), 4), 9);
    check(any_destination<std::uint16_t>(chain.shape()), chain);
  });
}

/// `v(i...)` goes by rows, and shares only the rules with the element-wise assignment that `check` trusts.
TEST_P(fast_paths, read_by_rows_in_a_loop) {
  repeat(50, [&] {
    const auto a = any_chain<float>();
    shape4 narrow = a.shape();
    narrow[between(0, 3)] = 1;
    const auto gaps = vf::adapt(any_destination<float>(a.shape()));
    const auto tree = vf::reversed(a - any_array<float>(narrow) * gaps, {between(0, 3)}) |
                      vf::sliced(vf::range{between(0, 1), vf::end}) | vf::padded({1, 0, 0, 2}, {0, 0, 1, 3}, 7);
    const auto by_rows = vf::generated(tree.shape(), [&](auto... i) { return tree(i...); });
    const auto found = vf::collect(by_rows);
    const auto expected = any_array<float>(tree.shape());
    vf::detail::assign_by_elements(vf::detail::make_job<vf::host>(expected, tree), {});
    EXPECT_EQ(std::memcmp(found.data(), expected.data(), found.size() * sizeof(float)), 0) << vf::explain(tree);
  });
}

#if defined(VF_HAS_FLOAT16) && !defined(__clang__)  // Clang's conversions need its own runtime library
TEST_P(fast_paths, cast_halves_as_the_compiler_does) {
  constexpr index_t halves = 1 << 16;
  const auto all = any_array<_Float16>({1, 1, 1, halves});
  const auto near = any_array<float>({1, 1, halves, 5});
  for (index_t k = 0; k < halves; ++k) {
    all(0, 0, 0, k) = std::bit_cast<_Float16>(static_cast<std::uint16_t>(k));
    const float here = all(0, 0, 0, k);
    const float next = std::bit_cast<_Float16>(static_cast<std::uint16_t>(k + 1));
    const float tie = std::isinf(next) ? std::copysign(65520.0F, here) : (here + next) / 2;
    const std::array values{here, tie, std::nextafter(tie, 0.0F), std::nextafter(tie, 2 * tie), here * 1e9F};
    std::ranges::copy(values, &near(0, 0, k, 0));
  }
  check(any_array<float>(all.shape()), vf::cast<float>(all));
  check(any_array<_Float16>(near.shape()), vf::cast<_Float16>(near));
}
#endif

TEST(cpu, wakes_threads_for_large_jobs_only) {
#ifdef _OPENMP
  const auto in_parallel_region = [](index_t side) {
    const auto levels = vf::host_array<int, 3>({side, side, side}) | vf::mapped([](int) { return omp_get_level(); });
    return vf::collect(levels | vf::circshifted({1, 2, 3}) | vf::reversed | vf::permuted)(1, 1, 1) > 0;
  };
  EXPECT_FALSE(in_parallel_region(8));
  EXPECT_FALSE(in_parallel_region(32));
  EXPECT_TRUE(in_parallel_region(100));
#else
  GTEST_SKIP() << "built without OpenMP";
#endif
}

/// Functions pass this in a register if they are compiled for AVX, and else in memory.
struct eight_floats {
  typedef float vector __attribute__((vector_size(32)));  // NOLINT(modernize-use-using): g++ would drop the attribute
  vector lanes;
};

struct add_eight {
  [[gnu::noinline]] eight_floats operator()(const eight_floats& a, const eight_floats& b) const {
    return {a.lanes + b.lanes};
  }
};

TEST(cpu, passes_wide_vectors_as_the_functor_expects) {
  const auto ones = vf::collect(vf::full({1000}, eight_floats{{1, 1, 1, 1, 1, 1, 1, 1}}));
  const auto last_lane = [](const eight_floats& all) { return all.lanes[7]; };
  EXPECT_EQ(last_lane(vf::collect(vf::mapped(ones, ones, add_eight{}))(5)), 2);
  const auto twice = [&](float x) {
    const eight_floats all{eight_floats::vector{} + x};
    return last_lane(add_eight{}(all, all));
  };
  EXPECT_EQ(vf::collect(vf::full({1000}, 1.0F) | vf::mapped(twice))(5), 2);
  EXPECT_EQ(last_lane(vf::reduce(ones, eight_floats{}, add_eight{})()), 1000);
}

/// LeakSanitizer checks that the scratch memory is freed, though the thread has already given up its own.
TEST(cpu, collects_while_a_thread_exits) {
  struct collector {
    int& found;
    void run() const { found += vf::collect(vf::permuted(vf::full({100, 100}, 1)))(3, 4); }
    ~collector() { run(); }  // NOLINT(bugprone-exception-escape)
  };
  int found = 0;
  std::thread([&] {
    thread_local const collector late{found};
    late.run();
  }).join();
  EXPECT_EQ(found, 2);
}

TEST(cpu, lets_a_functor_collect) {
  const auto x = vf::collect(vf::iota<int>(1600) | vf::reshaped({40, 40}));
  const auto nested = [&](int value) { return value + vf::collect(vf::permuted(x))(1, 0); };
  const auto y = vf::collect(vf::permuted(x) | vf::mapped(nested));
  for (index_t k = 0; k < y.size(); ++k) ASSERT_EQ(y.data()[k], k % 40 * 40 + k / 40 + 1);
}

std::string name_of_set(const testing::TestParamInfo<cpu::instruction_set>& info) {
  return std::array{"baseline", "avx2", "avx512"}[static_cast<int>(info.param)];
}

INSTANTIATE_TEST_SUITE_P(cpu, fast_paths,
                         testing::Values(cpu::instruction_set::baseline, cpu::instruction_set::avx2,
                                         cpu::instruction_set::avx512),
                         name_of_set);

}  // namespace
