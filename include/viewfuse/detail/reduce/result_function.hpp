// A function of one reduction and of scalars, such as `sqrt(total / n)`, as part of that reduction's `finish`. It is
// then worked out once for each result, however many elements use it, and needs no pass of its own.
#pragma once

#include <viewfuse/detail/reduce/node.hpp>
#include <viewfuse/views/generated.hpp>

namespace viewfuse::detail {

template <class V>
inline constexpr bool is_scalar = false;
template <class T>
inline constexpr bool is_scalar<zip<constant<T>>> = true;

template <class V>
inline constexpr bool is_result_function = false;
template <class V>
inline constexpr bool follows_one_reduction = is_reduction<V> || is_result_function<V>;
template <class F, class... Parents>
inline constexpr bool is_result_function<zip<F, Parents...>> =
    built_in_functor<F> && std::is_empty_v<F> && (0 + ... + int{follows_one_reduction<Parents>}) == 1 &&
    ((follows_one_reduction<Parents> || is_scalar<Parents>) && ...);

// The parts of such a function. Each takes the reduction's result, and can list the bytes of its scalars.

struct the_result {
  VF_INLINE auto operator()(const auto& result) const { return result; }
  void list_scalars(list_of<char>& /*bytes*/) const {}
};

template <class T>
struct the_scalar {
  T value;

  VF_INLINE T operator()(const auto& /*result*/) const { return value; }
  void list_scalars(list_of<char>& bytes) const {
    for (const char byte : span_of(reinterpret_cast<const char*>(&value), sizeof value)) bytes.push_back(byte);
  }
};

template <class F, class Indices, class... Parts>
struct the_call;
template <class F, std::size_t... Ks, class... Parts>
struct the_call<F, std::index_sequence<Ks...>, Parts...> {
  pack<Parts...> parts;

  VF_INLINE auto operator()(const auto& result) const { return F{}(at<Ks>(parts)(result)...); }
  void list_scalars(list_of<char>& bytes) const { (at<Ks>(parts).list_scalars(bytes), ...); }
};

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

template <class V>
auto function_in(const V& tree);

template <class F, class... Parents, std::size_t... Ks>
auto call_in(const zip<F, Parents...>& node, std::index_sequence<Ks...> parents) {
  using call_type = the_call<F, decltype(parents), decltype(function_in(at<Ks>(node.inputs())))...>;
  return call_type{{{function_in(at<Ks>(node.inputs()))}...}};
}

template <class V>
auto function_in([[maybe_unused]] const V& tree) {
  if constexpr (is_reduction<V>) {
    return the_result{};
  } else if constexpr (is_scalar<V>) {
    return the_scalar<element_t<V>>{tree.functor().value};
  } else {
    return call_in(tree, std::make_index_sequence<parent_count<V>>{});
  }
}

template <std::size_t K = 0, class V>
const auto& reduction_in(const V& tree) {
  if constexpr (is_reduction<V>) {
    return tree;
  } else if constexpr (is_scalar<std::remove_cvref_t<decltype(at<K>(tree.inputs()))>>) {
    return reduction_in<K + 1>(tree);
  } else {
    return reduction_in(at<K>(tree.inputs()));
  }
}

template <class V>
  requires is_result_function<V>
auto as_reduction(const V& tree) {
  const auto& inner = reduction_in(tree);
  using op = followed_by<std::remove_cvref_t<decltype(inner.operation())>, decltype(function_in(tree))>;
  return reduction<rank_v<V>, op, std::remove_cvref_t<decltype(inner.parent())>>(
      inner.shape(), inner.facts(), op{inner.operation(), function_in(tree)}, inner.parent());
}

}  // namespace viewfuse::detail
