// Filters with weights.
#pragma once

#include <viewfuse/detail/reduce/assign.hpp>
#include <viewfuse/views/operators.hpp>
#include <viewfuse/views/padded.hpp>
#include <viewfuse/views/reversed.hpp>
#include <viewfuse/views/windowed.hpp>

namespace viewfuse {
namespace detail {

/// Of two middle weights, the later lies over the result's own element if `rounds_up`.
template <view P, view Weights, class Border>
auto filter(const char* name, P x, Weights weights, bool rounds_up, const Border& border) {
  constexpr std::size_t rank = rank_v<P>;
  static_assert(rank_v<Weights> == rank,
                "viewfuse: a filter's weights need as many axes as its input: add some with vf::expanded");
  const index<rank> window = shape_of(weights);
  if (size_of(window) == 0) fail(name, ": the weights' shape ", window, " is empty");
  index<rank> before{};
  index<rank> after{};
  index<rank> window_axes{};
  for (const index_t k : axes<rank>()) {
    before[k] = (window[k] - (rounds_up ? 0 : 1)) / 2;
    after[k] = window[k] - 1 - before[k];
    window_axes[k] = index_t{rank} + k;
  }
  auto products = windowed(padded(std::move(x), before, after, border), window) * std::move(weights);
  using op = filtering<element_t<decltype(products)>>;
  return make_reduction<false>(name, std::move(products), window_axes, [](term_count) { return op{}; });
}

}  // namespace detail

/// `correlated(x, weights[, border])` is `scipy.ndimage.correlate`. The border is as in `padded`: zero by default.
inline constexpr detail::adaptor correlated{
    []<view P, view Weights, class Border = element_t<P>>(P x, Weights weights, const Border& border = {}) {
      return detail::filter("correlated", std::move(x), std::move(weights), true, border);
    },
    detail::step_may_take_view{}};

/// The same with the weights reversed, which is `scipy.ndimage.convolve`.
inline constexpr detail::adaptor convolved{
    []<view P, view Weights, class Border = element_t<P>>(P x, Weights weights, const Border& border = {}) {
      return detail::filter("convolved", std::move(x), reversed(std::move(weights)), false, border);
    },
    detail::step_may_take_view{}};

}  // namespace viewfuse
