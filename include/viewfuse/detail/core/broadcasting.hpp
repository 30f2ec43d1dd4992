// NumPy's broadcasting.
#pragma once

#include <viewfuse/detail/core/coordinate.hpp>
#include <viewfuse/detail/core/span.hpp>

namespace viewfuse::detail {

/// Widens `joint` to hold another shape, and returns whether it could.
[[gnu::noinline]] inline bool broadcast_with(span_of<index_t> joint, span_of<const index_t> shape) {
  index_t* extent = joint.end() - shape.size();
  for (const index_t own : shape) {
    if (*extent == 1) *extent = own;
    if (own != 1 && own != *extent) return false;
    ++extent;
  }
  return true;
}

/// The shape that NumPy would broadcast these to.
template <std::size_t R, std::size_t... Rs>
[[gnu::noinline]] index<R> broadcast_shape(const char* call, const index<Rs>&... shapes) {
  auto joint = repeat<R>(1);
  if (!(broadcast_with(joint, shapes) && ...)) fail(call, ": shapes", spaced(shapes)..., " do not broadcast");
  return joint;
}

/// The position in a view of this shape that is broadcast to `i`.
template <std::size_t N, std::size_t R, coordinate C>
VF_INLINE index<N, C> unbroadcast(const index<R, C>& i, const index<N>& shape) {
  index<N, C> position{};
  VF_UNROLL
  for (index_t k = 0; k < index_t{N}; ++k) {
    position[k] = in_host_loop<C> ? i[R - N + k] * index_t{shape[k] != 1} : shape[k] == 1 ? C(0) : i[R - N + k];
  }
  return position;
}

template <std::size_t N, std::size_t R>
[[gnu::noinline]] void check_broadcasts_to(const char* call, const index<N>& from, const index<R>& to) {
  static_assert(N <= R, "viewfuse: broadcasting cannot remove axes: the source has more than its target");
  for (const index_t k : axes<lesser(N, R)>()) {
    if (from[k] != 1 && from[k] != to[R - N + k]) fail(call, ": shape ", from, " does not broadcast to ", to);
  }
}

}  // namespace viewfuse::detail
