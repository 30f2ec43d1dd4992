// Says what the stages of a tree with reductions are, and runs none.
#pragma once

#include <viewfuse/detail/cpu/kernels/reduction_loops.hpp>
#include <viewfuse/detail/gpu/plan/statistics_job.hpp>
#include <viewfuse/detail/gpu/plan/window_job.hpp>

namespace viewfuse::detail {

/// The `Stages` of a `resolver`, for a tree in `Home` that would be run in `Where`.
template <class Home, class Where>
class described_stages {
 public:
  using where = Home;
  template <class Tree>
  static constexpr bool fuses = std::same_as<Where, host> ? cpu::finishes_in_one_loop<Tree> : is_result_function<Tree>;

  std::string lines;

  /// The one kernel that a view takes if it uses statistics of its rows; else empty.
  template <view V>
  static std::string kernel_by_rows(const V& v) {
    const auto tree = borrow<Home>(v);
    using tree_type = std::remove_const_t<decltype(tree)>;
    if constexpr (std::same_as<Where, device> && uses_statistics<tree_type>) {
      const auto results = stand_in_for<element_t<V>, Home>(tree.shape());
      const statistics_job<Home, std::remove_const_t<decltype(results)>, tree_type> whole(results, tree,
                                                                                          portable_cluster_blocks, {});
      if (whole.plan != nullptr) {
        const row_teams& teams = whole.plan->teams;
        return text("GPU:    a team of ", teams.team(), " for each row of ", teams.length,
                    teams.in_packets ? ", in packets" : "",
                    "\nwhy:    each reduction is a statistic of the rows that use it\n");
      }
    }
    return {};
  }

  /// What is left of a view once its stages are done.
  template <view V>
  auto last_stage_of(const V& v) {
    return resolver(*this).resolved(borrow<Home>(v));
  }

  template <class T, std::size_t R>
  ref<T, R, Home> temporary(const index<R>& shape) {
    return stand_in_for<T, Home>(shape);
  }

  template <class Results, class Tree>
  void store(const Results& results, const Tree& /*tree*/) {
    lines += text("stage:  a temporary of shape ", results.shape(), " is stored\n");
  }

  template <class Results, class Terms, class Op>
    requires std::same_as<Where, device>
  bool reduces_windows(const Results& results, const Terms& terms, const reduction_facts<rank_v<Terms>>& facts,
                       const Op& op) {
    const window_job<Home, Terms, Op> whole(nullptr, terms, facts.is_reduced, op, {});
    if (whole.plan == nullptr) return false;
    reduce(results, terms, facts, op);
    const auto& sides = whole.plan->tiles.sides;
    const index<window_sides> tile{sides[2].windows, sides[1].windows, sides[0].windows};
    lines += text("        by tiles of ", tile, " windows, whose parent is evaluated in shared memory\n");
    return true;
  }

  template <class Results, class Terms, class Op>
  void reduce(const Results& results, const Terms& /*terms*/, const reduction_facts<rank_v<Terms>>& facts,
              const Op& /*op*/) {
    lines += text("stage:  ", facts.name, " of ", facts.terms, " terms each, once, into a temporary of shape ",
                  results.shape(), "\n");
  }
};

}  // namespace viewfuse::detail
