// A dense array as the lines along one of its axes.
#pragma once

#include <viewfuse/detail/core/index.hpp>

namespace viewfuse::detail {

/// The shape `{before, length, after}`.
struct lines_along {
  index_t before = 1;
  index_t length = 1;
  index_t after = 1;

  /// The lines run over `count` axes from `axis` on.
  template <std::size_t R>
  lines_along(const index<R>& shape, index_t axis, index_t count = 1) {
    for (const index_t k : axes<R>()) (k < axis ? before : k < axis + count ? length : after) *= shape[k];
  }

  [[nodiscard]] VF_INLINE index_t size() const { return before * length * after; }
};

}  // namespace viewfuse::detail
