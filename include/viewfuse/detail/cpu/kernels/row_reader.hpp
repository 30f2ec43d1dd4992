// One thread's way to the values of a job's program, a strip of a row at a time. Reads that lie densely are used where
// they are, and the others are gathered first.
#pragma once

#include <viewfuse/detail/cpu/kernels/evaluator.hpp>
#include <viewfuse/detail/cpu/kernels/located_rows.hpp>
#include <viewfuse/detail/cpu/kernels/lookahead.hpp>
#include <viewfuse/detail/cpu/kernels/recurring_copies.hpp>
#include <viewfuse/detail/cpu/kernels/strip_moves.hpp>

namespace viewfuse::detail::cpu {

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
  static constexpr index_t most_rows = located_rows<Demand>::capacity;

  row_reader(const row_plan<>& plan, const bound_job& job)
      : plan_(plan),
        rules_(plan.rules),
        leaves_(job.leaves),
        ahead_(job.ahead),
        finder_(plan.geometry, rules_.channels, job.lookups),
        lists_(plan.is_listed ? plan.strips : own_lists_),
        evaluator_(job.program, *this, rules_.set, rules_.capacity(), plan.same_in_each_row, plan.widest_band()),
        rows_(plan, finder_),
        copies_(plan) {}

  /// The repeats that make up some columns, which are a band or lie in one. They hold until the next call.
  span_of<const strip_repeat> use_columns(index_t first, index_t end) {
    if (columns_ == interval{first, end - 1}) return repeats_;
    columns_ = {first, end - 1};
    if (!plan_.is_listed)
      strip_cutter<>(plan_.geometry, rules_, finder_, plan_.repays_tables).cut(first, end, own_lists_);
    repeats_.clear();
    copies_.forget();
    for (const strip* s = &lists_.at(first); first < end; ++s) {
      for (index_t k = (first - s->first) / s->length; k < s->repeats && first < end; ++k, first += s->length)
        repeats_.push_back({s, k, first});
    }
    evaluator_.forget_kept_values(std::ssize(repeats_));
    return repeats_;
  }

  /// Locates some rows, which are then known by their numbers among these.
  void use_rows(index_t first, index_t count) { rows_.locate(first, count, leaves_); }

  /// Turns to one of the repeats in one of the rows.
  void turn_to(const strip_repeat& at, index_t row) {
    const strip& s = *at.shape;
    report(s.length);
    placements_ = &lists_.placements[s.first_placement];
    starts_ = rows_.starts_of(row);
    repeat_ = at.repeat;
    length_ = s.length;
    marks_of_row_ = rows_.marks_of(row);
    evaluator_.start({s.length,
                      s.everywhere | marks_of_row_,
                      s.somewhere | marks_of_row_,
                      lists_.marks.data() + s.first_mark,
                      s.varying,
                      at.column - columns_.low,
                      &at - repeats_.data(),
                      {lists_.runs.data() + s.first_run, s.run_count}});
  }

  /// The address of a root's values: `room`, or memory that lasts as long as these columns are in use.
  index_t values_of(int root, index_t room) { return evaluator_.values_of(root, room); }

  index_t one_or_all_of(int node, index_t room) { return evaluator_.one_or_all_of(node, room); }

  /// Whether a node is a read that lies densely in a repeat. Its address in any row then takes no turning to.
  [[nodiscard]] bool is_dense(const strip_repeat& at, int node) const {
    return node < std::ssize(plan_.reads.channels) && placement_of(at, node).how == placement::dense;
  }
  [[nodiscard]] VF_SIMD_INLINE index_t address_of_dense(const strip_repeat& at, index_t row, int read) const {
    const placement& p = placement_of(at, read);
    return rows_.starts_of(row)[rules_.outputs + read] + at.repeat * p.step + p.offset;
  }

  /// Paces the prefetches. `turn_to` does so itself.
  void report(index_t count) {
    if (ahead_ != nullptr) ahead_->report(count);
  }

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
      const leaf_memory& memory = leaf(rules_.outputs + read);
      const auto [place, is_made] = copies_.find(read, p.where, p.start - memory.address, length_, room);
      if (!is_made) p.gather(place, memory.span, rules_.set);
      return place;
    }
    assert(count == 1 && p.where.how == placement::uniform);
    if (p.size > 0) return p.start + p.where.offset;
    memory_at<index_t>(room) = p.start + p.where.offset;
    return room;
  }

 private:
  [[nodiscard]] VF_SIMD_INLINE const placement& placement_of(const strip_repeat& at, int read) const {
    return lists_.placements[at.shape->first_placement + rules_.outputs + read];
  }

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
  located_rows<Demand> rows_;
  recurring_copies<Demand> copies_;

  interval columns_{0, -1};
  list_of<strip_repeat> repeats_;

  // What it has turned to.
  const placement* placements_ = nullptr;
  const index_t* starts_ = nullptr;
  index_t repeat_ = 0;
  index_t length_ = 0;
  fill_mask marks_of_row_ = 0;
};

}  // namespace viewfuse::detail::cpu
