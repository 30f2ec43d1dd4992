// Follows a program's indirections, before its inputs are loaded.
#pragma once

#include <viewfuse/detail/gpu/kernels/thread.hpp>

namespace viewfuse::detail {

/// A `Place` of `input_packets`, made from one that gives the addresses of position 0. That may say by
/// `follows(first channel of its index)` whether an indirection is to be followed.
template <class Task, int Moves, class Place>
class indirect_place {
 public:
  static constexpr bool may_be_shared = requires { requires Place::may_be_shared; };

  __device__ __forceinline__ indirect_place(const Task& task, const Place& direct, fill_mask filled)
      : task_(task), direct_(direct), filled_{filled, task.marks_of_fill.data()} {
    VF_UNROLL
    for (std::size_t c = Task::outputs; c < Task::channel_count; ++c) {
      VF_UNROLL
      for (int move = 0; move < Moves; ++move) addresses_[c][move] = direct.address(c, move);
    }
  }

  /// Moves the inputs of a part of the program, whose first input and fill have these numbers, and which lies within
  /// `Depth` indirections. Indices that a fill hides are not checked.
  template <std::size_t Input, std::size_t Fill, std::size_t Depth, class Part>
  __device__ __forceinline__ void follow(const Part& /*leaf*/) {}

  template <std::size_t Input, std::size_t Fill, std::size_t Depth, class T, class Inner>
  __device__ __forceinline__ void follow(const filled_with<T, Inner>& part) {
    if constexpr (indirection_depth<Inner> > 0) {
      if (!filled_.falls_into(Fill)) follow<Input, Fill + 1, Depth>(part.inner);
    }
  }

  template <std::size_t Input, std::size_t Fill, std::size_t Depth, class Result, class F, class... Arguments>
    requires(indirection_depth<applied<Result, F, Arguments...>> > 0 && !is_statistic<F>)
  __device__ __forceinline__ void follow(const applied<Result, F, Arguments...>& part) {
    if constexpr (is_indirection<F>) {
      if (follows(Task::outputs + Input))
        add_positions<Input, Fill, Depth, applied<Result, F, Arguments...>::inputs>(part.f, at<0>(part.arguments));
    }
    for_numbers<sizeof...(Arguments)>([&](auto k) {
      follow<Input + sum_of_first<Arguments::inputs...>(k), Fill + sum_of_first<Arguments::fills...>(k),
             Depth + is_indirection<F>>(at<k>(part.arguments));
    });
  }

  [[nodiscard]] __device__ __forceinline__ bool is_wanted(std::size_t channel) const {
    const std::size_t input = channel - Task::outputs;
    const bool is_spent = input < input_bits && (Task::index_inputs >> input & 1) != 0;
    return !is_spent && direct_.is_wanted(channel);
  }

  [[nodiscard]] __device__ __forceinline__ index_t address(std::size_t channel, int move) const {
    return addresses_[channel][move];
  }

 private:
  [[nodiscard]] __device__ __forceinline__ bool follows([[maybe_unused]] std::size_t index_channel) const {
    if constexpr (requires { direct_.follows(index_channel); }) {
      return direct_.follows(index_channel);
    } else {
      return true;
    }
  }

  /// The indirection has `Count` inputs, of which those of its indices come first.
  template <std::size_t Input, std::size_t Fill, std::size_t Depth, std::size_t Count, class F, class Indices>
  __device__ __forceinline__ void add_positions(const F& f, const Indices& indices) {
    constexpr std::size_t first = Task::outputs + Input;
    index<Moves, typename Task::values> loaded{};
    for_numbers<Indices::inputs>([&](auto k) {
      if (!Task::is_counter(first + k) && !direct_.is_wanted(first + k)) return;
      VF_UNROLL
      for (int move = 0; move < Moves; ++move)
        at<Input + k>(loaded[move]) = Task::template load<Input + k>(addresses_[first + k][move]);
    });
    VF_UNROLL
    for (int move = 0; move < Moves; ++move) {
      const auto given = indices.template evaluate<typename Task::where, Input, Fill>(loaded[move], filled_);
      const int position = f.position(given);
      VF_UNROLL
      for (std::size_t c = first + Indices::inputs; c < first + Count; ++c) {
        const int stride = task_.indirect_strides[Depth * Task::channel_count + c];
        addresses_[c][move] = stepped(addresses_[c][move], stride, position);
      }
    }
  }

  const Task& task_;
  const Place& direct_;
  fill_state filled_;
  index<Task::channel_count, index<Moves>> addresses_{};
};

/// Where the inputs of a part of a task's program are, for so many moves. `direct` must outlive the result.
template <int Moves, std::size_t Input = 0, std::size_t Fill = 0, class Task, class Part, class Place>
__device__ __forceinline__ decltype(auto) followed([[maybe_unused]] const Task& task, [[maybe_unused]] const Part& part,
                                                   const Place& direct, [[maybe_unused]] fill_mask filled) {
  if constexpr (indirection_depth<Part> == 0) {
    return (direct);
  } else {
    indirect_place<Task, Moves, Place> place(task, direct, filled);
    place.template follow<Input, Fill, 0>(part);
    return place;
  }
}

}  // namespace viewfuse::detail
