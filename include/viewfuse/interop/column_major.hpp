// Memory whose first axis is the fastest, as in Fortran, Julia, Eigen and BLAS. Indices keep their order.
#pragma once

#include <viewfuse/detail/core/config.hpp>

VF_BEGIN_PUBLIC_HEADER

#include <algorithm>
#include <viewfuse/collect.hpp>
#include <viewfuse/detail/memory/shared_ref.hpp>
#include <viewfuse/views/permuted.hpp>

namespace viewfuse {
namespace detail {

template <std::size_t R>
index<R> backwards(index<R> values) {
  std::reverse(values.begin(), values.end());
  return values;
}

template <std::size_t R>
index<R> column_major_strides(const index<R>& shape, index_t element) {
  return backwards(dense_strides(backwards(shape), element));
}

}  // namespace detail

/// `column_major_ref<Space>(p, {n...})` borrows dense column-major memory.
template <memory_space Space, class T, integer_list Shape>
auto column_major_ref(T* data, const Shape& extents) {
  const auto shape = detail::to_index(extents);
  detail::checked_size("column_major_ref", shape, sizeof(T));
  return detail::borrower<Space>("column_major_ref")(data, shape, detail::column_major_strides(shape, 1));
}
template <memory_space Space, class T, std::size_t R>
auto column_major_ref(T* data, const braces<R>& shape) {
  return column_major_ref<Space>(data, detail::to_index(shape));
}

inline namespace VF_BUILD {

/// Like `collect`, but the result, a `shared_ref` of the same shape as `v`, is dense and column-major.
template <view V>
auto collect_column_major(const V& v, stream on = {}) {
  using element = element_t<V>;
  const auto shape = detail::shape_of(v);
  const auto transposed = collect(permuted(v), on);
  return shared_ref<element, rank_v<V>, detail::home_t<V>>(
      {detail::unchecked, transposed.borrow().data(), shape, detail::column_major_strides(shape, sizeof(element))},
      transposed.owner());
}

}  // namespace VF_BUILD
}  // namespace viewfuse

VF_END_PUBLIC_HEADER
