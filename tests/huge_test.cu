// Each kernel past the reach of 32-bit indices: 2^32 elements on the GPU, and 2^31 on the CPU.
//
// That takes up to 13 GB, so it runs only if VIEWFUSE_HUGE=1. The same cases always run at an ordinary size.
#include <numeric>
#include <viewfuse/reduce.hpp>

#include "support/environment.hpp"
#include "support/spaces.hpp"

namespace huge {

using byte = std::uint8_t;

/// Depends on all bits of a position, so that a truncated one shows.
VF_HOST_DEVICE byte pattern(index_t position) {
  return static_cast<byte>(static_cast<std::uint64_t>(position) * 0x9e3779b97f4a7c15 >> 56);
}

/// Element (i, j) must come from `(offset + i * row_step + j * column_step) % period`.
struct origin {
  index_t row_step;
  index_t column_step;
  index_t period;
  index_t offset = 0;
  index_t filled_columns = 0;  ///< the first, which hold 0 instead
  VF_HOST_DEVICE index_t operator()(index_t i, index_t j) const {
    return (offset + i * row_step + j * column_step) % period;
  }
};

template <class Space>
struct write_pattern {
  vf::ref<byte, 2, Space> to;
  VF_HOST_DEVICE bool operator()(index_t i, index_t j) const {
    to(i, j) = pattern(i * to.shape()[1] + j);
    return true;
  }
};

template <class Space>
struct holds_pattern {
  vf::ref<byte, 2, Space> result;
  origin from;
  VF_HOST_DEVICE bool operator()(index_t i, index_t j) const {
    return result(i, j) == (j < from.filled_columns ? 0 : pattern(from(i, j)));
  }
};

template <class Space>
struct holds_sums {
  vf::ref<std::uint64_t, 1, Space> sums;
  origin from;
  VF_HOST_DEVICE bool operator()(index_t i, index_t /*only*/) const {
    std::uint64_t sum = 0;
    for (index_t j = 0; j < sums.shape()[0]; ++j) sum += pattern(i * from.row_step + j * from.column_step);
    return sums(i) == sum;
  }
};

struct last_of {
  VF_HOST_DEVICE byte operator()(byte /*first*/, byte last) const { return last; }
};

#ifdef __CUDACC__
template <class Visit>
__global__ void visit_rows(index_t columns, Visit visit, int* failed) {
  for (index_t j = threadIdx.x; j < columns; j += blockDim.x) {
    if (!visit(blockIdx.x, j)) *failed = 1;
  }
}
#endif

/// Whether `visit` is true of every position. It uses none of the library's kernels.
template <class Space, class Visit>
bool all_of(const vf::index<2>& shape, const Visit& visit) {
  const vf::array<int, 0, Space> failed;
  if constexpr (is_device<Space>) {
#ifdef __CUDACC__
    visit_rows<<<static_cast<unsigned>(shape[0]), 256>>>(shape[1], visit, failed.data());
#endif
  } else {
    for (index_t i = 0; i < shape[0]; ++i) {
      for (index_t j = 0; j < shape[1]; ++j) failed() |= visit(i, j) ? 0 : 1;
    }
  }
  return contents(failed)[0] == 0;
}

/// Moves each row's start on by one more element.
struct skew {
  index_t rows;
  index_t columns;
  template <class C>
  VF_HOST_DEVICE vf::index<2, C> operator()(const vf::index<2, C>& i) const {
    const C flat = i[0] * (columns + 1) + i[1];
    return {flat / columns % rows, flat % columns};
  }
};

struct opaque_skew {
  skew rule;
  VF_HOST_DEVICE vf::index<2> operator()(const vf::index<2>& i) const { return rule(i); }
};

template <class Space>
void check_every_kernel(index_t n) {
  const vf::detail::borrower<Space> borrow;
  const index_t size = n * n;
  const vf::array<byte, 2, Space> x({n, n}, vf::uninitialized);
  all_of<Space>(x.shape(), write_pattern<Space>{vf::adapt(x)});

  // `gpu_kernel` is the plan for a dense destination. A spacing of 2 leaves gaps, and so forces element-wise writes.
  const auto check = [&](const char* gpu_kernel, const auto& v, const origin& from, index_t spacing = 1) {
    const vf::array<byte, 1, Space> memory({size * spacing});
    const auto result = borrow(memory.data(), v.shape(), {v.shape()[1] * spacing, spacing});
    const std::string plan = vf::explain<vf::device>(v);
    EXPECT_THAT(plan, testing::ContainsRegex(gpu_kernel));
    vf::collect_into(result, v);
    EXPECT_TRUE(all_of<Space>(v.shape(), holds_pattern<Space>{result, from})) << plan;
  };
  check("GPU: +runs", vf::circshifted(x, {-5, 0}), {n, 1, size, 5 * n});
  check("GPU: +tiles.*eight elements a lane, with a margin", vf::permuted(x), {1, n, size});
  check("GPU: +tiles", x | vf::permuted | vf::shifted({0, 3}), {1, n, size, size - 3 * n, 3});
  check("GPU: +walks", vf::mapped(x, vf::permuted(x), last_of{}), {1, n, size});
  constexpr index_t narrow = 53;  // tiles write such rows joined
  check("GPU: +tiles", vf::reversed(borrow(x.data(), {size / narrow, narrow}), {1}), {narrow, -1, size, narrow - 1});
  constexpr index_t aligned = 160;
  const auto sectors = borrow(x.data(), {size / aligned, aligned});
  check("GPU: +walks of .* elements", vf::mapped(sectors, vf::reversed(sectors, {1}), last_of{}),
        {aligned, -1, size, aligned - 1});
  check("GPU: +walks of .* packets", vf::mapped(sectors, sectors, last_of{}), {aligned, 1, size});
  check("GPU: +tiles", vf::permuted(x), {1, n, size}, 2);
  check("GPU: +runs", vf::reversed(x, {1}), {n, -1, size, n - 1}, 2);
  check("fold: +none.*GPU: +walks", vf::remapped(x, x.shape(), skew{n, n}), {n + 1, 1, size});
  check("GPU: +one element", vf::remapped(x, x.shape(), opaque_skew{{n, n}}), {n + 1, 1, size});

  // An axis that an array reorders is not folded, but is independent of the other.
  std::vector<int> backwards(n);
  for (index_t k = 0; k < n; ++k) backwards[k] = static_cast<int>(n - 1 - k);
  check("fold: +none.*GPU: +tiles", vf::take(x, array_of<Space>({n}, backwards), 1) | vf::permuted,
        {-1, n, size, n - 1});

  const auto row_sums = vf::sum(x, {1});
  const auto column_sums = vf::sum(x, {0});
  EXPECT_TRUE(all_of<Space>({n, 1}, holds_sums<Space>{vf::adapt(row_sums), {n, 1, size}}));
  EXPECT_TRUE(all_of<Space>({n, 1}, holds_sums<Space>{vf::adapt(column_sums), {1, n, size}}));
  const auto sums = contents(row_sums);
  EXPECT_ELEMENTS(contents(vf::sum(x)), std::accumulate(sums.begin(), sums.end(), std::uint64_t{0}));

  const index_t step = (size - 1) / 2;
  const auto far_apart = vf::reversed(borrow(x.data(), {3}, {step}));
  EXPECT_ELEMENTS(collected(far_apart), pattern(2 * step), pattern(step), pattern(0));
}

SUITE_IN_BOTH_SPACES(every_kernel);

TYPED_TEST(every_kernel, at_an_ordinary_size) { check_every_kernel<TypeParam>(2051); }

TYPED_TEST(every_kernel, past_32_bits) {
  if (setting("VIEWFUSE_HUGE", 0) == 0) GTEST_SKIP() << "set VIEWFUSE_HUGE=1 to run it";
  check_every_kernel<TypeParam>(is_device<TypeParam> ? 65'599 : 46'399);
}

}  // namespace huge
