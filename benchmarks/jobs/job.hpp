// A real job: its inputs, its result, and one call that is timed. Both are saved in $BENCH_ARRAYS, where time_twins.py
// checks each element against PyTorch.
#pragma once

#include <cuda_bf16.h>

#include <cuda/std/complex>
#include <optional>
#include <random>
#include <viewfuse/reduce.hpp>

#include "../harness.hpp"

namespace bench {

using bf16 = __nv_bfloat16;
using complex = cuda::std::complex<float>;
using vf::range;

#ifdef __CUDACC__
/// Empty for a call that allocates, and so cannot be captured.
template <class Call>
std::optional<double> microseconds_in_graph(const Call& call) {
  constexpr int calls_a_graph = 10;
  const auto check_cuda = [](cudaError_t status) { vf::detail::check(status, "timing a graph"); };
  check_cuda(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  bool is_captured = true;
  try {
    for (int k = 0; k < calls_a_graph; ++k) call(cudaStreamPerThread);
  } catch (const vf::error& refusal) {
    std::fprintf(stderr, "the next job is timed call by call: %s\n", refusal.what());
    is_captured = false;
  }
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  check_cuda(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  check_cuda(cudaGraphInstantiate(&ready, graph));
  std::optional<double> time;
  if (is_captured) time = microseconds([&] { check_cuda(cudaGraphLaunch(ready, cudaStreamLegacy)); }) / calls_a_graph;
  check_cuda(cudaGraphExecDestroy(ready));
  check_cuda(cudaGraphDestroy(graph));
  return time;
}
#endif

class job {
 public:
  explicit job(std::string name) : name_(std::move(name)) {}

  /// Floats lie in [-1, 1], bytes anywhere, and other integers below `limit`.
  template <class T, std::size_t R>
  array<T, R> input(const vf::braces<R>& shape, unsigned limit = 256) {
    const vf::host_array<T, R> made(shape, vf::uninitialized);
    std::generate_n(made.data(), made.size(), [&] { return draw<T>(limit); });
    return given(made);
  }

  /// An input that is not random.
  template <vf::view V>
  auto given(const V& v) {
    const auto made = vf::to_host(v);
    save(std::to_string(inputs_++), made);
    return vf::to<space>(made);
  }

  /// `call(stream)` leaves its result in `out`, and must read and write so many bytes. On a GPU it is timed as its
  /// twins are, in a graph, and also call by call.
  template <class Out, class Call>
  void time(const Out& out, index_t bytes, const Call& call) const {
    call(vf::stream());
    save("out", vf::to_host(out));
    report_copy(name_, bytes);
    const double by_calls = microseconds([&] { call(vf::stream()); });
#ifdef __CUDACC__
    print(name_, "viewfuse", microseconds_in_graph(call).value_or(by_calls));
    print(name_, "viewfuse-by-calls", by_calls);
#else
    print(name_, "viewfuse", by_calls);
#endif
  }

  /// For a job that is one `collect_into` of `view()`, and reads all of some inputs.
  template <class MakeView, class... Inputs>
  void time_view(const MakeView& view, const Inputs&... inputs) const {
    using result = decltype(view());
    const array<vf::element_t<result>, vf::rank_v<result>> out(view().shape());
    time(out, (bytes_in(out) + ... + bytes_in(inputs)), [&](vf::stream on) { vf::collect_into(out, view(), on); });
  }

 private:
  template <class T>
  T draw(unsigned limit) {
    if constexpr (std::integral<T>) {
      return static_cast<T>(random_() % limit);
    } else if constexpr (sizeof(T) > sizeof(float)) {
      std::array<float, sizeof(T) / sizeof(float)> members{};
      for (float& member : members) member = draw<float>(limit);
      return std::bit_cast<T>(members);
    } else {
      return T(std::uniform_real_distribution<float>(-1, 1)(random_));
    }
  }

  /// NumPy has no bfloat16, so that is saved as int16. A struct is saved as a row of floats.
  template <class T, std::size_t R>
  void save(const std::string& role, const vf::host_array<T, R>& x) const {
    const char* const folder = std::getenv("BENCH_ARRAYS");  // NOLINT(concurrency-mt-unsafe)
    if (folder == nullptr) return;
    const std::string path = std::string(folder) + "/" + name_ + "." + role + ".npy";
    if constexpr (std::same_as<T, bf16>) {
      vf::save_npy(path, vf::host_ref(reinterpret_cast<const i16*>(x.data()), x.shape()));
    } else if constexpr (sizeof(T) > sizeof(complex)) {
      vf::save_npy(path, vf::host_ref(reinterpret_cast<const float*>(x.data()), {x.size(), sizeof(T) / sizeof(float)}));
    } else {
      vf::save_npy(path, x);
    }
  }

  std::string name_;
  int inputs_ = 0;
  std::minstd_rand random_{1};  // NOLINT(bugprone-random-generator-seed): runs are to be alike
};

}  // namespace bench

#define RUN_JOB(name) name(bench::job(#name))
