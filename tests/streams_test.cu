// Device memory, streams and graphs.
//
// VIEWFUSE_SOAK_SECONDS sets how long threads share and drop arrays.
#include <gtest/gtest.h>

#ifdef __CUDACC__
#include <chrono>
#include <cuda/stream_ref>
#include <thread>
#include <viewfuse/interop/cuda_memory.hpp>
#include <viewfuse/reduce.hpp>
#include "support/environment.hpp"
#include "support/streams.hpp"

namespace {

__global__ void copy_first(vf::ref<int, 1, vf::device> to, vf::ref<int, 1, vf::device> from) { to(0) = from(0); }

auto twelve_deep(const auto& x) {
  return x | vf::shifted({1, -2}, 7) | vf::reversed({0}) | vf::permuted | vf::circshifted({5, 9}) |
         vf::strided({1, -2}) | vf::sliced(vf::range{1, -1}) | vf::fftshifted | vf::padded({1, 0}, {2, 3}, 8) |
         vf::permuted | vf::reversed | vf::strided({-1, 1}) | vf::ifftshifted({1});
}

TEST_F(gpu, a_chain_twelve_deep_is_one_allocation_and_one_kernel) {
  const auto x = counting<vf::device>({1000, 700});
  const std::size_t before = vf::pool_usage().allocations;
  const auto v = twelve_deep(x);
  EXPECT_EQ(vf::pool_usage().allocations, before);
  const vf::device_array<int, 2> result = vf::collect(v);
  EXPECT_EQ(vf::pool_usage().allocations, before + 1);

  // A capture fails if anything in it waits.
  const own_stream s;
  EXPECT_ELEMENTS(graph(s, [&] { vf::collect_into(result, v, s); }).nodes(), cudaGraphNodeTypeKernel);
  EXPECT_EQ(vf::pool_usage().allocations, before + 1);
  EXPECT_TRUE(contents(result) == elements(twelve_deep(counting<vf::host>({1000, 700}))));
}

TEST_F(gpu, an_empty_view_launches_nothing) {
  const numbers none({0});
  const own_stream s;
  EXPECT_ELEMENTS(graph(s, [&] { vf::collect_into(none, vf::circshifted(none, {3}), s); }).nodes());
  EXPECT_EQ(vf::to_host(none).size(), 0);
}

TEST_F(gpu, a_graph_replays_on_new_data_after_its_view_is_gone) {
  constexpr int n = 300'000;
  const numbers x({n});
  const numbers y({n});
  const own_stream s;
  const graph g(s, [&] { vf::collect_into(y, vf::circshifted(x, {1}), s); });
  for (int round = 1; round <= 2; ++round) {
    copy_bytes<vf::device>(x.data(), &round, sizeof(int));
    g.replay();
    EXPECT_EQ(contents(y).at(1), round);
  }
}

TEST_F(gpu, a_capture_refuses_allocation_and_survives_a_dropped_array) {
  const auto x = upload({1, 2, 3});
  const numbers y({3});
  std::optional dropped = upload({4});
  const own_stream s;
  const graph g(s, [&] {
    EXPECT_ERROR(vf::collect(x, s), "capturing");
    EXPECT_ERROR(vf::collect_into(x, vf::circshifted(x, {1}), s), "capturing");
    EXPECT_ERROR(vf::to_host(x, s), "capturing");
    dropped.reset();
    vf::collect_into(y, x, s);
  });
  g.replay();
  EXPECT_ELEMENTS(contents(y), 1, 2, 3);
}

TEST_F(gpu, reads_and_writes_keep_their_order_across_any_two_streams) {
  const own_stream a;
  const own_stream b;
  const std::array<vf::stream, 5> streams{vf::stream{}, a, cuda::stream_ref(b.get()), cudaStreamPerThread, nullptr};
  for (const vf::stream first : streams) {
    for (const vf::stream second : streams) {
      const auto x = upload({1, 2});
      const auto next = upload({3, 4});
      stall(first);
      const auto old = vf::collect(x, first);
      vf::collect_into(x, next, second);
      EXPECT_ELEMENTS(download(old, second), 1, 2);
      EXPECT_ELEMENTS(download(x, first), 3, 4);
    }
  }
}

TEST_F(gpu, the_default_streams_of_two_threads_are_ordered) {
  twice([] {
    const auto x = upload({1, 2}, cudaStreamPerThread);
    const auto next = upload({3, 4});
    std::thread([&] {
      stall(cudaStreamPerThread);
      vf::collect_into(x, next, cudaStreamPerThread);
    }).join();
    EXPECT_ELEMENTS(download(x, cudaStreamPerThread), 3, 4);
  });
}

TEST_F(gpu, an_array_outlives_its_stream) {
  twice([] {
    const auto x = upload({1, 2});
    numbers y;
    {
      const own_stream brief;
      stall(brief);
      y = vf::collect(vf::circshifted(x, {1}), brief);
    }
    const own_stream perhaps_the_same_handle;
    EXPECT_ELEMENTS(download(y, perhaps_the_same_handle), 2, 1);
  });
}

TEST_F(gpu, dropped_memory_is_not_reused_under_queued_work) {
  twice([] {
    const own_stream slow;
    const numbers by_library({1});
    const numbers by_user({1});
    {
      const auto x = upload({5});
      const auto y = upload({6});
      stall(slow);
      vf::collect_into(by_library, x, slow);
      copy_first<<<1, 1, 0, slow.get()>>>(vf::adapt(by_user), vf::adapt(y));
    }
    const std::array recyclers{numbers({1}), numbers({1}), numbers({1})};
    EXPECT_ELEMENTS(contents(by_library), 5);
    EXPECT_ELEMENTS(contents(by_user), 6);
  });
}

TEST_F(gpu, a_host_callback_may_drop_an_array_while_the_pool_waits) {
  const own_stream slow;
  auto* const kept = new numbers({1});
  stall(slow);
  EXPECT_CUDA(cudaLaunchHostFunc(slow.get(), [](void* array) { delete static_cast<numbers*>(array); }, kept));
  vf::trim();
  EXPECT_CUDA(cudaStreamQuery(slow.get()));
}

// A kernel may start before the last one has ended. Here each reads first what the last wrote last.
TEST_F(gpu, back_to_back_collects_see_each_other) {
  constexpr int rounds = 30;
  for (const int side : {400, 1500}) {  // by elements, and planned
    const auto x = counting<vf::device>({side, side});
    const vf::device_array<int, 2> y(x.shape());
    for (int round = 0; round < rounds; ++round) {
      for (const vf::index<2> order : {vf::index<2>{0, 1}, {1, 0}}) {  // runs, and tiles
        vf::collect_into(y, (x | vf::reversed | vf::permuted(order)) + 1);
        vf::collect_into(x, (y | vf::reversed | vf::permuted(order)) + 1);
      }
    }
    const auto found = vf::to_host(x);
    int wrong = 0;
    for (int k = 0; k < side * side; ++k) wrong += found.data()[k] != k + 4 * rounds ? 1 : 0;
    EXPECT_EQ(wrong, 0) << "side " << side;
  }
}

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
#define WAIT_FOR_PREVIOUS_KERNEL() cudaGridDependencySynchronize()
#else
#define WAIT_FOR_PREVIOUS_KERNEL()
#endif

/// Reads before its wait, as a matrix product fetches its weights.
__global__ void prefetch(const volatile int* weight, int* seen) {
  const int value = *weight;
  if (value < 0) __trap();  // which makes the load land first
  WAIT_FOR_PREVIOUS_KERNEL();
  *seen = value;
}

struct slow_identity {
  VF_HOST_DEVICE int operator()(int value) const {
#ifdef __CUDA_ARCH__
    busy_wait(4'000'000);
#endif
    return value;
  }
};

TEST_F(gpu, a_kernel_that_starts_early_sees_all_but_the_last_collect) {
  const numbers weight({1}), other({1}), seen({1});
  cudaLaunchAttribute early_start{};
  early_start.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early_start.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t configuration{dim3(1), dim3(1), 0, cudaStreamLegacy, &early_start, 1};
  for (int round = 1; round <= 20; ++round) {
    vf::collect_into(weight, vf::mapped(vf::full({1}, round), slow_identity{}));
    vf::collect_into(other, round);
    EXPECT_CUDA(cudaLaunchKernelEx(&configuration, prefetch, weight.data(), seen.data()));
    EXPECT_ELEMENTS(download(seen, {}), round);
  }
}

TEST_F(gpu, streams_that_only_read_an_array_do_not_wait_for_each_other) {
  const own_stream held, unheld;
  const auto x = upload({1, 2});
  const numbers late({2}, held), early({2}, unheld);
  vf::collect_into(early, x, unheld);
  {
    const gate closed(held);
    vf::collect_into(late, x, held);
    vf::collect_into(early, x, unheld);
    EXPECT_ELEMENTS(download(early, unheld), 1, 2);
    EXPECT_TRUE(closed.is_holding());
    vf::collect_into(x, early, unheld);  // but a write waits for both
    EXPECT_EQ(cudaStreamQuery(unheld.get()), cudaErrorNotReady);
  }
}

TEST_F(gpu, handing_out_pointers_does_not_make_allocations_wait) {
  const own_stream unrelated, own;
  const gate closed(unrelated);
  for (int round = 0; round < 12; ++round) static_cast<void>(numbers({1 << 22}, vf::uninitialized, own).data());
  EXPECT_TRUE(closed.is_holding());
}

TEST_F(gpu, a_producer_does_not_outrun_its_consumer_by_much_memory) {
  constexpr int n = 1 << 23;
  const own_stream producer, consumer;
  const numbers x({n}, producer), out({n}, consumer);
  vf::trim();
  const std::size_t before = vf::pool_usage().reserved_bytes;
  for (int step = 0; step < 100; ++step) {
    const auto y = vf::collect(x, producer);
    spin<<<1, 1, 0, consumer.get()>>>(1'000'000);
    vf::collect_into(out, y, consumer);
  }
  EXPECT_LE(vf::pool_usage().reserved_bytes, before + 8 * n * sizeof(int));
}

TEST_F(gpu, one_thread_allocates_and_downloads_while_another_captures) {
  for (const unsigned flags : {cudaStreamNonBlocking, cudaStreamDefault}) {
    const own_stream captured(flags), other, third;
    const auto x = upload({1, 2}, other);
    const numbers y({2}, captured);
    vf::collect_into(y, vf::circshifted(x, {1}), captured);
    {
      const numbers on_legacy({1000}), on_third({1000}, third);
      static_cast<void>(numbers({1 << 25}, other).data());
    }
    const graph g(captured, [&] {
      vf::collect_into(y, x, captured);
      std::thread([&] { EXPECT_ELEMENTS(download(vf::collect(vf::circshifted(x, {1}), other), other), 2, 1); }).join();
    });
    EXPECT_ELEMENTS(g.nodes(), cudaGraphNodeTypeKernel);
  }
}

TEST_F(gpu, a_guard_orders_a_kernel_of_the_user) {
  twice([] {
    const own_stream earlier;
    const own_stream own;
    const numbers x({1});
    const numbers y({1});
    const auto five = upload({5});
    stall(earlier);
    vf::collect_into(x, five, earlier);
    const auto launch = [&] {
      stall(own);
      copy_first<<<1, 1, 0, own.get()>>>(vf::adapt(y), vf::adapt(x));
    };
    vf::in_stream_order(own, launch, std::vector{x}, y, vf::host_array<int, 1>({1}));
    EXPECT_ELEMENTS(download(y, {}), 5);
  });
}

TEST_F(gpu, to_device_has_read_even_pinned_memory_when_it_returns) {
  int* pinned = nullptr;
  ASSERT_EQ(cudaMallocHost(&pinned, sizeof(int)), cudaSuccess);
  *pinned = 1;
  const own_stream s;
  stall(s);
  const auto x = vf::to_device(vf::host_ref(pinned, {1}), s);
  *pinned = 2;
  EXPECT_ELEMENTS(download(x, s), 1);
  vf::copy_async(x, vf::host_ref(pinned, {1}), s);
  EXPECT_ELEMENTS(download(x, {}), 2);
  EXPECT_ELEMENTS(elements(vf::device_ref(pinned, {1})), 2);
  EXPECT_CUDA(cudaFreeHost(pinned));
}

TEST_F(gpu, threads_share_and_drop_arrays_in_flat_memory) {
  constexpr int n = 200'000;
  constexpr std::size_t threads = 8;
  struct rotated {
    numbers array;
    int by;
  };
  vf::trim();
  const std::size_t reserved = vf::pool_usage().reserved_bytes;
  std::mutex mutex;
  rotated latest{counting<vf::device>({n}), 0};
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(setting("VIEWFUSE_SOAK_SECONDS", 1));
  const auto work = [&] {
    const own_stream s;
    // Enough rounds that a leak would outgrow the bound below, however slow the machine.
    for (int round = 0; round < 200 || std::chrono::steady_clock::now() < end; ++round) {
      std::unique_lock lock(mutex);
      const rotated seen = latest;
      lock.unlock();
      const rotated made{vf::collect(vf::circshifted(seen.array, {1}), s), (seen.by + 1) % n};
      lock.lock();
      latest = made;
      lock.unlock();
      if (round % 4 != 0) continue;
      const std::vector<int> values = download(made.array, s);
      for (int k = 0; k < n; k += 997) ASSERT_EQ(values[(k + made.by) % n], k);
    }
  };
  {
    std::vector<std::jthread> all;
    while (all.size() < threads) all.emplace_back(work);
  }
  EXPECT_LE(vf::pool_usage().reserved_bytes, reserved + (512 << 20));
}

TEST_F(gpu, the_pool_keeps_memory_until_it_is_trimmed) {
  constexpr std::size_t bytes = 256 << 20;
  vf::trim();
  const std::size_t before = vf::pool_usage().reserved_bytes;
  for (int round = 0; round < 8; ++round) numbers({bytes / sizeof(int)});
  vf::synchronize();
  EXPECT_GE(vf::pool_usage().reserved_bytes, bytes);
  EXPECT_LE(vf::pool_usage().reserved_bytes, before + 3 * bytes);
  vf::trim();
  EXPECT_LE(vf::pool_usage().reserved_bytes, before);
}

TEST_F(gpu, running_out_of_memory_leaves_the_library_usable) {
  const auto x = upload({1, 2});
  EXPECT_ERROR(numbers({index_t{1} << 40}), "out of device memory", "4398046511104 bytes");
  EXPECT_CUDA(cudaGetLastError());
  EXPECT_ELEMENTS(download(vf::collect(vf::circshifted(x, {1})), {}), 2, 1);
}

TEST_F(gpu, an_error_of_the_user_is_neither_cleared_nor_thrown) {
  const auto x = upload({1, 2});
  ASSERT_EQ(cudaSetDevice(-1), cudaErrorInvalidDevice);
  EXPECT_ELEMENTS(download(vf::collect(vf::circshifted(x, {1})), {}), 2, 1);
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidDevice);
}

TEST_F(gpu, device_ref_refuses_plain_host_memory) {
  std::vector<int> plain(4);
  EXPECT_ERROR(vf::device_ref(plain.data(), {4}), "device_ref", "host memory");
}

TEST_F(gpu, operands_must_be_on_the_current_gpu) {
  int gpus = 0;
  EXPECT_CUDA(cudaGetDeviceCount(&gpus));
  if (gpus < 2) GTEST_SKIP() << "there is only one GPU";
  const numbers first({2});
  EXPECT_CUDA(cudaSetDevice(1));
  EXPECT_ERROR(vf::collect_into(numbers({2}), first), "GPU 0", "current GPU is 1");
  EXPECT_ERROR(vf::device_ref(first.data(), {2}), "GPU 0", "current GPU is 1");
  EXPECT_CUDA(cudaSetDevice(0));
}

// A bad index in a kernel.

numbers gathered(const numbers& x, const numbers& indices, vf::stream on = {}) {
  return vf::collect(vf::take(x, indices, 0), on);
}

TEST_F(gpu, a_bad_index_reaches_the_readers_of_its_result_and_no_one_else) {
  const auto x = upload({5, 6});
  const auto good = upload({1, 0}), bad = upload({0, 2});
  const auto before = gathered(x, good);
  const auto wrong = gathered(before, bad);
  const auto derived = vf::collect(vf::circshifted(wrong, {1}));
  const auto after = gathered(x, good);
  std::thread([&] {
    vf::synchronize();
    for (const numbers& innocent : {before, after}) EXPECT_ELEMENTS(download(innocent, {}), 6, 5);
    EXPECT_ERROR(download(derived, {}), "out of range");
  }).join();
  for (int twice = 0; twice < 2; ++twice) EXPECT_ERROR(download(wrong, {}), "out of range");
  EXPECT_ERROR(vf::to_host(vf::max(wrong)), "out of range");
  EXPECT_ERROR(vf::to_host(vf::max(vf::take(x, bad, 0))), "out of range");
  vf::synchronize();

  vf::collect_into(wrong, vf::take(x, good, 0));
  EXPECT_ELEMENTS(download(wrong, {}), 6, 5);
}

TEST_F(gpu, a_bad_index_follows_refs_and_pinned_arrays) {
  const auto x = upload({5, 6});
  const auto bad = upload({0, 2});
  const numbers y({2});
  vf::collect_into(vf::adapt(y), vf::take(x, bad, 0));
  EXPECT_ERROR(vf::to_host(vf::adapt(y)), "out of range");

  const auto pinned = vf::pinned_array<int, 1>({2});
  vf::copy_async(pinned, gathered(x, bad));
  EXPECT_ERROR(vf::collect(pinned), "out of range");
  EXPECT_ERROR(vf::copy_async(vf::host_array<int, 1>({2}), gathered(x, bad)), "out of range");
}

TEST_F(gpu, a_bad_index_is_thrown_once_by_a_wait_for_its_stream) {
  const own_stream guilty, innocent;
  const auto x = upload({5, 6});
  gathered(x, x, guilty);
  EXPECT_CUDA(cudaDeviceSynchronize());
  vf::synchronize(innocent);
  EXPECT_ERROR(vf::synchronize(guilty), "out of range");
  vf::synchronize(guilty);
}

TEST_F(gpu, a_bad_index_is_remembered_past_thousands_of_later_gathers) {
  const auto x = upload({1, 0});
  const auto wrong = gathered(x, upload({0, 2}));
  numbers right = x, derived = wrong;
  for (int step = 0; step < 2001; ++step) {
    right = gathered(right, x);
    derived = gathered(derived, x);
  }
  EXPECT_ELEMENTS(download(right, {}), 0, 1);
  EXPECT_ERROR(download(derived, {}), "out of range");
  vf::synchronize();
}

TEST_F(gpu, a_bad_index_in_a_graph_is_thrown_for_that_replay) {
  const own_stream s;
  const auto x = upload({5, 6});
  const auto indices = upload({0, 2});
  const numbers y({2});
  const graph g(s, [&] { vf::collect_into(y, vf::take(x, indices, 0), s); });
  for (int round = 0; round < 2; ++round) {
    vf::copy_async(indices, row_of<vf::host>({0, 2}), s);
    g.replay();
    EXPECT_ELEMENTS(download(x, s), 5, 6);
    EXPECT_ERROR(download(y, s), "out of range");
    vf::copy_async(indices, row_of<vf::host>({1, 0}), s);
    g.replay();
    EXPECT_ELEMENTS(download(y, s), 6, 5);
  }
}

// These run in a fresh process, as CUDA does not survive a fork.

[[noreturn]] void exit_with_arrays_alive() {
  static numbers older_than_the_runtime;
  older_than_the_runtime = upload({1, 2});
  static const auto in_use = vf::collect(older_than_the_runtime, cudaStreamPerThread);
  std::exit(0);
}

TEST_F(gpu, arrays_may_be_alive_at_exit) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_with_arrays_alive(), testing::ExitedWithCode(0), "");
}

[[noreturn]] void use_the_gpu_across_resets() {
  for (int round = 0; round < 3; ++round) {
    {
      const own_stream s;
      const auto x = upload({1, 0}, s);
      const auto pinned = vf::pinned_array<int, 1>({2});
      vf::copy_async(pinned, vf::collect(vf::take(x, x, 0), s), s);
      if (vf::collect(pinned)(1) != 1) std::exit(1);
      static_cast<void>(x.data());
    }
    if (cudaDeviceReset() != cudaSuccess) std::exit(2);
    vf::synchronize();
  }
  vf::trim();
  std::exit(vf::pool_usage().reserved_bytes == 0 ? 0 : 3);
}

TEST_F(gpu, the_library_starts_afresh_after_a_reset) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(use_the_gpu_across_resets(), testing::ExitedWithCode(0), "");
}

[[noreturn]] void ask_for_a_hidden_gpu() {
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  try {
    upload({1});
  } catch (const vf::error& e) {
    std::cerr << e.what();
  }
  std::exit(vf::gpu_available() ? 1 : 0);
}

TEST(no_gpu, is_one_clear_error) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(ask_for_a_hidden_gpu(), testing::ExitedWithCode(0), "no usable GPU");
}

}  // namespace
#else
TEST(gpu, streams_and_memory) { GTEST_SKIP() << "this build has no nvcc"; }
#endif
