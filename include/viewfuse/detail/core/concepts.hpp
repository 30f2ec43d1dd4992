// What a view is, and what its type says: rank, element and memory space.
#pragma once

#include <boost/hana/front.hpp>
#include <boost/hana/tuple.hpp>
#include <viewfuse/detail/core/arguments.hpp>
#include <viewfuse/detail/core/pack.hpp>

namespace viewfuse {

/// Memory spaces. A view that reads no memory, such as `iota`, is `anywhere`.
struct host {};
struct device {};
struct anywhere {};

template <class Space>
concept memory_space = std::same_as<Space, host> || std::same_as<Space, device>;

/// The base of the library's own views.
struct view_base {};

namespace detail {

/// Chooses a constructor whose arguments the library has checked already.
inline constexpr struct unchecked_t {
} unchecked;

template <class V>
concept builtin_view = std::derived_from<V, view_base>;

template <class V>
concept names_parent = requires(const V& v) { v.parent(); };
template <class V>
concept names_parents = requires(const V& v) { boost::hana::front(v.parents()); };

/// A user's own wrapper: `parent()` or `parents()`, `shape()`, and either a rule or a call operator on one integer an
/// axis.
template <class V>
concept user_wrapper = !builtin_view<V> && (names_parent<V> || names_parents<V>) && requires(const V& v) {
  { v.shape() } -> integer_list;
};

template <class V>
using index_of_wrapper = index<length_v<decltype(std::declval<const V&>().shape())>>;

/// One that has a rule, and so only moves its parent's elements.
template <class V>
concept rule_wrapper =
    user_wrapper<V> && names_parent<V> && requires(const V& v, index_of_wrapper<V> i) { v.parent_index(i); };

}  // namespace detail

template <class V>
concept view = detail::builtin_view<std::remove_cvref_t<V>> || detail::user_wrapper<std::remove_cvref_t<V>>;

/// Whether V wraps another view. False of arrays and refs.
template <class V>
inline constexpr bool has_parent_v =
    detail::names_parent<std::remove_cvref_t<V>> || detail::names_parents<std::remove_cvref_t<V>>;
template <class V>
struct has_parent : std::bool_constant<has_parent_v<V>> {};

namespace detail {

template <class V>
struct traits {};

template <builtin_view V>
struct traits<V> {
  static constexpr std::size_t rank = V::rank;
  using element = typename V::value_type;
  using space = typename V::space;
};

template <class V, std::size_t... Ks>
auto accessor_result(std::index_sequence<Ks...>) -> decltype(std::declval<const V&>()(index_t{Ks}...));
template <names_parent V>
auto first_parent(const V& v) -> decltype(v.parent());
template <names_parents V>
  requires(!names_parent<V>)
auto first_parent(const V& v) -> decltype(boost::hana::front(v.parents()));

template <rule_wrapper V>
struct traits<V> : traits<std::remove_cvref_t<decltype(std::declval<const V&>().parent())>> {
  static_assert(std::is_lvalue_reference_v<decltype(std::declval<const V&>().parent())>,
                "viewfuse: a wrapper with parent_index must return its parent as `const auto&`");
  static constexpr std::size_t rank = length_v<decltype(std::declval<const V&>().shape())>;
};

template <user_wrapper V>
struct traits<V> {
  static constexpr std::size_t rank = length_v<decltype(std::declval<const V&>().shape())>;
  using element = std::remove_cvref_t<decltype(accessor_result<V>(std::make_index_sequence<rank>{}))>;
  using space = typename traits<std::remove_cvref_t<decltype(first_parent(std::declval<const V&>()))>>::space;
};

}  // namespace detail

template <class V>
inline constexpr std::size_t rank_v = detail::traits<std::remove_cvref_t<V>>::rank;
template <class V>
using element_t = typename detail::traits<std::remove_cvref_t<V>>::element;
template <class V>
using space_t = typename detail::traits<std::remove_cvref_t<V>>::space;

namespace detail {

template <class... Spaces>
struct common_space {
  static constexpr bool on_host = (std::same_as<Spaces, host> || ...);
  static constexpr bool on_device = (std::same_as<Spaces, device> || ...);
  static_assert(!(on_host && on_device),
                "viewfuse: host and device operands are mixed: move one with vf::to_device or vf::to_host");
  using type = std::conditional_t<on_device, device, std::conditional_t<on_host, host, anywhere>>;
};
template <class... Spaces>
using common_space_t = typename common_space<Spaces...>::type;

/// Where a view is evaluated when nothing else decides it.
template <class V>
using home_t = std::conditional_t<std::same_as<space_t<V>, device>, device, host>;

template <class V>
concept integer_view = view<V> && std::integral<element_t<V>> && !std::same_as<element_t<V>, bool>;

template <class T>
struct checked_element {
  static_assert(std::is_trivially_copyable_v<T>,
                "viewfuse: elements must be trivially copyable (no std::string, std::vector or virtual functions): "
                "use fixed-size members and cuda::std::variant, or store an index into a second array");
  using type = std::remove_const_t<T>;
};

template <view V>
index<rank_v<V>> shape_of(const V& v) {
  if constexpr (builtin_view<V>) {
    return v.shape();
  } else {
    return to_index(v.shape());
  }
}

/// A short name for `explain`: the type's own, if it has one.
template <class T>
const char* name_of(const T& named, const char* otherwise) {
  if constexpr (requires {
                  { named.name() } -> std::convertible_to<const char*>;
                }) {
    return named.name();
  } else {
    return otherwise;
  }
}

}  // namespace detail
}  // namespace viewfuse
