// The kernel for reductions of few terms. Each thread has some outputs of its own, and steps through their terms.
#pragma once

#include <viewfuse/detail/gpu/kernels/thread.hpp>
#include <viewfuse/detail/gpu/plan/reduction_plan.hpp>

namespace viewfuse::detail {

/// Their loads are in flight together.
template <class Task>
inline constexpr int outputs_a_thread = static_cast<int>(
    clamped(12 / greater<std::size_t>(Task::inputs, 1), 1, sizeof(typename Task::result) <= 16 ? 4 : 1));

template <class Target>
struct threadwise_pass {
  reduction_axes axes;
  output_spread spread;
  Target target;
};

template <class Task, class Locator, class Target>
struct threadwise_kernel {
  static constexpr int min_blocks = reduction_blocks<Task>;

  __device__ __forceinline__ static void run(const Task& task, const Locator& locator,
                                             const threadwise_pass<Target>& pass, std::byte* /*shared*/) {
    const reduction_axes& axes = pass.axes;
    const output_spread spread = pass.spread;
    const Target& target = pass.target;
    using accumulator = typename Target::accumulator;
    using running = typename Target::short_accumulator;
    constexpr int count = outputs_a_thread<Task>;
    constexpr std::size_t channels = Task::channel_count;
    const int first = static_cast<int>(blockIdx.x) * block_threads + thread_number();
    if (first >= spread.threads) return;
    const auto exists = [&](int k) { return first + k * spread.threads < static_cast<int>(axes.kept.size); };
    index<count, place<channels>> own;
    VF_UNROLL
    for (int k = 0; k < count; ++k) {
      if (k == 0 || (spread.positions == 0 && exists(k))) {
        own[k] = locator.locate(axes.kept, first + k * spread.threads);
      } else {
        own[k] = own[0];
        const index<channels>& slopes = locator.pieces[axes.kept.axes[axes.kept.count - 1].first_piece].slope;
        VF_UNROLL
        for (std::size_t c = 0; c < channels; ++c)
          own[k].offset[c] += exists(k) ? slopes[c] * (k * spread.positions) : 0;
      }
      if constexpr (decltype(task.program)::fills == 0) own[k].filled = 0;
    }
    wait_for_previous_kernel();

    // The reduced axes are one piece each, and come first among the pieces.
    index<channels> term{};
    for (int axis = 0; axis < axes.reduced.count; ++axis) {
      VF_UNROLL
      for (std::size_t c = 0; c < channels; ++c) term[c] += locator.pieces[axis].offset[c];
    }
    const auto move = [&](int axis, int by) {
      VF_UNROLL
      for (std::size_t c = Task::outputs; c < channels; ++c) term[c] += by * locator.pieces[axis].slope[c];
    };
    index<count, bytes_of<running>> totals;
    const auto add_next = [&](auto is_first) {
      index<count, typename Task::values> loaded;
      VF_UNROLL
      for (int k = 0; k < count; ++k)
        loaded[k] = task.load_along(place<channels>{own[k].offset, term, own[k].filled}, 1);
      VF_UNROLL
      for (int k = 0; k < count; ++k) {
        const auto value = converted<running>(task.evaluate(loaded[k], own[k].filled));
        if constexpr (decltype(is_first)::value) {
          totals[k] = pun<bytes_of<running>>(value);
        } else {
          totals[k] =
              pun<bytes_of<running>>(running(call<typename Task::where>(target.op, pun<running>(totals[k]), value)));
        }
      }
      move(0, 1);
    };

    index<most_threadwise_axes, int> extents;
    VF_UNROLL
    for (int axis = 0; axis < most_threadwise_axes; ++axis)
      extents[axis] = axis < axes.reduced.count ? static_cast<int>(locator.pieces[axis].end) : 1;
    add_next(std::true_type{});
    for (int plane = 0, column = 1; plane < extents[2]; ++plane) {
      for (int row = 0; row < extents[1]; ++row, column = 0) {
        VF_UNROLL_BY(2)
        for (; column < extents[0]; ++column) add_next(std::false_type{});
        move(0, -extents[0]);
        move(1, 1);
      }
      move(1, -extents[1]);
      move(2, 1);
    }

    VF_UNROLL
    for (int k = 0; k < count; ++k) {
      if (exists(k)) target.store(own[k].offset[0], 0, converted<accumulator>(pun<running>(totals[k])));
    }
  }
};

inline namespace VF_BUILD {

/// @pre the plan is threadwise
template <class Task, class Locator, class Target, class Launcher>
void run_threadwise(const Task& task, const Locator& locator, const gpu_reduction_plan& plan, const Target& target,
                    const Launcher& launcher) {
  const output_spread spread = plan.spread_for(outputs_a_thread<Task>);
  launcher.template start<threadwise_kernel<Task, Locator, Target>>(
      ceil_div(spread.threads, block_threads), 0, task, locator, threadwise_pass<Target>{plan.axes, spread, target});
}

}  // namespace VF_BUILD
}  // namespace viewfuse::detail
