// Element access for a user's loop on the CPU, whose innermost counter is taken to be the last index.
//
// A view is first narrowed to the row that the other indices name. Straight rules only move that row, and never see
// the counter. The compiler can then take the whole chain out of the loop, and vectorise what is left.
#pragma once

#include <viewfuse/detail/core/concepts.hpp>

namespace viewfuse::detail {

/// The indices `start + k * step`.
template <std::size_t R>
struct row_indices {
  index<R> start;
  index<R> step;
  /// Whether a loop might be vectorised, and so is worth a copy for contiguous memory. It is not under a fill.
  bool vectorises = true;

  VF_INLINE index<R> operator[](index_t k) const {
    index<R> i{};
    VF_UNROLL
    for (index_t axis = 0; axis < index_t{R}; ++axis) i[axis] = start[axis] + k * step[axis];
    return i;
  }

  /// Where an affine function of indices takes them.
  template <std::size_t N, class Affine>
  [[nodiscard]] VF_INLINE row_indices<N> through(const Affine& f) const {
    if constexpr (requires { f.without_branches(); }) {
      return through<N>(f.without_branches());
    } else {
      row_indices<N> moved{f(start), f(step), vectorises};
      const index<N> origin = f(index<R>{});
      VF_UNROLL
      for (index_t axis = 0; axis < index_t{N}; ++axis) moved.step[axis] -= origin[axis];
      return moved;
    }
  }
};

/// Addresses are unsigned integers, as a row that a fill hides may lie anywhere.
template <class T>
struct row_in_memory {
  std::uintptr_t first;
  std::uintptr_t step = 0;
  bool vectorises;

  template <std::size_t R>
  VF_INLINE row_in_memory(T* data, const index<R>& byte_strides, const row_indices<R>& i)
      : first(reinterpret_cast<std::uintptr_t>(data)), vectorises(i.vectorises) {
    VF_UNROLL
    for (index_t axis = 0; axis < index_t{R}; ++axis) {
      first += static_cast<std::uintptr_t>(byte_strides[axis]) * i.start[axis];
      step += static_cast<std::uintptr_t>(byte_strides[axis]) * i.step[axis];
    }
  }

  // NOLINTBEGIN(performance-no-int-to-ptr)
  VF_INLINE T& operator[](index_t k) const {
    T* const row = reinterpret_cast<T*>(first);
#ifdef __clang__  // it copies a loop for a step of one element by itself, and would merge the branches below
    if (sizeof(T) == alignof(T)) return row[k * (static_cast<index_t>(step) / index_t{sizeof(T)})];
#endif
    if (vectorises && step == sizeof(T)) return row[k];
    if (vectorises && step == -sizeof(T)) return row[-k];
    return *reinterpret_cast<T*>(first + step * k);
  }
  // NOLINTEND(performance-no-int-to-ptr)
};

template <class Row, std::size_t R, class T>
struct row_with_fill {
  Row row;
  row_indices<R> indices;
  index<R> bounds;
  T fill;

  VF_INLINE row_with_fill(const Row& inner, const row_indices<R>& i, const index<R>& shape, const T& outside)
      : row(inner), indices(i), bounds(shape), fill(outside) {}
  VF_INLINE T operator[](index_t k) const {
    const index<R> i = indices[k];
    VF_UNROLL
    for (index_t axis = 0; axis < index_t{R}; ++axis) {  // branches, which a loop predicts, cost less than `&`
      if (!is_inside(i[axis], bounds[axis])) return fill;
    }
    return T(row[k]);
  }
};

}  // namespace viewfuse::detail
