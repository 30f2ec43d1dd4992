// Makes the view that applies one of the library's own functors to each element.
#pragma once

#include <viewfuse/detail/core/zip.hpp>
#include <viewfuse/detail/numbers/operation.hpp>

namespace viewfuse::detail {

/// `F`, but missing if any argument is.
template <class F>
struct lifted : F {
  template <class... Args>
  VF_INLINE auto operator()(const Args&... args) const {
    const F& f = *this;
    using result = optional_of<decltype(f(payload(args)...))>;
    return (is_present(args) && ...) ? result(f(payload(args)...)) : result();
  }

 private:
  template <class T>
  VF_INLINE static bool is_present([[maybe_unused]] const T& value) {
    if constexpr (is_optional<T>) {
      return value.has_value();
    } else {
      return true;
    }
  }
  template <class T>
  VF_INLINE static const present_t<T>& payload(const T& value) {
    if constexpr (is_optional<T>) {
      return *value;
    } else {
      return value;
    }
  }
};

/// `F`, whose view is never evaluated in a kernel, even if it reads no memory.
template <class F>
struct host_only : F {
  using space = host;
};

template <class F>
concept handles_missing = F::sees_missing;

template <refusal Why, class... Elements>
void refuse() {
  static_assert(Why != refusal::no_operator,
                "viewfuse: these elements lack this operator: define it for them, or convert them with vf::cast<T>");
  static_assert(Why != refusal::no_integers,
                "viewfuse: `%`, `&`, `^` and `~` need integers of a common type: use vf::cast<T>");
  static_assert(Why != refusal::no_order,
                "viewfuse: comparisons, vf::minimum, vf::maximum and vf::clip need elements with an order: of complex "
                "ones take vf::abs or vf::real");
  static_assert(
      Why != refusal::no_reals,
      "viewfuse: this function does not take these elements: make them real with vf::cast<T>, vf::real or vf::abs");
  static_assert(Why != refusal::no_complex,
                "viewfuse: this function takes complex elements: convert others with vf::cast<T>");
  static_assert(
      Why != refusal::no_common_type,
      "viewfuse: vf::where needs a condition that converts to bool, and choices with a common type: use vf::cast<T>");
}

/// After a refusal the first view stands in for the result, so that the refusal is the only error.
template <class F, view First, view... Rest>
auto elementwise(First first, [[maybe_unused]] Rest... rest) {
  constexpr bool may_be_missing = (is_optional<element_t<First>> || ... || is_optional<element_t<Rest>>);
  constexpr bool reads_long_double =
      (host_only_number<present_t<element_t<First>>> || ... || host_only_number<present_t<element_t<Rest>>>);
  constexpr bool needs_host = reads_long_double || std::same_as<typename functor_space<F>::type, host>;
  constexpr bool reads_device = (std::same_as<space_t<First>, device> || ... || std::same_as<space_t<Rest>, device>);
  using functor = std::conditional_t<may_be_missing && !handles_missing<F>, lifted<F>, F>;

  if constexpr (!accepts<F, present_t<element_t<First>>, present_t<element_t<Rest>>...>) {
    refuse<F::advice, element_t<First>, element_t<Rest>...>();
    return first;
  } else if constexpr (needs_host && reads_device) {
    static_assert(!needs_host,
                  "viewfuse: a GPU has no long double: use vf::cast<double> on the host, or a double scalar");
    return first;
  } else {
    using placed = std::conditional_t<reads_long_double, host_only<functor>, functor>;
    return zip<placed, First, Rest...>(placed{}, std::move(first), std::move(rest)...);
  }
}

}  // namespace viewfuse::detail
