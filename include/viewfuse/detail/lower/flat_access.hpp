// A view's elements by their row-major position, for iterators.
#pragma once

#include <viewfuse/detail/core/unflatten.hpp>
#include <viewfuse/detail/lower/job.hpp>
#include <viewfuse/detail/memory/borrow.hpp>

namespace viewfuse::detail {

template <view V>
class flat_access {
  using where = home_t<V>;
  using found = decltype(value_at<where>(std::declval<const V&>(), {}));

 public:
  /// A reference only where each position has a cell of its own, so that nothing sorts a broadcast.
  using reference =
      std::conditional_t<writable<decltype(borrow<where>(std::declval<const V&>()))>, found, element_t<V>>;

  explicit flat_access(V v) : view_(std::move(v)), unflatten_(shape_of(view_)) {}

  VF_INLINE reference operator()(index_t position) const {
#ifdef __CUDA_ARCH__
    if constexpr (std::same_as<space_t<V>, host>) viewfuse_host_data_cannot_be_read_in_a_kernel_use_to_device();
#else
    // Thrust's iterators are callable from both sides, so this cannot be refused at compile time.
    if (std::same_as<where, device>) fail("an iterator over device data is read on the host: use thrust::copy");
#endif
    return value_at<where>(view_, unflatten_(position));
  }

 private:
  V view_;
  unflattener<rank_v<V>> unflatten_;
};

}  // namespace viewfuse::detail
