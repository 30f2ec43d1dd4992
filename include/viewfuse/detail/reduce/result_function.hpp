// A function of one reduction and of scalars, such as `sqrt(total / n)`, as part of that reduction's `finish`. It is
// then worked out once for each result, however many elements use it, and needs no pass of its own.
#pragma once

#include <viewfuse/detail/lower/unary_function.hpp>
#include <viewfuse/detail/reduce/node.hpp>
#include <viewfuse/views/generated.hpp>

namespace viewfuse::detail {

template <class V>
inline constexpr bool is_result_function = false;
template <class V>
inline constexpr bool follows_one_reduction = is_reduction<V> || is_result_function<V>;
template <class F, class... Parents>
inline constexpr bool is_result_function<zip<F, Parents...>> =
    built_in_functor<F> && std::is_empty_v<F> && (0 + ... + int{follows_one_reduction<Parents>}) == 1 &&
    ((follows_one_reduction<Parents> || is_scalar<Parents>) && ...);

template <class Op, class Function>
struct followed_by : Op {
  using result = std::invoke_result_t<Function, typename Op::result>;
  using inner = Op;
  static constexpr bool finishes_as_is = false;
  Function function;

  [[nodiscard]] VF_INLINE result finish(const typename Op::accumulator& total) const {
    return function(Op::finish(total));
  }
};

/// The first reduction in a tree that has only zips above it.
template <std::size_t K = 0, class V>
const auto& reduction_in(const V& tree) {
  if constexpr (is_reduction<V>) {
    return tree;
  } else if constexpr (has_reductions<std::remove_cvref_t<decltype(at<K>(tree.inputs()))>>) {
    return reduction_in(at<K>(tree.inputs()));
  } else {
    return reduction_in<K + 1>(tree);
  }
}

template <class V>
  requires is_result_function<V>
auto as_reduction(const V& tree) {
  const auto& inner = reduction_in(tree);
  const auto function = function_of<std::remove_cvref_t<decltype(inner)>>(tree);
  using op = followed_by<std::remove_cvref_t<decltype(inner.operation())>, std::remove_const_t<decltype(function)>>;
  return reduction<rank_v<V>, op, std::remove_cvref_t<decltype(inner.parent())>>(
      inner.shape(), inner.facts(), op{inner.operation(), function}, inner.parent());
}

}  // namespace viewfuse::detail
