// Runs an exactly folded job box by box: reads each input to scratch memory, evaluates, and writes the results out.
#pragma once

#include <viewfuse/detail/cpu/kernels/box_evaluator.hpp>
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
  pipeline(span_of<const route> routes, const basic_cpu_plan<Demand>& plan, const loop_tree<>& program)
      : operands_(routes.first(routes.size() - 1)),
        fills_(routes[operands_.size()]),
        grid_(plan.grid),
        program_(program),
        chosen_(plan.choices) {
    const index_t outputs = program.roots().size();
    if (!program.only_moves) evaluator_.emplace(program, fills_, chosen_.set);
    readers_.reserve(operands_.size() - outputs);
    writers_.reserve(outputs);
    for (const route& r : operands_.first(outputs)) writers_.emplace_back(r, grid_.full, chosen_.streams);
    for (const route& r : operands_.after(outputs)) readers_.emplace_back(r, grid_.full, chosen_.set);
    for (const route& r : operands_.after(chosen_.streams ? outputs : 0)) {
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
      program_.only_moves ? move(b, following) : compute(b);
    }
    for (auto& w : writers_) w.finish();
  }

 private:
  using addresses = index<max_channels>;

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
    for (index_t c = program_.only_moves ? 1 : 0; c < operands_.size(); ++c) {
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
    if (copy == room) paint_fills(program_, operands_[1], b, copy);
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
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only a chain has none, and that is moved instead
    evaluator_->run(b, at.data(), ahead_, grid_.element_bytes / 2);
    for (index_t c = 0; c < outputs; ++c) {
      if (at[c] == scratch_[c]) writers_[c].write(b, at[c], ahead_);
    }
  }

  span_of<const route> operands_;
  const route& fills_;
  const box_grid<>& grid_;
  const loop_tree<>& program_;
  choices chosen_;

  list_of<reader<Demand>> readers_;
  list_of<box_writer<Demand>> writers_;
  std::optional<box_evaluator<Demand>> evaluator_;
  scratch_memory memory_;
  addresses scratch_{};  ///< room for a box of each operand
  addresses boxes_{};    ///< where the present box of each lies

  list_of<line_lister<Demand>> listers_;
  line_list<> lines_;
  lookahead ahead_;
  index_t elements_before_ = 1;
};

}  // namespace viewfuse::detail::cpu
