// Lists the memory that a tree keeps alive.
#pragma once

#include <viewfuse/detail/core/tree.hpp>
#include <viewfuse/detail/memory/array.hpp>

namespace viewfuse::detail {

/// Calls `visit` on the blocks of the arrays that `node` holds other than as its parents.
template <class V, class Visit>
void for_each_hidden_block(const V& node, const Visit& visit) {
  const auto search = [&](const auto& object) {
    for (block* held : storage::held_by(object)) visit(held);
  };
  if constexpr (user_wrapper<V>) {
    search(node);
  } else if constexpr (requires { node.rule(); }) {
    search(node.rule());
  } else if constexpr (requires { node.functor(); }) {
    search(node.functor());
  }
}

/// The blocks that these views keep alive, with repeats.
template <view... Vs>
std::vector<block*> blocks_of(const Vs&... views) {
  std::vector<block*> blocks;
  blocks.reserve(8);
  const auto add = [&](block* b) {
    if (b != nullptr) blocks.push_back(b);
  };
  const auto visit = [&]<class V>(const V& node) {
    if constexpr (owning<V>) add(node.block());
    for_each_hidden_block(node, add);
  };
  (for_each_view(views, visit), ...);
  return blocks;
}

}  // namespace viewfuse::detail
