// Gathers by an index for each element.
#pragma once

#include <viewfuse/views/operators.hpp>
#include <viewfuse/views/positions.hpp>
#include <viewfuse/views/reshaped.hpp>

namespace viewfuse {

/// `take_along(x, indices, axis)` is `numpy.take_along_axis`. Negative indices count from the end, and one out of range
/// is an error.
inline constexpr detail::adaptor take_along{
    []<view P, detail::integer_view Indices>(P x, Indices indices, integer axis) {
      static_assert(rank_v<Indices> == rank_v<P>,
                    "viewfuse: take_along needs as many axes in the indices as in the view: see vf::keepdims");
      const index_t chosen = detail::checked_axis("take_along", axis, rank_v<P>);
      const auto shape = detail::shape_of(x);
      const auto strides = detail::dense_strides(shape, 1);
      auto lines = shape;
      lines[chosen] = 1;
      for (const index_t k : detail::axes<rank_v<P>>()) {
        const index_t given = detail::shape_of(indices)[k];
        if (given != lines[k] && given != 1 && lines[k] != 1)
          detail::fail("take_along: shapes ", shape, " and ", detail::shape_of(indices), " differ off axis ", chosen);
      }
      auto along_line = detail::checked_positions("take_along", std::move(indices), shape[chosen]);
      auto flat = detail::weighted_positions(lines, strides) + std::move(along_line) * strides[chosen];
      return detail::gather("take_along", reshaped(std::move(x), {detail::size_of(shape)}), std::move(flat), 0,
                            pad::edge);
    },
    detail::step_may_take_view<integer>{}};

}  // namespace viewfuse
