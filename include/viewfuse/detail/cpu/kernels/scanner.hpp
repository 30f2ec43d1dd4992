// Inclusive scans of a dense array's lines.
#pragma once

#include <viewfuse/detail/core/lines.hpp>
#include <viewfuse/detail/cpu/kernels/reduction_loops.hpp>
#include <viewfuse/detail/cpu/parallel.hpp>
#include <viewfuse/detail/reduce/partial.hpp>

namespace viewfuse::detail::cpu {

/// The terms may be the results.
template <class Term, class Op>
class scanner {
  using accumulator = typename Op::accumulator;
  using result = typename Op::result;
  static constexpr index_t strip = greater<index_t>((16 << 10) / sizeof(accumulator), 1);
  static constexpr index_t batch = 16;

 public:
  static constexpr auto widest_set =
      built_in_functor<Op> && numeric<Term> ? instruction_set::avx512 : instruction_set::baseline;

  static void scan(const Term* terms, result* results, const lines_along& lines, const Op& op) {
    const tuning limits;
    const index_t strips = ceil_div(lines.after, strip);
    parallel_for(lines.before * strips, lines.size() >= limits.min_threaded_elements, [&](index_t task) {
      const index_t column = task % strips * strip;
      const index_t first = task / strips * lines.length * lines.after + column;
      if (lines.after == 1) return along_line(terms + first, results + first, lines.length, op);
      run_on<scanner>(limits.set, terms + first, results + first, &lines, lesser(strip, lines.after - column), &op);
    });
  }

  /// So many lines side by side.
  template <int Width>
  VF_SIMD_INLINE static void run(const Term* terms, result* results, const lines_along* lines, index_t count,
                                 const Op* shared) {
    const loop_copy<Op> op = *shared;
    alignas(cache_line) index<strip * sizeof(accumulator), char> room;
    const index_t totals = address_of(room.data());
    for (index_t k = 0; k < count; ++k) keep(totals, results, k, converted<accumulator>(terms[k]), op);
    for (index_t left = lines->length - 1; left > 0; --left) {
      terms += lines->after;
      results += lines->after;
      index_t done = 0;
      for (; done + batch <= count; done += batch) {
        VF_INDEPENDENT_ITERATIONS
        for (index_t k = 0; k < batch; ++k) add(totals, terms, results, done + k, op);
      }
      for (; done < count; ++done) add(totals, terms, results, done, op);
    }
  }

 private:
  VF_SIMD_INLINE static void keep(index_t totals, result* results, index_t k, const accumulator& total, const Op& op) {
    store_element(totals, k, total);
    store_element(address_of(results), k, op.finish(total));
  }
  VF_SIMD_INLINE static void add(index_t totals, const Term* terms, result* results, index_t k, const Op& op) {
    const accumulator term = converted<accumulator>(load_element<Term>(address_of(terms), k));
    keep(totals, results, k, op(load_element<accumulator>(totals, k), term), op);
  }

  /// A pair of terms is combined while the total before them is still being worked out.
  static void along_line(const Term* terms, result* results, index_t length, const Op& op) {
    const auto term = [&](index_t k) { return converted<accumulator>(terms[k]); };
    const auto store = [&](index_t k, const accumulator& total) {
      store_element(address_of(results), k, op.finish(total));
    };
    partial<accumulator, host> total;
    total.add(op, term(0));
    store(0, total.get());
    index_t k = 1;
    for (; k + 1 < length; k += 2) {
      const accumulator first = term(k);
      const accumulator pair = op(first, term(k + 1));
      store(k, op(total.get(), first));
      total.add(op, pair);
      store(k + 1, total.get());
    }
    if (k < length) store(k, op(total.get(), term(k)));
  }
};

}  // namespace viewfuse::detail::cpu
