// Turns a borrowed tree that `is_strided` into the ref that it amounts to.
#pragma once

#include <viewfuse/detail/lower/channels.hpp>

namespace viewfuse::detail {

/// The tree must not be empty.
template <class Tree>
  requires is_strided<Tree>
ref<const element_t<Tree>, rank_v<Tree>, space_t<Tree>> as_strided(const Tree& tree) {
  const auto* const origin = std::addressof(value_at<host>(tree, {}));
  index<rank_v<Tree>> strides{};
  for (const index_t k : axes<rank_v<Tree>>()) {
    index<rank_v<Tree>> next{};
    next[k] = tree.shape()[k] > 1 ? 1 : 0;
    strides[k] =
        reinterpret_cast<index_t>(std::addressof(value_at<host>(tree, next))) - reinterpret_cast<index_t>(origin);
  }
  return {unchecked, origin, tree.shape(), strides};
}

}  // namespace viewfuse::detail
