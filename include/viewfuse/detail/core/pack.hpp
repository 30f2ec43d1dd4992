// The tuple inside nodes and kernel parameters. It is a plain aggregate, because a standard tuple's constructors
// take seconds to compile when tuples nest a dozen deep.
#pragma once

#include <cstddef>
#include <utility>
#include <viewfuse/detail/core/config.hpp>

namespace viewfuse::detail {

template <std::size_t I, class T>
struct slot {
  T value;
};

template <class Indices, class... Ts>
struct slots;
template <std::size_t... Is, class... Ts>
struct slots<std::index_sequence<Is...>, Ts...> : slot<Is, Ts>... {};

// For each level at which packs with base classes nest, nvcc takes twice as long: minutes for a sum of 25 views. So
// those of operators' operands have members instead.
template <class A>
struct slots<std::index_sequence<0>, A> {
  slot<0, A> first;
};
template <class A, class B>
struct slots<std::index_sequence<0, 1>, A, B> {
  slot<0, A> first;
  slot<1, B> second;
};
template <class A, class B, class C>
struct slots<std::index_sequence<0, 1, 2>, A, B, C> {
  slot<0, A> first;
  slot<1, B> second;
  slot<2, C> third;
};

template <class... Ts>
using pack = slots<std::index_sequence_for<Ts...>, Ts...>;

template <std::size_t I, class T>
VF_INLINE constexpr T& at(slot<I, T>& s) {
  return s.value;
}
template <std::size_t I, class T>
VF_INLINE constexpr const T& at(const slot<I, T>& s) {
  return s.value;
}
template <std::size_t I, class Pack>
  requires requires(Pack few) { few.first.value; }
VF_INLINE constexpr auto& at(Pack&& few) {
  if constexpr (I == 0) {
    return few.first.value;
  } else if constexpr (I == 1) {
    return few.second.value;
  } else {
    static_assert(I == 2);
    return few.third.value;
  }
}

/// A number as a type, for use as a template argument in a lambda: `at<k>(values)`.
template <std::size_t I>
struct number {
  VF_INLINE constexpr operator std::size_t() const { return I; }  // NOLINT(google-explicit-constructor)
};

VF_NO_EXEC_CHECK
template <class F, std::size_t... Is>
VF_INLINE constexpr decltype(auto) with_numbers(const F& f, std::index_sequence<Is...> /*numbers*/) {
  return f(number<Is>{}...);
}

/// Calls `f(number<0>{}, ..., number<N - 1>{})`.
template <std::size_t N, class F>
VF_INLINE constexpr decltype(auto) with_numbers(const F& f) {
  return with_numbers(f, std::make_index_sequence<N>{});
}

VF_NO_EXEC_CHECK
template <class F, std::size_t... Is>
VF_INLINE constexpr void for_numbers(const F& f, std::index_sequence<Is...> /*numbers*/) {
  (f(number<Is>{}), ...);
}

/// Calls `f(number<k>{})` for each k below N.
template <std::size_t N, class F>
VF_INLINE constexpr void for_numbers(const F& f) {
  for_numbers(f, std::make_index_sequence<N>{});
}

template <class... Ts>
struct type_list {
  static constexpr std::size_t size = sizeof...(Ts);
  template <std::size_t I>
  using type = std::remove_cvref_t<decltype(at<I>(std::declval<pack<Ts...>&>()))>;
};
template <class... As, class... Bs>
type_list<As..., Bs...> operator+(type_list<As...>, type_list<Bs...>);

}  // namespace viewfuse::detail
