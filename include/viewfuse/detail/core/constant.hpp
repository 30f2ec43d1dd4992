// A scalar as a view.
#pragma once

#include <viewfuse/detail/core/zip.hpp>

namespace viewfuse::detail {

template <class T>
struct constant {
  using author = library;
  T value;
  [[nodiscard]] static const char* name() { return "scalar"; }
  VF_INLINE T operator()() const { return value; }
};

/// A rank-0 view, which broadcasts to anything.
template <class T>
auto scalar(const T& value) {
  return zip<constant<T>>(constant<T>{value});
}

}  // namespace viewfuse::detail
