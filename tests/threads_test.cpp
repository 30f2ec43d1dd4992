// Host threads that collect from shared arrays while others drop them. `scripts/sanitize` runs this under TSan.
#include <thread>
#include <viewfuse/reduce.hpp>
#include "support/spaces.hpp"

namespace {

using matrix = vf::host_array<int, 2>;

/// Holds an array where the library finds it only by copying the functor.
struct look_up {
  matrix table;
  int operator()(int k) const { return table(0, k); }
};

TEST(threads, collect_from_arrays_that_others_replace_and_drop) {
  constexpr int side = 200;  // large enough to be planned
  const auto uniform = [](int value) { return vf::collect(vf::full({side, side}, value)); };
  std::mutex mutex;  // guards the handle only
  matrix shared = uniform(0);
  const auto exchange = [&](const matrix& next) {
    const std::scoped_lock lock(mutex);
    return std::exchange(shared, next);
  };
  const matrix constant = counting<vf::host>({side, side});
  const auto turned = constant | vf::permuted | vf::reversed({0});

  std::vector<std::jthread> threads(4);
  for (int id = 0; std::jthread& thread : threads) {
    thread = std::jthread([&, id = id++] {
      for (int round = 0; round < 10; ++round) {
        const matrix own = uniform(id);
        const matrix theirs = exchange(own);
        const matrix out = vf::collect(turned);
        vf::collect_into(out, vf::reversed(out) + vf::mapped(own, look_up{theirs}));
        EXPECT_EQ(out(0, 1), (side - 2) * side + theirs(0, 0));
        EXPECT_EQ(vf::sum(own)(), id * side * side);
      }
    });
  }
}

}  // namespace
