// Says what the stages of a tree with reductions are, and runs none.
#pragma once

#include <optional>
#include <viewfuse/detail/cpu/kernels/reduction_loops.hpp>
#include <viewfuse/detail/gpu/plan/short_rows_job.hpp>
#include <viewfuse/detail/gpu/plan/window_job.hpp>

namespace viewfuse::detail {

/// The `Stages` of a `resolver`, for a tree in `Home` that would be run in `Where`.
template <class Home, class Where>
class described_stages {
 public:
  using where = Home;
  template <class Tree>
  static constexpr bool fuses = std::same_as<Where, host> ? cpu::finishes_in_one_loop<Tree> : is_result_function<Tree>;
  static constexpr bool locates_at_once = std::same_as<Where, device>;

  std::string lines;

  /// Lists the stages of a view, and returns what is left of it. That is nothing if they make all of it.
  template <view V>
  auto stages_of(const V& v) {
    using tree_type = decltype(borrow<Home>(v));
    const tree_type tree = borrow<Home>(v);
    const auto results = temporary<element_t<V>>(tree.shape());
    resolver parts(*this);
    std::optional<decltype(parts.resolved_apart(tree))> rest;
    if constexpr (std::same_as<Where, device> && may_have_short_rows<tree_type>) {
      if (short_rows_job<Home, decltype(results), tree_type>(results, tree).plan != nullptr) {
        const char* const rows = reduces_any_windows<tree_type> ? "small windows" : "short rows";
        lines += text("GPU:    a team of 1, which walks across the ", rows, "\nwhy:    all reductions are of those\n");
        return rest;
      }
    }
    if constexpr (std::same_as<Where, device> && uses_statistics<tree_type>) {
      if (const std::string kernel = kernel_by_rows(results, tree); !kernel.empty()) {
        lines += text("GPU:    ", kernel, "\nwhy:    each reduction is a statistic of the rows that use it\n");
        return rest;
      }
    }
    if constexpr (std::same_as<Where, device> && window_function<tree_type>) {
      if (parts.reduces_with_function(results, tree)) {
        lines += "why:    the last stage applies the rest as it stores, and its temporary is the result\n";
        return rest;
      }
    }
    rest.emplace(parts.resolved_apart(tree));
    return rest;
  }

  template <class Results, class Tree>
    requires std::same_as<Where, device>
  bool assigns_by_rows(const Results& results, const Tree& tree) {
    const std::string kernel = kernel_by_rows(results, tree);
    if (!kernel.empty()) lines += text("stage:  ", kernel, ", into a temporary of shape ", results.shape(), "\n");
    return !kernel.empty();
  }

  template <class T, std::size_t R>
  ref<T, R, Home> temporary(const index<R>& shape) {
    return stand_in_for<T, Home>(shape);
  }

  template <class Results, class Tree>
  void store(const Results& results, const Tree& /*tree*/) {
    lines += text("stage:  a temporary of shape ", results.shape(), " is stored\n");
  }

  template <class Results, class Terms, class Op, class Function = no_function>
    requires std::same_as<Where, device>
  bool reduces_windows(const Results& results, const Terms& terms, const reduction_facts<rank_v<Terms>>& facts,
                       const Op& op, const Function& function = {}) {
    const window_job<Home, Terms, Op, Function> whole(nullptr, terms, facts.is_reduced, op, function, {});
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

 private:
  /// Empty if the tree must be cut into stages.
  template <class Results, class Tree>
  static std::string kernel_by_rows(const Results& results, const Tree& tree) {
    return with_fewest_inputs<repeat_tuning{}.beside_statistics>(tree, [&]<class Fewest>(const Fewest& fewest) {
      return kernel_of(statistics_job<Home, Results, Fewest>(results, fewest, portable_cluster_blocks, {}));
    });
  }

  template <class Job>
  static std::string kernel_of(const Job& whole) {
    if (whole.threadwise != nullptr) return "a team of 1, which walks across the rows";
    if (whole.plan == nullptr) return {};
    const row_teams& teams = whole.plan->teams;
    return text("a team of ", teams.team(), " for each row of ", teams.length, teams.in_packets ? ", in packets" : "");
  }
};

}  // namespace viewfuse::detail
