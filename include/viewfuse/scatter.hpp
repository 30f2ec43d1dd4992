// Writes to the places that an array of indices names.
#pragma once

#include <viewfuse/detail/core/config.hpp>

VF_BEGIN_PUBLIC_HEADER

#include <viewfuse/detail/cpu/scatter.hpp>
#include <viewfuse/detail/gpu/scatter.hpp>
#include <viewfuse/reduce.hpp>
#include <viewfuse/views/positions.hpp>

namespace viewfuse {
namespace detail::inline VF_BUILD {

/// The elements of a source in a dense array of some shape, which writing to `destination` does not change.
template <class Where, class Destination, class Source, std::size_t R>
auto dense_apart(const Destination& destination, const Source& source, const index<R>& shape, stream on) {
  using dense = array<element_t<Destination>, R, Where>;
  if constexpr (std::same_as<Source, dense>) {
    if (source.shape() == shape && !may_touch<Where>(destination, source.borrow().span())) return source;
  }
  dense copy(shape, uninitialized, on);
  collect_into(copy, source, on);
  return copy;
}

template <view Destination, view Indices, class Source, class Op>
void scatter_along(const Destination& destination, const Indices& indices, integer axis, const Source& source,
                   const Op& op, stream on) {
  using where = common_space_t<home_t<Destination>, space_t<Indices>>;
  static_assert(integer_view<Indices>,
                "viewfuse: the indices of a scatter are integers: for a mask, use vf::where or vf::nonzero");
  static_assert(writable<decltype(borrow<where>(destination))>,
                "viewfuse: the destination is not writable: it must be a one-to-one view of memory that is not const");
  if constexpr (has_reading_rule<Destination>) {
    const auto j = make_job<where>(destination, destination);
    if (users_code_reaches<where>(outline(j), destination))
      fail("scatter: the destination's rule may read the destination");
  }
  const index_t chosen = checked_axis("scatter", axis, rank_v<Destination>);
  const auto shape = gather("scatter", borrow<where>(destination), borrow<where>(indices), axis, no_border{}).shape();
  const auto values = dense_apart<where>(destination, source, shape, on);
  if (values.size() == 0) return;
  const auto writes = make_job<where>(destination, destination);
  check_destination(writes, outline(writes));

  const auto positions = collect_in<where>(checked_positions("scatter", indices, shape_of(destination)[chosen]), on);
  const scatter_job<decltype(writes.destination)> j{
      writes.destination, chosen, positions.borrow().data(), values.borrow().data(), {shape, chosen, rank_v<Indices>}};
  run_scatter(where{}, j, op,
              use_list(access::write, destination).add(access::read, positions).add(access::read, values), on);
}

}  // namespace detail::inline VF_BUILD

inline namespace VF_BUILD {

/// The inverse of `take`: writes `source`, which broadcasts to `take(destination, indices, axis)`, to those elements.
/// Of equal indices the last wins. The result is as if the source and the indices were read first.
template <view Destination, view Indices, class Source>
void scatter(const Destination& destination, const Indices& indices, integer axis, const Source& source,
             stream on = {}) {
  detail::scatter_along(destination, indices, axis, source, detail::overwriting{}, on);
}

/// `ufunc.at`: combines each element with every value for it, by `vf::sum`, `prod`, `min` or `max`, in its own type.
template <view Destination, view Indices, class Source, class Op>
  requires detail::names_operation<Op>
void scatter(const Destination& destination, const Indices& indices, integer axis, const Source& source,
             const Op& /*op*/, stream on = {}) {
  using operation = typename Op::template operation_on<element_t<Destination>>;
  static_assert(std::is_aggregate_v<operation> && !detail::has_statistic<operation>,
                "viewfuse: a scatter takes vf::sum, prod, min or max");
  detail::scatter_along(destination, indices, axis, source, operation{}, on);
}

}  // namespace VF_BUILD
}  // namespace viewfuse

VF_END_PUBLIC_HEADER
