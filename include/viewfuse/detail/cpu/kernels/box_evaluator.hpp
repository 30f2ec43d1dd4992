// Runs a program over dense copies of a box.
#pragma once

#include <viewfuse/detail/cpu/kernels/evaluator.hpp>
#include <viewfuse/detail/cpu/kernels/lookahead.hpp>

namespace viewfuse::detail::cpu {

template <class Demand = on_demand>
class box_evaluator {
 public:
  /// `fills` is the route that has every mark.
  box_evaluator(const loop_tree<>& program, const route& fills, instruction_set set)
      : program_(program), fills_(fills), evaluator_(program, *this, set, span_length) {
    for (const loop_node& node : program.nodes) has_choices_ |= node.role == loop_node::choice;
  }

  /// `boxes` has the address of each output's copy, and then of each read's. So much work is reported for an element.
  void run(const box& b, const index_t* boxes, lookahead& ahead, index_t work) {
    const index_t elements = b.size(fills_.destination_order());
    if (has_choices_ && equally_filled_.update(fills_, b, fills_.destination_order())) list_marks(elements);
    const span_of<const int> roots = program_.roots();
    reads_ = boxes + roots.size();
    for (first_ = 0; first_ < elements; first_ += span_length) {
      const index_t count = lesser(span_length, elements - first_);
      ahead.report(count * work);
      evaluator_.start(has_choices_ ? spans_[first_ / span_length] : span_facts{count});
      for (index_t k = 0; k < roots.size(); ++k) {
        const index_t size = program_.nodes[roots[k]].size;
        const index_t room = boxes[k] + first_ * size;
        const index_t values = evaluator_.values_of(roots[k], room);
        if (values != room) copy_bytes(room, values, count * size);
      }
    }
  }

  // For the evaluator.
  [[nodiscard]] index_t in_place(index_t read) const { return reads_[read] + first_ * program_.nodes[read].size; }
  [[nodiscard]] index_t copy(index_t read, index_t /*count*/, index_t /*room*/) const { return in_place(read); }

 private:
  static constexpr index_t span_length = 512;  ///< between reports

  void list_marks(index_t elements) {
    fill_mask* const marks = marks_.reserve(elements);
    for (const stretch& s : equally_filled_.items()) {
      for (fill_mask& own : span_of(marks + s.position, s.count)) own = s.filled;
    }
    spans_.clear();
    for (index_t first = 0; first < elements; first += span_length) {
      span_facts span{lesser(span_length, elements - first), ~fill_mask{0}, 0, marks + first};
      for (const fill_mask own : span_of(span.marks, span.count)) {
        span.everywhere &= own;
        span.somewhere |= own;
      }
      spans_.push_back(span);
    }
  }

  const loop_tree<>& program_;
  const route& fills_;
  evaluator<box_evaluator> evaluator_;
  bool has_choices_ = false;
  stretch_list<> equally_filled_;
  table<fill_mask> marks_;
  list_of<span_facts> spans_;
  const index_t* reads_ = nullptr;
  index_t first_ = 0;  ///< element of the present span
};

}  // namespace viewfuse::detail::cpu
