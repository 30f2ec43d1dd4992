// Streams, graphs and delays for the tests of ordering. It needs nvcc.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>
#include "spaces.hpp"

using gpu = in_space<vf::device>;
using numbers = vf::device_array<int, 1>;

#define EXPECT_CUDA(call) EXPECT_EQ(call, cudaSuccess)

/// By default it does not wait for the legacy stream, so only the library can order it.
class own_stream {
 public:
  explicit own_stream(unsigned flags = cudaStreamNonBlocking) {
    EXPECT_CUDA(cudaStreamCreateWithFlags(&handle_, flags));
  }
  own_stream(const own_stream&) = delete;
  own_stream& operator=(const own_stream&) = delete;
  ~own_stream() { EXPECT_CUDA(cudaStreamDestroy(handle_)); }
  [[nodiscard]] cudaStream_t get() const { return handle_; }

 private:
  cudaStream_t handle_ = nullptr;
};

class graph {
 public:
  graph(const own_stream& on, const std::function<void()>& work) : stream_(on.get()) {
    EXPECT_CUDA(cudaDeviceSynchronize());  // replays are outside the library's ordering
    EXPECT_CUDA(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal));
    EXPECT_NO_THROW(work());
    EXPECT_CUDA(cudaStreamEndCapture(stream_, &graph_));
    EXPECT_CUDA(cudaGraphInstantiate(&executable_, graph_));
  }
  graph(const graph&) = delete;
  graph& operator=(const graph&) = delete;
  ~graph() {
    EXPECT_CUDA(cudaGraphExecDestroy(executable_));
    EXPECT_CUDA(cudaGraphDestroy(graph_));
  }

  void replay() const { EXPECT_CUDA(cudaGraphLaunch(executable_, stream_)); }

  [[nodiscard]] std::vector<cudaGraphNodeType> nodes() const {
    std::size_t count = 0;
    EXPECT_CUDA(cudaGraphGetNodes(graph_, nullptr, &count));
    std::vector<cudaGraphNode_t> all(count);
    if (count > 0) EXPECT_CUDA(cudaGraphGetNodes(graph_, all.data(), &count));
    std::vector<cudaGraphNodeType> types(count);
    for (std::size_t k = 0; k < count; ++k) EXPECT_CUDA(cudaGraphNodeGetType(all[k], &types[k]));
    return types;
  }

 private:
  cudaStream_t stream_;
  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t executable_ = nullptr;
};

__device__ inline void busy_wait(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}
static __global__ void spin(long long cycles) { busy_wait(cycles); }

/// Holds a stream back, so that work which ought to wait for it would otherwise overtake it.
inline void stall(vf::stream on) { spin<<<1, 1, 0, on.get()>>>(50'000'000); }

/// Holds a stream back for as long as it lives. It gives up after some seconds, so that a wrong wait fails a test
/// rather than hanging it.
class gate {
 public:
  explicit gate(const own_stream& on) : stream_(on.get()) { EXPECT_CUDA(cudaLaunchHostFunc(stream_, hold, &is_open_)); }
  gate(const gate&) = delete;
  gate& operator=(const gate&) = delete;
  ~gate() {
    is_open_ = true;
    EXPECT_CUDA(cudaStreamSynchronize(stream_));
  }

  [[nodiscard]] bool is_holding() const { return cudaStreamQuery(stream_) == cudaErrorNotReady; }

 private:
  static void hold(void* is_open) {
    for (int waited = 0; waited < 5000 && !*static_cast<std::atomic<bool>*>(is_open); ++waited)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  cudaStream_t stream_;
  std::atomic<bool> is_open_ = false;
};

/// Loading a kernel waits for the whole GPU, which would hide a missing wait. So each scene is played twice.
inline void twice(const std::function<void()>& scene) {
  scene();
  scene();
}

inline std::vector<int> download(const numbers& x, vf::stream on) {
  const auto copy = vf::to_host(x, on);
  return {copy.data(), copy.data() + copy.size()};
}

/// Unlike `row_of`, it never takes the array's pointer, which would make the pool cautious.
inline numbers upload(std::initializer_list<int> values, vf::stream on = {}) {
  return vf::to_device(vf::host_ref(values.begin(), {values.size()}), on);
}
