// Launches the stages of a tree with reductions, each as it is met.
#pragma once

#include <viewfuse/collect.hpp>
#include <viewfuse/detail/gpu/plan/reduction_plan.hpp>
#include <viewfuse/detail/gpu/plan/short_rows_job.hpp>
#include <viewfuse/detail/gpu/plan/window_job.hpp>

#ifdef __CUDACC__
#include <viewfuse/detail/gpu/kernels/segment_kernel.hpp>
#include <viewfuse/detail/gpu/kernels/statistics_kernel.hpp>
#include <viewfuse/detail/gpu/kernels/window_kernel.hpp>
#endif

namespace viewfuse::detail::inline VF_BUILD {

/// The `Stages` of a `resolver`.
template <class Where>
class gpu_stages {
 public:
  using where = Where;
  template <class Tree>
  static constexpr bool fuses = is_result_function<Tree>;
  static constexpr bool locates_at_once = true;

  static constexpr window_costs windows{reduction_tuning{}.window_pass_cost, 0, false};

  /// `uses` is the memory of the whole tree, whose owners the stages' borrowed trees no longer name.
  gpu_stages(use_list uses, stream on) : uses_(std::move(uses)), on_(on) {}

  template <class T, std::size_t R>
  array<T, R, Where> temporary(const index<R>& shape) {
    array<T, R, Where> made(shape, uninitialized, on_);
    temporaries_.push_back(shared<block>(made.block()));
    uses_.add(access::read, made);
    return made;
  }

  template <class Results, class Tree>
  void store(const Results& results, const Tree& tree) {
    auto j = make_job<Where>(results, tree);
    if (size_of(j.shape()) > 0) finish(j, outline(j), false, results);
  }

  template <class Results, class Terms, class Op>
  void reduce(const Results& results, const Terms& terms, const reduction_facts<rank_v<Terms>>& facts, const Op& op) {
    reduce_by_axes<typename Op::accumulator>(*this, results, terms, facts, op);
  }

#ifndef __CUDACC__
  bool reduces_windows(const auto&... /*arguments*/) { return false; }
  bool assigns_short_rows(const auto&... /*arguments*/) { return false; }
  template <class Accumulator, class... Arguments>
  __attribute__((unavailable("viewfuse: device views are reduced by nvcc: move this call to a .cu file"))) void combine(
      const Arguments&... arguments);
#else
  template <class Accumulator, class Results, class Terms, class Op>
  void combine(const Results& results, const Terms& terms, const index<rank_v<Terms>, bool>& is_reduced, const Op& op) {
    with_fewest_inputs<repeat_tuning{}.in_reductions>(terms, [&](const auto& fewest) {
      if (reduces_threadwise(results, fewest, is_reduced, op)) return;
      using for_few = few_terms_t<Op, element_t<Terms>>;
      static_assert(reduction_tuning{}.long_share <= most_terms_in_int);
      launch_passes<for_few, true>(results, zip(convert<Accumulator>{}, fewest), is_reduced, op);
    });
  }

  template <class Results, class Terms, class Op, class Function = no_function>
  bool reduces_windows(const Results& results, const Terms& terms, const reduction_facts<rank_v<Terms>>& facts,
                       const Op& op, const Function& function = {}) {
    using whole_type = window_job<Where, Terms, Op, Function>;
    if constexpr (whole_type::is_plannable) {
      whole_type whole(as_ref(results).data(), terms, facts.is_reduced, op, function, current_traits());
      if (whole.plan == nullptr) return false;
      launch_whole(whole, use_list(uses_).add(access::overwrite, results), whole.job, whole.work);
    }
    return whole_type::is_plannable;
  }

  /// Does a `short_rows_job` in one kernel, or returns false.
  template <class Destination, may_have_short_rows Tree>
  bool assigns_short_rows(const Destination& destination, const Tree& tree) {
    using whole_type = short_rows_job<Where, Destination, Tree>;
    if constexpr (whole_type::is_plannable) {
      whole_type whole(destination, tree);
      if (whole.plan == nullptr) return false;
      launch_whole(whole, use_list(uses_).add(access::overwrite, destination), whole.job);
    }
    return whole_type::is_plannable;
  }

  /// Assigns a borrowed tree that `uses_statistics` in one kernel, or returns false. Unless the destination is
  /// new memory, `source` is the view that the tree was borrowed from.
  template <class Destination, class Tree, class... Source>
    requires suits_statistics_kernel<Destination, Tree>
  bool assigns_by_rows(const Destination& destination, const Tree& tree, const Source&... source) {
    return with_fewest_inputs<repeat_tuning{}.beside_statistics>(
        tree, [&](const auto& fewest) { return launches_by_rows(destination, fewest, source...); });
  }
#endif

  /// The last stage, if it is no reduction.
  template <class Job, class Destination>
  void finish(Job& j, const outline& o, bool in_place, const Destination& destination) {
    run(j, o, in_place, on_, destination, use_list(uses_));
  }
  void finish() {}

 private:
#ifdef __CUDACC__
  /// `parts` are those of `whole` that may check indices.
  template <class Whole, class... Parts>
  void launch_whole(const Whole& whole, use_list& uses, Parts&... parts) {
    ordered_use<Where> order(uses.items(), on_);
    (order.watch(parts), ...);
    run_plan(whole, gpu_launcher{on_});
  }

  template <class Destination, class Tree, class... Source>
  bool launches_by_rows(const Destination& destination, const Tree& tree, const Source&... source) {
    using whole_type = statistics_job<Where, Destination, Tree>;
    if constexpr (whole_type::is_plannable) {
      whole_type whole(destination, tree, most_cluster_blocks(), current_traits());
      if (!whole.has_plan()) return false;
      if constexpr (sizeof...(Source) > 0) {
        if constexpr (has_result_a_term<Tree>) check_destination(whole.job, whole.outline);
        if (find_overlap<Where>(whole.outline, source...) == overlap::unknown) return false;
      }
      const access kind = has_result_a_row<Tree> ? access::overwrite : access_of<decltype(whole.job)>(whole.outline);
      launch_whole(whole, use_list(uses_).add(kind, destination), whole.job);
    }
    return whole_type::is_plannable;
  }

  /// Returns false unless the rows are many and short.
  template <class Results, class Terms, class Op>
  bool reduces_threadwise(const Results& results, const Terms& terms, const index<rank_v<Terms>, bool>& is_reduced,
                          const Op& op) {
    const index_t length = terms.size() / results.size();
    if (!are_many_rows(results.size(), length)) return false;
    auto j = make_statistic_job<Where>(results, terms, is_reduced, op);
    if constexpr (may_be_threadwise<decltype(j)>) {
      const outline o(j);
      const auto plan = threadwise_plan_for<decltype(j)>(o, length, numbered_by_destination);
      if (plan == nullptr) return false;
      use_list uses = uses_;
      ordered_use<Where> order(uses.add(access::overwrite, results).items(), on_);
      order.watch(j);
      run_threadwise<true>(j, o, *plan, gpu_launcher{on_});
    }
    return may_be_threadwise<decltype(j)>;
  }

  /// The terms are accumulators. Only the first pass does enough work to repay compiling a kernel for packets.
  template <class Short, bool IsFirst = false, class Results, class Terms, class Op>
  void launch_passes(const Results& results, const Terms& terms, const index<rank_v<Terms>, bool>& is_reduced,
                     const Op& op) {
    using accumulator = element_t<Terms>;
    auto j = indirect(make_reduction_job<Where>(terms, is_reduced));
    using job_type = decltype(j);
    using folded = reduction_locator<job_type::channel_count>;
    const outline o(j);
    constexpr index_t packet = IsFirst ? reduction_packet<task_for<job_type, false>> : 0;
    constexpr bool may_not_fold = job_type::may_not_fold(folded::capacity);
    const auto plan = remembered(o, {packet}, plan_reduction<job_type::channel_count, may_not_fold>, packet);
    if constexpr (has_rules<Terms>) {
      if (!plan->is_possible) return launch_passes<accumulator>(results, stored_by_elements(terms), is_reduced, op);
    }

    const index_t segments = plan->pass.segments;
    const auto partials =
        segments > 1 ? temporary<accumulator>(index<2>{segments, results.size()}) : array<accumulator, 2, Where>();
    reduction_target<accumulator, element_t<Results>, Op, Short> target{op, as_ref(results).data(),
                                                                        partials.borrow().data(), results.size()};
    {
      use_list uses = uses_;
      uses.add(access::overwrite, results).add(access::overwrite, partials);
      ordered_use<Where> order(uses.items(), on_);
      order.watch(j);
      order.watch(target);
      const auto task = make_task<false>(j, o, plan->bindings);
      with_locator<folded>(j, o, plan->locator, [&](const auto& locator) {
        run_segments<packet>(task, locator, plan->pass, target, gpu_launcher{on_});
      });
    }
    if (segments > 1) launch_passes<accumulator>(results, partials.borrow(), {true, false}, op);
  }

  /// For a tree that has no plan.
  template <class Tree>
  auto stored_by_elements(const Tree& tree) {
    const auto stored = temporary<element_t<Tree>>(tree.shape());
    auto j = make_job<Where>(stored, tree);
    use_list uses = uses_;
    ordered_use<Where> order(uses.add(access::overwrite, stored).items(), on_);
    order.watch(j);
    assign_by_elements(j, on_);
    return stored.borrow();
  }
#endif

  use_list uses_;
  stream on_;
  list_of<shared<block>> temporaries_;
};

}  // namespace viewfuse::detail::inline VF_BUILD
