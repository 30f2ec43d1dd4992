// The only vector code that is compiled for a reduction. It depends on the operation and the type of its terms, but not
// on where they come from.
#pragma once

#include <viewfuse/detail/cpu/kernels/fused_loop.hpp>
#include <viewfuse/detail/cpu/plan/reduction_plan.hpp>
#include <viewfuse/detail/reduce/result_function.hpp>

namespace viewfuse::detail::cpu {

/// A `loop_function` with its part.
struct bound_loop {
  loop_function run = nullptr;
  const void* part = nullptr;
};

/// The loops of one reduction, with their types forgotten. Those that are null are done without.
struct reduction_loops {
  index_t term_size = 0;
  index_t accumulator_size = 0;
  index_t result_size = 0;
  index<5, bound_loop> start{};  ///< accumulators from 1 to 5 rows of terms
  bound_loop add_one{};          ///< accumulators and a row of terms
  bound_loop add_four{};
  bound_loop merge{};   ///< two rows of accumulators
  bound_loop finish{};  ///< null if accumulators are results as they are
  /// Its operands are the terms, and how many consecutive ones make each accumulator.
  bound_loop fold{};
};

template <class Op>
using author_of = std::conditional_t<built_in_functor<Op>, library, by_user>;

/// Combines any terms and accumulators.
template <class Accumulator, class Op>
struct combining {
  using author = author_of<Op>;
  Op op;

  template <class First, class... Rest>
  VF_SIMD_INLINE Accumulator operator()(const First& first, const Rest&... rest) const {
    if constexpr (sizeof...(Rest) == 0) {
      return converted<Accumulator>(first);
    } else {
      return converted<Accumulator>(op(converted<Accumulator>(first), (*this)(rest...)));
    }
  }
};

template <class Op>
struct finishing {
  using author = author_of<Op>;
  Op op;

  VF_SIMD_INLINE typename Op::result operator()(const auto& total) const {
    return op.finish(converted<typename Op::accumulator>(total));
  }
};

template <class T>
interval range_after(const finishing<summing<T>>& /*f*/, interval total) {
  return std::is_signed_v<T> ? total : interval{0, total.high};
}

template <class Tree>
inline constexpr bool has_plain_finish = false;
template <std::size_t R, class Op, class Parent>
inline constexpr bool has_plain_finish<reduction<R, Op, Parent>> =
    built_in_functor<Op> && numeric<typename Op::accumulator>;

/// Whether a function of a reduction and scalars can be part of the loop that finishes it.
template <class Tree>
inline constexpr bool finishes_in_one_loop = false;
template <class F, class... Parents>
inline constexpr bool finishes_in_one_loop<zip<F, Parents...>> =
    is_result_function<zip<F, Parents...>> &&
    is_fusable<applied<element_t<zip<F, Parents...>>, F, input<element_t<Parents>>...>> &&
    is_plain<applied<element_t<zip<F, Parents...>>, F, input<element_t<Parents>>...>> &&
    ((is_scalar<Parents> || has_plain_finish<Parents> || finishes_in_one_loop<Parents>) && ...);

// The program that finishes an accumulator: `result`, within the parts of any function that follows it.

template <class Part>
Part around(const the_result& /*function*/, const Part& result) {
  return result;
}
template <class T, class Part>
applied<T, constant<T>> around(const the_scalar<T>& function, const Part& /*result*/) {
  return applied<T, constant<T>>({function.value});
}
template <class F, std::size_t... Ks, class... Parts, class Part>
auto around(const the_call<F, std::index_sequence<Ks...>, Parts...>& function, const Part& result) {
  using value = decltype(function(std::declval<typename Part::result>()));
  return applied<value, F, decltype(around(at<Ks>(function.parts), result))...>(
      F{}, around(at<Ks>(function.parts), result)...);
}

template <class Accumulator, class Op>
auto finishing_program(const Op& op) {
  if constexpr (requires { requires std::same_as<Op, followed_by<typename Op::inner, decltype(op.function)>>; }) {
    return around(op.function, finishing_program<Accumulator, typename Op::inner>(op));
  } else {
    constexpr bool sums_bytes = sums_in_int<Op> && std::same_as<Accumulator, std::int16_t>;
    using total = std::conditional_t<sums_bytes, byte_total, input<Accumulator>>;
    return applied<typename Op::result, finishing<Op>, total>({op}, {});
  }
}

/// The part of an operation that combines, so that all which differ only in how they finish share their loops.
template <class Op>
struct combining_part {
  using type = Op;
};
template <class Op>
  requires requires { typename Op::inner; }
struct combining_part<Op> : combining_part<typename Op::inner> {};

/// Several accumulators, the lanes, advance along each run of terms, and are then combined in halves.
template <class Term, class Accumulator, class Op>
class fold_kernel {
  using combiner = combining<Accumulator, Op>;
  static constexpr bool is_safe = built_in_functor<Op> && numeric<Term> && numeric<Accumulator>;
  static constexpr bool has_lanes = sizeof(Accumulator) <= 32;
  static constexpr index_t few_lanes = shortest_fold;
  static constexpr index_t many_lanes = 4 * few_lanes;

 public:
  static constexpr auto widest_set = is_safe ? instruction_set::avx512 : instruction_set::baseline;

  /// A `loop_function`, whose part is a `combining`.
  static void evaluate(const void* part, const index_t* operands, index_t result, index_t count, instruction_set set) {
    run_on<fold_kernel>(set, static_cast<const combiner*>(part), operands[0], operands[1], result, count);
  }

  template <int Width>
  VF_SIMD_INLINE static void run(const combiner* shared, index_t terms, index_t length, index_t result, index_t count) {
    const loop_copy<combiner> combine = *shared;
    for (index_t k = 0; k < count; ++k, terms += length * index_t{sizeof(Term)}) {
      index_t done = 1;
      const bool uses_lanes = has_lanes && length >= few_lanes;
      const Accumulator start = uses_lanes ? by_lanes(combine, terms, length, done) : combine(term(terms, 0));
      auto total = pun<carrier<Accumulator>>(start);  // which can be assigned
      for (; done < length; ++done)
        total = pun<carrier<Accumulator>>(combine(pun<Accumulator>(total), term(terms, done)));
      store_element(result, k, pun<Accumulator>(total));
    }
  }

 private:
  VF_SIMD_INLINE static Term term(index_t terms, index_t k) { return load_element<Term>(terms, k); }
  VF_SIMD_INLINE static Accumulator lane(index_t lanes, index_t k) { return load_element<Accumulator>(lanes, k); }

  /// Combines all but fewer than `few_lanes` terms, and says how many are `done`.
  VF_SIMD_INLINE static Accumulator by_lanes(const combiner& combine, index_t terms, index_t length, index_t& done) {
    alignas(cache_line) index<has_lanes ? many_lanes * sizeof(Accumulator) : 1, char> room;
    const index_t lanes = address_of(room.data());
    if (length >= many_lanes) {
      done = start<many_lanes>(combine, lanes, terms);
      advance<many_lanes>(combine, lanes, terms, length, done);
      halve<many_lanes, few_lanes>(combine, lanes);
    } else {
      done = start<few_lanes>(combine, lanes, terms);
    }
    advance<few_lanes>(combine, lanes, terms, length, done);
    halve<few_lanes, 1>(combine, lanes);
    return lane(lanes, 0);
  }

  template <index_t Lanes>
  VF_SIMD_INLINE static index_t start(const combiner& combine, index_t lanes, index_t terms) {
    VF_INDEPENDENT_ITERATIONS
    for (index_t k = 0; k < Lanes; ++k) store_element(lanes, k, combine(term(terms, k)));
    return Lanes;
  }

  template <index_t Lanes>
  VF_SIMD_INLINE static void advance(const combiner& combine, index_t lanes, index_t terms, index_t length,
                                     index_t& done) {
    for (; done + Lanes <= length; done += Lanes) {
      VF_INDEPENDENT_ITERATIONS
      for (index_t k = 0; k < Lanes; ++k) store_element(lanes, k, combine(lane(lanes, k), term(terms, done + k)));
    }
  }

  template <index_t From, index_t To>
  VF_SIMD_INLINE static void halve([[maybe_unused]] const combiner& combine, [[maybe_unused]] index_t lanes) {
    if constexpr (From > To) {
      VF_INDEPENDENT_ITERATIONS
      for (index_t k = 0; k < From / 2; ++k)
        store_element(lanes, k, combine(lane(lanes, k), lane(lanes, From / 2 + k)));
      halve<From / 2, To>(combine, lanes);
    }
  }
};

/// A `loop_function`, whose part is a `combining`.
template <class Accumulator, class Op, class... Inputs>
void combine_rows(const void* f, const index_t* operands, index_t result, index_t count, instruction_set set) {
  using part = applied<Accumulator, combining<Accumulator, Op>, input<Inputs>...>;
  const part whole(*static_cast<const combining<Accumulator, Op>*>(f), input<Inputs>{}...);
  fused_loop<Accumulator, part>::template evaluate<>(&whole, operands, result, count, set);
}

/// Holds what a `reduction_loops` points to.
template <class Term, class Accumulator, class Op>
class typed_reduction_loops : public counted {
  using bare = typename combining_part<Op>::type;
  using combiner = combining<Accumulator, bare>;
  static constexpr bool is_worth_unrolling = is_plain<applied<Accumulator, combiner, input<Term>>>;

 public:
  reduction_loops erased{sizeof(Term), sizeof(Accumulator), sizeof(typename Op::result)};

  explicit typed_reduction_loops(const Op& op) : combiner_{op}, finisher_(finishing_program<Accumulator>(op)) {
    erased.start[0] = combining_rows<Term>();
    erased.add_one = combining_rows<Accumulator, Term>();
    erased.merge = combining_rows<Accumulator, Accumulator>();
    if constexpr (is_worth_unrolling) {
      erased.start[1] = combining_rows<Term, Term>();
      erased.start[2] = combining_rows<Term, Term, Term>();
      erased.start[3] = combining_rows<Term, Term, Term, Term>();
      erased.start[4] = combining_rows<Term, Term, Term, Term, Term>();
      erased.add_four = combining_rows<Accumulator, Term, Term, Term, Term>();
    }
    if constexpr (!requires { requires Op::finishes_as_is; })
      erased.finish = {fused_loop<typename Op::result, decltype(finisher_)>::best_for(finisher_), &finisher_};
    erased.fold = {fold_kernel<Term, Accumulator, bare>::evaluate, &combiner_};
  }

 private:
  template <class... Inputs>
  [[nodiscard]] bound_loop combining_rows() const {
    return {combine_rows<Accumulator, bare, Inputs...>, &combiner_};
  }

  combiner combiner_;
  decltype(finishing_program<Accumulator>(std::declval<const Op&>())) finisher_;
};

}  // namespace viewfuse::detail::cpu
