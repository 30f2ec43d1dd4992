// Runs one of the random programs of programs.py, beside the plain loop that a user would write for it.
#pragma once

#include <viewfuse/reduce.hpp>

#include "harness.hpp"

namespace bench {

VF_HOST_DEVICE inline index_t at_edge(index_t i, index_t n) { return i < 0 ? 0 : i >= n ? n - 1 : i; }
VF_HOST_DEVICE inline index_t mirrored(index_t i, index_t n) { return i < 0 ? -i : i >= n ? 2 * n - 2 - i : i; }
VF_HOST_DEVICE inline index_t wrapped(index_t i, index_t n) { return i < 0 ? i + n : i >= n ? i - n : i; }
template <class T>
VF_HOST_DEVICE T larger(T a, T b) {
  return a < b ? b : a;
}

template <class T, class Element>
struct plain_store {
  T* out;
  vf::index<3> shape;
  Element element;
  VF_HOST_DEVICE void operator()(index_t flat) const {
    const vf::index<3> i = unflatten(flat, shape);
    out[flat] = element(i[0], i[1], i[2]);
  }
};

template <index_t Planes, index_t Rows, index_t Columns, class T, class Element>
void plain_loop(T* out, const Element& element) {
#ifdef __CUDACC__
  for_each_index(Planes * Rows * Columns, plain_store<T, Element>{out, {Planes, Rows, Columns}, element});
#else
#pragma omp parallel for firstprivate(element, out)
  for (index_t i = 0; i < Planes; ++i) {
    for (index_t j = 0; j < Rows; ++j) {
      for (index_t k = 0; k < Columns; ++k) out[(i * Rows + j) * Columns + k] = element(i, j, k);
    }
  }
#endif
}

/// `element(i, j, k)` must give the very elements of `view()`, which reads so many bytes.
template <index_t... Shape, class MakeView, class Element>
void run_program(const std::string& name, index_t bytes_read, const MakeView& view, const Element& element) {
  using result = vf::element_t<decltype(view())>;
  const array<result, 3> found({Shape...});
  const array<result, 3> expected({Shape...});
  const auto plain = [&, out = expected.data()] { plain_loop<Shape...>(out, element); };
  vf::collect_into(found, view());
  plain();
  check(name, found, vf::adapt(expected));
  report_copy(name, bytes_read + bytes_in(found));
  report(name, "viewfuse", [&] { vf::collect_into(found, view()); });
  report(name, "plain", plain);
}

}  // namespace bench
