// Evaluates a program for several elements that have the same marks, a part at a time. Each fill is then tested once,
// and each scalar fetched once.
#pragma once

#include <viewfuse/detail/gpu/kernels/thread.hpp>
#include <viewfuse/detail/lower/program.hpp>

namespace viewfuse::detail {

/// Whether a part of a program depends on no memory and no fill, but only on the index.
template <class Part>
inline constexpr bool only_counts = std::same_as<Part, count_input>;
template <class Result, class F, class... Arguments>
inline constexpr bool only_counts<applied<Result, F, Arguments...>> = (only_counts<Arguments> && ...);

/// Whether the values of such a part can stand in a table of offsets.
template <class Part>
concept fits_in_table = only_counts<Part> && Part::inputs > 0 &&
                        sizeof(std::uint32_t) % sizeof(typename Part::result) == 0;

/// Calls `visit(first input, part)` for each largest part of a program that `fits_in_table`, outside any fill.
template <std::size_t Input = 0, class Part, class Visit>
VF_INLINE void for_each_tabled_part(const Part& /*part*/, const Visit& /*visit*/) {}

VF_NO_EXEC_CHECK
template <std::size_t Input = 0, class Result, class F, class... Arguments, class Visit>
VF_INLINE void for_each_tabled_part(const applied<Result, F, Arguments...>& part, const Visit& visit) {
  if constexpr (fits_in_table<applied<Result, F, Arguments...>>) {
    visit(number<Input>{}, part);
  } else {
    for_numbers<sizeof...(Arguments)>([&](auto k) {
      for_each_tabled_part<Input + sum_of_first<Arguments::inputs...>(k)>(at<k>(part.arguments), visit);
    });
  }
}

/// `Inputs` has `get<K>(n)`, which gives input K of element n. It is not asked for those that a fill hides. It may have
/// `is_steady(k)`, which says that counter k is the same for all the elements, or else `entry(k, n)`, which gives the
/// value of the tabled part whose first input is k.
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
    using whole = applied<Result, F, Arguments...>;
    constexpr bool may_be_steady = sizeof...(Ns) > 1 && whole::inputs > 0 && requires { inputs.is_steady(Input); };
    if constexpr (fits_in_table<whole> && requires { inputs.entry(Input, 0); }) {
      return {low_bytes_as<Result>(inputs.entry(Input, int{Ns}))...};
    } else if constexpr (joins<F>) {
      return present_part<0, Input, Fill>(part);
    } else if constexpr (only_counts<whole> && may_be_steady) {
      return of_counters<Input>(part, std::make_index_sequence<whole::inputs>{});
    } else {
      return apply<Input, Fill>(part, std::index_sequence_for<Arguments...>{});
    }
  }

  template <std::size_t Input, std::size_t Fill, class Element, std::size_t Room>
  [[nodiscard]] __device__ __forceinline__ batch_of<Element> of(const move_program<Element, Room>& chain) const {
    if ((filled.marks & chain.all) == 0) return {inputs.template get<0>(int{Ns})...};
    return repeat<sizeof...(Ns), Element>(chain.template evaluate<Where, 0, 0>(pack<Element>{}, filled));
  }

 private:
  template <class T>
  __device__ __forceinline__ static T low_bytes_as(std::uint32_t word) {
    return pun<T>(pun<index<sizeof word / sizeof(T), bytes_of<T>>>(word)[0]);
  }

  template <std::size_t Input, class Part, std::size_t... Ks>
  [[nodiscard]] __device__ __forceinline__ auto of_counters(const Part& part,
                                                            std::index_sequence<Ks...> /*own*/) const {
    const auto one = [&](int n) {
      const pack<decltype(inputs.template get<Input + Ks>(n))...> counts{{inputs.template get<Input + Ks>(n)}...};
      return part.template evaluate<Where, 0, 0>(counts, filled);
    };
    using results = batch_of<typename Part::result>;
    const auto first = one(0);
    if ((inputs.is_steady(Input + Ks) && ...)) return results{(static_cast<void>(Ns), first)...};
    return results{(Ns == 0 ? first : one(int{Ns}))...};
  }

  /// Of the parts of a join from K on, the one that no fill hides. Part K has these first numbers.
  template <std::size_t K, std::size_t Input, std::size_t Fill, class Result, class F, class... Parts>
  [[nodiscard]] __device__ __forceinline__ batch_of<Result> present_part(
      const applied<Result, F, Parts...>& join) const {
    if constexpr (K + 1 < sizeof...(Parts)) {
      using part = typename type_list<Parts...>::template type<K>;
      if (filled.falls_into(Fill)) return present_part<K + 1, Input + part::inputs, Fill + part::fills>(join);
    }
    return of<Input, Fill + 1>(at<K>(join.arguments).inner);
  }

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
