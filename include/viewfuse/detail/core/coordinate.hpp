// The arithmetic of index rules. On integers a rule is element access; on terms the same code tells the planner what
// it computes.
#pragma once

#include <viewfuse/detail/core/term.hpp>

namespace viewfuse {

template <class C>
concept coordinate = std::integral<C> || std::same_as<C, detail::term>;

namespace detail {

template <coordinate... Cs>
using common_coordinate = std::conditional_t<(std::same_as<Cs, term> || ...), term, index_t>;

/// Whether coordinates may be those of a user's loop on the CPU. There a choice that is fixed for a view is best made
/// by a product, which compilers move out of the loop more readily than a branch.
template <class C>
#ifdef __CUDA_ARCH__
inline constexpr bool in_host_loop = false;
#else
inline constexpr bool in_host_loop = std::same_as<C, index_t>;
#endif

}  // namespace detail

/// `a < b ? x : y`.
template <coordinate A, coordinate B, coordinate X, coordinate Y>
VF_INLINE constexpr auto if_less([[maybe_unused]] const A& a, [[maybe_unused]] const B& b, [[maybe_unused]] const X& x,
                                 [[maybe_unused]] const Y& y) {
  using detail::term;
  if constexpr (std::same_as<detail::common_coordinate<A, B, X, Y>, term>) {
    return VF_RECORDED(term::choice(a, b, x, y));
  } else {
    return index_t(a) < index_t(b) ? index_t(x) : index_t(y);
  }
}

/// `c` held within [low, high].
template <coordinate C>
VF_INLINE constexpr auto clamped([[maybe_unused]] const C& c, [[maybe_unused]] index_t low,
                                 [[maybe_unused]] index_t high) {
  using detail::term;
  if constexpr (std::same_as<C, term>) {
    return low <= high ? VF_RECORDED(c.clamped_to({low, high})) : if_less(c, low, low, high);
  } else {
    return if_less(c, low, low, if_less(high, c, high, c));
  }
}

/// `i[k]` for a run-time k, without moving `i` from registers to a GPU's local memory. 0 if k is no axis.
template <std::size_t R, coordinate C>
VF_INLINE constexpr C pick(const index<R, C>& i, index_t k) {
  if constexpr (std::same_as<C, detail::term>) {
    return detail::is_inside(k, R) ? i.data()[k] : C(0);
  } else {
    C picked = 0;
    VF_UNROLL
    for (index_t axis = 0; axis < index_t{R}; ++axis) {
      if constexpr (detail::in_host_loop<C>) {
        picked += i[axis] * (axis == k);
      } else {
        picked = axis == k ? i[axis] : picked;
      }
    }
    return picked;
  }
}

/// The result of a rule whose parent has another rank: `return vf::coordinates(i[0], i[0]);`.
template <coordinate... Cs>
VF_INLINE constexpr auto coordinates(const Cs&... cs) {
  using common = detail::common_coordinate<Cs...>;
  return index<sizeof...(Cs), common>{common(cs)...};
}

}  // namespace viewfuse
