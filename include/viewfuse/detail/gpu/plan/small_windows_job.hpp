// A function of reductions of the same small windows, made ready for the threadwise kernel. Each window is a row.
#pragma once

#include <viewfuse/detail/gpu/plan/statistics_job.hpp>

namespace viewfuse::detail {

/// Whether the window kernel takes each of a tree's outermost reductions in one pass.
template <class Tree>
inline constexpr bool has_only_plain_windows = !is_reduction<Tree> || reduces_plain_windows<Tree>;
template <class F, class... Parents>
inline constexpr bool has_only_plain_windows<zip<F, Parents...>> = (has_only_plain_windows<Parents> && ...);

/// Where that kernel can, it is the faster.
template <class Tree>
concept may_have_small_windows = has_result_a_window<Tree> && !has_only_plain_windows<Tree>;

/// The destination is dense memory of the borrowed tree's shape, which the tree does not read.
template <class Where, class Destination, class Tree>
class small_windows_job {
  static auto make(const Destination& destination, const Tree& tree, statistic_finder<terms_rank<Tree>>& finder) {
    const auto values = finder.over_terms(tree);
    return indirect(make_job<Where>(results_of_rows<Where>(destination, finder.shape, finder.is_reduced), values));
  }

  statistic_finder<terms_rank<Tree>> finder_;

 public:
  using job_type = decltype(make(std::declval<Destination>(), std::declval<Tree>(), finder_));
  static constexpr bool is_plannable = may_be_threadwise<job_type>;

  job_type job;
  const detail::outline outline{job};
  shared_plan<threadwise_plan> plan = nullptr;  ///< null if stages are better

  small_windows_job(const Destination& destination, const Tree& tree) : job(make(destination, tree, finder_)) {
    if constexpr (is_plannable) {
      const index_t length = reduction_in(tree).facts().terms;
      if (!finder_.all_agree || outline.size() == 0 || length > threadwise_tuning{}.most_window_terms) return;
      plan = threadwise_plan_for<job_type, true>(outline, length, 0);
    }
  }
  small_windows_job(const small_windows_job&) = delete;
  small_windows_job& operator=(const small_windows_job&) = delete;
};

}  // namespace viewfuse::detail
