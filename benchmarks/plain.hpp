// The obvious expression templates, which evaluate the whole chain once an element. They share no logic with the
// library, and serve both as the reference for its results and, under thrust::tabulate, as a contestant.
#pragma once

#include "harness.hpp"

namespace plain {

template <std::size_t R>
using index = vf::index<R>;

/// A shape, and a function from an index to an element.
template <std::size_t R, class At>
struct expression {
  index<R> shape;
  At at;
  VF_HOST_DEVICE auto operator()(const index<R>& i) const { return at(i); }
  VF_HOST_DEVICE auto operator()(index_t flat) const { return at(bench::unflatten(flat, shape)); }
};

template <std::size_t R>
VF_HOST_DEVICE index_t flatten(const index<R>& i, const index<R>& shape) {
  index_t flat = 0;
  for (int k = 0; k < int{R}; ++k) flat = flat * shape[k] + i[k];
  return flat;
}

/// Marks the sectors that it reads, if `read` is not null.
template <class T, std::size_t R>
struct source {
  const T* data;
  index<R> shape;
  bench::u8* read;
  VF_HOST_DEVICE T operator()(const index<R>& i) const {
    const index_t flat = flatten(i, shape);
    if (read != nullptr) read[flat * sizeof(T) / bench::sector_bytes] = 1;
    return data[flat];
  }
};

enum class border : std::uint8_t { zero, wrap, reflect, edge };

/// Axis k of the parent is `start[k] + step[k] * i[k]`, brought inside it.
template <class X, std::size_t R, border Border>
struct stepped {
  X x;
  index<R> start;
  index<R> step;
  VF_HOST_DEVICE auto operator()(index<R> i) const {
    bool inside = true;
    for (int k = 0; k < int{R}; ++k) {
      const index_t n = x.shape[k];
      const index_t c = start[k] + step[k] * i[k];
      if (Border == border::wrap) i[k] = c < 0 ? c + n : c >= n ? c - n : c;
      if (Border == border::reflect) i[k] = c < 0 ? -c : c >= n ? 2 * n - 2 - c : c;
      if (Border == border::edge) i[k] = c < 0 ? 0 : c >= n ? n - 1 : c;
      if (Border == border::zero) inside &= (i[k] = c) >= 0 && c < n;
    }
    return inside ? x(i) : decltype(x(i)){};
  }
};

template <border Border, std::size_t R, class X>
auto step(const X& x, const index<R>& shape, const index<R>& start, const index<R>& step) {
  return expression{shape, stepped<X, R, Border>{x, start, step}};
}

/// Axis k of the parent is output axis `From[k]`.
template <class X, int... From>
struct transposed {
  X x;
  VF_HOST_DEVICE auto operator()(const index<sizeof...(From)>& i) const {
    return x(index<sizeof...(From)>{i[From]...});
  }
};

template <int... From, class X>
auto transpose(const X& x, const index<sizeof...(From)>& shape) {
  return expression{shape, transposed<X, From...>{x}};
}

template <class X, std::size_t R>
struct reshaped {
  X x;
  index<R> shape;
  VF_HOST_DEVICE auto operator()(const index<R>& i) const { return x(flatten(i, shape)); }
};

template <std::size_t R, class X>
auto reshape(const X& x, const index<R>& shape) {
  return expression{shape, reshaped<X, R>{x, shape}};
}

template <class T, char Operator, class A, class B>
struct combined {
  A a;
  B b;
  VF_HOST_DEVICE T operator()(const auto& i) const {
    const auto value = [&](const auto& operand) {
      if constexpr (std::is_arithmetic_v<std::remove_cvref_t<decltype(operand)>>) {
        return static_cast<T>(operand);
      } else {
        return static_cast<T>(operand(i));
      }
    };
    if constexpr (Operator == '+') return value(a) + value(b);
    if constexpr (Operator == '-') return value(a) - value(b);
    if constexpr (Operator == '*') return value(a) * value(b);
    if constexpr (Operator == '=') return value(a);
  }
};

/// `a Operator b` in type T, where either may be a number; '=' converts `a`.
template <class T, char Operator, std::size_t R, class A, class B>
auto combine(const index<R>& shape, const A& a, const B& b) {
  return expression{shape, combined<T, Operator, A, B>{a, b}};
}

}  // namespace plain
