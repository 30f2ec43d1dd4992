// Thrust's algorithms over views, and refs to Thrust's memory.
#pragma once

#include <thrust/device_ptr.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <viewfuse/adapt.hpp>
#include <viewfuse/detail/lower/flat_access.hpp>
#include <viewfuse/interop/containers.hpp>

namespace viewfuse {

template <class T>
struct detail::pointee<thrust::device_ptr<T>> {
  static auto borrow(thrust::device_ptr<T> data, const integer_list auto& shape) {
    return device_ref(data.get(), shape);
  }
};

/// `ref_of(p, {n...})` borrows dense device memory. For a `device_vector`, see containers.hpp.
template <class T, integer_list Shape>
auto ref_of(thrust::device_ptr<T> data, const Shape& shape) {
  return device_ref(data.get(), shape);
}
template <class T, std::size_t R>
auto ref_of(thrust::device_ptr<T> data, const braces<R>& shape) {
  return device_ref(data.get(), shape);
}

/// A random-access iterator over `v` in row-major order, on which Thrust runs where the data lives. It is mutable if
/// `v` is writable and has no fill. Like `adapt`, it owns nothing.
template <view V>
auto thrust_begin(const V& v) {
  using system =
      std::conditional_t<std::same_as<space_t<V>, device>, thrust::device_system_tag, thrust::host_system_tag>;
  using positions = thrust::counting_iterator<index_t, system>;
  using access = detail::flat_access<adapted_t<V>>;
  using iterator = thrust::transform_iterator<access, positions, typename access::reference, element_t<V>>;
  return iterator(positions(0), access(adapt(v)));
}

template <view V>
auto thrust_end(const V& v) {
  return thrust_begin(v) + detail::size_of(detail::shape_of(v));
}

}  // namespace viewfuse
