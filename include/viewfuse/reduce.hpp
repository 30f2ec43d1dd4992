// Reductions of any view, whole or along axes: lazily as `reduced`, or at once by name.
#pragma once

#include <viewfuse/detail/core/config.hpp>

VF_BEGIN_PUBLIC_HEADER

#include <viewfuse/detail/reduce/assign.hpp>
#include <viewfuse/views/correlated.hpp>
#include <viewfuse/views/math.hpp>

namespace viewfuse {

/// Keeps the reduced axes, with extent 1, so that the result broadcasts against its parent.
inline constexpr struct keepdims_t {
} keepdims;

namespace detail {

template <bool KeepsAxes, view V, integer_list Axes, class T, class F>
auto make_fold(V v, const Axes& axis_list, const T& initial, const F& f, keepdims_t /*tag*/ = {}) {
  static_assert(!inexact<element_t<V>> || !std::integral<T>,
                "viewfuse: an integer as the initial value would truncate each element: write 0.0, or use vf::cast<T>");
  using op = folding<T, std::decay_t<F>, home_t<V>>;
  return make_reduction<KeepsAxes>("reduce", std::move(v), axis_list, [&](term_count) { return op{initial, f}; });
}

template <class Op>
Op make_operation([[maybe_unused]] term_count terms) {
  if constexpr (std::is_aggregate_v<Op>) {
    return Op{};
  } else {
    return Op(terms);
  }
}

inline namespace VF_BUILD {

/// An operation by name. Calling it reduces at once.
template <template <class> class Op>
struct named_reduction {
  const char* name;

  template <class T>
  using operation_on = Op<T>;

  template <bool KeepsAxes, view V, integer_list Axes>
  [[nodiscard]] auto lazily(V v, const Axes& axis_list) const {
    using op = Op<present_t<element_t<V>>>;
    if constexpr (!op::takes_elements) {
      return v;  // it stands in for the result, so that the refusal is the only error
    } else {
      return make_reduction<KeepsAxes>(name, std::move(v), axis_list, make_operation<op>);
    }
  }

  template <view V, integer_list Axes>
  auto operator()(const V& v, const Axes& axis_list, stream on = {}) const {
    return at_once<false>(v, axis_list, on);
  }
  template <view V, integer_list Axes>
  auto operator()(const V& v, const Axes& axis_list, keepdims_t /*tag*/, stream on = {}) const {
    return at_once<true>(v, axis_list, on);
  }
  template <view V, std::size_t N>
  auto operator()(const V& v, const braces<N>& axis_list, stream on = {}) const {
    return (*this)(v, to_index(axis_list), on);
  }
  template <view V, std::size_t N, std::same_as<keepdims_t> Tag>
  auto operator()(const V& v, const braces<N>& axis_list, Tag tag, stream on = {}) const {
    return (*this)(v, to_index(axis_list), tag, on);
  }
  // A template, so that `{0}` and `0` are never taken for a null stream.
  template <view V, std::convertible_to<stream> Stream = stream>
  auto operator()(const V& v, const Stream& on = {}) const {
    return (*this)(v, axes<rank_v<V>>(), on);
  }
  template <view V, class Axis>
    requires std::integral<Axis> || std::same_as<Axis, along>
  auto operator()(const V& /*v*/, Axis /*axis*/, stream /*on*/ = {}) const {
    static_assert(integer_list<Axis>, "viewfuse: the axes of a reduction go in braces, as in vf::sum(v, {0})");
  }

 private:
  /// The view is borrowed, since a copy of it would copy its functors.
  template <bool KeepsAxes, class V, class Axes>
  [[nodiscard]] auto at_once(const V& v, const Axes& axis_list, stream on) const {
    if constexpr (!Op<present_t<element_t<V>>>::takes_elements) {
      return v;
    } else {
      return staged<home_t<V>>::collect(lazily<KeepsAxes>(borrow<home_t<V>>(v), axis_list), {access::read, v}, on);
    }
  }
};

}  // namespace VF_BUILD

template <class T>
inline constexpr bool names_operation = false;
template <template <class> class Op>
inline constexpr bool names_operation<named_reduction<Op>> = true;

template <class V, class Axes, class First = std::nullptr_t, class... Rest>
auto make_reduced(V v, const Axes& axis_list, const First& first = {}, [[maybe_unused]] const Rest&... rest) {
  constexpr bool keeps_axes = (std::same_as<Rest, keepdims_t> || ...);
  static_assert(sizeof...(Rest) == (keeps_axes ? 1 : 0) + (names_operation<First> ? 0 : 1),
                "viewfuse: after its axes, vf::reduced takes an operation such as vf::sum, or else an initial value "
                "and a functor");
  if constexpr (names_operation<First>) {
    return first.template lazily<keeps_axes>(std::move(v), axis_list);
  } else {
    return make_fold<keeps_axes>(std::move(v), axis_list, first, rest...);
  }
}

}  // namespace detail

/// `reduced(v, {axes...}, vf::sum[, vf::keepdims])` is a lazy view, with any operation below. With `initial, functor`
/// in place of the operation it is what `reduce` gives.
inline constexpr detail::adaptor reduced{[]<view P>(P x, const integer_list auto& axes, const auto&... how) {
  return detail::make_reduced(std::move(x), axes, how...);
}};

inline namespace VF_BUILD {

/// `sum(v[, {axes...}[, vf::keepdims]][, stream])`, and all below alike. Integers give 64 bits. Floats keep their type,
/// but accumulate in double precision.
inline constexpr detail::named_reduction<detail::summing> sum{"sum"};
inline constexpr detail::named_reduction<detail::multiplying> prod{"prod"};
/// Integers give a `double`, and an empty axis NaN. `var` divides by the number of elements.
inline constexpr detail::named_reduction<detail::averaging> mean{"mean"};
inline constexpr detail::named_reduction<detail::finding_variance> var{"var"};
/// NaN if any element is. An empty axis is an error.
inline constexpr detail::named_reduction<detail::finding_min> min{"min"};
inline constexpr detail::named_reduction<detail::finding_max> max{"max"};
/// The position of the first NaN, or else of the first extreme, in row-major order over the reduced axes.
inline constexpr detail::named_reduction<detail::locating_min> argmin{"argmin"};
inline constexpr detail::named_reduction<detail::locating_max> argmax{"argmax"};
/// Whether any element, or each, is not zero.
inline constexpr detail::named_reduction<detail::testing_any> any_of{"any_of"};
inline constexpr detail::named_reduction<detail::testing_all> all_of{"all_of"};

/// Combines `initial`, once, and the elements, converted to its type, by an associative and commutative `op`.
template <view V, integer_list Axes, class T, class Op>
auto reduce(const V& v, const Axes& axes, const T& initial, const Op& op, stream on = {}) {
  using where = detail::home_t<V>;
  const auto node =
      detail::make_fold<false>(detail::borrow<where>(v), axes, initial, detail::borrow_callable<where>(op));
  detail::holdings held;
  held.search_object(op);
  return detail::staged<where>::collect(node, detail::use_list(detail::access::read, v).add(detail::access::read, held),
                                        on);
}
template <view V, std::size_t N, class T, class Op>
auto reduce(const V& v, const braces<N>& axes, const T& initial, const Op& op, stream on = {}) {
  return reduce(v, detail::to_index(axes), initial, op, on);
}
template <view V, class T, class Op>
  requires detail::is_device_lambda<Op> || std::invocable<const Op&, const T&, const T&>
auto reduce(const V& v, const T& initial, const Op& op, stream on = {}) {
  return reduce(v, detail::axes<rank_v<V>>(), initial, op, on);
}

}  // namespace VF_BUILD
}  // namespace viewfuse

VF_END_PUBLIC_HEADER
