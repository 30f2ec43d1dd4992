// The leaf that reads no memory: its elements are their own positions.
#pragma once

#include <viewfuse/detail/core/zip.hpp>

namespace viewfuse::detail {

/// 0, 1, 2, ... along the first of R axes. The others have extent 1, ready to broadcast.
template <std::size_t R>
class counter : public view_interface<counter<R>, R, anywhere> {
 public:
  using value_type = index_t;

  explicit counter(index_t count) : shape_(repeat<R>(1)) { shape_[0] = count; }

  [[nodiscard]] VF_INLINE const index<R>& shape() const { return shape_; }
  [[nodiscard]] static const char* name() { return "counter"; }
  template <class Where>
  [[nodiscard]] VF_INLINE index_t element(const index<R>& i) const {
    return i[0];
  }

 private:
  index<R> shape_;
};

/// The view whose element at (i, j, ...) is `f(i, j, ...)`.
template <std::size_t R, class F, std::size_t... Ks>
auto tabulated(const index<R>& shape, F f, std::index_sequence<Ks...> /*axes*/) {
  return zip<F, counter<R - Ks>...>(std::move(f), counter<R - Ks>(shape[Ks])...);
}
template <std::size_t R, class F>
auto tabulated(const index<R>& shape, F f) {
  return tabulated(shape, std::move(f), std::make_index_sequence<R>{});
}

}  // namespace viewfuse::detail
