// The one traversal of a tree of views, and the questions that it answers. Host code only, as Hana is.
#pragma once

#include <boost/hana/flatten.hpp>
#include <boost/hana/tuple.hpp>
#include <boost/hana/unpack.hpp>
#include <viewfuse/detail/core/concepts.hpp>

namespace viewfuse {
namespace detail {

namespace hana = boost::hana;

template <std::size_t... Ks, class... Ps>
auto refs_to(const slots<std::index_sequence<Ks...>, Ps...>& inputs) {
  return hana::basic_tuple<const Ps&...>{at<Ks>(inputs)...};
}

/// The parents of any view as a Hana sequence. Those of the library's nodes are not copied.
template <class V>
decltype(auto) parent_refs(const V& v) {
  if constexpr (builtin_view<V> && has_parent_v<V>) {
    return refs_to(v.inputs());
  } else if constexpr (names_parents<V>) {
    return v.parents();
  } else if constexpr (names_parent<V>) {
    return hana::basic_tuple<decltype(v.parent())>{v.parent()};
  } else {
    return hana::basic_tuple<>{};
  }
}

template <class V, class Visit>
auto walk(const V& v, const Visit& visit);

template <class V, class Visit, std::size_t... Ks, class... Ps>
auto walk_inputs(const V& v, const Visit& visit, const slots<std::index_sequence<Ks...>, Ps...>& inputs) {
  return visit(v, walk(at<Ks>(inputs), visit)...);
}

/// Folds a tree from its leaves up: `visit(v, walk(parent, visit)...)`, with the parents in no fixed order. The
/// library's own nodes need no Hana sequence, which spares large trees much compiling.
template <class V, class Visit>
auto walk(const V& v, const Visit& visit) {
  if constexpr (!has_parent_v<V>) {
    return visit(v);
  } else if constexpr (builtin_view<V>) {
    return walk_inputs(v, visit, v.inputs());
  } else {
    return hana::unpack(parent_refs(v), [&](const auto&... parents) { return visit(v, walk(parents, visit)...); });
  }
}

/// Calls `visit` on every view in a tree.
template <class V, class Visit>
void for_each_view(const V& v, const Visit& visit) {
  walk(v, [&](const auto& node, auto... /*done*/) {
    visit(node);
    return true;
  });
}

}  // namespace detail

/// The views that `v` wraps, as a Hana tuple; empty for arrays and refs.
template <view V>
auto parents(const V& v) {
  return boost::hana::unpack(detail::parent_refs(v), boost::hana::make_tuple);
}

/// The views without a parent that `v` finally reads, from left to right, as a Hana tuple.
template <view V>
auto leaves(const V& v) {
  return detail::walk(v, [](const auto& node, auto... below) {
    if constexpr (sizeof...(below) == 0) {
      return boost::hana::make_tuple(node);
    } else {
      return boost::hana::flatten(boost::hana::make_tuple(std::move(below)...));
    }
  });
}

/// The view that `v` wraps; the first, if it wraps several.
template <view V>
auto parent(const V& v) {
  static_assert(has_parent_v<V>, "viewfuse: parent() needs a wrapper, and arrays and refs wrap nothing");
  return boost::hana::front(parents(v));
}

/// The array or ref at the bottom of a chain.
template <view V>
auto root(const V& v) {
  return boost::hana::front(leaves(v));
}

}  // namespace viewfuse
