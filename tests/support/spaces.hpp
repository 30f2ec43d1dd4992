// Lets one test run on the host and on the device.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <string>
#include <vector>
#include <viewfuse/viewfuse.hpp>

namespace vf = viewfuse;
using vf::index_t;

#ifdef __CUDACC__
using spaces = testing::Types<vf::host, vf::device>;
#else
using spaces = testing::Types<vf::host>;
#endif

template <class Space>
inline constexpr bool is_device = std::same_as<Space, vf::device>;

template <class Space>
class in_space : public testing::Test {
 protected:
  void SetUp() override {
#ifdef __CUDACC__
    if (is_device<Space> && !vf::gpu_available()) GTEST_SKIP() << "there is no GPU";
#endif
  }
};

struct space_names {
  template <class Space>
  static std::string GetName(int /*position*/) {
    return is_device<Space> ? "device" : "host";
  }
};

/// Declares a suite of `TYPED_TEST`s whose `TypeParam` is a memory space.
#define SUITE_IN_BOTH_SPACES(name)                                       \
  template <class Space>                                                 \
  using name = in_space<Space>; /* NOLINT(bugprone-macro-parentheses) */ \
  TYPED_TEST_SUITE(name, spaces, space_names)

/// Copies without the library, so that setting up a test neither trusts nor compiles its kernels.
template <class Space>
void copy_bytes(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
#ifdef __CUDACC__
  if constexpr (is_device<Space>) {
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    EXPECT_EQ(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), cudaSuccess);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    return;
  }
#endif
  std::memcpy(to, from, bytes);
}

template <class Space, class T, std::size_t R>
vf::array<T, R, Space> array_of(const vf::braces<R>& shape, const std::vector<T>& values) {
  vf::array<T, R, Space> made(shape, vf::uninitialized);
  EXPECT_EQ(made.size(), std::ssize(values));
  copy_bytes<Space>(made.data(), values.data(), made.size() * sizeof(T));
  return made;
}

template <class Space, class T>
vf::array<T, 1, Space> row_of(std::initializer_list<T> values) {
  return array_of<Space>({values.size()}, std::vector<T>(values));
}

/// 0, 1, 2, ... in row-major order.
template <class Space, class T = int, std::size_t R>
vf::array<T, R, Space> counting(const vf::braces<R>& shape) {
  std::vector<T> values(vf::detail::size_of(vf::detail::to_index(shape)));
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = static_cast<T>(k);
  return array_of<Space>(shape, values);
}

template <class T, std::size_t R, class Space>
std::vector<T> contents(const vf::array<T, R, Space>& a) {
  const vf::host_array<T, 1> copy({a.size()}, vf::uninitialized);
  copy_bytes<Space>(copy.data(), a.data(), a.size() * sizeof(T));
  return std::vector<T>(copy.data(), copy.data() + copy.size());
}

template <std::size_t R>
VF_HOST_DEVICE vf::index<R> unflatten(index_t flat, const vf::index<R>& shape) {
  vf::index<R> i{};
  for (int k = int{R} - 1; k >= 0; flat /= shape[k--]) i[k] = flat % shape[k];
  return i;
}

#ifdef __CUDACC__
template <class V, class T>
__global__ void read_elements(V v, T* out) {
  out[blockIdx.x] = v(unflatten(blockIdx.x, v.shape()));
}
#endif

/// The elements of a view, read one at a time where they live. This compiles far faster than `collected`.
template <vf::view V>
auto elements(const V& v) {
  const vf::array<vf::element_t<V>, 1, vf::detail::home_t<V>> out({v.size()});  // zeroed, as assignment skips padding
  if constexpr (is_device<vf::space_t<V>>) {
#ifdef __CUDACC__
    if (v.size() > 0) read_elements<<<static_cast<unsigned>(v.size()), 1>>>(vf::adapt(v), out.data());
    vf::synchronize();
#endif
  } else {
    for (index_t k = 0; k < v.size(); ++k) out(k) = v(unflatten(k, v.shape()));
  }
  return contents(out);
}

/// `vf::collect_into` through a plan, which the public call makes for large jobs only. The two must not overlap.
template <vf::view Destination, vf::view Source>
void collect_planned(const Destination& destination, const Source& source) {
  using space = vf::space_t<Destination>;
  const auto job = vf::detail::make_job<space>(destination, source);
  const vf::detail::outline outline(job);
  if (outline.size() == 0) return;
  const auto plan = [&] {
    if constexpr (is_device<space>) {
      return vf::detail::plan_on_gpu(job, outline, false, {});
    } else {
      return vf::detail::plan_on_cpu(job, outline, {.min_planned_elements = 1});
    }
  }();
  vf::detail::execute(job, outline, &plan, {});
}

/// What `vf::collect_into` finds of how its two sides overlap.
template <vf::view Destination, vf::view Source>
vf::detail::overlap overlap_of(const Destination& destination, const Source& source) {
  const auto job = vf::detail::make_job<vf::space_t<Destination>>(destination, source);
  return vf::detail::find_overlap<vf::space_t<Destination>>(vf::detail::outline(job), source);
}

/// The elements of `vf::collect(v)`, on which a plan must agree.
template <vf::view V>
auto collected(const V& v) {
  const auto result = vf::collect(v);
  const decltype(result) planned(result.shape());
  collect_planned(planned, v);
  EXPECT_TRUE(contents(planned) == contents(result)) << "the planned kernel disagrees";
  return contents(result);
}

/// An operand for `holds`.
template <class T>
vf::host_array<T, 1> of() {
  return {};
}
template <class Expected, class V>
inline constexpr bool holds = std::same_as<vf::element_t<V>, Expected>;

template <vf::view V>
std::vector<index_t> extents_of(const V& v) {
  return {v.shape().begin(), v.shape().end()};
}

/// Expects a `vf::error` whose message has all of these words.
inline void expect_error(const std::function<void()>& action, std::initializer_list<const char*> words, int line) {
  SCOPED_TRACE(testing::Message() << "line " << line);
  try {
    action();
    ADD_FAILURE() << "nothing was thrown";
  } catch (const vf::error& e) {
    for (const char* word : words) EXPECT_THAT(e.what(), testing::HasSubstr(word));
  }
}
#define EXPECT_ERROR(expression, ...) expect_error([&] { static_cast<void>(expression); }, {__VA_ARGS__}, __LINE__)

/// Expects a list of elements. Unlike a matcher, it makes no new type for each length.
#define EXPECT_ELEMENTS(actual, ...) expect_elements(actual, {__VA_ARGS__}, __LINE__)
template <class T>
void expect_elements(const std::vector<T>& actual, const std::vector<T>& expected, int line) {
  EXPECT_EQ(actual, expected) << "line " << line;
}
