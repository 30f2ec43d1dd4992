// Runs a job on the CPU.
#pragma once

#include <viewfuse/detail/cpu/kernels/pipeline.hpp>
#include <viewfuse/detail/cpu/kernels/runs.hpp>
#include <viewfuse/detail/lower/dispatch.hpp>

namespace viewfuse::detail {

template <std::size_t C>
void run_boxes(const layout<C>& l, const cpu_plan<C>& plan, const cpu::erased_task& task,
               const cpu::settings& settings) {
  std::vector<cpu::route> routes;
  routes.reserve(C);
  for (std::size_t c = 0; c < C; ++c) routes.emplace_back(l, plan.axes.a, c);
  const cpu::route fills(l, plan.axes.a, C);
  const cpu::box_grid<> grid(routes, settings);
  parallel_ranges(grid.count(), plan.choices.threads, [&](index_t first, index_t last) {
    cpu::pipeline<>(routes, static_cast<index_t>(l.outputs), fills, grid, task, plan.choices).run(first, last);
  });
}

struct cpu_backend {
  index_t min_planned_elements = 64;
  cpu::settings settings{};

  template <class Job>
  void by_elements(const Job& j, const char* /*reason*/) const {
    constexpr index_t share = 1 << 13;
    const index_t size = size_of(j.shape());
    parallel_for(ceil_div(size, share), size >= settings.min_threaded_elements, [&](index_t part) {
      index<Job::rank> i{};
      index_t flat = part * share;
      for (int k = int{Job::rank} - 1; k >= 0; flat /= j.shape()[k--]) i[k] = flat % j.shape()[k];
      for (index_t left = lesser(share, size - part * share); left > 0; --left) {
        j.assign(i);
        for (int k = int{Job::rank} - 1; k >= 0 && ++i[k] == j.shape()[k]; --k) i[k] = 0;
      }
    });
  }

  template <class Task, class WithLocator>
  void planned(const Task& task, layout<Task::channel_count>& l, const WithLocator& with_locator) const {
    const cpu_plan<Task::channel_count> plan(l, settings);
    if (plan.boxed) return run_boxes(l, plan, cpu::erased_task(task, settings.set), settings);
    with_locator([&](const auto& locator) { cpu::run_walker<Task>(task, plan).walk(locator); });
  }
};

template <class Destination, class Source>
void execute(const job<host, Destination, Source>& j, bool /*in_place*/, stream /*on*/) {
  dispatch(j, cpu_backend{});
}

}  // namespace viewfuse::detail
