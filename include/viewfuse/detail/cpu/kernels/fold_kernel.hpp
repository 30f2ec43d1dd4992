// Reduces runs of consecutive terms.
#pragma once

#include <viewfuse/detail/cpu/kernels/lanes.hpp>
#include <viewfuse/detail/cpu/plan/reduction_plan.hpp>

namespace viewfuse::detail::cpu {

/// Several lanes advance along each run, and are then combined in halves.
template <class Term, class Accumulator, class Op>
class fold_kernel {
  static constexpr index_t many = many_lanes<Accumulator, shortest_fold>;
  static constexpr index_t few = lesser(many, shortest_fold);

 public:
  static constexpr auto widest_set =
      reduces_plainly<Term, Accumulator, Op> ? instruction_set::avx512 : instruction_set::baseline;

  /// A `loop_function`, whose part is the operation. Its operands are the terms, and the length of a run.
  static void evaluate(const void* op, const index_t* operands, index_t result, index_t count, instruction_set set) {
    run_on<fold_kernel>(set, static_cast<const Op*>(op), operands[0], operands[1], result, count);
  }

  template <int Width>
  VF_SIMD_INLINE static void run(const Op* shared, index_t terms, index_t length, index_t result, index_t count) {
    const loop_copy<Op> op = *shared;
    for (index_t k = 0; k < count; ++k) {
      dense_terms<Term> next{terms, k * length};
      const index_t end = next.first + length;
      lanes<Accumulator, 1> total;
      if (length >= few) {
        fold_in_lanes(total, op, next, end);
      } else {
        start(total, next);
      }
      advance(total, op, next, end);
      total.store(result, k);
    }
  }

 private:
  /// Takes all but fewer than `few` terms.
  VF_SIMD_INLINE static void fold_in_lanes(lanes<Accumulator, 1>& total, const Op& op, dense_terms<Term>& next,
                                           index_t end) {
    lanes<Accumulator, few> some;
    if (many > few && end - next.first >= many) {
      lanes<Accumulator, many> all;
      start(all, next);
      advance(all, op, next, end);
      narrow(some, all, op);
    } else {
      start(some, next);
    }
    advance(some, op, next, end);
    narrow(total, some, op);
  }

  /// It halves a copy, as the lanes would otherwise be kept in memory throughout.
  template <index_t Left, index_t Count>
  VF_SIMD_INLINE static void narrow(lanes<Accumulator, Left>& left, const lanes<Accumulator, Count>& all,
                                    const Op& op) {
    lanes<Accumulator, Count> copy;
    copy.start(all);
    copy.template halve<Left>(op);
    left.start(copy);
  }

  template <index_t Count>
  VF_SIMD_INLINE static void start(lanes<Accumulator, Count>& totals, dense_terms<Term>& next) {
    totals.start(next);
    next.first += Count;
  }

  template <index_t Count>
  VF_SIMD_INLINE static void advance(lanes<Accumulator, Count>& totals, const Op& op, dense_terms<Term>& next,
                                     index_t end) {
    for (; next.first + Count <= end; next.first += Count) totals.add(op, next);
  }
};

}  // namespace viewfuse::detail::cpu
