// Lists the memory that a call touches.
#pragma once

#include <viewfuse/detail/memory/holdings.hpp>

namespace viewfuse::detail {

template <in_memory V>
use use_of(access kind, const V& leaf) {
  if constexpr (owning<V>) {
    return {leaf.block(), leaf.borrow().span(), kind};
  } else {
    return {nullptr, leaf.span(), kind};
  }
}

class use_list {
 public:
  use_list() { uses_.reserve(usual_count); }
  template <view V>
  use_list(access kind, const V& tree) : use_list() {
    add(kind, tree);
  }

  /// Adds the leaves of a tree, and as reads whatever the user's code in it holds.
  template <view V>
  use_list& add(access kind, const V& tree) {
    for_each_view(tree, [&]<class Node>(const Node& node) {
      if constexpr (in_memory<Node>) add(use_of(kind, node));
    });
    return add(access::read, holdings_of(tree));
  }

  use_list& add(access kind, const holdings& found) {
    for (const use& held : found.uses()) add({held.owner, held.span, kind});
    return *this;
  }

  [[gnu::noinline]] void add(const use& next) { uses_.push_back(next); }

  [[nodiscard]] span_of<use> items() { return uses_; }

 private:
  static constexpr std::size_t usual_count = 8;
  list_of<use> uses_;
};

/// Returns once the host may touch the memory of a view, which a GPU may still be copying if it is pinned.
template <view V>
void await_on_host(access kind, const V& tree) {
  const ordered_use<host> order(use_list(kind, tree).items(), {});
}

}  // namespace viewfuse::detail
