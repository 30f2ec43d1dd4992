// Reductions of any view, whole or along axes, without materialising it. Each returns an array in the view's space.
#pragma once

#include <viewfuse/detail/core/config.hpp>

VF_BEGIN_PUBLIC_HEADER

#include <viewfuse/collect.hpp>
#include <viewfuse/detail/cpu/kernels/reducer.hpp>
#include <viewfuse/detail/gpu/kernels/reduce_kernel.hpp>
#include <viewfuse/views/math.hpp>

namespace viewfuse {
namespace detail {

/// A view read through its element access, which makes any tree a plain function of counters for the planner.
template <class V, class Where>
struct by_access {
  V view;
  VF_INLINE element_t<V> operator()(const auto&... i) const { return value_at<Where>(view, {i...}); }
};

/// Whether a tree moves indices. One that does not always has a plan.
template <class V>
inline constexpr bool has_rules = has_parent_v<V>;
template <class F, class... Parents>
inline constexpr bool has_rules<zip<F, Parents...>> = (has_rules<Parents> || ...);

inline namespace VF_BUILD {

/// For a view that has no plan. `reads` is the memory that it reads.
template <class Where, class Array, class V>
void store_by_elements(const Array& stored, const V& v, stream on, use_list reads) {
  auto j = make_job<Where>(stored, v);
  ordered_use<Where> order(reads.add(access::overwrite, stored).items(), on);
  order.watch(j);
  assign_by_elements(j, on);
}

/// Reduces `v` over `reduced_axes` into `results`, which is not empty. The elements of `v` are the accumulators, and
/// `reads` is the memory that it and `op` read.
template <class Where, class V, class Op, class Results>
void reduce_into(const Results& results, const V& v, axis_set reduced_axes, const Op& op, stream on, use_list reads) {
  using accumulator = element_t<V>;
  auto kept = shape_of(v);
  for (const index_t k : axes<rank_v<V>>()) kept[k] = (reduced_axes >> k & 1) != 0 ? 1 : kept[k];
  auto numbering = dense_strides(kept, 1);
  for (const index_t k : axes<rank_v<V>>()) numbering[k] = kept[k] == 1 ? 0 : numbering[k];
  const ref<accumulator, rank_v<V>, Where> output_numbers(unchecked, nullptr, shape_of(v), numbering);

  auto j = [&] {
    const auto direct = make_job<Where>(output_numbers, v);
    if constexpr (!decltype(direct)::is_opaque && decltype(direct)::channel_count <= max_channels) {
      return direct;
    } else {
      return make_job<Where>(output_numbers,
                             tabulated(shape_of(v), by_access<decltype(direct.source), Where>{direct.source}));
    }
  }();
  using job_type = decltype(j);
  using folded = reduction_locator<job_type::channel_count>;
  using pass = std::conditional_t<std::same_as<Where, device>, gpu_reduction_pass, cpu_reduction_pass>;
  const outline o(j);
  const auto plan =
      remembered(o, {}, plan_reduction<pass, job_type::channel_count, job_type::may_not_fold(folded::capacity)>);
  if constexpr (has_rules<V>) {
    if (!plan->is_possible) {
      const array<accumulator, rank_v<V>, Where> stored(shape_of(v), uninitialized, on);
      store_by_elements<Where>(stored, v, on, reads);
      return reduce_into<Where>(results, stored, reduced_axes, op, on, reads.add(access::read, stored));
    }
  }

  using array_of_partials = array<accumulator, 2, Where>;
  const index_t segments = plan->pass.segments;
  const auto partials =
      segments > 1 ? array_of_partials({segments, results.size()}, uninitialized, on) : array_of_partials();
  reduction_target<accumulator, element_t<Results>, Op> target{op, results.borrow().data(), partials.borrow().data(),
                                                               results.size()};
  {
    use_list uses = reads;
    uses.add(access::overwrite, results).add(access::overwrite, partials);
    ordered_use<Where> order(uses.items(), on);
    order.watch(j);
    order.watch(target);
    const auto task = make_task<false>(j, o, plan->marks);
    with_locator<folded>(j, o, plan->locator,
                         [&](const auto& locator) { reduce_pass(task, locator, plan->pass, target, on); });
  }
  if (segments > 1) reduce_into<Where>(results, partials, 1, op, on, reads.add(access::read, partials));
}

/// `Op` turns elements into its `accumulator`, combines two, and `finish`es one into its `result`; see `summing`.
template <view V, integer_list Axes, class Op>
auto reduce_along(const char* call, const V& v, const Axes& axis_list, const Op& op, stream on,
                  const holdings& held_by_op = {}) {
  static_assert(length_v<Axes> <= rank_v<V>, "viewfuse: more axes are reduced than the view has");
  static_assert(rank_v<V> <= max_planned_rank,
                "viewfuse: a reduction takes at most 8 axes: merge some with vf::reshaped");
  static_assert(!is_optional<element_t<V>> || is_optional<typename Op::result>,
                "viewfuse: say what missing values count as before reducing them, with vf::value_or");
  constexpr std::size_t rank = rank_v<V> - lesser(length_v<Axes>, rank_v<V>);
  const auto chosen = chosen_axes<rank_v<V>>(call, axis_list);
  index<rank> shape{};
  axis_set reduced_axes = 0;
  for (index_t kept = 0; const index_t k : axes<rank_v<V>>()) {
    if (chosen[k]) {
      reduced_axes |= axis_set{1} << k;
    } else if constexpr (rank > 0) {
      shape[kept++] = shape_of(v)[k];
    }
  }

  array<typename Op::result, rank, home_t<V>> results(shape, uninitialized, on);
  const auto accumulators = zip(convert<typename Op::accumulator>{}, borrow<home_t<V>>(v));
  use_list reads(access::read, v);
  reads.add(access::read, held_by_op);
  if (results.size() == 0) return results;
  if (accumulators.size() == 0) {
    if constexpr (requires { op.initial; }) {
      collect_into(results, op.initial, on);
    } else {
      fail(call, ": shape ", shape_of(v), " has no elements along axes ", to_index(axis_list));
    }
  } else if constexpr (rank_v<V> == 0) {
    reduce_into<home_t<V>>(results, broadcast(accumulators, {1}), 1, op, on, reads);
  } else {
    reduce_into<home_t<V>>(results, accumulators, reduced_axes, op, on, reads);
  }
  return results;
}

}  // namespace VF_BUILD

template <class T>
struct widened {
  using type = std::conditional_t<inexact<T> && sizeof(T) < sizeof(double), double, T>;
};
template <whole_number T>
struct widened<T> {
  using type = std::conditional_t<std::is_unsigned_v<T> && !std::same_as<T, bool>, std::uint64_t, std::int64_t>;
};
template <complex_number T>
struct widened<T> : rebound<T, typename widened<real_part_t<T>>::type> {};

template <class T>
struct summing : add {
  static_assert(accepts<add, T, T>, "viewfuse: vf::sum needs elements that have `+`: convert them with vf::mapped");
  using accumulator = typename widened<T>::type;
  using result = std::conditional_t<std::integral<T>, accumulator, T>;
  result initial = converted<result>(accumulator{});

  [[nodiscard]] VF_INLINE result finish(const accumulator& total) const { return converted<result>(total); }
};

template <class T, bool Greatest>
struct finding_extreme : math::extreme_of<Greatest> {
  static_assert(accepts<math::extreme_of<Greatest>, T, T>,
                "viewfuse: vf::min and vf::max need elements with an order: of complex ones take vf::abs or vf::real");
  using accumulator = T;
  using result = T;

  [[nodiscard]] VF_INLINE T finish(const T& extreme) const { return extreme; }
};

template <class T, class F, class Space>
struct folding {
  using accumulator = T;
  using result = T;
  T initial;
  F f;

  VF_INLINE T operator()(const T& a, const T& b) const { return call<Space>(f, a, b); }
  [[nodiscard]] VF_INLINE T finish(const T& total) const { return (*this)(initial, total); }
};

inline namespace VF_BUILD {

/// The overloads of a reduction that takes no arguments of its own.
template <template <class> class Op>
struct reduction {
  const char* call;

  template <view V, integer_list Axes>
  auto operator()(const V& v, const Axes& axis_list, stream on = {}) const {
    return reduce_along(call, v, axis_list, Op<present_t<element_t<V>>>{}, on);
  }
  template <view V, std::size_t N>
  auto operator()(const V& v, const braces<N>& axis_list, stream on = {}) const {
    return (*this)(v, to_index(axis_list), on);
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
};

}  // namespace VF_BUILD

template <class T>
using finding_min = finding_extreme<T, false>;
template <class T>
using finding_max = finding_extreme<T, true>;

}  // namespace detail

inline namespace VF_BUILD {

/// `sum(v[, {axes...}][, stream])`. Integers sum in 64 bits. Floats keep their type, but accumulate in double
/// precision.
inline constexpr detail::reduction<detail::summing> sum{"sum"};
/// `min(v[, {axes...}][, stream])`: NaN if any element is. An empty axis is an error.
inline constexpr detail::reduction<detail::finding_min> min{"min"};
inline constexpr detail::reduction<detail::finding_max> max{"max"};

/// Combines `initial`, once, and the elements, converted to its type, by an associative and commutative `op`.
template <view V, integer_list Axes, class T, class Op>
auto reduce(const V& v, const Axes& axes, const T& initial, const Op& op, stream on = {}) {
  static_assert(!detail::inexact<element_t<V>> || !std::integral<T>,
                "viewfuse: an integer as the initial value would truncate each element: write 0.0, or use vf::cast<T>");
  const auto borrowed = detail::borrow_callable<detail::home_t<V>>(op);
  using folding = detail::folding<T, std::remove_const_t<decltype(borrowed)>, detail::home_t<V>>;
  detail::holdings held;
  held.search_object(op);
  return detail::reduce_along("reduce", v, axes, folding{initial, borrowed}, on, held);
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
