// The node that combines values.
#pragma once

#include <viewfuse/detail/core/access.hpp>
#include <viewfuse/detail/core/broadcasting.hpp>

namespace viewfuse {
namespace detail {

template <class... Views>
inline constexpr std::size_t widest_rank = [] {
  std::size_t rank = 0;
  ((rank = greater(rank, rank_v<Views>)), ...);
  return rank;
}();

/// A functor that reads memory itself says where, as `space`.
template <class F>
struct functor_space {
  using type = std::conditional_t<is_device_lambda<F>, device, anywhere>;
};
template <class F>
  requires std::same_as<typename F::space, host> || std::same_as<typename F::space, device>
struct functor_space<F> {
  using type = typename F::space;
};

/// One that cannot be called gives a stand-in, so that its refusal is the only error.
template <class F, class... Elements>
struct result_of_functor {
  using type = char;
};
template <class F, class... Elements>
  requires std::invocable<callable<F>, const Elements&...>
struct result_of_functor<F, Elements...> {
  using type = std::remove_cvref_t<std::invoke_result_t<callable<F>, const Elements&...>>;
};

/// A functor that returns part of its argument, which stays a reference, and so writable, if the argument is one.
template <class F>
concept projection = F::projects;

template <class Result, class F, class Indices, class... Rows>
struct row_of_results;
template <class Result, class F, std::size_t... Ks, class... Rows>
struct row_of_results<Result, F, std::index_sequence<Ks...>, Rows...> {
  const F& f;
  pack<Rows...> rows;
  VF_INLINE Result operator[]([[maybe_unused]] index_t k) const {
    return call<host>(f, as_constant(at<Ks>(rows)[k])...);
  }
};

}  // namespace detail

/// A view whose element at i is `f(parents(i)...)`, with the parents broadcast together.
template <class F, class... Parents>
class zip : public detail::view_interface<
                zip<F, Parents...>, detail::widest_rank<Parents...>,
                detail::common_space_t<typename detail::functor_space<F>::type, space_t<Parents>...>> {
  static_assert(
      !detail::hides_return_type<F>,
      "viewfuse: a __device__ lambda needs a trailing return type, as in `[] __device__(float x) -> float {...}`");
  static_assert(std::is_invocable_v<detail::callable<F>, const element_t<Parents>&...>,
                "viewfuse: the functor cannot be called on these elements: it is const, and takes one of each view (in "
                "generated, one index an axis)");
  static constexpr std::size_t joint_rank = detail::widest_rank<Parents...>;

 public:
  using value_type =
      typename detail::checked_element<typename detail::result_of_functor<F, element_t<Parents>...>::type>::type;

  // NOLINTNEXTLINE(performance-unnecessary-value-param): it is moved wherever it can be
  explicit zip(F f, Parents... parents)
      : shape_(detail::broadcast_shape<joint_rank>(detail::name_of(f, "mapped"), detail::shape_of(parents)...)),
        f_(std::move(f)),
        parents_{{std::move(parents)}...} {
    detail::checked_size(detail::name_of(f_, "mapped"), shape_, sizeof(value_type));
  }
  /// `shape` is the one that the parents broadcast to.
  zip(detail::unchecked_t /*tag*/, const index<joint_rank>& shape, const F& f, const Parents&... parents)
      : shape_(shape), f_(f), parents_{{parents}...} {}
  VF_COPYABLE_VIEW(zip);

  [[nodiscard]] VF_INLINE const index<joint_rank>& shape() const { return shape_; }
  [[nodiscard]] VF_INLINE const F& functor() const { return f_; }
  [[nodiscard]] VF_INLINE const auto& inputs() const { return parents_; }
  [[nodiscard]] VF_INLINE const auto& parent() const
    requires(sizeof...(Parents) > 0)
  {
    return detail::at<0>(parents_);
  }

  /// Where `i` lands in parent K.
  template <class Where, std::size_t K>
  [[nodiscard]] VF_INLINE auto source_of(const index<joint_rank>& i) const {
    if constexpr (sizeof...(Parents) == 1) {
      return i;
    } else {
      return detail::unbroadcast(i, detail::extents<Where>(detail::at<K>(parents_)));
    }
  }

  template <class Where>
  [[nodiscard]] VF_INLINE decltype(auto) element(const index<joint_rank>& i) const {
    if constexpr (detail::projection<F>) {
      return f_(detail::value_at<Where>(parent(), i));
    } else {
      return combined<Where>(i, std::index_sequence_for<Parents...>{});
    }
  }

  [[nodiscard]] VF_INLINE auto elements_along(const detail::row_indices<joint_rank>& i) const
    requires(!detail::projection<F>)
  {
    return combined(i, std::index_sequence_for<Parents...>{});
  }

 private:
  template <std::size_t... Ks>
  [[nodiscard]] VF_INLINE auto combined([[maybe_unused]] const detail::row_indices<joint_rank>& i,
                                        std::index_sequence<Ks...> parents) const {
    using rows = detail::row_of_results<value_type, F, decltype(parents), decltype(row_in<Ks>(i))...>;
    return rows{f_, {{row_in<Ks>(i)}...}};
  }

  template <std::size_t K>
  [[nodiscard]] VF_INLINE auto row_in(const detail::row_indices<joint_rank>& i) const {
    const auto& parent = detail::at<K>(parents_);
    if constexpr (rank_v<decltype(parent)> == (rank_v<Parents> + ...)) {  // beside scalars it is never broadcast
      return detail::row_of(parent, i);
    } else {
      return detail::row_of(parent, {source_of<host, K>(i.start), source_of<host, K>(i.step), i.vectorises});
    }
  }

  template <class Where, std::size_t... Ks>
  [[nodiscard]] VF_INLINE value_type combined([[maybe_unused]] const index<joint_rank>& i,
                                              std::index_sequence<Ks...> /*parents*/) const {
    return detail::call<Where>(f_, static_cast<const element_t<Parents>&>(
                                       detail::value_at<Where>(detail::at<Ks>(parents_), source_of<Where, Ks>(i)))...);
  }

  index<joint_rank> shape_;
  F f_;
  detail::pack<Parents...> parents_;
};

}  // namespace viewfuse
