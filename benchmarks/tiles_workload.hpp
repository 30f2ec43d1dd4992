// Times the tiles that weights near the present ones would choose for a chain, for fit_tiles.py. Each line is
// `case <tab> time over a copy's <tab> the tile's feature for each weight`.
#pragma once

#include <random>
#include <set>
#include "plain.hpp"

namespace bench {

using weight_list = std::array<double, sizeof(vf::detail::tile_cost_weights) / sizeof(double)>;

inline vf::detail::gpu_traits with_scattered_weights(std::mt19937& random) {
  auto gpu = vf::detail::current_traits();
  auto weights = std::bit_cast<weight_list>(gpu.tile_weights);
  for (double& weight : weights) weight *= std::lognormal_distribution(0.0, 1.2)(random);
  gpu.tile_weights = std::bit_cast<vf::detail::tile_cost_weights>(weights);
  return gpu;
}

/// The cost is linear in the weights, so a feature is the cost under a weight of 1 alone.
inline weight_list features_of(const vf::detail::outline& outline, const vf::detail::task_facts& facts,
                               const vf::detail::gpu_traits& gpu) {
  using namespace vf::detail;
  const layout l = layout_maker::of(outline, unary_locator::capacity);
  const tile_choice chosen = tiler::choose(l, facts, false, gpu);
  weight_list features{};
  for (std::size_t k = 0; k < features.size(); ++k) {
    weight_list alone{};
    alone[k] = 1;
    features[k] = estimate_cost(chosen.tiles, facts, input_walk(l, chosen.axes, 1), chosen.rows_follow, chosen.scatters,
                                std::bit_cast<tile_cost_weights>(alone));
  }
  return features;
}

template <class T, std::size_t R, class Lazy, class Plain>
void run_workload(const std::string& name, const vf::braces<R>& shape, const Lazy& lazy, const Plain& /*plainly*/) {
  using namespace vf::detail;
  constexpr int draws = 40;
  const auto x = random_array<T>(shape);
  const auto y = vf::collect(lazy(x));
  const auto j = make_job<space>(y, lazy(x));
  const outline o(j);
  const double copy = microseconds([&] { copy_bytes(y.data(), x.data(), y.size() * index_t{sizeof(T)}); });

  std::mt19937 random(0);  // NOLINT(bugprone-random-generator-seed): a fit should repeat
  std::set<weight_list> timed;
  for (int k = 0; k < draws; ++k) {
    const gpu_traits gpu = with_scattered_weights(random);
    const gpu_plan plan = plan_on_gpu(j, o, false, gpu);
    if (plan.method != gpu_plan::tiles) return;
    const weight_list features = features_of(o, facts_of<task_for<std::remove_const_t<decltype(j)>>>, gpu);
    if (!timed.insert(features).second) continue;
    std::printf("%s\t%.4f", name.c_str(), microseconds([&] { execute(j, o, &plan, {}); }) / copy);
    for (const double feature : features) std::printf("\t%g", feature);
    std::printf("\n");
  }
}

}  // namespace bench
