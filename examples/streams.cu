// Streams, a kernel of your own among them, pinned transfers and a graph.

#include "example.hpp"

#ifdef __CUDACC__
#include <viewfuse/interop/cuda_memory.hpp>

using examples::check_elements;

void check_cuda(cudaError_t status, int line = __builtin_LINE()) { examples::check(status == cudaSuccess, line); }

__global__ void double_each(vf::ref<int, 1, vf::device> x) { x(threadIdx.x) *= 2; }

void across_streams(cudaStream_t first, cudaStream_t second) {
  const auto x = vf::to_device(vf::iota<int>(4), first);
  const auto y = vf::collect(vf::reversed(x), second);  // waits for x, on the GPU

  vf::in_stream_order(first, [&] { double_each<<<1, 4, 0, first>>>(vf::adapt(y)); }, y);

  check_elements(y, {6, 4, 2, 0});
}

void in_a_graph(cudaStream_t stream) {
  const auto input = vf::pinned_array<int, 1>({4}), output = vf::pinned_array<int, 1>({4});
  const vf::device_array<int, 1> x({4}, stream), y({4}, stream);

  cudaGraph_t graph = nullptr;
  check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  vf::copy_async(x, input, stream);
  vf::collect_into(y, vf::reversed(x), stream);
  vf::copy_async(output, y, stream);
  check_cuda(cudaStreamEndCapture(stream, &graph));

  cudaGraphExec_t replay = nullptr;
  check_cuda(cudaGraphInstantiate(&replay, graph));
  for (const int value : {7, 8}) {
    input(0) = value;
    check_cuda(cudaGraphLaunch(replay, stream));
    vf::synchronize(stream);
    examples::check(output(3) == value);
  }
  check_cuda(cudaGraphExecDestroy(replay));
  check_cuda(cudaGraphDestroy(graph));
}

void in_managed_memory() {
  const auto managed = vf::managed_array<int, 1>({4});
  vf::collect_into(managed, vf::iota<int>(4));
  vf::synchronize();
  const auto on_host = vf::host_ref(managed.data(), managed.shape());

  examples::check(on_host(3) == 3);
}

int main() {
  if (!vf::gpu_available()) return examples::skip_without_gpu();
  return examples::run([](auto /*space*/) {
    std::array<cudaStream_t, 2> streams{};
    for (cudaStream_t& stream : streams) check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    across_streams(streams[0], streams[1]);
    in_a_graph(streams[0]);
    in_managed_memory();
    for (cudaStream_t stream : streams) check_cuda(cudaStreamDestroy(stream));
  });
}
#else
int main() { return examples::skip_without_gpu(); }
#endif
