// How users' rules and functors are called, on either side, extended lambdas included.
#pragma once

#include <viewfuse/detail/core/concepts.hpp>

namespace viewfuse::detail {

/// Host code can neither call a `__device__` lambda nor, unless it is spelled out, learn its return type.
#ifdef __CUDACC_EXTENDED_LAMBDA__
template <class F>
inline constexpr bool is_device_lambda = __nv_is_extended_device_lambda_closure_type(F);
template <class F>
inline constexpr bool hides_return_type =
    is_device_lambda<F> && !__nv_is_extended_device_lambda_with_preserved_return_type(F);
template <class F>
inline constexpr bool is_host_device_lambda = __nv_is_extended_host_device_lambda_closure_type(F);
#else
template <class F>
inline constexpr bool is_device_lambda = false;
template <class F>
inline constexpr bool hides_return_type = false;
template <class F>
inline constexpr bool is_host_device_lambda = false;
#endif
template <class F>
inline constexpr bool is_extended_lambda = is_device_lambda<F> || is_host_device_lambda<F>;

/// How users' code is called. The host compiler sees a stand-in for a `__device__` lambda, whose operator is not const.
template <class F>
using callable = std::conditional_t<is_device_lambda<F>, F&, const F&>;

/// A stand-in need not be trivially copyable where its lambda is, so no kernel's type may depend on whether this is.
template <class F>
inline constexpr bool holds_lambda = is_extended_lambda<F> || requires { requires F::wraps_lambda; };
template <template <class...> class F, class... Parts>
  requires(!is_extended_lambda<F<Parts...>>)
inline constexpr bool holds_lambda<F<Parts...>> = (holds_lambda<Parts> || ...);

// Users' code is called through `call<Where>`. For the host it may be a plain lambda even in a .cu file; for the device
// nvcc checks that it can run there.
VF_NO_EXEC_CHECK
template <std::same_as<host> Where, class F, class... Args>
VF_INLINE decltype(auto) call(const F& f, Args&&... args) {
  return f(static_cast<Args&&>(args)...);
}
template <class Where, class F, class... Args>
  requires(!std::same_as<Where, host>)
VF_INLINE decltype(auto) call(const F& functor_needs_VF_HOST_DEVICE, Args&&... args) {  // NOLINT(*-naming)
  return const_cast<callable<F>>(functor_needs_VF_HOST_DEVICE)(static_cast<Args&&>(args)...);
}

/// The `author` of the functors that, on numbers, call nothing of a user's.
struct library;
template <class F>
concept built_in_functor = std::same_as<typename F::author, library>;

/// Functors are given their arguments as constants.
template <class T>
VF_INLINE const T& as_constant(const T& value) {
  return value;
}

}  // namespace viewfuse::detail
