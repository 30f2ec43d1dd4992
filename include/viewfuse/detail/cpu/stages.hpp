// Queues the stages of a tree with reductions, and runs them at the end.
#pragma once

#include <viewfuse/detail/cpu/stage_chain.hpp>
#include <viewfuse/detail/memory/use_list.hpp>
#include <viewfuse/detail/reduce/resolve.hpp>

namespace viewfuse::detail {

/// The `Stages` of a `resolver`.
template <class Where>
class cpu_stages {
 public:
  using where = Where;
  template <class Tree>
  static constexpr bool fuses = cpu::finishes_in_one_loop<Tree>;

  static constexpr window_costs windows{cpu::window_pass_cost, cpu::cache_line, true};

  cpu_stages(use_list uses, stream on, const cpu::tuning& limits = {}) : limits_(limits) {
    const ordered_use<Where> order(uses.items(), on);
  }

  /// Its pages are never touched if its stage joins a chain.
  template <class T, std::size_t R>
  ref<T, R, Where> temporary(const index<R>& shape) {
    const array<T, R, Where> made(shape, uninitialized);
    temporaries_.push_back(shared<block>(made.block()));
    return made.borrow();
  }

  template <class Results, class Tree>
  void store(const Results& results, const Tree& tree) {
    if (results.size() > 0) add_store(make_job<Where>(results, tree));
  }

  template <class Results, class Terms, class Op>
  void reduce(const Results& results, const Terms& terms, const reduction_facts<rank_v<Terms>>& facts, const Op& op) {
    if constexpr (sums_in_int<Op> && sizeof(element_t<Terms>) == 1 && has_windows<Terms>) {
      if (facts.terms <= cpu::byte_total::most_terms)
        return reduce_by_axes<std::int16_t>(*this, results, terms, facts, op);
    }
    if constexpr (sums_in_int<Op>) {
      if (facts.terms <= most_terms_in_int) return reduce_by_axes<int>(*this, results, terms, facts, op);
    }
    using accumulator = std::conditional_t<is_float_filter<Op, element_t<Terms>>, float, typename Op::accumulator>;
    reduce_by_axes<accumulator>(*this, results, terms, facts, op);
  }

  template <class Accumulator, class Results, class Terms, class Op>
  void combine(const Results& results, const Terms& terms, const index<rank_v<Terms>, bool>& is_reduced, const Op& op) {
    add_reduction<Accumulator>(as_ref(results).span(), terms, is_reduced, op);
  }

  /// The last stage, if it is no reduction.
  template <class Job, class Destination>
  void finish(const Job& j, const outline& /*outline*/, bool /*in_place*/, const Destination& destination) {
    await_on_host(access::write, destination);
    add_store(j);
    finish();
  }
  void finish() { cpu::stage_chain<>::run_all(stages_, limits_); }

 private:
  using prepared = shared<cpu::prepared_job<>>;

  template <class Job>
  void add_store(const Job& j) {
    with_cpu_form(j, [&](const auto& changed) { add_storing_stage(changed); });
  }

  template <class Job>
  void add_storing_stage(const Job& j) {
    auto* const typed = new cpu::typed_job<Job>(j);
    const prepared held(typed);
    typed->prepare_elements();
    shared_plan<cpu_plan> plan = nullptr;
    if constexpr (Job::plannable) {
      cpu::request asked = cpu_request_for<Job>(limits_);
      asked.is_stage = true;
      if (repays_cpu_planning<Job>(*typed->tree, limits_)) plan = remembered_cpu_plan(*typed->tree, asked);
      if (plan.get() != nullptr && plan->method == cpu_plan::nothing) return;
      if (plan.get() != nullptr && plan->method != cpu_plan::elements)
        typed->prepare_program(plan->reads, plan->marks_of_fill);
    }
    stages_.push_back(shared<cpu::stage<>>(new cpu::storing_stage<>(held, plan)));
  }

  template <class Accumulator, class Terms, class Op>
  void add_reduction(const byte_range& results, const Terms& terms, const index<rank_v<Terms>, bool>& is_reduced,
                     const Op& op) {
    [[maybe_unused]] const bool is_added =
        with_cpu_form(make_reduction_job<Where>(terms, is_reduced),
                      [&](const auto& j) { return adds_reducing_stage<Accumulator>(results, j, op); });
    if constexpr (has_rules<Terms>) {
      if (is_added) return;
      const auto stored = temporary<element_t<Terms>>(terms.shape());
      store(stored, terms);
      add_reduction<Accumulator>(results, as_strided(stored), is_reduced, op);
    }
  }

  /// Returns false if the job has no plan.
  template <class Accumulator, class Job, class Op>
  bool adds_reducing_stage(const byte_range& results, const Job& j, const Op& op) {
    auto* const typed = new cpu::typed_job<Job>(j);
    const prepared held(typed);
    const auto plan = remembered(*typed->tree, {limits_.variant}, cpu::reduction_planner<>::of, limits_);
    if (!plan->is_possible) return false;
    typed->prepare_program(plan->grid.reads, plan->grid.geometry.fill_marks);
    using program = decltype(program_of<false>(j));
    using row = typename cpu::row_for<program>::type;
    auto* const loops = new cpu::typed_reduction_loops<row, Accumulator, Op>(op);
    const shared<counted> holder(loops);
    loops->erased.screen = cpu::screen_for<program>;
    stages_.push_back(shared<cpu::stage<>>(new cpu::reducing_stage<>(held, plan, loops->erased, holder, results)));
    return true;
  }

  cpu::tuning limits_;
  list_of<shared<block>> temporaries_;
  list_of<shared<cpu::stage<>>> stages_;
};

}  // namespace viewfuse::detail
