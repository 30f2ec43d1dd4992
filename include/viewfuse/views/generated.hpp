// Views that read no memory.
#pragma once

#include <viewfuse/detail/core/constant.hpp>
#include <viewfuse/detail/core/counter.hpp>
#include <viewfuse/views/broadcast.hpp>
#include <viewfuse/views/values.hpp>

namespace viewfuse {

/// `generated({n...}, f)` has `out(i, j, ...) = f(i, j, ...)`.
template <integer_list Shape, class F>
auto generated(const Shape& shape, F f) {
  detail::checked_size("generated", detail::to_index(shape), 1);
  return detail::tabulated(detail::to_index(shape), std::move(f));
}
template <std::size_t R, class F>
auto generated(const braces<R>& shape, F f) {
  return generated(detail::to_index(shape), std::move(f));
}

/// `0, 1, ..., count - 1`.
template <class T = index_t>
auto iota(integer count) {
  detail::checked_size("iota", index<1>{count.value()}, sizeof(T));
  return zip(detail::convert<T>{}, detail::counter<1>(count.value()));
}

/// `full({n...}, value)` is `numpy.full`.
template <integer_list Shape, class T>
auto full(const Shape& shape, const T& value) {
  detail::checked_size("full", detail::to_index(shape), sizeof(T));
  return broadcast(detail::scalar(value), shape);
}
template <std::size_t R, class T>
auto full(const braces<R>& shape, const T& value) {
  return full(detail::to_index(shape), value);
}

}  // namespace viewfuse
