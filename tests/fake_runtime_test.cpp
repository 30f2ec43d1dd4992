// Pools and stream ordering, on a stand-in for the CUDA runtime that logs its calls. It needs no GPU, and plays
// machines that are hard to come by: GPU 0 has memory pools, and GPU 1 has none.
#include "support/scratch_directory.hpp"
#include "support/spaces.hpp"

#ifdef VF_HAS_CUDA_RUNTIME
#include <map>
#include <memory>
#include <viewfuse/detail/memory/adopt.hpp>

namespace {

struct fake_runtime {
  int gpu = 0;
  int resets = 0;
  int refusals = 0;  ///< of the next allocations
  std::vector<std::string> log;
  std::map<cudaEvent_t, std::uintptr_t> recorded_on;

  cudaError_t note(const auto&... parts) {
    log.push_back(vf::detail::text(parts...));
    return cudaSuccess;
  }
  cudaError_t allocate(void** data, std::size_t bytes, const char* how) {
    note(how);
    if (std::exchange(refusals, std::max(refusals - 1, 0)) > 0) return cudaErrorMemoryAllocation;
    *data = std::malloc(bytes);
    return cudaSuccess;
  }
  cudaError_t free(void* data, const char* how) {
    std::free(data);
    return note(how);
  }
} fake;

std::uintptr_t number(const void* handle) { return reinterpret_cast<std::uintptr_t>(handle); }

template <class Handle>
Handle numbered(std::uintptr_t n) {
  return reinterpret_cast<Handle>(n);  // NOLINT(performance-no-int-to-ptr)
}

template <class T>
cudaError_t answer(T* place, std::type_identity_t<T> value) {
  *place = value;
  return cudaSuccess;
}

constexpr std::size_t fake_gpu_bytes = std::size_t{1} << 30;

// A context's handle is its GPU plus 1.
int current_context(CUctx_st** handle) { return answer(handle, numbered<CUctx_st*>(fake.gpu + 1)); }
int identify_context(CUctx_st* handle, unsigned long long* id) {
  return answer(id, 10 * fake.resets + (handle == nullptr ? fake.gpu + 1 : number(handle)));
}
int push_or_pop_context(void* /*handle*/) { return 0; }

}  // namespace

cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorName(cudaError_t) { return "fake"; }
const char* cudaGetErrorString(cudaError_t) { return "fake"; }
cudaError_t cudaGetDevice(int* gpu) { return answer(gpu, fake.gpu); }
cudaError_t cudaSetDevice(int gpu) { return answer(&fake.gpu, gpu); }
cudaError_t cudaDeviceGetAttribute(int* has_pools, cudaDeviceAttr, int gpu) { return answer(has_pools, gpu == 0); }
cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) { return answer(free, *total = fake_gpu_bytes); }
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode*) { return cudaSuccess; }
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned, unsigned long long,
                                             cudaDriverEntryPointQueryResult*) {
  const std::map<std::string, void*> all{{"cuCtxGetCurrent", reinterpret_cast<void*>(current_context)},
                                         {"cuCtxGetId", reinterpret_cast<void*>(identify_context)}};
  return answer(function, all.contains(name) ? all.at(name) : reinterpret_cast<void*>(push_or_pop_context));
}
cudaError_t cudaHostAlloc(void** data, std::size_t bytes, unsigned) { return answer(data, std::malloc(bytes)); }
cudaError_t cudaDeviceSynchronize() { return fake.note("wait for the GPU"); }

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps*) {
  return answer(pool, numbered<cudaMemPool_t>(1));
}
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return cudaSuccess; }
cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return cudaSuccess; }
cudaError_t cudaMemPoolSetAccess(cudaMemPool_t, const cudaMemAccessDesc* wanted, std::size_t) {
  return fake.note("open to GPU ", wanted->location.id);
}
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t, std::size_t) { return fake.note("trim"); }
cudaError_t cudaMallocFromPoolAsync(void** data, std::size_t bytes, cudaMemPool_t, cudaStream_t) {
  return fake.allocate(data, bytes, "take from the pool");
}
cudaError_t cudaFreeAsync(void* data, cudaStream_t) { return fake.free(data, "give to the pool"); }
cudaError_t cudaMalloc(void** data, std::size_t bytes) { return fake.allocate(data, bytes, "cudaMalloc"); }
cudaError_t cudaFree(void* data) { return fake.free(data, "cudaFree"); }

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind, cudaStream_t) {
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus* status) { return answer(status, {}); }
cudaError_t cudaStreamGetId(cudaStream_t on, unsigned long long* id) { return answer(id, number(on)); }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamWaitEvent(cudaStream_t on, cudaEvent_t event, unsigned) {
  return fake.note(number(on), " waits for ", fake.recorded_on.at(event));
}
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  static std::uintptr_t made = 0;
  return answer(event, numbered<cudaEvent_t>(++made));
}
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t on) { return answer(&fake.recorded_on[event], number(on)); }
cudaError_t cudaEventQuery(cudaEvent_t) { return cudaErrorNotReady; }
cudaError_t cudaEventSynchronize(cudaEvent_t) { return fake.note("wait for an event"); }

namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class on_fake_runtime : public testing::Test {
 protected:
  void TearDown() override {
    for (const int gpu : {1, 0}) {
      fake.gpu = gpu;
      vf::trim();
    }
    calls();
  }

  /// Those since the last time.
  static std::vector<std::string> calls() { return std::exchange(fake.log, {}); }

  // Stream 1 is the legacy stream.
  static vf::device_array<int, 1> make(std::uintptr_t stream = 1, index_t bytes = 16) {
    return {vf::index<1>{bytes / 4}, vf::uninitialized, numbered<cudaStream_t>(stream)};
  }
  static std::vector<std::string> calls_to_use(std::uintptr_t stream, const auto&... objects) {
    calls();
    vf::in_stream_order(numbered<cudaStream_t>(stream), [] {}, objects...);
    return calls();
  }
};

TEST_F(on_fake_runtime, a_stream_waits_once_for_each_array_that_another_last_used) {
  const auto a = make();
  const auto b = make(20);
  const auto c = make(30);
  const vf::host_array<int, 1> on_host({4});
  EXPECT_THAT(calls_to_use(1, a, a), IsEmpty());
  EXPECT_THAT(calls_to_use(30, b, a, on_host, c, b + a), UnorderedElementsAre("30 waits for 1", "30 waits for 20"));
  EXPECT_THAT(calls_to_use(30, a, b, c), IsEmpty());
  EXPECT_THAT(calls_to_use(1, b), ElementsAre("1 waits for 30"));
}

TEST_F(on_fake_runtime, a_file_goes_to_the_device_and_back_in_parts) {
  const scratch_directory directory;
  const auto x = counting<vf::host>({70, 90});
  vf::save_npy(directory / "x.npy", x);
  const vf::memory_limit limit{4000};
  const auto uploaded = vf::to_device(vf::permuted(vf::open_npy<int, 2>(directory / "x.npy")), limit);
  vf::save_npy(directory / "x.npy", uploaded, limit);
  EXPECT_EQ(contents(vf::load_npy<int, 2>(directory / "x.npy")), elements(vf::permuted(x)));
}

TEST_F(on_fake_runtime, memory_is_not_reused_while_another_stream_may_need_it) {
  make(20);
  calls();
  const auto elsewhere = make(30);
  EXPECT_THAT(calls(), ElementsAre("take from the pool"));
  const auto on_the_same = make(20);
  EXPECT_THAT(calls(), ElementsAre("give to the pool", "take from the pool"));
}

TEST_F(on_fake_runtime, reads_wait_for_the_last_write_only_and_a_write_for_all_of_them) {
  const auto x = make(20);
  const auto calls_to_read = [&](std::uintptr_t stream) {
    calls();
    vf::detail::use_list uses(vf::detail::access::read, x);
    const vf::detail::ordered_use<vf::device> order(uses.items(), numbered<cudaStream_t>(stream));
    return calls();
  };
  EXPECT_THAT(calls_to_read(30), ElementsAre("30 waits for 20"));
  EXPECT_THAT(calls_to_read(40), ElementsAre("40 waits for 20"));
  EXPECT_THAT(calls_to_use(20, x), UnorderedElementsAre("20 waits for 30", "20 waits for 40"));
}

TEST_F(on_fake_runtime, a_stream_waits_for_dropped_memory_only_once_there_is_much) {
  for (int k = 0; k < 2; ++k) calls_to_use(30, make(20, 64 << 20));
  calls();
  const auto last = make(20, 64 << 20);
  EXPECT_THAT(calls(), ElementsAre("take from the pool"));
  calls_to_use(30, make(20, 64 << 20));
  make(20);
  EXPECT_THAT(calls(), ElementsAre("20 waits for 30", "give to the pool", "take from the pool"));
}

TEST_F(on_fake_runtime, handed_out_memory_costs_a_wait_only_when_memory_is_short) {
  for (int k = 0; k < 3; ++k) static_cast<void>(make(1, fake_gpu_bytes / 32).data());
  EXPECT_THAT(calls(), testing::Each("take from the pool"));
  make();
  EXPECT_THAT(calls(), testing::IsSupersetOf({"wait for the GPU", "give to the pool"}));
}

TEST_F(on_fake_runtime, no_event_of_a_reset_context_is_used) {
  make(20);
  static_cast<void>(make(20).data());
  ++fake.resets;
  fake.recorded_on.clear();
  calls();
  const auto x = make(30);
  EXPECT_THAT(calls(), ElementsAre("give to the pool", "take from the pool"));
  EXPECT_THAT(calls_to_use(40, x), ElementsAre("40 waits for 30"));
}

TEST_F(on_fake_runtime, a_peer_can_be_given_access) {
  vf::allow_peer_access(1);
  EXPECT_THAT(calls(), ElementsAre("open to GPU 1"));
}

TEST_F(on_fake_runtime, a_raised_flag_follows_the_data) {
  using vf::detail::access;
  const auto launch = [](const auto& to, const auto& from, bool checks, bool raises) {
    vf::detail::use_list uses(access::read, from);
    vf::detail::ordered_use<vf::device> order(uses.add(access::overwrite, to).items(), {});
    int* flag = checks ? vf::detail::memory<vf::device>::fault_flag() : nullptr;
    order.watch(flag);
    if (raises) *flag = 1;
  };
  const auto download = [](const auto& x) { vf::detail::memory<vf::device>::finish_transfer({}, x.borrow().span()); };
  const auto source = make(), right = make(), wrong = make(), derived = make();
  launch(wrong, source, true, true);
  launch(right, source, true, false);
  launch(derived, wrong, false, false);
  download(right);
  EXPECT_ERROR(download(derived), "out of range");
  EXPECT_ERROR(download(wrong), "out of range");
  launch(wrong, right, false, false);
  download(wrong);
  vf::synchronize();
}

TEST_F(on_fake_runtime, each_gpu_has_its_own_memory) {
  const auto first = make();
  const std::size_t made_on_first = vf::pool_usage().allocations;
  fake.gpu = 1;
  make();
  const auto second = make();
  EXPECT_THAT(calls(), ElementsAre("take from the pool", "cudaMalloc", "cudaFree", "cudaMalloc"));
  EXPECT_ERROR(calls_to_use(1, first, second), "on GPU 0", "current GPU is 1");
  fake.gpu = 0;
  EXPECT_EQ(vf::pool_usage().allocations, made_on_first);
  EXPECT_THAT(calls_to_use(1, first), IsEmpty());
}

TEST_F(on_fake_runtime, a_refused_allocation_is_tried_again_after_a_trim) {
  fake.refusals = 1;
  const auto kept = make();
  EXPECT_THAT(calls(), ElementsAre("take from the pool", "wait for the GPU", "trim", "take from the pool"));
  fake.refusals = 2;
  EXPECT_ERROR(make(), "out of device memory");
  EXPECT_EQ(make().size(), 4);
}

TEST_F(on_fake_runtime, an_import_is_let_go_by_its_last_user_after_a_wait) {
  auto owner = std::make_shared<int>();
  const std::weak_ptr<int> watched = owner;
  const auto span = vf::detail::bytes_at(owner.get(), sizeof(int));
  auto first = vf::detail::adopt_import<vf::device>(span, std::move(owner), numbered<cudaStream_t>(2));
  auto second = first;
  first = {};
  EXPECT_FALSE(watched.expired());
  second = {};
  EXPECT_TRUE(watched.expired());
  EXPECT_THAT(calls(), ElementsAre("wait for an event"));
}

}  // namespace
#endif
