// Checks and times one line of a workload list as one fused Eigen Tensor expression, on all cores. It needs Eigen 5.
#pragma once

#define EIGEN_USE_THREADS
#include <thread>
#include <unsupported/Eigen/CXX11/Tensor>

#include "plain.hpp"

namespace eigen {

template <std::size_t R>
using list = std::array<Eigen::Index, R>;

/// What `plain::step` means, by whichever of Eigen's operations does it.
template <plain::border Border, std::size_t R, class X>
auto step(const X& x, const list<R>& shape, const list<R>& start, const list<R>& step) {
  if constexpr (Border == plain::border::wrap) {
    return Eigen::TensorRollOp<const list<R>, const X>(x, start);  // Eigen 5.0.1 cannot compile `roll` on all operands
  } else {
    list<R> first{};
    list<R> stop{};
    std::array<std::pair<Eigen::Index, Eigen::Index>, R> zeros{};
    const auto extents = Eigen::TensorEvaluator<const X, Eigen::DefaultDevice>(x, {}).dimensions();
    for (std::size_t k = 0; k < R; ++k) {
      const Eigen::Index end = start[k] + step[k] * (shape[k] - 1) + (step[k] > 0 ? 1 : -1);
      first[k] = std::max<Eigen::Index>(start[k], 0);
      stop[k] = std::min<Eigen::Index>(end, extents[k]);
      zeros[k] = {first[k] - start[k], end - stop[k]};
    }
    return x.stridedSlice(first, stop, step).pad(zeros, {});
  }
}

}  // namespace eigen

namespace bench {

template <class T, std::size_t R>
auto tensor_of(const array<T, R>& x) {
  return Eigen::TensorMap<Eigen::Tensor<T, R, Eigen::RowMajor>>(x.data(), std::bit_cast<eigen::list<R>>(x.shape()));
}

template <class T, std::size_t R, class Fused, class Plain>
void run_workload(const std::string& name, const vf::braces<R>& shape, const Fused& fused, const Plain& plainly) {
  const auto x = random_array<T>(shape);
  const auto reference = plainly(plain::expression{x.shape(), plain::source<T, R>{x.data(), x.shape(), nullptr}});
  const array<decltype(reference(0)), std::tuple_size_v<decltype(reference.shape)>> y(reference.shape);

  const auto cores = static_cast<int>(std::thread::hardware_concurrency());
  Eigen::ThreadPool pool(cores);
  const Eigen::ThreadPoolDevice device(&pool, cores);
  const auto source = tensor_of(x);
  const double time = microseconds([&] { tensor_of(y).device(device) = fused(source); });
  check(name, y, reference);
  print(name, "eigen", time);
}

}  // namespace bench
