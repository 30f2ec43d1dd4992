// A stable sort for a handful of items, which compiles in a fraction of the time of std::stable_sort.
#pragma once

#include <utility>
#include <viewfuse/detail/core/index.hpp>

namespace viewfuse::detail {

template <class T, class Key>
void sort_few(T* items, index_t count, const Key& key) {
  for (index_t k = 1; k < count; ++k) {
    for (index_t j = k; j > 0 && key(items[j]) < key(items[j - 1]); --j) std::swap(items[j], items[j - 1]);
  }
}

}  // namespace viewfuse::detail
