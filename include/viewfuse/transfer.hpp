// The ways between host and device.
#pragma once

#include <viewfuse/collect.hpp>

namespace viewfuse {
namespace detail {

/// A dependent name, so that a build without CUDA's headers stops only where it asks for a transfer.
template <class Any>
using device_memory = memory<std::conditional_t<sizeof(Any) != 0, device, Any>>;

template <class To, class From>
void copy_dense(const To& to, const From& from, stream on) {
  device_memory<To>::copy(use_of(access::overwrite, to), use_of(access::read, from), on);
}

inline namespace VF_BUILD {

template <class To, class V>
auto transfer(const V& v, stream on) {
  if constexpr (std::same_as<space_t<V>, To> || std::same_as<space_t<V>, anywhere>) {
    return collect_in<To>(v, on);
  } else if constexpr (reads_distant<V>) {
    return streamed<home_t<V>>::template upload<To>(v, streamed<home_t<V>>::limit_of(v), on);
  } else {
    if constexpr (!is_array<V>) {
      if constexpr (in_memory<V>) {
        if (!as_ref(v).is_dense()) return transfer<To>(collect(v, on), on);
      } else {
        return transfer<To>(collect(v, on), on);
      }
    }
    if constexpr (in_memory<V>) {
      device_memory<V>::start_transfer(on);
      array<element_t<V>, rank_v<V>, To> result(v.shape(), uninitialized, on);
      copy_dense(result, v, on);
      if constexpr (std::same_as<To, device>) device_memory<V>::finish_transfer(on);  // a download has waited already
      return result;
    }
  }
}

}  // namespace VF_BUILD
}  // namespace detail

inline namespace VF_BUILD {

/// A new host array of the elements of `v`. It returns once they are there.
template <view V>
auto to_host(const V& v, stream on = {}) {
  return detail::transfer<host>(v, on);
}

/// A new device array of the elements of `v`. It has finished reading host memory when it returns.
template <view V>
auto to_device(const V& v, stream on = {}) {
  return detail::transfer<device>(v, on);
}

/// `to_host` or `to_device`, for code that is generic over the memory space.
template <memory_space Space, view V>
auto to(const V& v, stream on = {}) {
  return detail::transfer<Space>(v, on);
}

}  // namespace VF_BUILD

/// Queues a copy between existing dense arrays or refs of one shape, one on the host and one on the device. With pinned
/// host memory it does not wait. The library's calls on a pinned array follow it; anything else must synchronise.
template <detail::in_memory To, detail::in_memory From>
void copy_async(const To& to, const From& from, stream on = {}) {
  static_assert(!std::same_as<space_t<To>, space_t<From>>,
                "viewfuse: copy_async crosses spaces: within one, use collect_into");
  static_assert(std::same_as<element_t<To>, element_t<From>> && rank_v<To> == rank_v<From>,
                "viewfuse: copy_async needs one element type and one rank on both sides");
  static_assert(detail::writable<decltype(detail::as_ref(to))>,
                "viewfuse: the destination is not writable: it is const");
  if (to.shape() != from.shape()) detail::fail("copy_async: shapes ", to.shape(), " and ", from.shape(), " differ");
  if (!detail::as_ref(to).is_dense() || !detail::as_ref(from).is_dense()) {
    detail::fail("copy_async: both sides must be dense and row-major; to_host and to_device take any view");
  }
  detail::copy_dense(to, from, on);
}

}  // namespace viewfuse
