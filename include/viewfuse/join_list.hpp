// Joins of a list of views whose length is known only at run time. A tree cannot hold one, so these run at once.
#pragma once

#include <viewfuse/collect.hpp>
#include <viewfuse/detail/memory/shared_ref.hpp>
#include <viewfuse/views/concatenated.hpp>

namespace viewfuse {
namespace detail {

template <class List>
concept list_of_views = !view<List> && requires(const List& list) {
  { *list.begin() } -> view;
  list.end();
};

inline namespace VF_BUILD {

/// Joins `shaped(part)` for each part.
template <class List, class Shape>
auto join_list(const char* call, integer axis, const List& parts, const Shape& shaped, stream on) {
  using part_type = decltype(shaped(*parts.begin()));
  using joined = array<element_t<part_type>, rank_v<part_type>, home_t<part_type>>;
  if (parts.begin() == parts.end()) fail(call, ": the list is empty");
  const index_t chosen = checked_axis(call, axis, joined::rank);
  auto shape = shape_of(shaped(*parts.begin()));
  shape[chosen] = 0;
  for (const auto& part : parts) {
    auto other = shape_of(shaped(part));
    other[chosen] = shape[chosen] = saturating_add(shape[chosen], other[chosen]);
    if (other != shape) fail(call, ": shapes ", shape_of(*parts.begin()), " and ", shape_of(part), " do not join");
  }

  joined whole(shape, uninitialized, on);
  if (whole.size() == 0) return whole;
  const auto strides = whole.borrow().byte_strides();
  auto* next = whole.borrow().data();
  for (const auto& part : parts) {
    const auto own = shape_of(shaped(part));
    const decltype(whole.borrow()) place(unchecked, next, own, strides);
    collect_into(shared_ref(place, whole.owner()), shaped(part), on);
    next += own[chosen] * strides[chosen] / index_t{sizeof(*next)};
  }
  return whole;
}

}  // namespace VF_BUILD
}  // namespace detail

inline namespace VF_BUILD {

/// `numpy.concatenate` of a `std::vector` or another list of views, as a new array.
template <detail::list_of_views List>
auto concatenated(integer axis, const List& parts, stream on = {}) {
  return detail::join_list("concatenated", axis, parts, [](const auto& part) -> const auto& { return part; }, on);
}

/// `numpy.stack` of such a list.
template <detail::list_of_views List>
auto stacked(integer axis, const List& parts, stream on = {}) {
  const index_t added = detail::checked_axis("stacked", axis, rank_v<decltype(*parts.begin())> + 1);
  return detail::join_list("stacked", added, parts, [&](const auto& part) { return expanded(part, added); }, on);
}

}  // namespace VF_BUILD
}  // namespace viewfuse
