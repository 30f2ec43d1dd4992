// Thrust's algorithms over views, and refs to Thrust's memory.
#pragma once

#include <viewfuse/detail/core/config.hpp>

VF_BEGIN_PUBLIC_HEADER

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

namespace detail {

/// Whether a tree has a user's functor, rule or wrapper that may work only where it was made.
template <class V>
inline constexpr bool has_immovable_code = user_wrapper<V> && !std::is_trivially_copyable_v<V>;
template <class F, class... Parents>
inline constexpr bool has_immovable_code<zip<F, Parents...>> =
    !std::is_trivially_copyable_v<F> || (has_immovable_code<Parents> || ...);
template <std::size_t R, class Rule, class... Parents>
inline constexpr bool has_immovable_code<remap<R, Rule, Parents...>> =
    !std::is_trivially_copyable_v<Rule> || (has_immovable_code<Parents> || ...);

/// Keeps such a tree in one place for all copies of an iterator on the host.
template <view V>
struct shared_access {
  using reference = typename flat_access<V>::reference;
  std::shared_ptr<const flat_access<V>> elements;

  VF_NO_EXEC_CHECK
  VF_HOST_DEVICE reference operator()(index_t position) const { return (*elements)(position); }
};

template <view V>
auto access_for_thrust(const V& v) {
  if constexpr (std::same_as<home_t<V>, host>) await_on_host(access::write, v);
  if constexpr (std::same_as<home_t<V>, host> && has_immovable_code<V>) {
    return shared_access<V>{std::make_shared<const flat_access<V>>(v)};
  } else {
    return flat_access<adapted_t<V>>(adapt(v));
  }
}

}  // namespace detail

/// A random-access iterator over `v` in row-major order, on which Thrust runs where the data lives. It is mutable if
/// `v` is writable and has no fill. The arrays of `v` must outlive it.
template <view V>
auto thrust_begin(const V& v) {
  using system =
      std::conditional_t<std::same_as<space_t<V>, device>, thrust::device_system_tag, thrust::host_system_tag>;
  using positions = thrust::counting_iterator<index_t, system>;
  using access = decltype(detail::access_for_thrust(v));
  using iterator = thrust::transform_iterator<access, positions, typename access::reference, element_t<V>>;
  return iterator(positions(0), detail::access_for_thrust(v));
}

template <view V>
auto thrust_end(const V& v) {
  return thrust_begin(v) + detail::size_of(detail::shape_of(v));
}

}  // namespace viewfuse

VF_END_PUBLIC_HEADER
