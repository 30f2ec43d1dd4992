// Timing, test data and the copy that sets the limit. nvcc builds it for the GPU, and any other compiler for the CPU.
// Each measurement is a line of `case <tab> contestant <tab> microseconds`.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <viewfuse/viewfuse.hpp>

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

namespace vf = viewfuse;
using vf::index_t;

namespace bench {

#ifdef __CUDACC__
using space = vf::device;
using f16 = __half;
inline constexpr index_t sector_bytes = 32;
#else
using space = vf::host;
using f16 = _Float16;
inline constexpr index_t sector_bytes = 64;
#endif

using u8 = std::uint8_t;
using i16 = std::int16_t;
using f32 = float;
using f64 = double;
struct alignas(8) c64 {
  float real;
  float imaginary;
};

template <class T, std::size_t R>
using array = vf::array<T, R, space>;

template <vf::view V>
index_t bytes_in(const V& v) {
  return v.size() * index_t{sizeof(vf::element_t<V>)};
}

#ifdef __CUDACC__
template <class Work>
__global__ void each_index(Work work, index_t count) {
  const index_t k = index_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (k < count) work(k);
}
template <class Work>
void for_each_index(index_t count, const Work& work) {
  each_index<<<(count + 255) / 256, 256>>>(work, count);
}
inline void wait() { vf::synchronize(); }
inline void copy_bytes(void* to, const void* from, index_t bytes) {
  cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice);
}
#else
template <class Work>
void for_each_index(index_t count, const Work& work) {
#pragma omp parallel for
  for (index_t k = 0; k < count; ++k) work(k);
}
inline void wait() {}
inline void copy_bytes(void* to, const void* from, index_t bytes) {
  if (bytes < 1 << 20) return void(std::memcpy(to, from, bytes));
  constexpr index_t shares = 16;
  const index_t share = (bytes + shares - 1) / shares;
  for_each_index(shares, [=](index_t k) {
    std::memcpy(static_cast<char*>(to) + k * share, static_cast<const char*>(from) + k * share,
                std::min(share, bytes - k * share));
  });
}
#endif

/// The median of 7 batches of back-to-back calls, each about 4 ms long.
template <class Call>
double microseconds(const Call& call) {
  const auto batch = [&](int calls) {
    wait();
    const auto start = std::chrono::steady_clock::now();
    for (int k = 0; k < calls; ++k) call();
    wait();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / calls;
  };
  if (const double first = batch(1); first > 3e5 && std::same_as<space, vf::host>) return first;  // too slow to repeat
  batch(1);
  const int calls = static_cast<int>(std::clamp(4000 / batch(1), 1.0, 2000.0));
  std::array<double, 7> times{};
  for (double& time : times) time = batch(calls);
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

inline void print(const std::string& name, const char* contestant, double time) {
  std::printf("%s\t%s\t%.3f\n", name.c_str(), contestant, time);
  std::fflush(stdout);
}

template <class Call>
void report(const std::string& name, const char* contestant, const Call& call) {
  print(name, contestant, microseconds(call));
}

/// Times `collect_into` and `collect`. On the host that reuses its last result's pages, so it is timed without them
/// too.
template <class Destination, class MakeView>
void report_collects(const std::string& name, const Destination& destination, const MakeView& view) {
  report(name, "viewfuse", [&] { vf::collect_into(destination, view()); });
  report(name, "viewfuse-collect", [&] { vf::collect(view()); });
  if constexpr (std::same_as<space, vf::host>) {
    report(name, "viewfuse-fresh-pages", [&] {
      vf::collect(view());
      vf::trim_host();
    });
  }
}

/// Floats get small whole numbers, so that arithmetic on them is exact and results can be compared bit for bit.
template <class T>
struct randomise {
  T* data;
  VF_HOST_DEVICE void operator()(index_t k) const {
    auto* const bytes = reinterpret_cast<u8*>(data + k);
    std::uint64_t state = k;
    for (std::size_t b = 0; b < sizeof(T); ++b) {
      state = (state ^ state >> 29) * 0xbf58476d1ce4e5b9 + 0x9e3779b97f4a7c15;
      bytes[b] = static_cast<u8>(state >> 48);
    }
    if constexpr (std::floating_point<T>) data[k] = static_cast<T>(state >> 54);
  }
};

template <class T, std::size_t R>
array<T, R> random_array(const vf::braces<R>& shape) {
  array<T, R> x(shape, vf::uninitialized);
  for_each_index(x.size(), randomise<T>{x.data()});
  return x;
}

/// Times a plain copy that reads and writes `bytes` in all.
inline void report_copy(const std::string& name, index_t bytes) {
  const auto from = random_array<std::uint64_t>({bytes / 16 + 1});
  const array<u8, 1> to({bytes / 2});
  report(name, "copy", [to = to.data(), from = from.data(), bytes] { copy_bytes(to, from, bytes / 2); });
}

template <class Test>
struct tally {
  Test test;
  unsigned long long* total;
  VF_HOST_DEVICE void operator()(index_t k) const {
    if (!test(k)) return;
#ifdef __CUDA_ARCH__
    atomicAdd(total, 1);
#else
    __atomic_fetch_add(total, 1, __ATOMIC_RELAXED);
#endif
  }
};

/// How many k below `count` pass a test.
template <class Test>
index_t count_if(index_t count, const Test& test) {
  const array<unsigned long long, 0> total;
  for_each_index(count, tally<Test>{test, total.data()});
  return static_cast<index_t>(vf::to_host(total)());
}

template <class T>
VF_HOST_DEVICE bool same(const T& a, const T& b) {
  if constexpr (std::is_class_v<T> && std::equality_comparable<T> && !std::same_as<T, f16>) {
    return a == b;  // its padding may differ
  } else {
    bool equal = true;
    for (std::size_t k = 0; k < sizeof(T); ++k)
      equal &= reinterpret_cast<const u8*>(&a)[k] == reinterpret_cast<const u8*>(&b)[k];
    return equal;
  }
}

template <std::size_t R>
VF_HOST_DEVICE vf::index<R> unflatten(index_t flat, const vf::index<R>& shape) {
  vf::index<R> i{};
  for (int k = int{R} - 1; k >= 0; flat /= shape[k--]) i[k] = flat % shape[k];
  return i;
}

template <class Got, class Expected>
struct differs {
  Got got;
  Expected expected;
  VF_HOST_DEVICE bool operator()(index_t k) const {
    const auto i = unflatten(k, got.shape());
    return !same<vf::element_t<Got>>(got(i), expected(i));
  }
};

/// Stops the benchmark unless every element of the view `got` is `expected(index)`.
template <class Got, class Expected>
void check(const std::string& name, const Got& got, const Expected& expected) {
  const index_t wrong = count_if(got.size(), differs<vf::adapted_t<Got>, Expected>{vf::adapt(got), expected});
  if (wrong != 0) throw vf::error(name + ": " + std::to_string(wrong) + " elements are wrong");
}

}  // namespace bench
