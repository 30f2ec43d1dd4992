// Runs a tree on the kernel for statistics or for windows, without compiling the stages that `collect` falls back on.
#pragma once

#include <memory>
#include <optional>
#include <viewfuse/detail/gpu/kernels/statistics_kernel.hpp>
#include <viewfuse/detail/gpu/kernels/window_kernel.hpp>

#include "spaces.hpp"

/// The `Stages` of a resolver, which reduce windows and do nothing else.
template <class Space, class Launcher>
struct window_stages {
  using where = Space;
  template <class Tree>
  static constexpr bool fuses = false;

  vf::detail::gpu_traits gpu;
  Launcher launcher;
  std::vector<std::shared_ptr<void>> temporaries{};
  bool is_whole = true;  ///< nothing else was asked for

  template <class T, std::size_t R>
  vf::array<T, R, Space> temporary(const vf::index<R>& shape) {
    const auto made = std::make_shared<vf::array<T, R, Space>>(shape, vf::uninitialized);
    temporaries.push_back(made);
    return *made;
  }
  void store(const auto& /*results*/, const auto& /*tree*/) { is_whole = false; }
  void reduce(const auto&... /*arguments*/) { is_whole = false; }

  template <class Terms, class Op, class Function = vf::detail::no_function>
  bool reduces_windows(const auto& results, const Terms& terms, const auto& facts, const Op& op,
                       const Function& function = {}) {
    const vf::detail::window_job<Space, Terms, Op, Function> whole(results.data(), terms, facts.is_reduced, op,
                                                                   function, gpu);
    if (whole.plan != nullptr) run_plan(whole, launcher);
    return whole.plan != nullptr;
  }
};

/// Empty if the threadwise kernel does not take the tree.
template <class Space, class V, class Launcher>
std::optional<vf::host_array<vf::element_t<V>, V::rank>> collected_as_short_rows(const V& v, const Launcher& launcher) {
  const vf::array<vf::element_t<V>, V::rank, Space> results(v.shape());
  const auto tree = vf::detail::borrow<Space>(v);
  const vf::detail::short_rows_job<Space, decltype(results), std::remove_const_t<decltype(tree)>> whole(results, tree);
  if (whole.plan == nullptr) return std::nullopt;
  run_plan(whole, launcher);
  return vf::to_host(results);
}

/// Empty if the kernel does not take the tree.
template <class Space, class V, class Launcher>
std::optional<vf::host_array<vf::element_t<V>, V::rank>> collected_by_one_kernel(const V& v,
                                                                                 const vf::detail::gpu_traits& gpu,
                                                                                 int most_cluster_blocks,
                                                                                 const Launcher& launcher) {
  using results_type = vf::array<vf::element_t<V>, V::rank, Space>;
  using tree_type = decltype(vf::detail::borrow<Space>(v));
  const results_type results(v.shape());
  const tree_type tree = vf::detail::borrow<Space>(v);
  window_stages<Space, Launcher> stages{gpu, launcher};
  if constexpr (vf::detail::uses_statistics<tree_type>) {
    const vf::detail::statistics_job<Space, results_type, tree_type> whole(results, tree, most_cluster_blocks, gpu);
    if (!whole.has_plan()) return std::nullopt;
    run_plan(whole, launcher);
  } else if constexpr (vf::detail::window_function<tree_type>) {
    if (!vf::detail::resolver(stages).reduces_with_function(results, tree) || !stages.is_whole) return std::nullopt;
  } else {
    if (!stages.reduces_windows(results, tree.parent(), tree.facts(), tree.operation())) return std::nullopt;
  }
  return vf::to_host(results);
}
