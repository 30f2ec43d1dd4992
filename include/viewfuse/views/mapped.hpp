// Element-wise functions of the user's own, casts and fields.
#pragma once

#include <viewfuse/detail/core/adaptor.hpp>
#include <viewfuse/detail/core/field.hpp>
#include <viewfuse/detail/numbers/elementwise.hpp>
#include <viewfuse/views/values.hpp>

namespace viewfuse {
namespace detail {

template <class T>
struct fallback_to {
  T otherwise;
  [[nodiscard]] static const char* name() { return "value_or"; }
  VF_INLINE T operator()(const cuda::std::optional<T>& value) const { return value.has_value() ? *value : otherwise; }
};

}  // namespace detail

/// `mapped(x, f)` has `out[i] = f(x[i])`, and `mapped(x, y, ..., f)` has `f(x[i], y[i], ...)`, broadcast together.
/// `f` may be called in any order, and more than once for an element, but never for one that a later fill hides.
inline constexpr detail::adaptor mapped{[]<view P, class... Rest>(P x, Rest... rest)
                                          requires(sizeof...(Rest) > 0)
                                        {
                                          detail::pack<Rest...> others{{std::move(rest)}...};
                                          return [&]<std::size_t... Ks>(std::index_sequence<Ks...>) {
                                            return zip(std::move(detail::at<sizeof...(Ks)>(others)), std::move(x),
                                                       std::move(detail::at<Ks>(others))...);
                                          }(std::make_index_sequence<sizeof...(Rest) - 1>{});
                                        }};

/// `cast<T>(x)` converts each element as `static_cast` does. Missing values stay missing.
template <class T>
inline constexpr detail::adaptor cast{[]<view P>(P x) {
  static_cast<void>(&detail::converted<T, detail::present_t<element_t<P>>>);  // so that it fails here, not in a collect
  return detail::elementwise<detail::convert<T>>(std::move(x));
}};

/// `field(x, &S::member)` is that member of each element. It is writable if `x` is.
inline constexpr detail::adaptor field{[]<view P, class Member, class Struct>(P x, Member Struct::* pointer) {
  static_assert(std::derived_from<element_t<P>, Struct>,
                "viewfuse: the field is not a member of the view's element type");
  static_assert(!std::is_array_v<Member> && !std::is_function_v<Member>,
                "viewfuse: a field must be a data member that is not a C array: use cuda::std::array, or vf::mapped");
  static_assert(alignof(Member) <= alignof(element_t<P>),
                "viewfuse: a field of a packed struct may be misaligned: read it with vf::mapped");
  return zip(detail::member<element_t<P>, Member>(pointer), std::move(x));
}};

/// `value_or(x, otherwise)` replaces missing values.
inline constexpr detail::adaptor value_or{[]<view P>(P x, const auto& otherwise) {
  static_assert(detail::is_optional<element_t<P>>, "viewfuse: value_or needs elements that are cuda::std::optional");
  using element = detail::present_t<element_t<P>>;
  return zip(detail::fallback_to<element>{detail::as_element<element>(otherwise)}, std::move(x));
}};

/// `zipped(a, b, ...)` has `cuda::std::tuple`s as elements. As a destination it writes several views in one kernel.
template <view... Vs>
auto zipped(Vs... views) {
  return zip(detail::make_tuple{}, std::move(views)...);
}

}  // namespace viewfuse
