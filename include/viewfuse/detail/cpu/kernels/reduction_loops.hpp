// The only vector code that is compiled for a reduction. It depends on the operation and the type of its terms, but not
// on where they come from.
#pragma once

#include <viewfuse/detail/cpu/kernels/extreme_screen.hpp>
#include <viewfuse/detail/cpu/kernels/fold_kernel.hpp>
#include <viewfuse/detail/cpu/kernels/fused_loop.hpp>
#include <viewfuse/detail/cpu/kernels/row_kernel.hpp>
#include <viewfuse/detail/reduce/result_function.hpp>

namespace viewfuse::detail::cpu {

/// The loops of one reduction, with their types forgotten.
struct reduction_loops {
  index_t term_size = 0;
  index_t accumulator_size = 0;
  index_t result_size = 0;
  bool adds_products = false;  ///< `add` takes the two factors of the program's root, in place of its values

  const void* op = nullptr;
  row_function add = nullptr;
  row_function merge = nullptr;  ///< its terms are accumulators
  loop_function fold = nullptr;
  screen_function screen = nullptr;  ///< takes the first two operands of the root

  const void* finisher = nullptr;
  loop_function finish = nullptr;  ///< null if accumulators are results as they are
};

/// The kind of row that a program's terms are added as.
template <class Program>
struct row_for {
  using type = stored_row<typename Program::result>;
};
template <real_number Result, real_number A, real_number B>
struct row_for<applied<Result, multiply, input<A>, input<B>>> {
  using type = product_row<A, B>;
};

template <class Op>
using author_of = std::conditional_t<built_in_functor<Op>, library, by_user>;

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
Part around(const the_operand& /*function*/, const Part& result) {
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

/// Holds what a `reduction_loops` points to.
template <class Row, class Accumulator, class Op>
class typed_reduction_loops : public counted {
  using bare = typename combining_part<Op>::type;
  using term = typename Row::term;

 public:
  reduction_loops erased{sizeof(term), sizeof(Accumulator), sizeof(typename Op::result),
                         !std::same_as<Row, stored_row<term>>};

  explicit typed_reduction_loops(const Op& op) : op_(op), finisher_(finishing_program<Accumulator>(op)) {
    erased.op = &op_;
    erased.add = row_kernel<Row, Accumulator, bare>::evaluate;
    erased.merge = row_kernel<stored_row<Accumulator>, Accumulator, bare>::evaluate;
    erased.fold = fold_kernel<term, Accumulator, bare>::evaluate;
    erased.finisher = &finisher_;
    constexpr bool is_whole_sum =
        one_of<Op, summing<Accumulator>, filtering<Accumulator>> && std::same_as<Accumulator, typename Op::result>;
    if constexpr (!is_whole_sum && !requires { requires Op::finishes_as_is; })
      erased.finish = fused_loop<typename Op::result, decltype(finisher_)>::best_for(finisher_);
  }

 private:
  bare op_;
  decltype(finishing_program<Accumulator>(std::declval<const Op&>())) finisher_;
};

}  // namespace viewfuse::detail::cpu
