// Refs to the elements of contiguous containers.
#pragma once

#include <viewfuse/detail/core/config.hpp>

VF_BEGIN_PUBLIC_HEADER

#include <iterator>
#include <span>
#include <viewfuse/detail/memory/ref.hpp>

namespace viewfuse {
namespace detail {

/// Borrows what a kind of pointer points to. thrust.hpp adds `thrust::device_ptr`.
template <class Pointer>
struct pointee {};
template <class T>
struct pointee<T*> {
  static auto borrow(T* data, const integer_list auto& shape) { return host_ref(data, shape); }
};

template <class Container>
using pointee_of = pointee<decltype(std::data(std::declval<Container&>()))>;

}  // namespace detail

/// `std::vector`, `std::array`, `std::span`, Thrust's vectors and the like. A plain pointer means host memory.
template <class C>
concept contiguous_container =
    !view<C> && requires(C& c) { detail::pointee_of<C>::borrow(std::data(c), index<1>{std::ssize(c)}); };

/// `ref_of(c[, {n...}])` borrows all the elements of a container, as one axis or in row-major order under a shape.
template <contiguous_container C, integer_list Shape>
auto ref_of(C&& container, const Shape& extents) {
  static_assert(std::is_lvalue_reference_v<C> || std::ranges::enable_borrowed_range<std::remove_cv_t<C>>,
                "viewfuse: a ref to a temporary container would dangle: name the container first");
  const auto shape = detail::to_index(extents);
  if (detail::checked_size("ref_of", shape, 1) != std::ssize(container)) {
    detail::fail("ref_of: shape ", shape, " does not have the container's ", std::size(container), " elements");
  }
  return detail::pointee_of<C>::borrow(std::data(container), shape);
}
template <contiguous_container C, std::size_t R>
auto ref_of(C&& container, const braces<R>& shape) {
  return ref_of(std::forward<C>(container), detail::to_index(shape));
}
template <contiguous_container C>
auto ref_of(C&& container) {
  const index<1> shape{std::ssize(container)};
  return ref_of(std::forward<C>(container), shape);
}

}  // namespace viewfuse

VF_END_PUBLIC_HEADER
