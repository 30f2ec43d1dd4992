// Arrays and views in kernels of the user's own.
#pragma once

#include <boost/hana/accessors.hpp>
#include <boost/hana/concept/struct.hpp>
#include <boost/hana/second.hpp>
#include <viewfuse/detail/memory/borrow.hpp>
#include <viewfuse/detail/memory/use_list.hpp>

namespace viewfuse {
namespace detail {

template <class T>
concept reflected = boost::hana::Struct<T>::value;

/// Calls `f` on the accessors of S's members.
template <class S, class F>
auto with_accessors(const F& f) {
  static_assert(reflected<S>,
                "viewfuse: declare the struct's members with BOOST_HANA_DEFINE_STRUCT or BOOST_HANA_ADAPT_STRUCT");
  return hana::unpack(hana::accessors<S>(), [&](const auto&... named) { return f(hana::second(named)...); });
}

template <class T>
struct stripped_type {
  using type = T;
};
template <view T>
struct stripped_type<T> {
  using type = decltype(borrow<home_t<T>>(std::declval<const T&>()));
};
template <template <class...> class S, class... Ts>
  requires reflected<S<Ts...>> && (!view<S<Ts...>>)
struct stripped_type<S<Ts...>> {
  using type = S<typename stripped_type<Ts>::type...>;
};

template <class T>
auto strip(const T& object) {
  using stripped = typename stripped_type<T>::type;
  if constexpr (view<T>) {
    return borrow<home_t<T>>(object);
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    return object;
  } else if constexpr (std::is_trivially_copyable_v<stripped>) {
    return with_accessors<T>([&](const auto&... members) { return stripped{strip(members(object))...}; });
  } else {
    return adapted<T>(object);
  }
}

}  // namespace detail

/// The trivially copyable, non-owning form of an array, a view, or a struct that holds them, to pass to a kernel.
/// A Hana struct that is a template over its arrays becomes the same template over refs, and any other struct an
/// `adapted<T>`. The original must outlive the launch; its memory is not reused until the kernel has ended.
template <class T>
auto adapt(const T& object) {
  detail::holdings found;
  found.search_object(object);
  for (const detail::use& held : found.uses()) {
    if (held.owner != nullptr) held.owner->handed_out = true;
  }
  return detail::strip(object);
}

/// The type that `adapt` gives, for a kernel's parameter list.
template <class T>
using adapted_t = decltype(adapt(std::declval<const T&>()));

#ifdef VF_HAS_CUDA_RUNTIME
/// Calls `launch`, which queues the user's own work on `on`, after the library's earlier work on the arrays in
/// `objects` and before its later work, on whichever streams that is. `launch` must not call the library on those
/// arrays.
template <std::invocable Launch, class... Objects>
void in_stream_order(stream on, const Launch& launch, const Objects&... objects) {
  detail::holdings members;
  (members.search_object(objects), ...);
  detail::use_list uses;
  uses.add(detail::access::write, members);
  const std::array<detail::list_of<detail::shared<detail::block>>, sizeof...(Objects)> contained{
      detail::storage::shared_by_copies_of(objects)...};
  for (const auto& blocks : contained) {
    for (const auto& held : blocks) uses.add({held.get(), held->span(), detail::access::write});
  }
  const detail::ordered_use<device> order(uses.items(), on);
  launch();
}
#endif

}  // namespace viewfuse
