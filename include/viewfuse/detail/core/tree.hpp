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

/// The walks are members of a class that knows the parents' types, so that each costs the compiler one function a node.
/// `Inputs` is the pack of one of the library's own nodes, and void for leaves and users' wrappers.
template <class V, class Inputs = void>
struct walks;

template <class V>
struct inputs_of {
  using type = void;
};
template <builtin_view V>
  requires has_parent_v<V>
struct inputs_of<V> {
  using type = std::remove_cvref_t<decltype(std::declval<const V&>().inputs())>;
};

template <class V>
using walks_of = walks<V, typename inputs_of<V>::type>;

template <class V>
struct walks<V> {
  template <class Visit>
  static auto fold(const V& v, const Visit& visit) {
    if constexpr (has_parent_v<V>) {
      return hana::unpack(parent_refs(v), [&]<class... Ps>(const Ps&... parents) {
        return visit(v, walks_of<Ps>::fold(parents, visit)...);
      });
    } else {
      return visit(v);
    }
  }

  template <class Visit>
  static void leaves(const V& v, const Visit& visit) {
    if constexpr (has_parent_v<V>) {
      hana::unpack(parent_refs(v),
                   [&]<class... Ps>(const Ps&... parents) { (walks_of<Ps>::leaves(parents, visit), ...); });
    } else {
      visit(v);
    }
  }
};

/// The library's own nodes need no Hana sequence.
template <class V, std::size_t... Ks, class... Ps>
struct walks<V, slots<std::index_sequence<Ks...>, Ps...>> {
  /// Out of line, so that equal subtrees share their code.
  template <class Visit>
  [[gnu::noinline]] static auto fold(const V& v, const Visit& visit) {
    return visit(v, walks_of<Ps>::fold(at<Ks>(v.inputs()), visit)...);
  }

  template <class Visit>
  static void leaves(const V& v, const Visit& visit) {
    (walks_of<Ps>::leaves(at<Ks>(v.inputs()), visit), ...);
  }
};

/// Folds a tree from its leaves up: `visit(v, walk(parent, visit)...)`, with the parents in no fixed order.
template <class V, class Visit>
auto walk(const V& v, const Visit& visit) {
  return walks_of<V>::fold(v, visit);
}

/// Calls `visit` on every view in a tree.
template <class V, class Visit>
void for_each_view(const V& v, const Visit& visit) {
  walk(v, [&](const auto& node, auto... /*done*/) {
    visit(node);
    return true;
  });
}

/// Calls `visit` on every view in a tree that has no parent.
template <class V, class Visit>
void for_each_leaf(const V& v, const Visit& visit) {
  walks_of<V>::leaves(v, visit);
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
  if constexpr (has_parent_v<V>) return boost::hana::front(parents(v));
}

/// The array or ref at the bottom of a chain.
template <view V>
auto root(const V& v) {
  return boost::hana::front(leaves(v));
}

}  // namespace viewfuse
