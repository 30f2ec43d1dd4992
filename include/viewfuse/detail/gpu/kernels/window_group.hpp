// Reduces a group of windows over values in shared memory. Nothing is subtracted, so a NaN or a huge value reaches only
// the windows that hold it.
#pragma once

#include <viewfuse/detail/gpu/kernels/thread.hpp>
#include <viewfuse/detail/gpu/plan/window_job.hpp>

namespace viewfuse::detail {

/// A value of each layer.
template <class T, int Layers>
using layered = index<Layers, bytes_of<T>>;
template <class T, int Layers>
using layered_place = shared_place<layered<T, Layers>, bytes<Layers * sizeof(T)>>;

/// What a cell becomes before it meets its weights. Floats become doubles slowly, so where their products are added as
/// doubles, the factors are converted: several products share each.
template <class Cell, class Weights, class Total>
using weighted_operand_t =
    std::conditional_t<std::same_as<Cell, float> && std::same_as<Weights, window_weights<multiply, float>>, Total,
                       Cell>;

/// The running totals of a group, in each layer.
template <class Where, class T, class Op, int Layers>
class window_group {
  static constexpr int count = windows_a_thread;
  using totals = layered<T, Layers>;

 public:
  __device__ __forceinline__ explicit window_group(const Op& op) : op_(op) {}

  [[nodiscard]] const __device__ __forceinline__ totals& operator[](int w) const { return totals_[w]; }
  [[nodiscard]] __device__ __forceinline__ T of(int w, int layer) const { return pun<T>(totals_[w][layer]); }

  /// `first` is the first term of the first window.
  __device__ __forceinline__ void reduce(layered_place<T, Layers> first, const window_line& line) {
    const bool share_terms = line.step == line.spacing && line.terms >= count;
    share_terms ? reduce_shared_terms(first, line) : reduce_apart(first, line);
  }

  /// Adds `f(cell, weight)` for each term of a line, whose first weight is at `address`. The totals start at 0.
  template <class Cell, class Weights>
  __device__ __forceinline__ void add_weighted(layered_place<Cell, Layers> first, const window_line& line,
                                               const Weights& weights, index_t address) {
    using weight = typename Weights::weight;
    using operand = weighted_operand_t<Cell, Weights, T>;
    const auto operands_at = [](const layered_place<Cell, Layers>& place) {
      const layered<Cell, Layers> cells = place.load();
      layered<operand, Layers> operands;
      VF_UNROLL
      for (int k = 0; k < Layers; ++k) operands[k] = pun<bytes_of<operand>>(operand(pun<Cell>(cells[k])));
      return operands;
    };
    const auto weight_of = [&](int t) {
      return pun<weight>(load_at<bytes_of<weight>>(stepped(address, line.weight_spacing, t)));
    };
    const auto add_term = [&](int w, const layered<operand, Layers>& cells, const weight& factor) {
      totals terms;
      VF_UNROLL
      for (int k = 0; k < Layers; ++k)
        terms[k] = pun<bytes_of<T>>(converted<T>(call<Where>(weights.f, pun<operand>(cells[k]), factor)));
      add(totals_[w], terms);
    };
    if (line.step != line.spacing) {
      VF_UNROLL_BY(1)
      for (int t = 0; t < line.terms; ++t, first += line.spacing) {
        VF_UNROLL
        for (int w = 0; w < count; ++w) add_term(w, operands_at(first + w * line.step), weight_of(t));
      }
      return;
    }

    // Windows that are one term apart hand their cells on in registers. Cell n is held at n % count.
    index<count, layered<operand, Layers>> held{};
    VF_UNROLL
    for (int n = 0; n + 1 < count; ++n, first += line.spacing) held[n] = operands_at(first);
    VF_UNROLL_BY(1)
    for (int t = 0; true;) {
      VF_UNROLL
      for (int k = 0; k < count; ++k, first += line.spacing) {
        held[(k + count - 1) % count] = operands_at(first);
        const weight factor = weight_of(t);
        VF_UNROLL
        for (int w = 0; w < count; ++w) add_term(w, held[(k + w) % count], factor);
        if (++t == line.terms) return;
      }
    }
  }

 private:
  __device__ __forceinline__ void add(totals& sums, const totals& terms) const {
    VF_UNROLL
    for (int k = 0; k < Layers; ++k) sums[k] = pun<bytes_of<T>>(T(call<Where>(op_, pun<T>(sums[k]), pun<T>(terms[k]))));
  }

  __device__ __forceinline__ void reduce_apart(layered_place<T, Layers> first, const window_line& line) {
    VF_UNROLL
    for (int w = 0; w < count; ++w) totals_[w] = (first + w * line.step).load();
    VF_UNROLL_BY(1)
    for (int t = 1; t < line.terms; ++t) {
      first += line.spacing;
      VF_UNROLL
      for (int w = 0; w < count; ++w) add(totals_[w], (first + w * line.step).load());
    }
  }

  /// Each window is the terms that all have, with some of those before them and some of those after.
  __device__ __forceinline__ void reduce_shared_terms(layered_place<T, Layers> next, const window_line& line) {
    constexpr int last = count - 1;
    VF_UNROLL
    for (int w = 0; w < count; ++w, next += line.spacing) totals_[w] = next.load();
    VF_UNROLL_BY(2)
    for (int t = count; t < line.terms; ++t, next += line.spacing) add(totals_[last], next.load());
    VF_UNROLL
    for (int w = last - 1; w >= 0; --w) add(totals_[w], totals_[w + 1]);
    totals after = next.load();
    VF_UNROLL
    for (int w = 1; w < count; ++w) {
      if (w > 1) add(after, (next + (w - 1) * line.spacing).load());
      add(totals_[w], after);
    }
  }

  const Op& op_;
  index<count, totals> totals_{};
};

}  // namespace viewfuse::detail
