// What the examples share: choosing the processor, and checking results.
#pragma once

#include <algorithm>
#include <cstdio>
#include <exception>
#include <initializer_list>
#include <span>
#include <stdexcept>
#include <string>

#include <viewfuse/viewfuse.hpp>

namespace vf = viewfuse;

namespace examples {

inline void check(bool holds, int line = __builtin_LINE()) {
  if (!holds) throw std::runtime_error("the check on line " + std::to_string(line) + " failed");
}

/// Checks the elements of a view, in row-major order.
template <vf::view V>
void check_elements(const V& v, std::initializer_list<vf::element_t<V>> expected, int line = __builtin_LINE()) {
  const auto actual = vf::to_host(v);
  check(std::ranges::equal(std::span(actual.data(), actual.size()), expected), line);
}

/// An array of these elements, in row-major order.
template <class Space, class T, std::size_t R>
vf::array<T, R, Space> array_of(const vf::braces<R>& shape, std::initializer_list<T> elements) {
  vf::host_array<T, R> made(shape);
  check(made.size() == std::ssize(elements));
  std::ranges::copy(elements, made.data());
  if constexpr (std::same_as<Space, vf::host>) {
    return made;
  } else {
    return vf::to_device(made);
  }
}

/// Calls `example(vf::device{})` if there is a GPU, and else `example(vf::host{})`. Returns the exit status.
int run(const auto& example) try {
#ifdef __CUDACC__
  if (vf::gpu_available()) {
    example(vf::device{});
    std::puts("Ran on the GPU");
    return 0;
  }
#endif
  example(vf::host{});
  std::puts("Ran on the CPU");
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

/// Whether the command line names the example's files. Without them it runs on data of its own.
inline bool given_files(int argc, int count) {
  if (argc == 1 || argc == 1 + count) return argc > 1;
  throw std::runtime_error("give " + std::to_string(count) + " .npy files, or none");
}

/// For an example that has no meaning on the CPU.
inline int skip_without_gpu() {
  constexpr int skipped = 77;  // as Meson and Automake read it
  std::puts("Skipped: this example needs nvcc and a GPU");
  return skipped;
}

}  // namespace examples
