// Between an array of structs and one array a member, for structs that Hana reflects
// (BOOST_HANA_DEFINE_STRUCT or BOOST_HANA_ADAPT_STRUCT).
#pragma once

#include <viewfuse/detail/core/config.hpp>

VF_BEGIN_PUBLIC_HEADER

#include <boost/hana/adapt_struct.hpp>
#include <boost/hana/define_struct.hpp>
#include <viewfuse/adapt.hpp>
#include <viewfuse/collect.hpp>
#include <viewfuse/views/mapped.hpp>

namespace viewfuse {
namespace detail {

/// A member's type as an element: a C array becomes a `cuda::std::array`.
template <class T>
struct column {
  using type = T;
};
template <class T, std::size_t N>
struct column<T[N]> {  // NOLINT(modernize-avoid-c-arrays)
  using type = cuda::std::array<typename column<T>::type, N>;
};

// Hana cannot run in a kernel, but the type of each of its accessors names a pointer to member.
template <class Accessor>
struct accessed;
template <template <class Pointer, Pointer> class Accessor, class S, class Member, Member S::* Pointer>
struct accessed<Accessor<Member S::*, Pointer>> {
  using element = typename column<Member>::type;
  template <class Whole>
  VF_INLINE static element& in(Whole& whole) {
    return reinterpret_cast<element&>(whole.*Pointer);
  }
};

template <class... Accessors>
struct take_apart {
  [[nodiscard]] static const char* name() { return "split"; }
  template <class S>
  VF_INLINE auto operator()(S whole) const {
    return make_tuple{}(accessed<Accessors>::in(whole)...);
  }
};

template <class S, class... Accessors>
struct put_together {
  [[nodiscard]] static const char* name() { return "joined"; }
  VF_INLINE S operator()(const typename accessed<Accessors>::element&... members) const {
    S whole = pun<S>(bytes_of<S>{});
    ((accessed<Accessors>::in(whole) = members), ...);
    return whole;
  }
};

}  // namespace detail

inline namespace VF_BUILD {

/// Writes each member of the elements of `x` to the matching view in a Hana tuple, in one kernel.
template <view... Columns, view V>
void split_into(const boost::hana::tuple<Columns...>& columns, const V& x, stream on = {}) {
  const auto members = detail::with_accessors<element_t<V>>([&]<class... As>(const As&...) {
    static_assert(sizeof...(As) == sizeof...(Columns), "viewfuse: split_into needs one destination for each member");
    return mapped(x, detail::take_apart<As...>{});
  });
  collect_into(boost::hana::unpack(columns, [](const auto&... all) { return zipped(all...); }), members, on);
}

/// A Hana tuple of one new array for each member of the elements of `x`, filled by one kernel.
template <view V>
auto split(const V& x, stream on = {}) {
  auto columns = detail::with_accessors<element_t<V>>([&]<class... As>(const As&...) {
    return boost::hana::make_tuple(array<typename detail::accessed<As>::element, rank_v<V>, detail::home_t<V>>(
        detail::shape_of(x), uninitialized, on)...);
  });
  split_into(columns, x, on);
  return columns;
}

}  // namespace VF_BUILD

/// The view of structs whose members are the elements of these views, in order.
template <class S, view... Columns>
auto joined(const Columns&... columns) {
  return detail::with_accessors<S>([&]<class... As>(const As&...) {
    static_assert(sizeof...(As) == sizeof...(Columns), "viewfuse: joined needs one view for each member");
    return mapped(columns..., detail::put_together<S, As...>{});
  });
}
template <class S, view... Columns>
auto joined(const boost::hana::tuple<Columns...>& columns) {
  return boost::hana::unpack(columns, [](const auto&... all) { return joined<S>(all...); });
}

}  // namespace viewfuse

VF_END_PUBLIC_HEADER
