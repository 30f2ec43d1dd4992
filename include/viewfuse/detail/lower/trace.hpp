// Follows a line of output indices down a tree to its leaves.
#pragma once

#include <viewfuse/detail/lower/job.hpp>

namespace viewfuse::detail {

inline constexpr axis_set all_axes = ~axis_set{0};

/// Where an output index is in every channel, and how that changes along one axis.
template <std::size_t C>
struct place {
  index<C> offset{};  ///< bytes from each leaf's element 0; clamped into the leaf where a fill hides it
  index<C> slope{};
  fill_mask filled = 0;     ///< the filling nodes that it falls outside of
  index_t run = unbounded;  ///< all of this holds for so many steps
  tie_matrix ties = 0;
};

/// `Data` is `Where`, or `planner` to leave arrays of indices unread.
template <class Where, class Data, std::size_t C>
struct tracer {
  axis_set watched;  ///< a fill is reported only if it is due to these axes alone
  place<C> found{};

  VF_INLINE void note(const line& c) {
    found.run = lesser(found.run, c.run);
    found.ties |= c.ties;
  }

  VF_INLINE void arrive(std::size_t channel, const line& offset) {
    found.offset[channel] = offset.value;
    found.slope[channel] = offset.slope;
    note(offset);
  }

  template <class N, class T, std::size_t R, class Space>
  VF_INLINE void follow(const ref<T, R, Space>& leaf, const index<R, line>& i) {
    arrive(N::channel, leaf.byte_offset(i));
  }

  template <class N, std::size_t R>
  VF_INLINE void follow(const counter<R>& /*leaf*/, const index<R, line>& i) {
    arrive(N::channel, i[0]);
  }

  template <class N, std::size_t R, class Rule, class... Parents>
  VF_INLINE void follow(const remap<R, Rule, Parents...>& node, const index<R, line>& i) {
    auto source = node.template source_of<Where, line, Data>(i);
    if constexpr (has_fill<Rule>) {
      VF_UNROLL
      for (index_t k = 0; k < index_t{rank_v<decltype(node.parent())>}; ++k) {
        const line inside = clamped(source[k], 0, node.parent().shape()[k] - 1);
        if (inside.value != source[k].value && (inside.depends & ~watched) == 0) found.filled |= fill_mask{1} << N::bit;
        note(inside);
        source[k] = inside;
      }
    }
    follow<typename N::template under<Rule>>(node.parent(), source);
  }

  template <class N, class F, class... Parents, std::size_t R>
  VF_INLINE void follow(const zip<F, Parents...>& node, const index<R, line>& i) {
    for_numbers<sizeof...(Parents)>([&](auto k) {
      follow<typename sibling<N, k, Parents...>::type>(at<k>(node.inputs()), node.template source_of<Where, k>(i));
    });
  }
};

template <class Data, class Job>
VF_INLINE place<Job::channel_count> trace(const Job& job, const index<Job::rank, line>& i, axis_set watched) {
  tracer<typename Job::where, Data, Job::channel_count> t{watched};
  t.template follow<numbering<0, 0>>(job.destination, i);
  t.template follow<typename Job::source_numbering>(job.source, unbroadcast(i, job.source.shape()));
  return t.found;
}

}  // namespace viewfuse::detail
