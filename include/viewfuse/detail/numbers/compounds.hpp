// Elements that hold other values: optionals and tuples.
#pragma once

#include <cuda/std/optional>
#include <cuda/std/tuple>
#include <type_traits>
#include <utility>
#include <viewfuse/detail/core/number_kinds.hpp>

namespace viewfuse::detail {

/// Whether T is the optional whose missing values propagate.
template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<cuda::std::optional<T>> = true;

template <class T>
struct present {
  using type = T;
};
template <class T>
struct present<cuda::std::optional<T>> {
  using type = T;
};
/// T without its optional.
template <class T>
using present_t = typename present<T>::type;
/// Optionals never nest.
template <class T>
using optional_of = cuda::std::optional<present_t<T>>;

/// Also `std::optional`, without its header.
template <class T>
concept optional_like = requires(T maybe) {
  maybe.has_value();
  maybe.reset();
  { *maybe } -> std::same_as<typename T::value_type&>;
};

/// A tuple, pair or array of `cuda::std`.
template <class T>
concept tuple_like = std::is_class_v<T> && !complex_number<T> && requires { cuda::std::tuple_size<T>::value; };

template <std::size_t K, class Tuple>
using part_t = cuda::std::tuple_element_t<K, Tuple>;
template <class Tuple>
using parts_of = std::make_index_sequence<cuda::std::tuple_size<Tuple>::value>;

template <class A, class B>
concept matching_tuples = tuple_like<A> && tuple_like<B> && std::same_as<parts_of<A>, parts_of<B>>;

template <class T>
struct wrapped {};
template <optional_like T>
struct wrapped<T> {
  using type = typename T::value_type;
};
template <class T>
struct wrapped<cuda::std::tuple<T>> {
  using type = T;
};
/// What an optional, or a tuple of one, holds.
template <class T>
using wrapped_t = typename wrapped<T>::type;

/// Whether a `Value` becomes a `Wrapper` by becoming what that holds, which `nullopt` does not.
template <class Wrapper, class Value>
concept wrapper_for = requires { typename wrapped_t<Wrapper>; } && !matching_tuples<Wrapper, Value> &&
                      (numeric<Value> || tuple_like<Value> || std::is_constructible_v<wrapped_t<Wrapper>, Value>);

}  // namespace viewfuse::detail
