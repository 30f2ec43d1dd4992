// To and from `cuda::std::mdspan`.
#pragma once

#include <viewfuse/detail/core/config.hpp>

VF_BEGIN_PUBLIC_HEADER

#include <cuda/std/mdspan>
#include <viewfuse/detail/core/sort_few.hpp>
#include <viewfuse/detail/memory/array.hpp>

namespace viewfuse {
namespace detail {

/// Strides in elements that meet the precondition of `layout_stride`: all are positive, and in some order each is at
/// least the one before times its extent. Those that are never used are made up.
template <class T, std::size_t R, class Space>
index<R> mdspan_strides(const ref<T, R, Space>& memory) {
  index<R> shape = memory.shape();
  if (memory.size() == 0) {
    for (index_t& extent : shape) extent = greater<index_t>(extent, 1);
    return dense_strides(shape, 1);
  }
  constexpr index_t unit = sizeof(T);
  auto order = axes<R>();
  sort_few(order.data(), R, [&](index_t k) { return memory.byte_strides()[k]; });
  index<R> strides{};
  index_t least_stride = 1;
  for (const index_t k : order) {
    strides[k] = 1;
    if (shape[k] == 1) continue;
    strides[k] = memory.byte_strides()[k] / unit;
    if (strides[k] < least_stride || memory.byte_strides()[k] % unit != 0) {
      fail("to_mdspan: layout_stride cannot hold byte strides ", memory.byte_strides(), " of shape ", shape,
           ": each must be positive, whole elements, and at least the next smaller times its extent; collect first");
    }
    least_stride = strides[k] * shape[k];
  }
  return strides;
}

}  // namespace detail

/// Borrows the elements of an mdspan, whose type does not say where they are: `from_mdspan<vf::device>(m)`.
template <memory_space Space, class T, class Extents, class Layout>
auto from_mdspan(const cuda::std::mdspan<T, Extents, Layout>& m) {
  constexpr std::size_t rank = Extents::rank();
  static_assert(Layout::template mapping<Extents>::is_always_strided(), "viewfuse: the mdspan's layout is not strided");
  index<rank, integer> shape{}, strides{};
  if constexpr (rank > 0) {
    for (const index_t k : detail::axes<rank>()) {
      shape[k] = m.extent(k);
      strides[k] = m.stride(k);
    }
  }
  T* const first = m.empty() ? m.data_handle() : &m[index<rank>{}];
  return detail::borrower<Space>("from_mdspan")(first, shape, strides);
}

/// The memory of an array, as `layout_right`, or of a ref, as `layout_stride`. The mdspan owns nothing.
template <view V>
auto to_mdspan(const V& v) {
  using extents = cuda::std::dextents<index_t, rank_v<V>>;
  if constexpr (!detail::in_memory<V>) {
    static_assert(detail::never<V>, "viewfuse: an mdspan needs an array or a ref: collect the view, or use vf::adapt");
  } else if constexpr (detail::is_array<V>) {
    return cuda::std::mdspan<element_t<V>, extents>(v.data(), extents(v.shape()));
  } else {
    using element = std::remove_pointer_t<decltype(v.data())>;
    const auto strides = detail::mdspan_strides(detail::as_ref(v));
    using layout = cuda::std::layout_stride;
    return cuda::std::mdspan<element, extents, layout>(v.data(), layout::mapping<extents>(extents(v.shape()), strides));
  }
}

}  // namespace viewfuse

VF_END_PUBLIC_HEADER
