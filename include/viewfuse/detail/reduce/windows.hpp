// Sliding windows as strided memory, and how to reduce them an axis at a time.
#pragma once

#include <viewfuse/detail/lower/channels.hpp>
#include <viewfuse/detail/lower/strided.hpp>
#include <viewfuse/detail/reduce/node.hpp>

namespace viewfuse::detail {

template <class Tree>
inline constexpr bool has_windows = false;
template <std::size_t R, class Rule, class Parent>
inline constexpr bool has_windows<remap<R, Rule, Parent>> = sliding<Rule> || has_windows<Parent>;

/// A reduced axis and a kept one that walk the same line of memory. The other reduced axes can then go first, once for
/// each element of that line, and not once for each window that holds it.
struct window_axis {
  index_t reduced = -1;
  index_t kept = -1;
  index_t step = 0;    ///< from one window to the next, in elements of the line
  index_t length = 0;  ///< of the line

  explicit operator bool() const { return reduced >= 0; }
};

struct window_costs {
  index_t pass;  ///< in reads, for writing and reading accumulators
  /// Windows that skip along a stride of fewer bytes are gathered, so a first pass that reads rows whole gains.
  index_t gathered_strides;
  bool splits_lines;  ///< a long window along one axis may be taken as a window of shorter ones
};

/// The one with the shortest stride, among those that are worth taking apart.
[[gnu::noinline]] inline window_axis find_window_axis(span_of<const index_t> shape, const index_t* strides,
                                                      const bool* is_reduced, index_t terms, window_costs costs) {
  window_axis best;
  for (index_t r = 0; r < shape.size(); ++r) {
    if (!is_reduced[r] || strides[r] <= 0 || shape[r] == terms || shape[r] == 1) continue;
    for (index_t k = 0; k < shape.size(); ++k) {
      if (is_reduced[k] || strides[k] <= 0 || strides[k] % strides[r] != 0) continue;
      const index_t step = strides[k] / strides[r];
      if (step > shape[r] || (best && strides[best.reduced] <= strides[r])) continue;
      const bool saves_reads = step * (terms / shape[r] + costs.pass) + shape[r] < terms;
      if (saves_reads || (step > 1 && strides[r] < costs.gathered_strides))
        best = {r, k, step, (shape[k] - 1) * step + shape[r]};
    }
  }
  return best;
}

/// An operation whose results are still accumulators.
template <class Accumulator, class Op>
struct unfinished : Op {
  using accumulator = Accumulator;
  using result = Accumulator;
  using inner = Op;
  static constexpr bool finishes_as_is = true;
  [[nodiscard]] VF_INLINE Accumulator finish(const Accumulator& total) const { return total; }
};

template <class Accumulator, class Op>
unfinished<Accumulator, Op> without_finish(const Op& op) {
  return {op};
}
template <class Accumulator, class Op>
unfinished<Accumulator, Op> without_finish(const unfinished<Accumulator, Op>& op) {
  return op;
}

/// So many `windows` along stored lines, each of `terms` that lie `spacing` apart.
template <class T, std::size_t R, class Space>
ref<const T, R, Space> windows_over(const ref<T, R, Space>& lines, const window_axis& along, index_t windows,
                                    index_t terms, index_t spacing) {
  index<R> shape = lines.shape();
  index<R> strides = lines.byte_strides();
  shape[along.kept] = windows;
  shape[along.reduced] = terms;
  strides[along.reduced] = strides[along.kept] * spacing;
  strides[along.kept] *= along.step;
  return {unchecked, lines.data(), shape, strides};
}

/// A window as `count` shorter ones of `length` terms, which start `step` apart.
struct window_split {
  index_t length = 0;
  index_t count = 0;
  index_t step = 0;
};

/// About the root of the window's length, if the parts may overlap or it has such a factor.
inline window_split split_window(index_t terms, bool may_overlap) {
  auto step = static_cast<index_t>(std::sqrt(static_cast<double>(terms)));
  while (!may_overlap && terms % step != 0) --step;
  const index_t count = terms / step;
  return {terms - (count - 1) * step, count, step};
}

/// `stages.combine`, in two passes if the terms are one long window that slides by one element.
template <class Accumulator, class Stages, class Results, class T, std::size_t R, class Space, class Op>
void reduce_line(Stages& stages, const Results& results, const ref<const T, R, Space>& terms,
                 const reduction_facts<R>& facts, const Op& op) {
  if constexpr (Stages::windows.splits_lines) {
    const window_split parts = split_window(facts.terms, ignores_repeats<Op>);
    const bool saves_reads = parts.length + parts.count + Stages::windows.pass < facts.terms;
    for (index_t pair = 0; saves_reads && pair < index_t{R * R}; ++pair) {
      const index_t reduced = pair / R;
      const index_t kept = pair % R;
      index<R> shape = terms.shape();
      if (!facts.is_reduced[reduced] || facts.is_reduced[kept] || shape[reduced] != facts.terms) continue;
      if (terms.byte_strides()[reduced] != terms.byte_strides()[kept] || shape[kept] < facts.terms) continue;
      shape[kept] += facts.terms - parts.length;
      shape[reduced] = parts.length;
      const auto stored = stages.template temporary<Accumulator>(collapsed(shape, facts.is_reduced));
      const ref<const T, R, Space> short_windows(unchecked, terms.data(), shape, terms.byte_strides());
      stages.template combine<Accumulator>(stored, short_windows, facts.is_reduced, without_finish<Accumulator>(op));
      const window_axis along{reduced, kept, 1, shape[kept]};
      const auto partials = windows_over(as_ref(stored), along, terms.shape()[kept], parts.count, parts.step);
      return stages.template combine<Accumulator>(results, partials, facts.is_reduced, op);
    }
  }
  stages.template combine<Accumulator>(results, terms, facts.is_reduced, op);
}

template <class Accumulator, class Stages, class Results, class T, std::size_t R, class Space, class Op>
void reduce_windows(Stages& stages, const Results& results, const ref<const T, R, Space>& terms,
                    reduction_facts<R> facts, const Op& op) {
  window_costs costs = Stages::windows;
  if (sizeof(Accumulator) > sizeof(T)) costs.gathered_strides = 0;  // the second pass would gather more bytes
  const window_axis last =
      find_window_axis(terms.shape(), terms.byte_strides().data(), facts.is_reduced.data(), facts.terms, costs);
  if (!last) return reduce_line<Accumulator>(stages, results, terms, facts, op);

  index<R> line_shape = terms.shape();
  index<R> line_strides = terms.byte_strides();
  line_shape[last.kept] = last.length;
  line_shape[last.reduced] = 1;
  line_strides[last.kept] = line_strides[last.reduced];
  const ref<const T, R, Space> line_terms(unchecked, terms.data(), line_shape, line_strides);
  const auto stored = stages.template temporary<Accumulator>(collapsed(line_shape, facts.is_reduced));
  facts.terms /= terms.shape()[last.reduced];
  reduce_windows<Accumulator>(stages, stored, line_terms, facts, without_finish<Accumulator>(op));

  facts.terms = terms.shape()[last.reduced];
  const auto partials = windows_over(as_ref(stored), last, terms.shape()[last.kept], facts.terms, 1);
  reduce_line<Accumulator>(stages, results, partials, facts, op);
}

/// Calls `stages.combine<Accumulator>(results, terms, is_reduced, op)` once, or for each axis of some windows.
template <class Accumulator, class Stages, class Results, class Terms, class Op>
void reduce_by_axes(Stages& stages, const Results& results, const Terms& terms,
                    const reduction_facts<rank_v<Terms>>& facts, const Op& op) {
  constexpr std::size_t least_separable_rank = 3;  // two axes of windows, and one that they slide along
  if constexpr (!is_strided<Terms>) {
    stages.template combine<Accumulator>(results, terms, facts.is_reduced, op);
  } else if constexpr (has_windows<Terms> && rank_v<Terms> >= least_separable_rank) {
    reduce_windows<Accumulator>(stages, results, as_strided(terms), facts, op);
  } else if constexpr (has_windows<Terms>) {
    reduce_line<Accumulator>(stages, results, as_strided(terms), facts, op);
  } else {
    stages.template combine<Accumulator>(results, as_strided(terms), facts.is_reduced, op);
  }
}

}  // namespace viewfuse::detail
