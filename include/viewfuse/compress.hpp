// The elements that a mask picks. How many those are depends on data, so these calls wait for the mask.
#pragma once

#include <viewfuse/detail/core/config.hpp>

VF_BEGIN_PUBLIC_HEADER

#include <viewfuse/detail/gpu/algorithms.hpp>
#include <viewfuse/detail/memory/shared_ref.hpp>
#include <viewfuse/reduce.hpp>
#include <viewfuse/transfer.hpp>
#include <viewfuse/views/mapped.hpp>
#include <viewfuse/views/take.hpp>

#ifdef __CUDACC__
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/discard_iterator.h>

#include <cub/device/device_select.cuh>
#endif

namespace viewfuse {
namespace detail::inline VF_BUILD {

/// There are as many `positions` as true flags.
template <std::size_t R>
void list_true(const array<bool, R, host>& flags, const array<index_t, 1, host>& positions, stream /*on*/) {
  const bool* const is_true = flags.data();
  index_t* next = positions.data();
  index_t* const end = next + positions.size();
  for (index_t k = 0; next != end; next += is_true[k++] ? 1 : 0) *next = k;  // a branch would be mispredicted
}

#ifdef __CUDACC__
template <std::size_t R>
void list_true(const array<bool, R, device>& flags, const array<index_t, 1, device>& positions, stream on) {
  const auto select = [&](void* room, std::size_t& bytes) {
    return cub::DeviceSelect::Flagged(room, bytes, thrust::counting_iterator<index_t>(0), flags.borrow().data(),
                                      positions.borrow().data(), thrust::make_discard_iterator(), flags.size(),
                                      on.get());
  };
  run_in_order("listing a mask", select, use_list(access::read, flags).add(access::overwrite, positions), on);
}
#else
template <std::size_t R>
__attribute__((unavailable("viewfuse: device masks are listed by nvcc: move this call to a .cu file"))) void list_true(
    const array<bool, R, device>& flags, const array<index_t, 1, device>& positions, stream on);
#endif

/// In row-major order.
template <class Where, view Mask>
array<index_t, 1, Where> true_positions(const Mask& mask, stream on) {
  static_assert(numeric<element_t<Mask>>, "viewfuse: a mask needs truths or numbers: compare the elements first");
  const array<bool, rank_v<Mask>, Where> flags(shape_of(mask), uninitialized, on);
  fill<Where>(flags, mask, on);
  const index_t count = to_host(sum(flat_part(flags, 0, flags.size()), on), on)();
  const array<index_t, 1, Where> positions({count}, uninitialized, on);
  if (count > 0) list_true(flags, positions, on);
  return positions;
}

}  // namespace detail::inline VF_BUILD

inline namespace VF_BUILD {

/// `numpy.nonzero`: an array of coordinates for each axis, as in `const auto [rows, columns] = vf::nonzero(x > 0)`.
template <view Mask>
auto nonzero(const Mask& mask, stream on = {}) {
  static_assert(rank_v<Mask> > 0, "viewfuse: a rank-0 mask has no coordinates");
  const auto flat = detail::true_positions<detail::home_t<Mask>>(mask, on);
  std::array<std::remove_const_t<decltype(flat)>, rank_v<Mask>> coordinates{flat};
  if constexpr (rank_v<Mask> > 1) {
    const auto shape = detail::shape_of(mask);
    const auto strides = detail::dense_strides(shape, 1);
    for (const index_t k : detail::axes<rank_v<Mask>>()) coordinates[k] = collect(flat / strides[k] % shape[k], on);
  }
  return coordinates;
}

/// `numpy.compress`: a new array of the slices along `axis` at which a mask of one axis is true.
template <view V, view Mask>
auto compress(const V& v, const Mask& mask, integer axis, stream on = {}) {
  static_assert(rank_v<Mask> == 1, "viewfuse: the mask of compress has one axis: flatten both with vf::reshaped");
  using joint = detail::common_space_t<space_t<V>, space_t<Mask>>;
  using where = std::conditional_t<std::same_as<joint, device>, device, host>;
  return collect(detail::gather("compress", v, detail::true_positions<where>(mask, on), axis, detail::no_border{}), on);
}

}  // namespace VF_BUILD
}  // namespace viewfuse

VF_END_PUBLIC_HEADER
