// A running result, which may still be empty, so that an operation needs no identity.
#pragma once

#include <viewfuse/detail/core/bytes.hpp>
#include <viewfuse/detail/core/callable.hpp>

namespace viewfuse::detail {

/// An accumulator takes about so many terms before it joins a total, which keeps floating-point sums accurate.
inline constexpr index_t terms_a_partial = 256;

template <class T, class Where>
struct partial {
  bytes_of<T> value{};
  bool started = false;

  [[nodiscard]] VF_INLINE T get() const { return pun<T>(value); }

  template <class Op>
  VF_INLINE void add(const Op& op, const T& next) {
    value = pun<bytes_of<T>>(started ? T(call<Where>(op, get(), next)) : next);
    started = true;
  }
};

}  // namespace viewfuse::detail
