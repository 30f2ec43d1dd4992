// Follows a program's indirections, before its inputs are loaded.
#pragma once

#include <viewfuse/detail/gpu/kernels/thread.hpp>

namespace viewfuse::detail {

/// A `Place` of `input_packets`, made from one that gives the addresses of position 0.
template <class Task, int Moves, class Place>
class indirect_place {
 public:
  static constexpr bool may_be_shared = requires { requires Place::may_be_shared; };

  __device__ __forceinline__ indirect_place(const Task& task, const Place& direct, fill_mask filled)
      : task_(task), direct_(direct), filled_{filled, task.marks_of_fill.data()} {}

  /// Finds the positions for a part of the program, whose first input and fill have these numbers. Indices that a fill
  /// hides are not checked.
  template <std::size_t Input, std::size_t Fill, class Part>
  __device__ __forceinline__ void follow(const Part& /*leaf*/) {}

  template <std::size_t Input, std::size_t Fill, class T, class Inner>
  __device__ __forceinline__ void follow(const filled_with<T, Inner>& part) {
    if (!filled_.falls_into(Fill)) follow<Input, Fill + 1>(part.inner);
  }

  template <std::size_t Input, std::size_t Fill, class Result, class F, class... Arguments>
  __device__ __forceinline__ void follow(const applied<Result, F, Arguments...>& part) {
    if constexpr (is_indirection<F>) {
      find_positions<Input, Fill, applied<Result, F, Arguments...>::inputs>(part.f, at<0>(part.arguments));
    } else if constexpr (!is_statistic<F>) {
      for_numbers<sizeof...(Arguments)>([&](auto k) {
        follow<Input + sum_of_first<Arguments::inputs...>(k), Fill + sum_of_first<Arguments::fills...>(k)>(
            at<k>(part.arguments));
      });
    }
  }

  [[nodiscard]] __device__ __forceinline__ bool is_wanted(std::size_t channel) const {
    return !is_among(Task::index_inputs, channel) && direct_.is_wanted(channel);
  }

  [[nodiscard]] __device__ __forceinline__ index_t address(std::size_t channel, int move) const {
    const index_t first = direct_.address(channel, move);
    if (!is_among(Task::indirect_inputs, channel)) return first;
    return stepped(first, task_.indirect_strides[channel], positions_[channel - Task::outputs][move]);
  }

 private:
  __device__ __forceinline__ static bool is_among(std::uint64_t inputs, std::size_t channel) {
    return (inputs >> (channel - Task::outputs) & 1) != 0;
  }

  /// The indirection has `Count` inputs, of which those of its indices come first.
  template <std::size_t Input, std::size_t Fill, std::size_t Count, class F, class Indices>
  __device__ __forceinline__ void find_positions(const F& f, const Indices& indices) {
    index<Moves, typename Task::values> loaded{};
    for_numbers<Indices::inputs>([&](auto k) {
      constexpr std::size_t channel = Task::outputs + Input + k;
      if (!Task::is_counter(channel) && !direct_.is_wanted(channel)) return;
      VF_UNROLL
      for (int move = 0; move < Moves; ++move)
        at<Input + k>(loaded[move]) = Task::template load<Input + k>(direct_.address(channel, move));
    });
    VF_UNROLL
    for (int move = 0; move < Moves; ++move) {
      const auto given = indices.template evaluate<typename Task::where, Input, Fill>(loaded[move], filled_);
      const int position = f.position(given);
      VF_UNROLL
      for (std::size_t k = Input + Indices::inputs; k < Input + Count; ++k) positions_[k][move] = position;
    }
  }

  const Task& task_;
  const Place& direct_;
  fill_state filled_;
  index<Task::inputs, index<Moves, int>> positions_{};
};

/// Where the inputs of a part of a task's program are, for so many moves. `direct` must outlive the result.
template <int Moves, std::size_t Input = 0, std::size_t Fill = 0, class Task, class Part, class Place>
__device__ __forceinline__ decltype(auto) followed([[maybe_unused]] const Task& task, [[maybe_unused]] const Part& part,
                                                   const Place& direct, [[maybe_unused]] fill_mask filled) {
  if constexpr (indirection_inputs<Part, true> == 0) {
    return (direct);
  } else {
    indirect_place<Task, Moves, Place> place(task, direct, filled);
    place.template follow<Input, Fill>(part);
    return place;
  }
}

}  // namespace viewfuse::detail
