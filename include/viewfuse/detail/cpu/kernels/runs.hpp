// Runs a task straight from its locator, with no scratch memory: for small jobs, and for those with no exact fold.
#pragma once

#include <viewfuse/detail/cpu/kernels/column_table.hpp>
#include <viewfuse/detail/cpu/kernels/evaluate.hpp>
#include <viewfuse/detail/cpu/kernels/writer.hpp>
#include <viewfuse/detail/cpu/parallel.hpp>
#include <viewfuse/detail/cpu/plan/plan.hpp>

namespace viewfuse::detail::cpu {

template <class Task>
class run_walker {
  static constexpr std::size_t channels = Task::channel_count;

 public:
  run_walker(const Task& task, const cpu_plan& plan) : task_(task), plan_(plan) {}

  template <class Locator>
  void walk(const Locator& locator) const {
    const index_t across = ceil_div(plan_.column_axes.size, plan_.columns);
    const index_t count = across * ceil_div(plan_.row_axes.size, plan_.rows);
    parallel_ranges(count, plan_.choices.threads, [&](index_t first, index_t last) {
      writer<> out(plan_.choices.streams);
      for (index_t k = first; k < last; ++k) {
        walk_block(locator, k % across * plan_.columns, k / across * plan_.rows, out);
      }
      out.finish();
    });
  }

 private:
  /// A block's runs along its columns are located once, and serve all of its rows.
  template <class Locator>
  void walk_block(const Locator& locator, index_t column, index_t first_row, writer<>& out) const {
    const axis_group& a = plan_.column_axes;
    const axis_group& b = plan_.row_axes;
    const index_t end_column = lesser(a.size, column + plan_.columns);
    const index_t end_row = lesser(b.size, first_row + plan_.rows);
    const index<channels> origin = b.count > 0 ? locator.origin() : index<channels>{};
    while (column < end_column) {
      column_table<channels> columns;
      while (column < end_column && columns.has_room())
        column += columns.add(locate_run(locator, a, column), end_column - column);
      const auto locate_row = [&](index_t row) {
        place<channels> start = b.count > 0 ? locate_run(locator, b, lesser(row, end_row - 1)) : place<channels>{};
        for (std::size_t c = 0; c < channels; ++c) start.offset[c] -= origin[c];
        return start;
      };
      place<channels> next = locate_row(first_row);
      for (index_t row = first_row; row < end_row; ++row) {
        const place<channels> start = std::exchange(next, locate_row(row + 1));
        assign_runs(start, next, columns.runs(), out, row - first_row);
        assign_singles(start, columns);
      }
    }
  }

  void assign_singles(const place<channels> start, const column_table<channels>& columns) const {
    const loop_copy<Task> task = task_;
    const auto assign_all = [&](const auto& filled_at) {
      for (const single_column<channels>& c : columns.singles())
        task.assign(place<channels>{offsets(start, c), {}, filled_at(c)});
    };
    if ((start.filled | columns.singles_filled()) == 0) {
      assign_all([](const auto& /*column*/) { return fill_mask{0}; });
    } else {
      assign_all([&](const auto& column) { return start.filled | column.filled; });
    }
  }

  void assign_runs(const place<channels>& start, const place<channels>& next, span_of<const place<channels>> runs,
                   writer<>& out, std::size_t lane) const {
    const loop_copy<Task> task = task_;
    for (const place<channels>& run : runs) {
      const place<channels> own{offsets(start, run), run.slope, start.filled | run.filled, run.run};
      if (own.filled == 0 && is_dense(run)) {
        const bool has_rows = plan_.row_axes.count > 0;
        const place<channels>& coming = has_rows || &run + 1 == runs.end() ? run : (&run)[1];
        assign_dense(own.offset, run, offsets(next, coming), coming, out, lane);
      } else {
        for (index_t k = 0; k < own.run; ++k) task.assign(own, k);
      }
    }
  }

  static index<channels> offsets(const place<channels>& row, const auto& column) {
    index<channels> sum;
    for (std::size_t c = 0; c < channels; ++c) sum[c] = row.offset[c] + column.offset[c];
    return sum;
  }

  /// Whether a run is worth vectors, and every operand is contiguous along it.
  [[nodiscard]] bool is_dense(const place<channels>& run) const {
    bool dense = run.run >= evaluate_kernel<Task>::batch && !plan_.choices.overlaps;
    for (std::size_t c = 0; c < channels; ++c) dense &= run.slope[c] == Task::sizes[c] && run.slope[c] != 0;
    return dense;
  }

  /// Also prefetches the run to come: the same one in the next row, or the next one if there are no rows.
  void assign_dense(index<channels> at, const place<channels>& run, const index<channels>& coming_at,
                    const place<channels>& coming, [[maybe_unused]] writer<>& out,
                    [[maybe_unused]] std::size_t lane) const {
    index<channels, byte_range> lines{};
    index_t bytes = 0;
    for (std::size_t c = Task::outputs; c < channels && plan_.choices.prefetches; ++c) {
      const index_t first = task_.addresses[c] + coming_at[c];
      lines[c] = {first, first + coming.run * run.slope[c]};
      bytes += lines[c].end - first;
    }
    lookahead ahead({lines.data() + Task::outputs, Task::inputs}, bytes, run.run * run.slope[0]);
    for (std::size_t c = 0; c < channels; ++c) at[c] += task_.addresses[c];
    if constexpr (Task::only_moves) {
      out.write(lane, at[0], at[1], run.run * run.slope[0], ahead);
    } else {
      ahead.report(lesser(run.run * run.slope[0], lookahead::stride));
      erased_task(task_, plan_.choices.set).evaluate(at.data(), series{run.run, 1, 0});
    }
  }

  const Task& task_;
  const cpu_plan& plan_;
};

}  // namespace viewfuse::detail::cpu
