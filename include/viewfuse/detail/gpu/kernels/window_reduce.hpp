// Reduces a few neighbouring windows over cells in shared memory. Nothing is subtracted, so a NaN or a huge value reaches
// only the windows that hold it.
#pragma once

#include <viewfuse/detail/gpu/plan/window_job.hpp>

namespace viewfuse::detail {

/// Term t of window w is `cells[w * step + t * spacing]`.
template <class Cell>
struct window_line {
  const bytes_of<Cell>* cells;
  int step;
  int spacing;
  int terms;

  [[nodiscard]] __device__ __forceinline__ Cell operator()(int window, int term) const {
    return pun<Cell>(cells[window * step + term * spacing]);
  }
};

/// The running totals of a thread's windows.
template <class Where, class T, class Op>
struct window_totals {
  static constexpr int count = windows_a_thread;
  const Op& op;
  index<count, bytes_of<T>> values{};

  [[nodiscard]] __device__ __forceinline__ T operator[](int w) const { return pun<T>(values[w]); }
  __device__ __forceinline__ void set(int w, const T& value) { values[w] = pun<bytes_of<T>>(value); }
  __device__ __forceinline__ void add(int w, const T& value) { set(w, T(call<Where>(op, (*this)[w], value))); }

  /// `term(w, t)` is term t of window w.
  template <class Term>
  __device__ __forceinline__ void reduce_apart(int terms, const Term& term) {
    VF_UNROLL
    for (int w = 0; w < count; ++w) set(w, term(w, 0));
    VF_UNROLL_BY(1)
    for (int t = 1; t < terms; ++t) {
      VF_UNROLL
      for (int w = 0; w < count; ++w) add(w, term(w, t));
    }
  }

  /// Windows that are one term apart are their common terms, with some of those before and some of those after.
  __device__ __forceinline__ void reduce(const window_line<T>& line) {
    if (line.step != line.spacing || line.terms < count) return reduce_apart(line.terms, line);
    constexpr int last = count - 1;
    set(last, line(0, last));
    VF_UNROLL_BY(4)
    for (int t = count; t < line.terms; ++t) add(last, line(0, t));
    VF_UNROLL
    for (int w = last - 1; w >= 0; --w) {
      set(w, line(0, w));
      add(w, (*this)[w + 1]);
    }
    partial<T, Where> after;
    VF_UNROLL
    for (int w = 1; w < count; ++w) {
      after.add(op, line(0, line.terms + w - 1));
      add(w, after.get());
    }
  }

  /// Term t has the weight at `weights.address + t * weight_spacing`. Windows that are one term apart hand their cells
  /// on in registers, and so load one for each weight.
  template <class Cell, class Weights>
  __device__ __forceinline__ void reduce(const window_line<Cell>& line, const Weights& weights, index_t address,
                                         index_t weight_spacing) {
    using weight = typename Weights::weight;
    const auto weight_of = [&](int t) { return pun<weight>(memory_at<const bytes_of<weight>>(address + t * weight_spacing)); };
    const auto term = [&](const Cell& cell, const weight& factor) { return converted<T>(call<Where>(weights.f, cell, factor)); };
    if (line.step != line.spacing)
      return reduce_apart(line.terms, [&](int w, int t) { return term(line(w, t), weight_of(t)); });

    index<count, bytes_of<Cell>> held;  // cell n is at n % count
    VF_UNROLL
    for (int w = 0; w < count; ++w) {
      held[w] = pun<bytes_of<Cell>>(line(0, w));
      set(w, term(pun<Cell>(held[w]), weight_of(0)));
    }
    VF_UNROLL_BY(1)
    for (int first = 1; first < line.terms; first += count) {
      VF_UNROLL
      for (int k = 0; k < count; ++k) {
        if (k > 0 && first + k >= line.terms) break;
        held[k] = pun<bytes_of<Cell>>(line(0, first + k + count - 1));
        const weight factor = weight_of(first + k);
        VF_UNROLL
        for (int w = 0; w < count; ++w) add(w, term(pun<Cell>(held[(k + 1 + w) % count]), factor));
      }
    }
  }
};

}  // namespace viewfuse::detail
