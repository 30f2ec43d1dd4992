// Sliding windows.
#pragma once

#include <viewfuse/detail/core/adaptor.hpp>
#include <viewfuse/detail/core/remap.hpp>

namespace viewfuse {
namespace detail {

template <std::size_t ParentRank, std::size_t Windows>
struct sliding_rule {
  static constexpr bool slides = true;
  index<Windows> slid;  ///< the parent axis that each window axis moves along
  [[nodiscard]] static const char* name() { return "windowed"; }

  template <coordinate C>
  VF_INLINE index<ParentRank, C> operator()(const index<ParentRank + Windows, C>& i) const {
    index<ParentRank, C> source{};
    VF_UNROLL
    for (const index_t k : axes<ParentRank>()) {
      source[k] = i[k];
      VF_UNROLL
      for (const index_t w : axes<Windows>()) source[k] += slid[w] == k ? i[ParentRank + w] : C(0);
    }
    return source;
  }
};

template <view P, std::size_t Windows>
auto slide(P x, const index<Windows>& window, const index<Windows>& along_axes) {
  sliding_rule<rank_v<P>, Windows> rule{};
  index<rank_v<P> + Windows> shape{};
  for (const index_t k : axes<rank_v<P>>()) shape[k] = shape_of(x)[k];
  for (const index_t w : axes<Windows>()) {
    const index_t k = rule.slid[w] = checked_axis("windowed", along_axes[w], rank_v<P>);
    if (window[w] < 0 || window[w] > shape[k])
      fail("windowed: window ", window, " does not fit in shape ", shape_of(x));
    shape[k] -= window[w] - 1;
    shape[rank_v<P> + w] = window[w];
  }
  checked_size("windowed", shape, sizeof(element_t<P>));
  return remap(shape, rule, std::move(x));
}

}  // namespace detail

/// `windowed(x, {window...}[, {axes...}])` is `numpy.lib.stride_tricks.sliding_window_view`: the window's axes come
/// last.
inline constexpr detail::adaptor windowed{
    []<view P, integer_list Window>(P x, const Window& window, const integer_list auto& axes) {
      return detail::slide(std::move(x), detail::to_index(window), detail::to_index<detail::length_v<Window>>(axes));
    },
    []<view P>(P x, const integer_list auto& window) {
      return detail::slide(std::move(x), detail::to_index<rank_v<P>>(window), detail::axes<rank_v<P>>());
    }};

}  // namespace viewfuse
