// Says what the stages of a tree with reductions are, and runs none.
#pragma once

#include <viewfuse/detail/cpu/kernels/reduction_loops.hpp>
#include <viewfuse/detail/reduce/resolve.hpp>

namespace viewfuse::detail {

/// The `Stages` of a `resolver`, for a tree in `Home` that would be run in `Where`.
template <class Home, class Where>
class described_stages {
 public:
  using where = Home;
  template <class Tree>
  static constexpr bool fuses = std::same_as<Where, host> ? cpu::finishes_in_one_loop<Tree> : is_result_function<Tree>;
  std::string lines;

  /// What is left of a view once its stages are done.
  template <view V>
  auto last_stage_of(const V& v) {
    return resolver(*this).resolved(borrow<Home>(v));
  }

  template <class T, std::size_t R>
  ref<T, R, Home> temporary(const index<R>& shape) {
    return {unchecked, nullptr, shape, dense_strides(shape, sizeof(T))};
  }

  template <class Results, class Tree>
  void store(const Results& results, const Tree& /*tree*/) {
    lines += text("stage:  a temporary of shape ", results.shape(), " is stored\n");
  }

  template <class Results, class Terms, class Op>
  void reduce(const Results& results, const Terms& /*terms*/, const reduction_facts<rank_v<Terms>>& facts,
              const Op& /*op*/) {
    lines += text("stage:  ", facts.name, " of ", facts.terms, " terms each, once, into a temporary of shape ",
                  results.shape(), "\n");
  }
};

}  // namespace viewfuse::detail
