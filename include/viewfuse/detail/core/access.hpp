// Element access, written once for every view.
#pragma once

#include <viewfuse/detail/core/assignment.hpp>
#include <viewfuse/detail/core/callable.hpp>
#include <viewfuse/detail/core/fault.hpp>
#include <viewfuse/detail/core/row.hpp>

namespace viewfuse::detail {

template <class Where, rule_wrapper V>
VF_INLINE element_t<V> value_by_rule(const V& v, const index<rank_v<V>>& i);

/// The element of `v` at `i`, by reference where it lies in memory.
template <class Where, class V>
VF_INLINE decltype(auto) value_at(const V& v, const index<rank_v<V>>& i) {
  if constexpr (builtin_view<V>) {
    return v.template element<Where>(i);
  } else if constexpr (rule_wrapper<V>) {
    return value_by_rule<Where>(v, i);
  } else {
    return with_numbers<rank_v<V>>([&](auto... k) -> element_t<V> { return call<Where>(v, i[k]...); });
  }
}

template <class V>
concept has_rows = builtin_view<V> && requires(const V& v, row_indices<V::rank> i) { v.elements_along(i); };

template <class V>
struct row_by_access {
  const V& view;
  row_indices<rank_v<V>> indices;
  VF_INLINE decltype(auto) operator[](index_t k) const { return value_at<host>(view, indices[k]); }
};

/// Something whose `[k]` is the element of `v` at `i[k]`, on the host. It refers to `v`.
template <class V>
VF_INLINE auto row_of(const V& v, const row_indices<rank_v<V>>& i) {
  if constexpr (has_rows<V>) {
    return v.elements_along(i);
  } else {
    return row_by_access<V>{v, i};
  }
}

/// `value_at` for a loop along the last axis.
template <class V, std::size_t R>
VF_INLINE decltype(auto) value_in_loop(const V& v, const index<R>& i) {
  if constexpr (R == 0) {
    return value_at<host>(v, i);
  } else {
    row_indices<R> row{i, {}};
    row.start[R - 1] = 0;
    row.step[R - 1] = 1;
    return row_of(v, row)[i[R - 1]];
  }
}

/// `shape_of` for code that may run in a kernel.
template <class Where, builtin_view V>
VF_INLINE const index<V::rank>& extents(const V& v) {
  return v.shape();
}
VF_NO_EXEC_CHECK
template <std::same_as<host> Where, user_wrapper V>
VF_INLINE index<rank_v<V>> extents(const V& v) {
  return shape_of(v);
}
template <std::same_as<device> Where, user_wrapper V>
VF_INLINE index<rank_v<V>> extents(const V& v) {
  return __builtin_bit_cast(index<rank_v<V>>, v.shape());
}

// As with `call`, nvcc checks a wrapper's members only where they must run in a kernel.
VF_NO_EXEC_CHECK
template <std::same_as<host> Where, class V>
VF_INLINE const auto& parent_for(const V& v) {
  return v.parent();
}
template <std::same_as<device> Where, class V>
VF_INLINE const auto& parent_for(const V& v) {
  return v.parent();
}
VF_NO_EXEC_CHECK
template <std::same_as<host> Where, class V, class Index>
VF_INLINE auto parent_index_for(const V& v, const Index& i) -> decltype(v.parent_index(i)) {
  return v.parent_index(i);
}
template <std::same_as<device> Where, class V, class Index>
VF_INLINE auto parent_index_for(const V& v, const Index& i) -> decltype(v.parent_index(i)) {
  return v.parent_index(i);
}

template <class Where, rule_wrapper V>
VF_INLINE element_t<V> value_by_rule(const V& v, const index<rank_v<V>>& i) {
  const auto& parent = parent_for<Where>(v);
  const auto& bounds = extents<Where>(parent);
  index<rank_v<decltype(parent)>> source = parent_index_for<Where>(v, i);
  VF_UNROLL
  for (const index_t k : axes<rank_v<decltype(parent)>>()) {
    if constexpr (requires { v.fill; }) {
      if (!is_inside(source[k], bounds[k])) return element_t<V>(v.fill);
    } else {
      source[k] = range_guard{"parent_index"}(source[k], bounds[k]);
    }
  }
  return value_at<Where>(parent, source);
}

#ifdef __CUDA_ARCH__
// Never defined, so a kernel that reaches it fails to build, with this name as the message.
extern "C" __device__ void viewfuse_host_data_cannot_be_read_in_a_kernel_use_to_device();
#endif

/// The host throws. A kernel of the user's has nowhere to report to, so it stops, as on a failed `assert`.
template <std::size_t R>
VF_INLINE void check_index(const index<R>& i, const index<R>& shape) {
  for (const index_t k : axes<R>()) {
    if (is_inside(i[k], shape[k])) continue;
#ifdef __CUDA_ARCH__
    printf("viewfuse: index %ld is outside axis %ld, of extent %ld\n", i[k], k, shape[k]);
    __trap();
#else
    fail("index ", i, " is outside shape ", shape);
#endif
  }
}

/// Gives `View` its call operator and `size`. `View` supplies `shape()` and `element<Where>(index)`.
template <class View, std::size_t R, class Space>
class view_interface : public view_base, public assigned_only_as_handle<View> {
 public:
  static constexpr std::size_t rank = R;
  using space = Space;

  [[nodiscard]] VF_INLINE index_t size() const { return size_of(self().shape()); }

  /// One element. Indices are checked only if the program defines VF_CHECK_INDICES.
  template <class... Is>
    requires(!std::same_as<Space, device>)
  VF_INLINE decltype(auto) operator()(const Is&... i) const {
#ifdef __CUDA_ARCH__
    if constexpr (std::same_as<Space, host>) viewfuse_host_data_cannot_be_read_in_a_kernel_use_to_device();
    return self().template element<host>(position(i...));
#else
    return value_in_loop(self(), position(i...));
#endif
  }
  template <class... Is>
    requires std::same_as<Space, device>
  VF_KERNEL_ONLY decltype(auto) operator()(const Is&... i) const {
    return self().template element<device>(position(i...));
  }

 private:
  view_interface() = default;
  friend View;

  [[nodiscard]] VF_INLINE const View& self() const { return static_cast<const View&>(*this); }

  [[nodiscard]] VF_INLINE const index<R>& position(const index<R>& i) const {
#ifdef VF_CHECK_INDICES
    check_index(i, self().shape());
#endif
    return i;
  }
  template <std::integral... Is>
  [[nodiscard]] VF_INLINE index<R> position(Is... i) const {
    static_assert(sizeof...(Is) == R, "viewfuse: an element needs one index for each axis");
    return position(index<R>{static_cast<index_t>(i)...});
  }
};

}  // namespace viewfuse::detail
