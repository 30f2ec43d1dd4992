// Runs a job on the CPU.
#pragma once

#include <viewfuse/cpu/parallel.hpp>
#include <viewfuse/plan/dispatch.hpp>

namespace viewfuse::detail {

/// Long runs are walked in the destination's order; anything else in cache blocks, through tables of offsets.
template <std::size_t C>
struct cpu_plan {
  static constexpr int block_side = 64;
  static constexpr index_t elements_a_share = 1 << 15;

  split axes;  ///< B is empty for runs
  const char* reason = "every operand is contiguous in long runs";

  explicit cpu_plan(layout<C>& l) {
    layout<C> joined = l;
    axes.a = joined.join_axes();
    bool streams = joined.folded.mean_run(axes.a.axes[0]) >= 16;
    for (std::size_t c = 0; c < C; ++c) streams &= magnitude(joined.slope(axes.a.axes[0], c)) <= 32;
    index_t columns = 1;
    for (int count = 1; !streams && count < l.axes.count; ++count) {
      columns *= l.axes.axes[count - 1].extent.divisor();
      if (!l.can_split(count) || (columns < block_side / 2 && count + 1 < l.axes.count)) continue;
      axes = l.split_after(count, l.lead());
      reason = "an operand is not contiguous along the destination's fastest axis";
      return;
    }
    if (!streams) reason = "the axes cannot be split into columns and rows";
    l = joined;
  }

  [[nodiscard]] bool blocked() const { return axes.b.count > 0; }
  [[nodiscard]] std::string describe() const {
    return blocked() ? text("cache blocks of ", block_side, " by ", block_side) : "runs";
  }
};

struct cpu_backend {
  static constexpr index_t min_threaded_elements = 1 << 16;
  index_t min_planned_elements = 64;

  template <class Job>
  void by_elements(const Job& j, const char* /*reason*/) const {
    constexpr index_t share = 1 << 13;
    const index_t size = size_of(j.shape());
    parallel_for(ceil_div(size, share), size >= min_threaded_elements, [&](index_t part) {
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
    const cpu_plan<Task::channel_count> plan(l);
    with_locator([&](const auto& locator) {
      plan.blocked() ? blocks(task, locator, plan.axes) : runs(task, locator, plan.axes.a);
    });
  }

  template <class Task, class Locator>
  static void runs(const Task& task, const Locator& locator, const axis_group& axes) {
    constexpr index_t share = cpu_plan<Task::channel_count>::elements_a_share;
    parallel_for(ceil_div(axes.size, share), axes.size >= min_threaded_elements, [&](index_t part) {
      const index_t end = lesser(axes.size, (part + 1) * share);
      for (index_t flat = part * share; flat < end;) {
        auto found = locator.template locate<true>(axes, flat);
        for (const index_t stop = flat + lesser(found.run, end - flat); flat < stop; ++flat) {
          task.assign(found.offset, found.filled);
          for (std::size_t c = 0; c < Task::channel_count; ++c) found.offset[c] += found.slope[c];
        }
      }
    });
  }

  template <class Task, class Locator>
  static void blocks(const Task& task, const Locator& locator, const split& axes) {
    constexpr std::size_t channels = Task::channel_count;
    constexpr int side = cpu_plan<channels>::block_side;
    const index_t across = ceil_div(axes.a.size, side);
    const auto origin = locator.origin();
    parallel_for(across * ceil_div(axes.b.size, side), axes.a.size * axes.b.size >= min_threaded_elements,
                 [&](index_t block) {
                   const index_t first_column = block % across * side;
                   const index_t first_row = block / across * side;
                   const index_t columns = lesser<index_t>(side, axes.a.size - first_column);
                   index<side, place<channels>> table;
                   for (index_t k = 0; k < columns; ++k) table[k] = locator.locate(axes.a, first_column + k);
                   for (index_t row = first_row; row < lesser(first_row + side, axes.b.size); ++row) {
                     const auto start = locator.locate(axes.b, row);
                     for (index_t k = 0; k < columns; ++k) {
                       index<channels> offset;
                       for (std::size_t c = 0; c < channels; ++c)
                         offset[c] = start.offset[c] - origin[c] + table[k].offset[c];
                       task.assign(offset, start.filled | table[k].filled);
                     }
                   }
                 });
  }
};

template <class Destination, class Source>
void execute(const job<host, Destination, Source>& j, bool /*in_place*/, stream /*on*/) {
  dispatch(j, cpu_backend{});
}

}  // namespace viewfuse::detail
