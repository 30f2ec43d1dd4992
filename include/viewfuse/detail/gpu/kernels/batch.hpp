// Evaluates a program for several elements that have the same marks, a part at a time. Each fill is then tested once,
// and each scalar fetched once.
#pragma once

#include <viewfuse/detail/gpu/kernels/thread.hpp>
#include <viewfuse/detail/lower/program.hpp>

namespace viewfuse::detail {

/// `Inputs` has `get<K>(n)`, which gives input K of element n. It is not asked for those that a fill hides.
template <class Where, class Inputs, class Elements>
class batch_evaluator;

template <class Where, class Inputs, std::size_t... Ns>
class batch_evaluator<Where, Inputs, std::index_sequence<Ns...>> {
  template <class T>
  using batch_of = index<sizeof...(Ns), T>;

 public:
  const Inputs& inputs;
  fill_state filled;

  template <std::size_t Input, std::size_t Fill, class T>
  [[nodiscard]] __device__ __forceinline__ batch_of<T> of(const input<T>& /*leaf*/) const {
    return {pun<T>(inputs.template get<Input>(int{Ns}))...};
  }

  template <std::size_t Input, std::size_t Fill, class T, class Inner>
  [[nodiscard]] __device__ __forceinline__ batch_of<T> of(const filled_with<T, Inner>& part) const {
    if (filled.falls_into(Fill)) return {(static_cast<void>(Ns), pun<T>(part.fill))...};
    const auto seen = of<Input, Fill + 1>(part.inner);
    return {T(seen[Ns])...};
  }

  template <std::size_t Input, std::size_t Fill, class Result, class F, class... Arguments>
  [[nodiscard]] __device__ __forceinline__ batch_of<Result> of(const applied<Result, F, Arguments...>& part) const {
    return apply<Input, Fill>(part, std::index_sequence_for<Arguments...>{});
  }

  template <std::size_t Input, std::size_t Fill, class Element, std::size_t Room>
  [[nodiscard]] __device__ __forceinline__ batch_of<Element> of(const move_program<Element, Room>& chain) const {
    return {chain.template evaluate<Where, 0, 0>(pack<Element>{{inputs.template get<0>(int{Ns})}}, filled)...};
  }

 private:
  template <std::size_t Input, std::size_t Fill, class Result, class F, class... Arguments, std::size_t... Ks>
  [[nodiscard]] __device__ __forceinline__ batch_of<Result> apply(const applied<Result, F, Arguments...>& part,
                                                                  std::index_sequence<Ks...> /*arguments*/) const {
    return on_each<Result>(
        part.f, of<Input + sum_of_first<Arguments::inputs...>(Ks), Fill + sum_of_first<Arguments::fills...>(Ks)>(
                    at<Ks>(part.arguments))...);
  }

  template <class Result, class F, class... Batches>
  __device__ __forceinline__ static batch_of<Result> on_each(const F& f, const Batches&... arguments) {
    return {on_one<Result, Ns>(f, arguments...)...};
  }
  template <class Result, std::size_t N, class F, class... Batches>
  __device__ __forceinline__ static Result on_one(const F& f, const Batches&... arguments) {
    return call<Where>(f, arguments[N]...);
  }
};

/// `Count` results of a part of a task's program, whose first input and fill have these numbers.
template <int Count, std::size_t Input = 0, std::size_t Fill = 0, class Task, class Part, class Inputs>
__device__ __forceinline__ auto evaluate_batch(const Task& task, const Part& part, const Inputs& inputs,
                                               fill_mask filled) {
  const batch_evaluator<typename Task::where, Inputs, std::make_index_sequence<Count>> evaluator{
      inputs, {filled, task.marks_of_fill.data()}};
  return evaluator.template of<Input, Fill>(part);
}

}  // namespace viewfuse::detail
