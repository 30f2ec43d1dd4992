// Lists the memory that a call touches.
#pragma once

#include <viewfuse/detail/memory/holdings.hpp>

namespace viewfuse::detail {

template <in_memory V>
[[gnu::noinline]] use use_of(access kind, const V& leaf) {
  if constexpr (owning<V>) {
    return {leaf.block(), leaf.borrow().span(), kind};
  } else {
    return {nullptr, leaf.span(), kind};
  }
}

class use_list {
 public:
  use_list() = default;
  template <view V>
  use_list(access kind, const V& tree) {
    add(kind, tree);
  }

  /// Adds the leaves of a tree, and as reads whatever the user's code in it holds.
  template <view V>
  use_list& add(access kind, const V& tree) {
    for_each_leaf(tree, leaf_lister{*this, kind});
    if constexpr (has_users_code<V>) add(access::read, holdings_of(tree));
    return *this;
  }

  use_list& add(access kind, const holdings& found) {
    for (const use& held : found.uses()) add({held.owner, held.span, kind});
    return *this;
  }

  [[gnu::noinline]] void add(const use& next) { uses_.push_back(next); }

  [[nodiscard]] span_of<use> items() { return uses_; }

 private:
  /// Unlike a lambda in `add`, it is one type for all trees, which so share the code for their common parts.
  struct leaf_lister {
    use_list& list;
    access kind;

    template <class Leaf>
    void operator()([[maybe_unused]] const Leaf& leaf) const {
      if constexpr (in_memory<Leaf>) list.add(use_of(kind, leaf));
    }
  };

  list_of<use> uses_;
};

/// Returns once the host may touch the memory of a view, which a GPU may still be copying if it is pinned.
template <view V>
void await_on_host(access kind, const V& tree) {
  const ordered_use<host> order(use_list(kind, tree).items(), {});
}

}  // namespace viewfuse::detail
