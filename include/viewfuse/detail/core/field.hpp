// The two functors whose views can be written through: one member of a struct, and a tuple of several views.
#pragma once

#include <cuda/std/tuple>
#include <viewfuse/detail/core/zip.hpp>

namespace viewfuse::detail {

/// Holds an offset rather than a pointer to member, so that a kernel can apply it, and `project` can move it down to a
/// leaf.
template <class Struct, class Member>
struct member {
  static constexpr bool projects = true;
  index_t offset;

  explicit member(Member Struct::* pointer) : offset(__builtin_bit_cast(std::ptrdiff_t, pointer)) {}  // Itanium ABI
  [[nodiscard]] static const char* name() { return "field"; }

  VF_INLINE Member& operator()(Struct& whole) const {
    return *reinterpret_cast<Member*>(reinterpret_cast<char*>(&whole) + offset);
  }
  VF_INLINE const Member& operator()(const Struct& whole) const { return (*this)(const_cast<Struct&>(whole)); }
  VF_INLINE Member operator()(Struct&& whole) const { return (*this)(whole); }
};

struct make_tuple {
  [[nodiscard]] static const char* name() { return "zipped"; }
  template <class... Ts>
  VF_INLINE cuda::std::tuple<Ts...> operator()(const Ts&... values) const {
    return cuda::std::tuple<Ts...>(values...);
  }
};

}  // namespace viewfuse::detail
