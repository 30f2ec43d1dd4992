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
  void add(span_of<const index_t> rows, index_t place = 0) {
    constexpr index_t widest = 4;
    const bool unrolls = loops_.add_four.run != nullptr;
    for (index_t count = 0; rows.size() > 0; rows = rows.after(count)) {
      const bool starts = terms_ == 0;
      count = 1;
      if (unrolls && starts && rows.size() > 1) count = (rows.size() - 2) % widest + 2;
      if (unrolls && !starts && rows.size() >= widest) count = widest;
      index<widest + 1> operands{part_};
      for (index_t k = 0; k < count; ++k) operands[starts ? k : k + 1] = rows[k];
      const bound_loop& loop = starts ? loops_.start[count - 1] : count == 1 ? loops_.add_one : loops_.add_four;
      if (place != 0 && count == rows.size()) {
        loop.run(loop.part, operands.data(), place, length_, set_);
        terms_ = length_ = 0;
        return;
      }
      apply(loop, operands.data(), part_);
      note_terms(count);
    }
  }

  /// Adds a row of accumulators.
  void merge(index_t row) {
    if (terms_ == 0) {
      copy_bytes(part_, row, length_ * loops_.accumulator_size);
    } else {
      apply(loops_.merge, index<2>{part_, row}.data(), part_);
    }
    note_terms(1);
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
  void apply(const bound_loop& loop, const index_t* operands, index_t& into) {
    loop.run(loop.part, operands, spare_, length_, set_);
    std::swap(spare_, into);
  }

  void note_terms(index_t count) {
    terms_ += count;
    if (terms_ >= terms_a_partial) carry();
  }

  void carry() {
    has_total_ ? apply(loops_.merge, index<2>{total_, part_}.data(), total_) : std::swap(total_, part_);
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
