// Containers, ranges, Thrust, mdspan, column-major, pinned and managed memory, and DLPack.
#define CCCL_ENABLE_HOST_ASSERTIONS  // so that CCCL checks the preconditions of each mdspan

#include <cuda/std/complex>
#include <map>
#include <numeric>
#include <optional>

#include <viewfuse/interop/column_major.hpp>
#include <viewfuse/interop/containers.hpp>
#include <viewfuse/interop/dlpack.hpp>
#include <viewfuse/interop/mdspan.hpp>
#include <viewfuse/interop/ranges.hpp>

#include "support/scratch_directory.hpp"
#include "support/spaces.hpp"

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>

#include <viewfuse/interop/cuda_memory.hpp>
#include <viewfuse/interop/thrust.hpp>
#endif

namespace interop {

TEST(containers, are_borrowed_in_place) {
  std::vector<int> values{0, 1, 2, 3, 4, 5};
  vf::ref_of(values, {2, 3})(1, 0) = 9;
  EXPECT_EQ(values[3], 9);
  EXPECT_ELEMENTS(elements(vf::ref_of(std::span(values).subspan(2, 3))), 2, 9, 4);
  static_assert(std::same_as<decltype(vf::ref_of(std::as_const(values))), vf::ref<const int, 1, vf::host>>);
  static_assert(!vf::contiguous_container<std::vector<bool>> && !vf::contiguous_container<vf::host_array<int, 1>>);
}

TEST(containers, may_be_empty_but_must_match_their_shape) {
  const std::vector<int> none, six(6);
  EXPECT_EQ(vf::ref_of(none, {0, 3}).size(), 0);
  EXPECT_ERROR(vf::ref_of(six, {2, 4}), "ref_of", "(2, 4)", "6 elements");
  EXPECT_ERROR(vf::ref_of(six, {-2, -3}), "ref_of", "negative");
}

template <class Range>
auto listed(Range&& range) {
  std::vector<std::ranges::range_value_t<Range>> values;
  for (const auto& value : range) values.push_back(value);
  return values;
}

static_assert(std::ranges::random_access_range<vf::element_range<vf::host_array<int, 2>>> &&
              std::ranges::view<vf::element_range<vf::host_array<int, 2>>>);

TEST(ranges, run_in_row_major_order_and_keep_their_view_alive) {
  const auto range = vf::as_range(counting<vf::host>({2, 3}) | vf::permuted | vf::mapped([](int x) { return 10 * x; }));
  EXPECT_ELEMENTS(listed(range), 0, 30, 10, 40, 20, 50);
  EXPECT_EQ(range.size(), 6);
  EXPECT_EQ(range.end()[-2], 20);
  EXPECT_EQ(std::accumulate(std::reverse_iterator(range.end()), std::reverse_iterator(range.begin() + 4), 0), 70);
}

TEST(ranges, cover_rank_zero_and_empty_views) {
  EXPECT_ELEMENTS(listed(vf::as_range(vf::sliced(counting<vf::host>({4}), 2))), 2);
  EXPECT_TRUE(vf::as_range(counting<vf::host>({3, 0})).empty());
}

TEST(ranges, are_mutable_only_where_each_position_has_its_own_cell) {
  const auto x = counting<vf::host>({2, 3});
  std::ranges::sort(vf::as_range(x | vf::permuted | vf::reversed({0})));
  EXPECT_ELEMENTS(contents(x), 4, 2, 0, 5, 3, 1);
  static_assert(!std::ranges::output_range<decltype(vf::as_range(x | vf::broadcast({2, 2, 3}))), int>);
  static_assert(!std::ranges::output_range<decltype(vf::as_range(x | vf::shifted({0, 1}))), int>);
}

SUITE_IN_BOTH_SPACES(mdspans);

TYPED_TEST(mdspans, of_each_standard_layout_become_refs) {
  const auto x = counting<TypeParam>({6});
  using extents = cuda::std::extents<unsigned, 2, 3>;
  using cuda::std::mdspan, cuda::std::layout_left, cuda::std::layout_stride;
  EXPECT_ELEMENTS(elements(vf::from_mdspan<TypeParam>(mdspan<int, extents>(x.data()))), 0, 1, 2, 3, 4, 5);
  EXPECT_ELEMENTS(elements(vf::from_mdspan<TypeParam>(mdspan<int, extents, layout_left>(x.data()))), 0, 2, 4, 1, 3, 5);

  using corners = cuda::std::extents<int, 2, 2>;
  const layout_stride::mapping<corners> mapping(corners{}, cuda::std::array{4, 1});
  EXPECT_ELEMENTS(elements(vf::from_mdspan<TypeParam>(mdspan(x.data(), mapping))), 0, 1, 4, 5);
  EXPECT_EQ(vf::from_mdspan<TypeParam>(mdspan<int, cuda::std::extents<int>>(x.data() + 4)).data(), x.data() + 4);
}

TYPED_TEST(mdspans, are_made_of_arrays_and_refs) {
  const auto x = counting<TypeParam>({2, 3});
  const auto dense = vf::to_mdspan(x);
  static_assert(std::same_as<typename decltype(dense)::layout_type, cuda::std::layout_right>);
  EXPECT_EQ(&dense(1, 2), x.data() + 5);

  const vf::detail::borrower<TypeParam> borrow;
  const auto strided = vf::to_mdspan(borrow(static_cast<const int*>(x.data()), {3, 1, 2}, {1, 0, 3}));
  static_assert(std::same_as<typename decltype(strided)::element_type, const int>);
  EXPECT_EQ(&strided(1, 0, 1), x.data() + 4);
  EXPECT_TRUE(vf::to_mdspan(borrow(x.data(), {0, 3, 2})).empty());
  EXPECT_TRUE(vf::to_mdspan(vf::array<int, 3, TypeParam>({2, 0, 3})).empty());
  EXPECT_EQ(vf::to_mdspan(borrow(x.data(), vf::index<0>{})).data_handle(), x.data());

  EXPECT_ERROR(vf::to_mdspan(borrow(x.data() + 5, {2, 3}, {-3, -1})), "to_mdspan", "(-12, -4)");
  EXPECT_ERROR(vf::to_mdspan(borrow(x.data(), {2, 3}, {0, 1})), "to_mdspan", "(0, 4)");
  EXPECT_ERROR(vf::to_mdspan(borrow(x.data(), {2, 3}, {1, 1})), "to_mdspan", "(4, 4)");
  EXPECT_ERROR(vf::to_mdspan(borrow(x.data(), {2, 3}, {5, 2})), "to_mdspan", "(20, 8)", "collect");
}

TEST(mdspan_strides, are_whole_elements) {
  std::array<cuda::std::array<float, 2>, 3> pairs{};
  EXPECT_ERROR(vf::to_mdspan(vf::host_ref(pairs.data(), {2}, {12}, vf::in_bytes)), "to_mdspan", "(12)");
}

/// The precondition of `layout_stride`, over the axes whose strides are used.
bool suits_layout_stride(const vf::index<3>& shape, const vf::index<3>& strides) {
  if (vf::detail::size_of(shape) == 0) return true;
  std::vector<std::pair<index_t, index_t>> strides_and_extents;
  for (std::size_t k = 0; k < 3; ++k) {
    if (shape[k] > 1) strides_and_extents.emplace_back(strides[k], shape[k]);
  }
  std::ranges::sort(strides_and_extents);
  const auto clash = [](auto finer, auto coarser) { return finer.first * finer.second > coarser.first; };
  const bool positive = strides_and_extents.empty() || strides_and_extents[0].first > 0;
  return positive && std::ranges::adjacent_find(strides_and_extents, clash) == strides_and_extents.end();
}

TEST(mdspan_strides, are_valid_or_refused_for_every_small_ref) {
  std::array<int, 64> memory{};
  for (index_t code = 0; code < 4 * 4 * 4 * 9 * 9 * 9; ++code) {
    const auto digits = unflatten(code, vf::index<6>{4, 4, 4, 9, 9, 9});
    const vf::index<3> shape{digits[0], digits[1], digits[2]};
    const vf::index<3> strides{digits[3] - 1, digits[4] - 1, digits[5] - 1};
    const auto x = vf::host_ref(&memory[6], shape, strides);
    if (!suits_layout_stride(shape, strides)) {
      ASSERT_THROW(vf::to_mdspan(x), vf::error) << "case " << code;
      continue;
    }
    const auto m = vf::to_mdspan(x);
    ASSERT_EQ(static_cast<index_t>(m.size()), x.size());
    for (index_t k = 0; k < x.size(); ++k) ASSERT_EQ(&m[unflatten(k, shape)], &x(unflatten(k, shape)));
  }
}

SUITE_IN_BOTH_SPACES(column_major);

TYPED_TEST(column_major, refs_keep_the_order_of_indices) {
  const auto x = counting<TypeParam>({6});
  EXPECT_ELEMENTS(elements(vf::column_major_ref<TypeParam>(x.data(), {2, 3})), 0, 2, 4, 1, 3, 5);
  EXPECT_ERROR(vf::column_major_ref<TypeParam>(x.data(), {-2, 3}), "column_major_ref", "negative");
}

TYPED_TEST(column_major, results_own_their_memory) {
  const auto result = vf::collect_column_major(counting<TypeParam>({2, 3}));
  EXPECT_EQ(result.shape(), (vf::index<2>{2, 3}));
  EXPECT_ELEMENTS(contents(vf::to_host(result)), 0, 1, 2, 3, 4, 5);
  std::vector<int> stored(6);
  copy_bytes<TypeParam>(stored.data(), result.data(), 6 * sizeof(int));
  EXPECT_ELEMENTS(stored, 0, 3, 1, 4, 2, 5);
}

/// Another library's tensor of 0 to 5, as 2 by 3, which counts the calls of its deleter.
template <class Space>
struct producer {
  vf::array<int, 1, Space> memory = counting<Space>({6});
  std::array<std::int64_t, 2> shape{2, 3}, strides{3, 1};
  std::function<void()> on_deletion = [] {};
  int deletions = 0;
  DLManagedTensorVersioned managed{
      {1, 0},
      this,
      [](DLManagedTensorVersioned* self) {
        static_cast<producer*>(self->manager_ctx)->deletions += 1;
        static_cast<producer*>(self->manager_ctx)->on_deletion();
      },
      0,
      {memory.data(), {is_device<Space> ? kDLCUDA : kDLCPU, 0}, 2, {kDLInt, 32, 1}, shape.data(), strides.data(), 0}};
  DLTensor& tensor = managed.dl_tensor;

  template <class T = int, std::size_t R = 2>
  auto imported(vf::stream on = {}) {
    return vf::from_dlpack<T, R, Space>(vf::dlpack_ptr(&managed), on);
  }
};

SUITE_IN_BOTH_SPACES(dlpack);

TYPED_TEST(dlpack, an_import_shares_memory_until_its_last_view_goes) {
  producer<TypeParam> p;
  std::optional transposed = p.imported() | vf::permuted;
  EXPECT_EQ(vf::root(*transposed).data(), p.memory.data());
  EXPECT_ELEMENTS(contents(vf::collect(*transposed)), 0, 3, 1, 4, 2, 5);
  EXPECT_EQ(p.deletions, 0);
  transposed.reset();
  EXPECT_EQ(p.deletions, 1);
}

TYPED_TEST(dlpack, an_import_is_writable_and_its_overlaps_are_seen) {
  producer<TypeParam> p;
  p.strides = {-3, -1};
  p.tensor.byte_offset = 5 * sizeof(int);
  vf::collect_into(p.imported(), vf::detail::borrower<TypeParam>{}(p.memory.data(), {2, 3}));
  EXPECT_ELEMENTS(contents(p.memory), 5, 4, 3, 2, 1, 0);
}

TYPED_TEST(dlpack, strides_may_be_null_negative_or_zero) {
  producer<TypeParam> p;
  p.strides = {0, 2};
  EXPECT_ELEMENTS(elements(p.imported()), 0, 2, 4, 0, 2, 4);
  EXPECT_ERROR(vf::collect_into(p.imported(), p.imported()), "overlap");

  p.strides = {-3, 1};
  p.tensor.byte_offset = 3 * sizeof(int);
  EXPECT_ELEMENTS(elements(p.imported()), 3, 4, 5, 0, 1, 2);

  p.strides[0] = static_cast<std::int64_t>((std::uint64_t{0} - 12) / 4);  // -3, as CuPy writes it
  EXPECT_ELEMENTS(elements(p.imported()), 3, 4, 5, 0, 1, 2);
  p.tensor.strides = nullptr;
  p.tensor.byte_offset = 0;
  EXPECT_ELEMENTS(contents(vf::to_host(p.imported())), 0, 1, 2, 3, 4, 5);
}

TYPED_TEST(dlpack, no_alignment_beyond_the_elements_is_assumed) {
  producer<TypeParam> p;
  constexpr int n = 300;
  p.memory = counting<TypeParam>({n * n + 1});
  p.shape = {n, n};
  p.tensor = {p.memory.data(), p.tensor.device, 2, p.tensor.dtype, p.shape.data(), nullptr, sizeof(int)};
  std::vector<int> expected(n * n);
  std::iota(expected.begin(), expected.end(), 1);
  EXPECT_EQ(contents(vf::collect(p.imported())), expected);

  p.tensor.byte_offset = 1;
  EXPECT_ERROR(p.imported(), "not aligned");
}

TYPED_TEST(dlpack, empty_and_rank_zero_tensors_have_null_pointers) {
  producer<TypeParam> p;
  p.tensor = {p.memory.data() + 4, p.tensor.device, 0, p.tensor.dtype, nullptr, nullptr, 0};
  EXPECT_ELEMENTS(elements(p.template imported<int, 0>()), 4);

  p.shape = {0, 3};
  p.tensor = {nullptr, p.tensor.device, 2, p.tensor.dtype, p.shape.data(), nullptr, 0};
  EXPECT_EQ(p.imported().shape(), (vf::index<2>{0, 3}));
  EXPECT_EQ(vf::to_dlpack(vf::array<int, 2, TypeParam>({0, 3}))->dl_tensor.data, nullptr);
}

TYPED_TEST(dlpack, the_deleter_may_be_null) {
  producer<TypeParam> p;
  p.managed.deleter = nullptr;
  EXPECT_ELEMENTS(elements(p.imported()), 0, 1, 2, 3, 4, 5);
}

TYPED_TEST(dlpack, read_only_imports_only_as_const_and_stays_so) {
  producer<TypeParam> p;
  p.managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  EXPECT_ERROR(p.imported(), "read-only", "const");
  EXPECT_EQ(vf::to_dlpack(p.template imported<const int>())->flags, DLPACK_FLAG_BITMASK_READ_ONLY);
  EXPECT_EQ(p.deletions, 2);
}

TYPED_TEST(dlpack, of_another_major_version_only_the_deleter_is_used) {
  producer<TypeParam> p;
  p.managed.version = {1, 99};
  EXPECT_EQ(p.imported().size(), 6);

  p.managed.version = {2, 0};
  std::memset(&p.managed.flags, 0xff, sizeof p.managed.flags);
  std::memset(&p.tensor, 0xff, sizeof p.tensor);
  EXPECT_ERROR(p.imported(), "DLPack 2.0");
  EXPECT_EQ(p.deletions, 2);
}

TYPED_TEST(dlpack, a_refusal_names_the_fault_and_calls_the_deleter_once) {
  const auto expect_refusal = [](const std::function<void(DLTensor&)>& spoil, const char* words) {
    producer<TypeParam> p;
    spoil(p.tensor);
    EXPECT_ERROR(p.imported(), words);
    EXPECT_EQ(p.deletions, 1) << words;
  };
  expect_refusal([](DLTensor& t) { t.dtype.code = kDLFloat; }, "float32 of rank 2, not int32 of rank 2");
  expect_refusal([](DLTensor& t) { t.dtype.bits = 64; }, "int64");
  expect_refusal([](DLTensor& t) { t.dtype.lanes = 4; }, "int32x4");
  expect_refusal([](DLTensor& t) { t.ndim = 1; }, "int32 of rank 1, not int32 of rank 2");
  expect_refusal([](DLTensor& t) { t.device.device_type = kDLROCM; }, "device type 10");
  expect_refusal([](DLTensor& t) { t.device.device_type = is_device<TypeParam> ? kDLCPU : kDLCUDA; }, "import it as");
  expect_refusal([](DLTensor& t) { t.shape = nullptr; }, "shape is null");
  expect_refusal([](DLTensor& t) { t.data = nullptr; }, "from_dlpack: the pointer is null");
  expect_refusal([](DLTensor& t) { t.shape[0] = -1; }, "negative");
  expect_refusal([](DLTensor& t) { t.strides[0] = INT64_MIN; }, "overflows");
  EXPECT_ERROR((vf::from_dlpack<int, 2, TypeParam>(nullptr)), "null");
}

TYPED_TEST(dlpack, an_export_describes_its_array_and_keeps_it_alive) {
  vf::dlpack_ptr exported = vf::to_dlpack(counting<TypeParam>({2, 3}));
  const vf::array<int, 2, TypeParam> would_reuse_its_memory({2, 3});
  const DLTensor& t = exported->dl_tensor;
  EXPECT_EQ(exported->version.major, 1U);
  EXPECT_EQ(exported->flags, 0U);
  EXPECT_EQ(t.device.device_type, is_device<TypeParam> ? kDLCUDA : kDLCPU);
  EXPECT_ELEMENTS(std::vector(t.shape, t.shape + t.ndim), 2, 3);
  EXPECT_ELEMENTS(std::vector(t.strides, t.strides + t.ndim), 3, 1);
  EXPECT_ELEMENTS(elements(vf::from_dlpack<int, 2, TypeParam>(std::move(exported))), 0, 1, 2, 3, 4, 5);
}

TYPED_TEST(dlpack, an_export_of_an_import_keeps_its_strides_and_its_producer) {
  producer<TypeParam> p;
  p.strides = {-1, 2};
  p.tensor.byte_offset = sizeof(int);
  vf::dlpack_ptr exported = vf::to_dlpack(p.imported());
  EXPECT_EQ(exported->dl_tensor.data, p.memory.data() + 1);
  EXPECT_ELEMENTS(std::vector(exported->dl_tensor.strides, exported->dl_tensor.strides + 2), -1, 2);
  EXPECT_EQ(p.deletions, 0);
  exported.reset();
  EXPECT_EQ(p.deletions, 1);
}

template <class T>
constexpr bool is_dlpack_type(DLDataTypeCode code, int bits) {
  return vf::dlpack_dtype_of<T>.code == code && vf::dlpack_dtype_of<T>.bits == bits;
}
static_assert(is_dlpack_type<bool>(kDLBool, 8) && is_dlpack_type<const std::uint16_t>(kDLUInt, 16) &&
              is_dlpack_type<double>(kDLFloat, 64) && is_dlpack_type<cuda::std::complex<double>>(kDLComplex, 128));

#ifdef __CUDACC__
static_assert(is_dlpack_type<__half>(kDLFloat, 16) && is_dlpack_type<__nv_bfloat16>(kDLBfloat, 16));

__global__ void write_late(int* cell, int value) {
  for (int waited = 0; waited < 100; ++waited) __nanosleep(500'000);
  *cell = value;
}

/// Two streams that wait neither for each other nor for the default one.
class with_streams : public in_space<vf::device> {
 protected:
  cudaStream_t first = nullptr, second = nullptr;

  void SetUp() override {
    in_space::SetUp();
    if (IsSkipped()) return;
    ASSERT_EQ(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking), cudaSuccess);
    ASSERT_EQ(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking), cudaSuccess);
  }
  void TearDown() override {
    if (IsSkipped()) return;
    EXPECT_EQ(cudaStreamDestroy(first), cudaSuccess);
    EXPECT_EQ(cudaStreamDestroy(second), cudaSuccess);
  }
};

using dlpack_streams = with_streams;

TEST_F(dlpack_streams, an_import_is_read_after_the_work_on_its_stream) {
  producer<vf::device> p;
  write_late<<<1, 1, 0, first>>>(p.memory.data(), 9);
  const auto x = p.imported(first);
  EXPECT_EQ(vf::to_host(x, second)(0, 0), 9);
}

TEST_F(dlpack_streams, the_deleter_follows_queued_work) {
  for (cudaStream_t on : {second, cudaStreamLegacy}) {
    producer<vf::device> p;
    p.on_deletion = [&] { EXPECT_EQ(cudaStreamQuery(on), cudaSuccess); };
    const vf::device_array<int, 2> copy({2, 3});
    vf::collect_into(copy, p.imported(first), on);  // loading the kernel might wait for the GPU
    write_late<<<1, 1, 0, on>>>(p.memory.data(), 9);
    vf::collect_into(copy, p.imported(first), on);
    EXPECT_EQ(p.deletions, 2);
  }
}

TEST_F(dlpack_streams, the_deleter_follows_a_kernel_that_was_given_the_pointer) {
  producer<vf::device> p;
  p.on_deletion = [&] { EXPECT_EQ(cudaStreamQuery(second), cudaSuccess); };
  {
    const auto x = p.imported(first);
    write_late<<<1, 1, 0, second>>>(x.data(), 9);
  }
  EXPECT_EQ(p.deletions, 1);
}

TEST_F(dlpack_streams, an_export_is_ready_on_the_stream_of_its_consumer) {
  const auto x = counting<vf::device>({6});
  vf::in_stream_order(first, [&] { write_late<<<1, 1, 0, first>>>(x.data(), 9); }, x);
  const vf::dlpack_ptr exported = vf::to_dlpack(x, second);
  EXPECT_EQ(vf::to_host(vf::device_ref(static_cast<int*>(exported->dl_tensor.data), {1}), second)(0), 9);
}

cudaMemoryType memory_type(const void* pointer) {
  cudaPointerAttributes found{};
  EXPECT_EQ(cudaPointerGetAttributes(&found, pointer), cudaSuccess);
  return found.type;
}

using cuda_memory = with_streams;

TEST_F(cuda_memory, a_pinned_array_takes_a_copy_that_does_not_wait) {
  const auto pinned = vf::pinned_array<int, 1>({3});
  EXPECT_EQ(memory_type(pinned.data()), cudaMemoryTypeHost);
  EXPECT_ELEMENTS(contents(pinned), 0, 0, 0);

  const auto x = counting<vf::device>({3});
  write_late<<<1, 1, 0, first>>>(x.data(), 9);
  vf::copy_async(pinned, x, first);
  EXPECT_EQ(cudaStreamQuery(first), cudaErrorNotReady);
  vf::synchronize(first);
  EXPECT_ELEMENTS(contents(pinned), 9, 1, 2);
}

TEST_F(cuda_memory, a_pinned_array_is_ordered_like_any_other) {
  const auto pinned = vf::pinned_array<int, 1>({1});
  const vf::device_array<int, 1> x({1}), y({1});
  const auto download_late = [&](int value) {
    vf::in_stream_order(first, [&] { write_late<<<1, 1, 0, first>>>(x.data(), value); }, x);
    vf::copy_async(pinned, x, first);
  };
  download_late(7);
  vf::copy_async(y, pinned, second);
  EXPECT_EQ(vf::to_host(y, second)(0), 7);
  download_late(8);
  EXPECT_EQ(vf::collect(pinned)(0), 8);
  download_late(9);
  EXPECT_EQ(vf::as_range(pinned)[0], 9);

  // The host does not overwrite what a queued upload has yet to read.
  write_late<<<1, 1, 0, first>>>(x.data(), 0);
  vf::copy_async(y, pinned, first);
  vf::collect_into(pinned, 10);
  EXPECT_EQ(vf::to_host(y)(0), 9);
}

template <class Object>
void drop_in_callback(cudaStream_t on, Object object) {
  const auto drop = [](void* held) { delete static_cast<Object*>(held); };
  EXPECT_EQ(cudaLaunchHostFunc(on, drop, new Object(std::move(object))), cudaSuccess);
}

/// Whether something comes true within a few seconds.
bool soon(const std::function<bool()>& is_true) {
  for (int tries = 0; tries < 5000 && !is_true(); ++tries) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return is_true();
}

TEST_F(cuda_memory, is_freed_when_dropped_in_a_host_callback) {
  auto pinned = vf::pinned_array<int, 1>({1});
  auto managed = vf::managed_array<int, 1>({1});
  const std::array<const void*, 2> pointers{pinned.data(), managed.data()};
  drop_in_callback(first, std::pair(std::move(pinned), std::move(managed)));
  for (const void* p : pointers) EXPECT_TRUE(soon([&] { return memory_type(p) == cudaMemoryTypeUnregistered; }));
}

TEST_F(dlpack_streams, an_import_dropped_in_a_host_callback_still_follows_queued_work) {
  producer<vf::device> p;
  std::atomic<bool> is_deleted = false;
  p.on_deletion = [&] {
    EXPECT_EQ(cudaStreamQuery(second), cudaSuccess);
    is_deleted = true;
  };
  auto x = std::make_unique<vf::shared_ref<int, 2, vf::device>>(p.imported(first));
  write_late<<<1, 1, 0, second>>>(x->data(), 9);
  drop_in_callback(first, std::move(x));
  EXPECT_TRUE(soon([&] { return is_deleted.load(); }));
}

TEST_F(dlpack_streams, pinned_memory_imported_for_the_host_follows_its_stream) {
  const auto pinned = vf::pinned_array<int, 1>({6});
  producer<vf::host> p;
  p.tensor.data = pinned.data();
  p.tensor.device.device_type = kDLCUDAHost;
  write_late<<<1, 1, 0, first>>>(pinned.data(), 9);
  EXPECT_EQ(p.imported(first)(0, 0), 9);
}

TEST_F(dlpack_streams, dropping_an_import_gives_a_new_thread_no_context) {
  producer<vf::device> p;
  std::optional x = p.imported(first);
  static_cast<void>(x->data());
  CUctx_st* left_current = nullptr;
  std::thread([&] {
    x.reset();
    vf::detail::driver_calls::get().current(&left_current);
  }).join();
  EXPECT_EQ(p.deletions, 1);
  EXPECT_EQ(left_current, nullptr);
}

TEST_F(cuda_memory, a_managed_array_is_ordered_across_streams_and_read_on_the_host) {
  const auto managed = vf::managed_array<int, 2>({2, 3}, first);
  EXPECT_EQ(memory_type(managed.data()), cudaMemoryTypeManaged);
  EXPECT_ELEMENTS(contents(managed), 0, 0, 0, 0, 0, 0);
  vf::collect_into(managed, counting<vf::device>({2, 3}), second);
  vf::synchronize(second);
  EXPECT_ELEMENTS(elements(vf::host_ref(managed.data(), managed.shape())), 0, 1, 2, 3, 4, 5);
}

TEST_F(cuda_memory, may_be_empty_and_reports_bad_sizes) {
  EXPECT_EQ((vf::pinned_array<int, 2>({0, 3}).size()), 0);
  EXPECT_EQ((vf::managed_array<int, 2>({0, 3}).size()), 0);
  EXPECT_ERROR((vf::pinned_array<int, 1>({-1})), "pinned_array", "negative");
  EXPECT_ERROR((vf::managed_array<int, 1>({-1})), "managed_array", "negative");
}

TEST_F(cuda_memory, may_be_dropped_but_not_made_during_a_capture) {
  std::optional pinned = vf::pinned_array<int, 1>({3});
  std::optional managed = vf::managed_array<int, 1>({3});
  ASSERT_EQ(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal), cudaSuccess);
  pinned.reset();
  managed.reset();
  EXPECT_ERROR((vf::managed_array<int, 1>({3}, first)), "capturing");
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(first, &graph), cudaSuccess);
  EXPECT_EQ(cudaGraphDestroy(graph), cudaSuccess);
}

SUITE_IN_BOTH_SPACES(thrust_iterators);

struct is_odd {
  VF_HOST_DEVICE bool operator()(int value) const { return value % 2 != 0; }
};

TYPED_TEST(thrust_iterators, read_a_chain_where_it_lives) {
  const auto chain = (counting<TypeParam>({2, 3}) | vf::permuted | vf::shifted({1, 0}, 7)) * 3;
  EXPECT_EQ(thrust::reduce(vf::thrust_begin(chain), vf::thrust_end(chain)), 3 * (7 + 7 + 0 + 3 + 1 + 4));

  const vf::array<int, 1, TypeParam> odd({5});
  const auto end = thrust::copy_if(vf::thrust_begin(chain), vf::thrust_end(chain), vf::thrust_begin(odd), is_odd{});
  EXPECT_EQ(end - vf::thrust_begin(odd), 4);
  EXPECT_ELEMENTS(contents(odd), 21, 21, 9, 3, 0);
}

TYPED_TEST(thrust_iterators, sort_through_a_writable_view) {
  const auto x = array_of<TypeParam, int>({2, 3}, {4, -1, 9, 2, -2, 7});
  const auto outer_columns = x | vf::strided({1, -2}) | vf::permuted;
  thrust::sort(vf::thrust_begin(outer_columns), vf::thrust_end(outer_columns));
  EXPECT_ELEMENTS(contents(x), 7, -1, 2, 9, -2, 4);
}

TEST(thrust_iterators_on_the_host, keep_a_functor_that_owns_a_container) {
  const auto x = counting<vf::host>({3});
  const auto first = vf::thrust_begin(x | vf::mapped([offsets = std::map<int, int>{{1, 10}, {2, 20}}](int value) {
                                        for (const auto& entry : offsets) value += entry.second;
                                        return value;
                                      }));
  EXPECT_EQ(thrust::reduce(first, first + 3), 93);
}

using thrust_memory = in_space<vf::device>;

TEST_F(thrust_memory, is_borrowed_in_place) {
  thrust::device_vector<int> values(6, 1);
  vf::collect_into(vf::ref_of(values, {2, 3}), counting<vf::device>({2, 3}));
  EXPECT_EQ(int{values[4]}, 4);
  EXPECT_ELEMENTS(elements(vf::ref_of(values.data() + 2, {2, 2})), 2, 3, 4, 5);
  static_assert(std::same_as<decltype(vf::ref_of(std::as_const(values))), vf::ref<const int, 1, vf::device>>);
  EXPECT_ERROR(vf::ref_of(values, {7}), "ref_of", "6 elements");
}

TEST_F(thrust_memory, is_not_read_through_an_iterator_on_the_host) {
  const auto x = counting<vf::device>({3});
  EXPECT_ERROR(*vf::thrust_begin(x), "device data", "on the host");
}
#endif

SUITE_IN_BOTH_SPACES(npy_files);

TYPED_TEST(npy_files, are_saved_from_views_and_read_into_arrays_in_parts) {
  const scratch_directory directory;
  const auto x = counting<TypeParam>({70, 90});
  const vf::memory_limit limit{4000};
  vf::save_npy(directory / "x.npy", vf::permuted(x), limit);
  const auto opened = vf::open_npy<int, 2>(directory / "x.npy", limit);
  EXPECT_EQ(contents(vf::to<TypeParam>(vf::permuted(opened))), contents(x));
}

}  // namespace interop
