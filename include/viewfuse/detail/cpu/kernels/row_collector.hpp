// One thread's share of a job that goes row by row.
#pragma once

#include <viewfuse/detail/cpu/kernels/row_reader.hpp>
#include <viewfuse/detail/cpu/kernels/writer.hpp>

namespace viewfuse::detail::cpu {

template <class Demand = on_demand>
class row_collector {
 public:
  row_collector(const row_plan<>& plan, const bound_job& job, const choices& chosen)
      : reader_(plan, job),
        roots_(job.program.roots()),
        chosen_(chosen),
        out_(chosen.streams),
        results_(roots_.size()) {
    index_t widest = 0;
    for (const int root : roots_) widest = greater(widest, job.program.nodes[root].size);
    buffer_bytes_ = round_up(widest * plan.rules.capacity(), cache_line);
    buffers_ = memory_.reserve(buffer_bytes_ * roots_.size());
  }

  /// The columns must lie in one band.
  void run(const patch& area) {
    const span_of<const strip_repeat> repeats = reader_.use_columns(area.first_column, area.end_column);
    for (index_t first = area.first_row; first < area.end_row; first += reader_.most_rows) {
      const index_t rows = lesser(reader_.most_rows, area.end_row - first);
      reader_.use_rows(first, rows);
      for (index_t row = 0; row < rows; ++row) {
        for (const strip_repeat& at : repeats) {
          reader_.turn_to(at, row);
          // In place, one output may be another's input.
          for (index_t k = 0; k < roots_.size(); ++k) results_[k] = evaluate(k);
          for (index_t k = 0; k < roots_.size(); ++k) write(k);
        }
      }
    }
  }

  /// Must follow the last `run`.
  void finish() { out_.finish(); }

 private:
  /// The address of an output's results, or 0 if nothing is left to write.
  VF_SIMD_INLINE index_t evaluate(index_t output) {
    const strip_place<> to = reader_.place_of(output);
    if (reader_.row_hides(output) || to.where.stretch_count == 0) return 0;
    const bool is_direct = to.where.how == placement::dense && !chosen_.streams && !chosen_.overlaps;
    const index_t room = is_direct ? to.start + to.where.offset : buffers_ + output * buffer_bytes_;
    const index_t values = reader_.values_of(roots_[output], room);
    if (!is_direct && !chosen_.overlaps) return values;
    if (values != room) copy_bytes(room, values, to.length * to.size);
    return is_direct ? 0 : room;
  }

  VF_SIMD_INLINE void write(index_t output) {
    if (results_[output] == 0) return;
    const strip_place<> to = reader_.place_of(output);
    if (to.where.how != placement::dense) return to.scatter(results_[output]);
    lookahead none;
    out_.write(output, to.start + to.where.offset, results_[output], to.length * to.size, none);
  }

  row_reader<Demand> reader_;
  span_of<const int> roots_;
  choices chosen_;
  writer<> out_;
  list_of<index_t> results_;
  scratch_memory memory_;
  index_t buffers_ = 0;
  index_t buffer_bytes_ = 0;
};

}  // namespace viewfuse::detail::cpu
