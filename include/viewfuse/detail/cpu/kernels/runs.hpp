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
  run_walker(const Task& task, const cpu_plan<channels>& plan) : task_(task), plan_(plan) {}

  template <class Locator>
  void walk(const Locator& locator) const {
    const index_t across = ceil_div(plan_.axes.a.size, plan_.columns);
    const index_t count = across * ceil_div(plan_.axes.b.size, plan_.rows);
    parallel_ranges(count, plan_.choices.threads, [&](index_t first, index_t last) {
      writer<> out(plan_.choices.streams);
      for (index_t k = first; k < last; ++k) {
        walk_block(locator, k % across * plan_.columns, k / across * plan_.rows, out);
      }
      out.finish();
    });
  }

 private:
  /// A block's runs along A are located once, and serve all of its rows.
  template <class Locator>
  void walk_block(const Locator& locator, index_t column, index_t first_row, writer<>& out) const {
    const auto& [a, b] = plan_.axes;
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
    if ((start.filled | columns.singles_filled()) == 0) {
      for (const single_column<channels>& c : columns.singles()) task.assign(offsets(start, c), 0);
    } else {
      for (const single_column<channels>& c : columns.singles())
        task.assign(offsets(start, c), start.filled | c.filled);
    }
  }

  void assign_runs(const place<channels>& start, const place<channels>& next, span_of<const piece<channels>> runs,
                   writer<>& out, std::size_t lane) const {
    const loop_copy<Task> task = task_;
    for (const piece<channels>& run : runs) {
      index<channels> offset = offsets(start, run);
      const fill_mask filled = start.filled | run.filled;
      if (filled == 0 && is_dense(run)) {
        const bool has_rows = plan_.axes.b.count > 0;
        const piece<channels>& coming = has_rows || &run + 1 == runs.end() ? run : (&run)[1];
        assign_dense(offset, run, offsets(next, coming), coming, out, lane);
        continue;
      }
      const index<channels> slope = run.slope;
      for (index_t left = run.end; left > 0; --left) {
        task.assign(offset, filled);
        for (std::size_t c = 0; c < channels; ++c) offset[c] += slope[c];
      }
    }
  }

  static index<channels> offsets(const place<channels>& row, const auto& column) {
    index<channels> sum;
    for (std::size_t c = 0; c < channels; ++c) sum[c] = row.offset[c] + column.offset[c];
    return sum;
  }

  /// Whether a run is worth vectors, and every operand is contiguous along it.
  [[nodiscard]] bool is_dense(const piece<channels>& run) const {
    bool dense = run.end >= evaluate_kernel<Task>::batch && !plan_.choices.overlaps;
    for (std::size_t c = 0; c < channels; ++c) dense &= run.slope[c] == task_.operands[c].size && run.slope[c] != 0;
    return dense;
  }

  /// Also prefetches the run to come: the same one in the next row, or the next one if there are no rows.
  void assign_dense(index<channels> at, const piece<channels>& run, const index<channels>& coming_at,
                    const piece<channels>& coming, [[maybe_unused]] writer<>& out,
                    [[maybe_unused]] std::size_t lane) const {
    index<channels, byte_range> lines{};
    index_t bytes = 0;
    for (std::size_t c = Task::outputs; c < channels && plan_.choices.prefetches; ++c) {
      const index_t first = task_.operands[c].address + coming_at[c];
      lines[c] = {first, first + coming.end * run.slope[c]};
      bytes += lines[c].end - first;
    }
    lookahead ahead({lines.data() + Task::outputs, Task::inputs}, bytes, run.end * run.slope[0]);
    for (std::size_t c = 0; c < channels; ++c) at[c] += task_.operands[c].address;
    if constexpr (Task::only_moves) {
      out.write(lane, at[0], at[1], run.end * run.slope[0], ahead);
    } else {
      ahead.report(lesser(run.end * run.slope[0], lookahead::stride));
      erased_task(task_, plan_.choices.set).evaluate(at.data(), series{run.end, 1, 0});
    }
  }

  const Task& task_;
  const cpu_plan<channels>& plan_;
};

}  // namespace viewfuse::detail::cpu
