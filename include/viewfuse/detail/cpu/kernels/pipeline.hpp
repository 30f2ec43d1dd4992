// Runs an exactly folded task box by box: reads each input to scratch memory, evaluates, and writes the results out.
// Nothing here depends on the task's type.
#pragma once

#include <viewfuse/detail/cpu/kernels/fills.hpp>
#include <viewfuse/detail/cpu/kernels/reader.hpp>
#include <viewfuse/detail/cpu/kernels/writer.hpp>
#include <viewfuse/detail/cpu/plan/plan.hpp>
#include <viewfuse/detail/cpu/scratch.hpp>

namespace viewfuse::detail::cpu {

/// One thread's share of a job.
template <class Demand = on_demand>
class pipeline {
 public:
  /// `routes` are the plan's, moved to the job's memory.
  pipeline(span_of<const route> routes, const cpu_plan& plan, const erased_task& task)
      : operands_(routes.first(routes.size() - 1)),
        fills_(routes[operands_.size()]),
        route_of_(plan.route_of),
        grid_(plan.grid),
        task_(task),
        chosen_(plan.choices) {
    readers_.reserve(operands_.size() - task.outputs);
    writers_.reserve(task.outputs);
    for (const route& r : operands_.first(task.outputs)) writers_.emplace_back(r, grid_.full, chosen_.streams);
    for (const route& r : operands_.after(task.outputs)) readers_.emplace_back(r, grid_.full, chosen_.set);
    for (const route& r : operands_.after(chosen_.streams ? task.outputs : 0)) {
      if (chosen_.prefetches && !r.counts() && !trails_another(r)) listers_.emplace_back(r, grid_.full);
    }
    allocate_scratch();
  }

  void run(index_t first_box, index_t end_box) {
    box next = grid_[first_box];
    for (index_t k = first_box + 1; k <= end_box; ++k) {
      const box b = next;
      grid_.advance(next);
      const box* const following = k < end_box ? &next : nullptr;
      look_ahead(b, following);
      task_.only_moves ? move(b, following) : compute(b);
    }
    for (auto& w : writers_) w.finish();
  }

 private:
  using addresses = index<max_channels>;
  static constexpr index_t elements_a_report = 512;

  [[nodiscard]] index_t elements_in(const box& b) const { return b.size(fills_.destination_order()); }

  /// Whether an operand finds its lines in cache, because one with the same strides runs just ahead, as in a stencil.
  [[nodiscard]] bool trails_another(const route& r) const {
    constexpr index_t near = 4 << 20;
    for (const route& other : operands_.after(writers_.size())) {
      const index_t lead = other.centre() - r.centre();
      if (other.slope == r.slope && lead < near && (lead > 0 || (lead == 0 && &other > &r))) return true;
    }
    return false;
  }

  void allocate_scratch() {
    const index_t elements = elements_in(grid_.full);
    index_t total = 0;
    for (index_t c = task_.only_moves ? 1 : 0; c < operands_.size(); ++c) {
      const index_t overrun = c < std::ssize(writers_) ? 0 : readers_[c - writers_.size()].overrun(grid_.full);
      scratch_[c] = total;
      total += round_up(elements * operands_[c].element_size() + overrun, cache_line);
    }
    const index_t start = memory_.reserve(total);
    for (index_t c = 0; c < operands_.size(); ++c) scratch_[c] += start;
  }

  /// Spreads the prefetches for `next` over the work on `b`, judging its amount by the box before.
  void look_ahead(const box& b, const box* next) {
    if (listers_.empty()) return;
    const index_t elements = elements_in(b);
    const index_t work = ahead_.reported() * elements / std::exchange(elements_before_, elements);
    lines_.clear();
    for (line_lister<>& lister : listers_) {
      if (next != nullptr) lister.list(*next, lines_);
    }
    ahead_ = lookahead(lines_.ranges(), lines_.bytes(), work);
  }

  /// The address of an output's box, if results can be made right there, or 0.
  [[nodiscard]] index_t direct_address(index_t output, const box& b) const {
    return chosen_.streams || chosen_.overlaps ? 0 : operands_[output].dense_address(b);
  }

  /// The same for a reader, which overruns. That is harmless only where the next box is about to be written.
  [[nodiscard]] index_t direct_address(const box& b, const box& next) const {
    const index_t size = operands_[0].memory.size;
    const index_t address = direct_address(0, b);
    const bool follows = address != 0 && direct_address(0, next) == address + size * elements_in(b);
    return follows && size * elements_in(next) >= readers_[0].overrun(b) ? address : 0;
  }

  void move(const box& b, const box* next) {
    const index_t direct = next == nullptr ? 0 : direct_address(b, *next);
    const index_t room = direct != 0 ? direct : scratch_[1];
    const index_t copy = readers_[0].read(b, room, ahead_);
    if (copy == room) paint_fills(task_, operands_[1], b, copy);
    if (copy != direct) writers_[0].write(b, copy, ahead_);
  }

  void compute(const box& b) {
    const index_t outputs = std::ssize(writers_);
    addresses& at = boxes_;
    for (index_t c = 0; c < outputs; ++c) {
      const index_t direct = direct_address(c, b);
      at[c] = direct != 0 ? direct : scratch_[c];
    }
    for (index_t c = outputs; c < operands_.size(); ++c) at[c] = readers_[c - outputs].read(b, scratch_[c], ahead_);
    evaluate(b, at);
    for (index_t c = 0; c < outputs; ++c) {
      if (at[c] == scratch_[c]) writers_[c].write(b, at[c], ahead_);
    }
  }

  /// In the longest series of elements that have the same fills. If fills alternate along a narrow axis, as when
  /// colour planes are stacked, each position in that pattern has series of its own.
  void evaluate(const box& b, const addresses& at) {
    constexpr index_t narrow = 8;
    const axis_order axes = fills_.destination_order();
    int axis = fills_.next_filled_axis(b, 0);
    const bool alternates = axis + 1 < fills_.rank && b.size(axes.first(axis + 1)) <= narrow;
    const span_of<const spot> pattern = list_spots(fills_, b, axes.first(alternates ? axis + 1 : 0), pattern_);
    if (alternates) axis = fills_.next_filled_axis(b, axis + 1);
    const index_t period = pattern.size();
    const index_t cell = b.size(axes.first(axis));
    equally_filled_.update(fills_, b, axes.after(axis));
    for (const stretch& s : equally_filled_.items()) {
      for (index_t k = 0; k < period; ++k) {
        evaluate(at, s.position * cell + k, series{s.count * (cell / period), period, s.filled | pattern[k].filled});
      }
    }
  }

  void evaluate(const addresses& at, index_t first, series left) {
    while (left.count > 0) {
      const series part{listers_.empty() ? left.count : lesser(left.count, elements_a_report), left.step, left.filled};
      addresses from;
      for (index_t c = 0; c < route_of_.size(); ++c)
        from[c] = at[route_of_[c]] + first * operands_[route_of_[c]].element_size();
      ahead_.report(part.count * grid_.element_bytes / 2);
      task_.evaluate(from.data(), part);
      first += part.count * part.step;
      left.count -= part.count;
    }
  }

  span_of<const route> operands_;
  const route& fills_;
  span_of<const int> route_of_;  ///< each channel
  const box_grid<>& grid_;
  erased_task task_;
  choices chosen_;

  list_of<reader<Demand>> readers_;
  list_of<box_writer<Demand>> writers_;
  stretch_list<> equally_filled_;
  table<spot> pattern_;
  scratch_memory memory_;
  addresses scratch_{};  ///< room for a box of each operand
  addresses boxes_{};    ///< where the present box of each lies

  list_of<line_lister<Demand>> listers_;
  line_list<> lines_;
  lookahead ahead_;
  index_t elements_before_ = 1;
};

}  // namespace viewfuse::detail::cpu
