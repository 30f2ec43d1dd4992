// From a job to a call on a backend: decides whether to plan at all, and how indices will be located.
#pragma once

#include <viewfuse/detail/lower/layout.hpp>

namespace viewfuse::detail {

/// Calls `use` on the locator that suits a job. Tracing is compiled only for trees that might need it.
template <class Job, class Use>
void with_locator(const Job& job, const layout<Job::channel_count>& l, const Use& use) {
  if constexpr (!fold<Job::channel_count>::template always_exact<Job>) {
    if (!l.folded.exact) return use(traced_locator<Job>{job, l.folded.locator.start});
  }
  use(l.folded.locator);
}

/// Calls `backend.by_elements(job, reason)` or `backend.planned(task, layout, with_locator)`. The backend may rearrange
/// the layout, and then calls `with_locator(f)` for `f(locator)`. The job must not be empty.
template <class Job, class Backend>
void dispatch(const Job& job, Backend&& backend) {
  if constexpr (!Job::plannable) {
    backend.by_elements(job, Job::rank == 0 ? "it is a single element"
                                            : "a rule takes plain integers, or the tree is too large to plan");
  } else {
    using task_type = decltype(make_task(job));
    if constexpr (greater(task_type::widest, sizeof(typename Job::result)) > max_planned_element) {
      backend.by_elements(job, "the elements are very wide");
    } else {
      if (size_of(job.shape()) < backend.min_planned_elements)
        return backend.by_elements(job, "it is too small to repay planning");
      const auto task = make_task(job);
      // Plans clamp hidden positions into their parent, which an empty one does not allow.
      if (task.has_empty_view) return backend.by_elements(job, "a part of it is empty");
      layout<Job::channel_count> l(job, task.operands);
      if (l.empty()) return;
      backend.planned(task, l, [&](const auto& use) { with_locator(job, l, use); });
    }
  }
}

}  // namespace viewfuse::detail
