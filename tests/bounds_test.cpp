// No byte outside a borrowed buffer is touched, however wide the loads: here such a byte is on a forbidden page.
#include <sys/mman.h>

#include <numeric>

#include "support/emulator.hpp"
#include "support/spaces.hpp"

namespace {

/// Memory between two pages that may be neither read nor written.
class fenced {
 public:
  fenced() : mapping_(static_cast<std::uint8_t*>(mmap(nullptr, 2 * fence + bytes, PROT_NONE, flags, -1, 0))) {
    EXPECT_EQ(mprotect(mapping_ + fence, bytes, PROT_READ | PROT_WRITE), 0);
  }
  fenced(const fenced&) = delete;
  fenced& operator=(const fenced&) = delete;
  ~fenced() { munmap(mapping_, 2 * fence + bytes); }

  /// A matrix that touches the first fence or the last.
  [[nodiscard]] auto matrix(index_t rows, index_t columns, bool at_end) const {
    return vf::host_ref(mapping_ + fence + (at_end ? bytes - rows * columns : 0), {rows, columns});
  }

 private:
  static constexpr index_t fence = 1 << 16;
  static constexpr index_t bytes = 1 << 16;
  static constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS;
  std::uint8_t* mapping_;
};

TEST(bounds, neither_backend_steps_outside_a_buffer) {
  const fenced source;
  const fenced destination;
  for (const auto& [rows, columns] : {std::pair{1, 9001}, {3001, 3}, {67, 131}, {128, 64}}) {
    for (int variant = 0; variant < 16; ++variant) {
      const auto chosen = [&](int bit) { return (variant >> bit & 1) != 0; };
      const auto x = source.matrix(rows, columns, chosen(0));
      std::iota(x.data(), x.data() + x.size(), variant);
      const int last = chosen(1) ? 0 : 1;
      const auto v = x | vf::strided({1, chosen(2) ? -1 : 1}) | vf::shifted({0, chosen(3) ? 5 : -5}) |
                     vf::permuted({1 - last, last});
      const auto result = destination.matrix(v.shape()[0], v.shape()[1], chosen(0));
      vf::collect_into(result, v);
      ASSERT_EQ(elements(result), elements(v));
      std::fill_n(result.data(), result.size(), 0);
      emulator::collect_into(result, v);
      ASSERT_EQ(elements(result), elements(v));
    }
  }
}

}  // namespace
