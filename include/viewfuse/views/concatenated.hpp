// Joins views along an axis.
#pragma once

#include <viewfuse/detail/core/zip.hpp>
#include <viewfuse/views/border.hpp>
#include <viewfuse/views/expanded.hpp>

namespace viewfuse {
namespace detail {

/// An element of one part of a join, which is absent where another part lies. Unlike an optional, it may nest.
template <class T>
struct part_element {
  union {
    char nothing;
    T value;
  };
  bool present;

  VF_INLINE part_element() : nothing(), present(false) {}
  VF_INLINE explicit part_element(const T& given) : value(given), present(true) {}
};

struct first_present {
  static constexpr bool joins_parts = true;  ///< so a part need not be worked out where it is absent
  [[nodiscard]] static const char* name() { return "concatenated"; }

  template <class T, class... Rest>
  VF_INLINE T operator()(const part_element<T>& first, const Rest&... rest) const {
    if constexpr (sizeof...(Rest) == 0) {
      return first.value;
    } else {
      return first.present ? first.value : (*this)(rest...);
    }
  }
};

/// The same, for parts that each have extent 1 along the axis.
struct first_present_layer : first_present {
  static constexpr bool stacks_parts = true;
};

template <class Join, view First, view... Rest>
auto concatenate(const char* call, index_t axis, const First& first, const Rest&... rest) {
  static_assert(((rank_v<Rest> == rank_v<First>) && ...), "viewfuse: joined views must have one rank");
  static_assert((std::same_as<element_t<Rest>, element_t<First>> && ...),
                "viewfuse: joined views must have one element type: use vf::cast<T>");
  auto shape = shape_of(first);
  for (auto other : std::array<index<rank_v<First>>, sizeof...(Rest)>{shape_of(rest)...}) {
    other[axis] = shape[axis] = saturating_add(shape[axis], other[axis]);
    if (other != shape) fail(call, ": shapes ", shape_of(first), spaced(shape_of(rest))..., " differ off axis ", axis);
  }
  checked_size(call, shape, sizeof(element_t<First>));

  using rule = window_rule<rank_v<First>, open_border>;
  index<rank_v<First>> offset{};
  const auto place = [&](const auto& part) {
    const filling<rule, part_element<element_t<First>>> placed{{}, {"placed", offset, {}}, {}};
    offset[axis] -= shape_of(part)[axis];
    return remap(shape, placed, part);
  };
  return zip{Join{}, place(first), place(rest)...};  // braces evaluate in order
}

}  // namespace detail

/// `concatenated(axis, a, b, ...)` is `numpy.concatenate`.
template <view First, view... Rest>
auto concatenated(integer axis, const First& first, const Rest&... rest) {
  return detail::concatenate<detail::first_present>(
      "concatenated", detail::checked_axis("concatenated", axis, rank_v<First>), first, rest...);
}

/// `stacked(axis, a, b, ...)` is `numpy.stack`.
template <view First, view... Rest>
auto stacked(integer axis, const First& first, const Rest&... rest) {
  const index_t added = detail::checked_axis("stacked", axis, rank_v<First> + 1);
  if constexpr (((rank_v<Rest> == rank_v<First>) && ...)) {  // `concatenate` refuses others
    if (((detail::shape_of(rest) != detail::shape_of(first)) || ...))
      detail::fail("stacked: shapes ", detail::shape_of(first), detail::spaced(detail::shape_of(rest))..., " differ");
  }
  return detail::concatenate<detail::first_present_layer>("stacked", added, expanded(first, added),
                                                          expanded(rest, added)...);
}

}  // namespace viewfuse
