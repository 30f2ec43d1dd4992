// A row of accumulators, in two levels.
#pragma once

#include <viewfuse/detail/cpu/kernels/reduction_loops.hpp>
#include <viewfuse/detail/cpu/scratch.hpp>
#include <viewfuse/detail/reduce/partial.hpp>

namespace viewfuse::detail::cpu {

template <class = on_demand>
class running_totals {
 public:
  /// `loops` must outlive this.
  running_totals(const reduction_loops& loops, instruction_set set, index_t longest) : loops_(loops), set_(set) {
    const index_t bytes = staggered_room(longest * loops.accumulator_size);
    spare_ = memory_.reserve(3 * bytes);
    part_ = spare_ + bytes;
    total_ = part_ + bytes;
  }

  /// 0 once the totals have been taken.
  [[nodiscard]] index_t length() const { return length_; }
  void start(index_t length) { length_ = length; }

  /// Adds rows of terms. If they are the last, and there have been fewer than `terms_a_partial`, the totals may be
  /// left in their final `place`.
  void add(span_of<const term_row> rows, index_t place = 0) {
    if (place == 0) return add_to_part(loops_.add, rows);
    loops_.add(loops_.op, {terms_ == 0 ? 0 : part_, rows, place, length_}, set_);
    terms_ = length_ = 0;
  }

  /// Adds a row of accumulators.
  void merge(index_t accumulators) {
    const term_row row{accumulators};
    add_to_part(loops_.merge, {&row, 1});
  }

  /// Their address, which holds until more are added. Something must have been.
  index_t take() {
    if (terms_ > 0) carry();
    has_total_ = false;
    length_ = 0;
    return total_;
  }

 private:
  /// A loop may not write where it reads, so the buffers take turns.
  void apply(row_function loop, bool goes_on, span_of<const term_row> rows, index_t& totals) {
    loop(loops_.op, {goes_on ? totals : 0, rows, spare_, length_}, set_);
    std::swap(spare_, totals);
  }

  void add_to_part(row_function loop, span_of<const term_row> rows) {
    apply(loop, terms_ > 0, rows, part_);
    terms_ += rows.size();
    if (terms_ >= terms_a_partial) carry();
  }

  void carry() {
    const term_row part{part_};
    has_total_ ? apply(loops_.merge, true, {&part, 1}, total_) : std::swap(total_, part_);
    has_total_ = true;
    terms_ = 0;
  }

  const reduction_loops& loops_;
  instruction_set set_;
  scratch_memory memory_;
  index_t spare_ = 0;
  index_t part_ = 0;
  index_t total_ = 0;
  index_t length_ = 0;
  index_t terms_ = 0;  ///< in the part
  bool has_total_ = false;
};

}  // namespace viewfuse::detail::cpu
