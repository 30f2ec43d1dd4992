// From a plan to the start of its kernel. The GPU and the tests' emulator differ only in how they start one.
#pragma once

#include <viewfuse/detail/gpu/kernels/grid_kernel.hpp>
#include <viewfuse/detail/gpu/kernels/runs_kernel.hpp>
#include <viewfuse/detail/gpu/kernels/slab_kernel.hpp>
#include <viewfuse/detail/gpu/kernels/tile_kernel.hpp>
#include <viewfuse/detail/gpu/kernels/walk_kernel.hpp>
#include <viewfuse/detail/gpu/plan/gpu_plan.hpp>

namespace viewfuse::detail::inline VF_BUILD {

template <class Job>
walk_locator<Job::channel_count, data_for<Job>> walk_locator_of(const Job& j, const outline& o, const gpu_plan& plan) {
  return {plan.locator.as<walk_table<Job::channel_count>>(), data_of(j, o)};
}

/// Calls `launcher.start<Kernel>(blocks, shared_bytes, task, locator, plan)`, unless there is nothing to do.
/// @pre the plan is for this job, and not by elements
template <class Job, class Launcher>
void run_plan(const Job& j, const outline& o, const gpu_plan& plan, const Launcher& launcher) {
  assert(plan.method != gpu_plan::elements);
  using kernels = gpu_kernels_for<Job>;
  using task_type = typename kernels::task;
  if (plan.method == gpu_plan::nothing) return;
  const task_type task = make_task(j, o, plan.bindings);

  if constexpr (kernels::tiles_and_runs) {
    if (plan.method == gpu_plan::runs) {
      using kernel = runs_kernel<task_type>;
      return launcher.template start<kernel>(plan.run.blocks, kernel::shared_bytes, task,
                                             plan.locator.as<unary_locator>(), plan.run);
    }
    if (plan.method == gpu_plan::tiles) {
      return with_locator<unary_locator>(j, o, plan.locator, [&]<class Locator>(const Locator& locator) {
        launcher.template start<tile_kernel<task_type, Locator>>(plan.tile.tiles(), plan.tile.shared.bytes, task,
                                                                 locator, plan.tile);
      });
    }
  }
  if constexpr (kernels::grids) {
    if (plan.method == gpu_plan::grids) {
      using kernel = grid_kernel<task_type, (Job::fills > 0)>;
      grid_plan grid = plan.grid;
      grid.has_tables = kernel::fits_in_tables(task, grid);
      return launcher.template start<kernel>(grid.blocks(), kernel::shared_bytes, task, walk_locator_of(j, o, plan),
                                             grid);
    }
  }
  if constexpr (kernels::slabs) {
    if (plan.method == gpu_plan::slabs) {
      return launcher.template start<slab_kernel<task_type, (Job::fills > 0)>>(
          plan.slab.blocks, plan.slab.shared_bytes, task, plan.locator.as<slab_table<Job::channel_count>>(), plan.slab);
    }
  }
  if constexpr (kernels::walks) {
    using kernel = walk_kernel<task_type, data_for<Job>, task_type::only_moves || (Job::fills > 0)>;
    launcher.template start<kernel>(plan.walk.blocks(), plan.walk.shared_bytes, task, walk_locator_of(j, o, plan),
                                    plan.walk);
  }
}

}  // namespace viewfuse::detail::inline VF_BUILD
