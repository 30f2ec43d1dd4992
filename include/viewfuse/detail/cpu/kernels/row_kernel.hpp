// Reduces rows of terms to one row. Some neighbouring results at a time stay in registers through all the rows.
#pragma once

#include <viewfuse/detail/cpu/kernels/lanes.hpp>

namespace viewfuse::detail::cpu {

/// The address of a row of terms, or those of two rows whose products are the terms. The second is negated if it is
/// one element, which stands for all.
using term_row = index<2>;

/// No row may overlap the result.
struct row_sum {
  index_t earlier;               ///< accumulators to go on from, or 0
  span_of<const term_row> rows;  ///< at least one
  index_t result;
  index_t count;
};

using row_function = void (*)(const void* op, const row_sum& sum, instruction_set set);

// Each kind of row adds its terms from `first` on to some lanes, or starts those.

template <class T>
struct stored_row {
  using term = T;
  using narrowest = T;

  template <bool Starts, class Lanes, class Op>
  VF_SIMD_INLINE static void add_to(Lanes& totals, const Op& op, const term_row& row, index_t first) {
    totals.template start_or_add<Starts>(op, dense_terms<T>{row[0], first});
  }
};

template <class A, class B>
struct product_row {
  using term = std::invoke_result_t<multiply, A, B>;
  using narrowest = std::conditional_t<sizeof(A) < sizeof(B), A, B>;

  template <bool Starts, class Lanes, class Op>
  VF_SIMD_INLINE static void add_to(Lanes& totals, const Op& op, const term_row& row, index_t first) {
    if (row[1] < 0) {
      totals.template start_or_add<Starts>(op, products<one_factor>{{row[0], first}, {load_element<B>(-row[1], 0)}});
    } else {
      totals.template start_or_add<Starts>(op, products<dense_terms<B>>{{row[0], first}, {row[1], first}});
    }
  }

 private:
  struct one_factor {
    B value;
    VF_SIMD_INLINE B operator()(index_t /*k*/) const { return value; }
  };

  template <class Factors>
  struct products {
    dense_terms<A> values;
    Factors factors;
    VF_SIMD_INLINE term operator()(index_t k) const { return multiply{}(values(k), factors(k)); }
  };
};

template <class Row, class Accumulator, class Op>
class row_kernel {
  static constexpr bool is_safe = reduces_plainly<typename Row::term, Accumulator, Op>;
  static constexpr std::size_t narrowest = lesser(sizeof(typename Row::narrowest), sizeof(Accumulator));
  /// A whole vector of the narrowest elements.
  static constexpr index_t least = greater<index_t>(avx2_bytes / narrowest, least_vectorised_lanes);
  static constexpr index_t many = many_lanes<Accumulator, least>;
  static constexpr index_t few = lesser(many, least);

 public:
  static constexpr auto widest_set = is_safe ? instruction_set::avx512 : instruction_set::baseline;

  /// A `row_function`.
  static void evaluate(const void* erased, const row_sum& sum, instruction_set set) {
    const Op& op = *static_cast<const Op*>(erased);
    index_t done = 0;
    if (sum.count >= few) run_on<row_kernel>(set, &op, &sum, &done);
    for (; done < sum.count; ++done) combine<1>(op, sum, done);
  }

  /// A safe kernel moves its last lanes back to end with the rows.
  template <int Width>
  VF_SIMD_INLINE static void run(const Op* shared_op, const row_sum* shared_sum, index_t* done) {
    const loop_copy<Op> op = *shared_op;
    const row_sum sum = *shared_sum;
    index_t first = 0;
    if constexpr (many > few && is_safe) {
      for (; first + many <= sum.count; first += many) combine<many>(op, sum, first);
    }
    const index_t end = is_safe ? sum.count : sum.count / few * few;
    for (; first < end; first += few) combine<few>(op, sum, lesser(first, end - few));
    *done = end;
  }

 private:
  template <index_t Count>
  VF_SIMD_INLINE static void combine(const Op& op, const row_sum& sum, index_t first) {
    lanes<Accumulator, Count> totals;
    const term_row* next = sum.rows.begin();
    if (sum.earlier != 0) {
      totals.start(dense_terms<Accumulator>{sum.earlier, first});
    } else {
      Row::template add_to<true>(totals, op, *next++, first);
    }
    for (; next != sum.rows.end(); ++next) Row::template add_to<false>(totals, op, *next, first);
    totals.store(sum.result, first);
  }
};

}  // namespace viewfuse::detail::cpu
