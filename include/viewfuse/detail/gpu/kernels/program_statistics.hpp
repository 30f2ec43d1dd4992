// Finds the statistics in a program, and makes them known.
#pragma once

#include <viewfuse/detail/lower/program.hpp>
#include <viewfuse/detail/reduce/statistic.hpp>

namespace viewfuse::detail {

/// A bit for each input that a part of a program loads once its statistics are known, from its own first input on.
template <class Part>
inline constexpr std::uint64_t live_inputs = all_inputs<Part>;
template <class Result, class F, class... Arguments>
inline constexpr std::uint64_t live_inputs<applied<Result, F, Arguments...>> =
    joined_bits<Arguments::inputs...>(live_inputs<Arguments>...);
template <class Result, class Op, class Terms>
inline constexpr std::uint64_t live_inputs<applied<Result, statistic<Op>, Terms>> = 0;
template <>
inline constexpr std::uint64_t live_inputs<count_input> = 0;

/// Calls `visit(first input, first fill, part, copies...)` for each part of a program that is a statistic, the
/// innermost first. `copies` are the same part of some copies of the program.
template <std::size_t Input = 0, std::size_t Fill = 0, class Visit, class Part, class... Copies>
__device__ __forceinline__ void for_each_statistic(const Visit& /*visit*/, Part& /*part*/, Copies&... /*copies*/) {}

template <std::size_t Input = 0, std::size_t Fill = 0, class Visit, class Result, class F, class... Arguments,
          class... Copies>
__device__ __forceinline__ void for_each_statistic(const Visit& visit, applied<Result, F, Arguments...>& part,
                                                   Copies&... copies) {
  for_numbers<sizeof...(Arguments)>([&](auto k) {
    for_each_statistic<Input + sum_of_first<Arguments::inputs...>(k), Fill + sum_of_first<Arguments::fills...>(k)>(
        visit, at<k>(part.arguments), at<k>(copies.arguments)...);
  });
  if constexpr (is_statistic<F>) visit(number<Input>{}, number<Fill>{}, part, copies...);
}

/// Gives every copy of a statistic in a program the value that follows from its total.
template <class Program, class Op>
__device__ __forceinline__ void make_known(Program& program, const statistic<Op>& own,
                                           const typename Op::accumulator& total) {
  const auto value = pun<decltype(own.value)>(own.op.finish(total));
  const auto give = [&](auto /*input*/, auto /*fill*/, auto& other) {
    if constexpr (std::same_as<decltype(other.f), statistic<Op>>) {
      if (&other.f != &own && !(other.f.identity == own.identity)) return;
      other.f.value = value;
      other.f.is_known = true;
    }
  };
  for_each_statistic(give, program);
}

}  // namespace viewfuse::detail
