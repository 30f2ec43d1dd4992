// Runs a job on the CPU.
#pragma once

#include <viewfuse/detail/cpu/kernels/pipeline.hpp>
#include <viewfuse/detail/cpu/kernels/runs.hpp>
#include <viewfuse/detail/lower/lookups.hpp>
#include <viewfuse/detail/lower/plan_memory.hpp>

namespace viewfuse::detail {

template <class Demand = on_demand>
void run_boxes(const outline& o, const cpu_plan& plan, const cpu::erased_task& task) {
  list_of<cpu::route> routes = plan.routes;
  std::size_t c = 0;
  channel_leaves::for_each(o, [&](const outline_node& leaf) { routes[plan.route_of[c++]].move_to(leaf); });
  parallel_ranges(plan.grid.count(), plan.choices.threads,
                  [&](index_t first, index_t last) { cpu::pipeline<Demand>(routes, plan, task).run(first, last); });
}

template <class Destination, class Source>
void assign_by_elements(const job<host, Destination, Source>& j, stream /*on*/) {
  constexpr index_t share = 1 << 13;
  const index_t size = size_of(j.shape());
  const bool worth_threads = size > share && size >= cpu::tuning{}.min_threaded_elements;
  parallel_for(ceil_div(size, share), worth_threads, [&](index_t part) {
    auto i = unflattened(part * share, j.shape());
    for (index_t left = lesser(share, size - part * share); left > 0; --left) {
      j.assign(i);
      for (int k = int{rank_v<Destination>} - 1; k >= 0 && ++i[k] == j.shape()[k]; --k) i[k] = 0;
    }
  });
}

/// Null for one element at a time.
template <class Destination, class Source>
shared_plan<cpu_plan> plan_for(const job<host, Destination, Source>& /*job*/, const outline& o, bool /*in_place*/) {
  const cpu::tuning limits;
  const auto planner = cpu_planner_for<job<host, Destination, Source>>(o, limits);
  return planner != nullptr ? remembered(o, {}, planner, limits) : nullptr;
}

template <class Destination, class Source>
void execute(const job<host, Destination, Source>& j, [[maybe_unused]] const outline& o, const cpu_plan* plan,
             stream on) {
  using job_type = job<host, Destination, Source>;
  if (plan == nullptr || plan->method == cpu_plan::elements) return assign_by_elements(j, on);
  if constexpr (job_type::plannable) {
    if (plan->method == cpu_plan::nothing) return;
    const auto task = make_task(j, o, plan->marks);
    if (plan->method == cpu_plan::boxes) return run_boxes(o, *plan, cpu::erased_task(task, plan->choices.set));
    with_locator<cpu_locator<job_type::channel_count>>(
        j, o, plan->locator, [&](const auto& locator) { cpu::run_walker(task, *plan).walk(locator); });
  }
}

}  // namespace viewfuse::detail
