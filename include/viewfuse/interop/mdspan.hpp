// To and from `cuda::std::mdspan`.
#pragma once

#include <viewfuse/detail/core/config.hpp>

VF_BEGIN_PUBLIC_HEADER

#include <cuda/std/mdspan>
#include <viewfuse/detail/lower/destination.hpp>

namespace viewfuse {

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
  static_assert(detail::in_memory<V>,
                "viewfuse: an mdspan needs an array or a ref: collect the view, or use vf::adapt");
  using element = std::remove_pointer_t<decltype(v.data())>;
  using extents = cuda::std::dextents<index_t, rank_v<V>>;
  if constexpr (detail::is_array<V>) {
    return cuda::std::mdspan<element, extents>(v.data(), extents(v.shape()));
  } else {
    constexpr index_t unit = sizeof(element);
    auto strides = v.byte_strides();
    bool expressible = detail::strides_nest(detail::as_ref(v));
    for (const index_t k : detail::axes<rank_v<V>>()) {
      if (v.shape()[k] == 1 || v.size() == 0) strides[k] = unit;  // never used, but must be positive too
      expressible &= strides[k] > 0 && strides[k] % unit == 0;
      strides[k] /= unit;
    }
    if (!expressible) {
      detail::fail("to_mdspan: byte strides ", v.byte_strides(), " of shape ", v.shape(),
                   " are not positive, whole elements and free of overlap, as layout_stride needs");
    }
    using layout = cuda::std::layout_stride;
    return cuda::std::mdspan<element, extents, layout>(v.data(), layout::mapping<extents>(extents(v.shape()), strides));
  }
}

}  // namespace viewfuse

VF_END_PUBLIC_HEADER
