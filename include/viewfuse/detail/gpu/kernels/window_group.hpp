// Reduces a group of windows over values in shared memory. Nothing is subtracted, so a NaN or a huge value reaches only
// the windows that hold it.
#pragma once

#include <viewfuse/detail/gpu/kernels/thread.hpp>
#include <viewfuse/detail/gpu/plan/window_job.hpp>

namespace viewfuse::detail {

/// The running totals of a group.
template <class Where, class T, class Op>
class window_group {
  static constexpr int count = windows_a_thread;

 public:
  __device__ __forceinline__ explicit window_group(const Op& op) : op_(op) {}

  [[nodiscard]] __device__ __forceinline__ T operator[](int w) const { return pun<T>(totals_[w]); }

  /// `first` is the first term of the first window.
  __device__ __forceinline__ void reduce(shared_place<T> first, const window_line& line) {
    const bool share_terms = line.step == line.spacing && line.terms >= count;
    share_terms ? reduce_shared_terms(first, line) : reduce_apart(first, line);
  }

  /// Adds `f(cell, weight)` for each term of a line, whose first weight is at `address`. The totals start at 0.
  template <class Cell, class Weights>
  __device__ __forceinline__ void add_weighted(shared_place<Cell> first, const window_line& line,
                                               const Weights& weights, index_t address) {
    using weight = typename Weights::weight;
    const auto weight_of = [&](int t) {
      return pun<weight>(memory_at<const bytes_of<weight>>(stepped(address, line.weight_spacing, t)));
    };
    const auto add_term = [&](int w, const Cell& cell, const weight& factor) {
      add(w, converted<T>(call<Where>(weights.f, cell, factor)));
    };
    if (line.step != line.spacing) {
      VF_UNROLL_BY(1)
      for (int t = 0; t < line.terms; ++t, first += line.spacing) {
        VF_UNROLL
        for (int w = 0; w < count; ++w) add_term(w, (first + w * line.step).load(), weight_of(t));
      }
      return;
    }

    // Windows that are one term apart hand their cells on in registers. Cell n is held at n % count.
    index<count, bytes_of<Cell>> held{};
    VF_UNROLL
    for (int n = 0; n + 1 < count; ++n, first += line.spacing) held[n] = pun<bytes_of<Cell>>(first.load());
    VF_UNROLL_BY(1)
    for (int t = 0; true;) {
      VF_UNROLL
      for (int k = 0; k < count; ++k, first += line.spacing) {
        held[(k + count - 1) % count] = pun<bytes_of<Cell>>(first.load());
        const weight factor = weight_of(t);
        VF_UNROLL
        for (int w = 0; w < count; ++w) add_term(w, pun<Cell>(held[(k + w) % count]), factor);
        if (++t == line.terms) return;
      }
    }
  }

 private:
  __device__ __forceinline__ void set(int w, const T& value) { totals_[w] = pun<bytes_of<T>>(value); }
  __device__ __forceinline__ void add(int w, const T& value) { set(w, T(call<Where>(op_, (*this)[w], value))); }

  __device__ __forceinline__ void reduce_apart(shared_place<T> first, const window_line& line) {
    VF_UNROLL
    for (int w = 0; w < count; ++w) set(w, (first + w * line.step).load());
    VF_UNROLL_BY(1)
    for (int t = 1; t < line.terms; ++t) {
      first += line.spacing;
      VF_UNROLL
      for (int w = 0; w < count; ++w) add(w, (first + w * line.step).load());
    }
  }

  /// Each window is the terms that all have, with some of those before them and some of those after.
  __device__ __forceinline__ void reduce_shared_terms(shared_place<T> next, const window_line& line) {
    constexpr int last = count - 1;
    VF_UNROLL
    for (int w = 0; w < count; ++w, next += line.spacing) set(w, next.load());
    VF_UNROLL_BY(4)
    for (int t = count; t < line.terms; ++t, next += line.spacing) add(last, next.load());
    VF_UNROLL
    for (int w = last - 1; w >= 0; --w) add(w, (*this)[w + 1]);
    partial<T, Where> after;
    VF_UNROLL
    for (int w = 1; w < count; ++w, next += line.spacing) {
      after.add(op_, next.load());
      add(w, after.get());
    }
  }

  const Op& op_;
  index<count, bytes_of<T>> totals_{};
};

}  // namespace viewfuse::detail
