// Runs a job on the CPU.
#pragma once

#include <viewfuse/detail/cpu/kernels/pipeline.hpp>
#include <viewfuse/detail/cpu/kernels/row_collector.hpp>
#include <viewfuse/detail/cpu/parallel.hpp>
#include <viewfuse/detail/lower/lookups.hpp>
#include <viewfuse/detail/lower/plan_memory.hpp>

namespace viewfuse::detail {

template <class = on_demand>
list_of<cpu::leaf_memory> leaves_of(const outline& o) {
  list_of<cpu::leaf_memory> leaves;
  leaves.reserve(o.nodes.size());
  channel_leaves::for_each(o, [&](const outline_node& leaf) { leaves.push_back({leaf.address, leaf.span}); });
  return leaves;
}

template <class Demand = on_demand>
void run_boxes(const basic_cpu_plan<Demand>& plan, const cpu::bound_job& job) {
  list_of<cpu::route> routes = plan.routes;
  const index_t outputs = job.program.roots().size();
  for (index_t k = 0; k + 1 < std::ssize(routes); ++k) {
    const cpu::leaf_memory& leaf = job.leaves[k < outputs ? k : plan.reads.channels[k - outputs]];
    routes[k].move_to(leaf.address, leaf.span);
  }
  parallel_ranges(plan.grid.count(), plan.choices.threads, [&](index_t first, index_t last) {
    cpu::pipeline<Demand>(routes, plan, job.program).run(first, last);
  });
}

/// Threads share out the rows of each band in turn.
template <class Demand = on_demand>
void run_rows(const basic_cpu_plan<Demand>& plan, const cpu::bound_job& job) {
  const cpu::row_plan<>& grid = plan.by_rows;
  parallel_ranges(grid.bands() * grid.row_count, plan.choices.threads, [&](index_t first, index_t last) {
    cpu::row_collector<Demand> collector(grid, job, plan.choices);
    for (index_t band = first / grid.row_count; band * grid.row_count < last; ++band) {
      const index_t before = band * grid.row_count;
      collector.run({greater<index_t>(first - before, 0), lesser(last - before, grid.row_count),
                     grid.start_of_band(band), grid.start_of_band(band + 1)});
    }
    collector.finish();
  });
}

/// The plan is one of boxes or of rows.
template <class Demand = on_demand>
void run_plan(const basic_cpu_plan<Demand>& plan, const cpu::bound_job& job) {
  plan.method == cpu_plan::boxes ? run_boxes(plan, job) : run_rows(plan, job);
}

template <class Demand = on_demand>
shared_plan<cpu_plan> remembered_cpu_plan(const outline& o, const cpu::request& asked) {
  return remembered(o, {asked.only_moves, asked.joins_parts, asked.is_stage, asked.limits.variant},
                    cpu::make_plan<Demand>, asked);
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
shared_plan<cpu_plan> plan_for(const job<host, Destination, Source>& /*job*/, [[maybe_unused]] const outline& o,
                               bool /*in_place*/, [[maybe_unused]] const cpu::tuning& limits = {}) {
  using job_type = job<host, Destination, Source>;
  if constexpr (job_type::plannable) {
    const cpu::request asked = cpu_request_for<job_type>(limits);
    if (repays_cpu_planning<job_type>(o, asked.limits)) return remembered_cpu_plan(o, asked);
  }
  return nullptr;
}

template <class Destination, class Source>
void execute(const job<host, Destination, Source>& j, [[maybe_unused]] const outline& o, const cpu_plan* plan,
             stream on) {
  using job_type = job<host, Destination, Source>;
  if (plan == nullptr || plan->method == cpu_plan::elements) return assign_by_elements(j, on);
  if constexpr (job_type::plannable) {
    if (plan->method == cpu_plan::nothing) return;
    const auto program = program_of<true>(j);
    const cpu::loop_tree<> loops(program, typename job_type::outputs{}, plan->reads, plan->marks_of_fill);
    const auto data = data_of(j, o);
    const erased_lookups lookups(data);
    const list_of<cpu::leaf_memory> leaves = leaves_of(o);
    run_plan(*plan, {loops, lookups, leaves});
  }
}

}  // namespace viewfuse::detail
