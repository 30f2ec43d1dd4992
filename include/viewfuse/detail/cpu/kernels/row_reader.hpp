// One thread's way to the values of a job's program, a strip of a row at a time. Reads that lie densely are used where
// they are, and the others are gathered first.
#pragma once

#include <viewfuse/detail/cpu/kernels/evaluator.hpp>
#include <viewfuse/detail/cpu/kernels/lookahead.hpp>
#include <viewfuse/detail/cpu/kernels/strip_moves.hpp>
#include <viewfuse/detail/cpu/plan/row_plan.hpp>

namespace viewfuse::detail::cpu {

/// Where a channel's leaf lies in one call.
struct leaf_memory {
  index_t address;  ///< of element 0
  byte_range span;  ///< no byte outside this may be touched
};

/// What a plan lacks to be run. It points to things that must outlive it.
struct bound_job {
  const loop_tree<>& program;
  const erased_lookups& lookups;
  span_of<const leaf_memory> leaves;  ///< of each channel
  lookahead* ahead = nullptr;         ///< is told of each element that is evaluated
};

/// One repeat of a strip.
struct strip_repeat {
  const strip* shape;
  index_t repeat;
  index_t column;
};

template <class Demand = on_demand>
class row_reader {
 public:
  static constexpr index_t most_rows = 16;  ///< that are located at once

  row_reader(const row_plan<>& plan, const bound_job& job)
      : plan_(plan),
        rules_(plan.rules),
        leaves_(job.leaves),
        ahead_(job.ahead),
        finder_(plan.geometry, rules_.channels, job.lookups),
        lists_(plan.is_listed ? plan.strips : own_lists_),
        evaluator_(job.program, *this, rules_.set, rules_.capacity(), plan.same_in_each_row, plan.widest_band()),
        origin_(finder_.locate({}, 0).lines),
        row_starts_(lesser(most_rows, plan.row_count) * rules_.channels.size()) {}

  /// The repeats that make up some columns, which are a band or lie in one. They hold until the next call.
  span_of<const strip_repeat> use_columns(index_t first, index_t end) {
    if (columns_ == interval{first, end - 1}) return repeats_;
    columns_ = {first, end - 1};
    if (!plan_.is_listed)
      strip_cutter<>(plan_.geometry, rules_, finder_, plan_.repays_tables).cut(first, end, own_lists_);
    repeats_.clear();
    for (const strip* s = &lists_.at(first); first < end; ++s) {
      for (index_t k = (first - s->first) / s->length; k < s->repeats && first < end; ++k, first += s->length)
        repeats_.push_back({s, k, first});
    }
    evaluator_.forget_kept_values(std::ssize(repeats_));
    return repeats_;
  }

  /// Locates some rows, which are then known by their numbers among these.
  void use_rows(index_t first, index_t count) {
    assert(count <= most_rows);
    const index_t channels = std::ssize(rules_.channels);
    for (index_t done = 0; done < count;) {
      const piece& run = finder_.locate(plan_.rows, first + done);
      const index_t length = lesser(run.length, count - done);
      for (index_t k = 0; k < channels; ++k) {
        const line starts{leaf(k).address + run.lines[k].value - origin_[k].value, run.lines[k].slope};
        for (index_t r = 0; r < length; ++r) row_starts_[(done + r) * channels + k] = starts.after(r);
      }
      for (const index_t end = done + length; done < end; ++done) row_marks_[done] = run.filled;
    }
  }

  /// Turns to one of the repeats in one of the rows.
  void turn_to(const strip_repeat& at, index_t row) {
    const strip& s = *at.shape;
    if (ahead_ != nullptr) ahead_->report(s.length);
    placements_ = &lists_.placements[s.first_placement];
    starts_ = &row_starts_[row * rules_.channels.size()];
    repeat_ = at.repeat;
    length_ = s.length;
    marks_of_row_ = row_marks_[row];
    evaluator_.start({s.length, s.everywhere | marks_of_row_, s.somewhere | marks_of_row_,
                      lists_.marks.data() + s.first_mark, s.varying, at.column - columns_.low, &at - repeats_.data()});
  }

  /// The address of a root's values: `room`, or memory that lasts as long as these columns are in use.
  index_t values_of(int root, index_t room) { return evaluator_.values_of(root, room); }

  /// Of a followed channel: an output, or after those a read.
  [[nodiscard]] VF_SIMD_INLINE strip_place<> place_of(index_t k) const {
    return {lists_, placements_[k], start_of(k), plan_.geometry.operands[rules_.channels[k]].size, length_};
  }
  [[nodiscard]] bool row_hides(index_t output) const { return (marks_of_row_ & plan_.geometry.guards[output]) != 0; }

  // For the evaluator.

  [[nodiscard]] VF_SIMD_INLINE index_t in_place(index_t read) const {
    const index_t k = rules_.outputs + read;
    const placement& p = placements_[k];
    if (p.how > placement::nearly_dense) return 0;
    const index_t address = start_of(k) + p.offset;
    if (p.how == placement::dense) return address;
    return leaf(k).span.holds({address, address + length_ * plan_.reads.sizes[read]}) ? address : 0;
  }

  index_t copy(index_t read, index_t count, index_t room) {
    const strip_place<> p = place_of(rules_.outputs + read);
    if (count == length_) {
      p.gather(room, leaf(rules_.outputs + read).span, rules_.set);
      return room;
    }
    assert(count == 1 && p.where.how == placement::uniform);
    if (p.size > 0) return p.start + p.where.offset;
    memory_at<index_t>(room) = p.start + p.where.offset;
    return room;
  }

 private:
  [[nodiscard]] const leaf_memory& leaf(index_t k) const { return leaves_[rules_.channels[k]]; }
  [[nodiscard]] VF_SIMD_INLINE index_t start_of(index_t k) const { return starts_[k] + repeat_ * placements_[k].step; }

  const row_plan<>& plan_;
  const strip_rules& rules_;
  span_of<const leaf_memory> leaves_;
  lookahead* ahead_;
  run_finder<> finder_;
  strip_list<> own_lists_;
  const strip_list<>& lists_;
  evaluator<row_reader> evaluator_;
  list_of<line> origin_;

  interval columns_{0, -1};
  list_of<strip_repeat> repeats_;
  list_of<index_t> row_starts_;  ///< of each row, in each channel
  index<most_rows, fill_mask> row_marks_{};

  // What it has turned to.
  const placement* placements_ = nullptr;
  const index_t* starts_ = nullptr;
  index_t repeat_ = 0;
  index_t length_ = 0;
  fill_mask marks_of_row_ = 0;
};

}  // namespace viewfuse::detail::cpu
