// From a row-major position to its index.
#pragma once

#include <viewfuse/detail/core/divider.hpp>

namespace viewfuse::detail {

/// For one position. Needs every extent to be positive.
template <std::size_t R>
index<R> unflattened(index_t position, const index<R>& shape) {
  index<R> i{};
  for (int k = int{R} - 1; k >= 0 && position != 0; position /= shape[k--]) i[k] = position % shape[k];
  return i;
}

/// For many, without dividing.
template <std::size_t R>
class unflattener {
 public:
  [[gnu::noinline]] explicit unflattener(const index<R>& shape) : size_(size_of(shape)) {
    for (const index_t k : axes<R>()) extents_[k] = divider(shape[k]);
  }

  [[nodiscard]] VF_INLINE index_t size() const { return size_; }

  VF_INLINE index<R> operator()(index_t position) const {
    index<R> i{};
    VF_UNROLL
    for (int k = int{R} - 1; k >= 0; --k) i[k] = k == 0 ? position : extents_[k].take_remainder(position);
    return i;
  }

 private:
  index<R, divider> extents_;
  index_t size_;
};

}  // namespace viewfuse::detail
