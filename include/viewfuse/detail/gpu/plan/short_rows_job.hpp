// A function of reductions of the same short rows, and of other views, made ready for the threadwise kernel. The rows
// may be small windows.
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
concept may_have_short_rows = (has_result_a_window<Tree> && !has_only_plain_windows<Tree>) ||
                              (combines_results_with_views<Tree> && !follows_one_reduction<Tree>);

/// The destination is dense memory of the borrowed tree's shape, which the tree does not read.
template <class Where, class Destination, class Tree>
class short_rows_job {
  static auto make(const Destination& destination, const Tree& tree, statistic_finder<terms_rank<Tree>>& finder) {
    const auto values = finder.over_terms(tree);
    return indirect(make_job<Where>(results_of_rows<Where>(destination, finder.shape, finder.is_reduced), values));
  }

  statistic_finder<terms_rank<Tree>> finder_;

 public:
  using job_type = decltype(make(std::declval<Destination>(), std::declval<Tree>(), finder_));
  static constexpr bool is_plannable = may_be_threadwise<job_type>;
  static constexpr bool has_cases = reduces_any_windows<Tree>;

  job_type job;
  const detail::outline outline{job};
  shared_plan<threadwise_plan> plan = nullptr;  ///< null if stages are better

  short_rows_job(const Destination& destination, const Tree& tree) : job(make(destination, tree, finder_)) {
    if constexpr (is_plannable) {
      const index_t length = reduction_in(tree).facts().terms;
      if (!finder_.all_agree || outline.size() == 0) return;
      if (has_cases && length > threadwise_tuning{}.most_window_terms) return;
      plan = threadwise_plan_for<job_type, has_cases>(outline, length, numbered_by_destination);
    }
  }
  short_rows_job(const short_rows_job&) = delete;
  short_rows_job& operator=(const short_rows_job&) = delete;
};

}  // namespace viewfuse::detail
