// Loads the operands that go with the results of windows, and applies their function.
#pragma once

#include <viewfuse/detail/gpu/kernels/thread.hpp>
#include <viewfuse/detail/gpu/plan/window_ending.hpp>

namespace viewfuse::detail {

/// The addresses of the operands at one window. It is empty for a plain ending.
template <class Ending>
class window_operands {
 public:
  struct values {};

  __device__ __forceinline__ explicit window_operands(const Ending& /*ending*/) {}
  __device__ __forceinline__ void move_along(int /*side*/, int /*windows*/) {}
  __device__ __forceinline__ void move_to_next_layer(int /*windows*/) {}
  [[nodiscard]] __device__ __forceinline__ values load(int /*window*/) const { return {}; }
  template <class Reduced>
  [[nodiscard]] __device__ __forceinline__ Reduced apply(values /*loaded*/, const Reduced& reduced) const {
    return reduced;
  }
};

template <class Task, std::uint32_t PossibleResults>
class window_operands<window_ending<Task, PossibleResults>> {
  using ending = window_ending<Task, PossibleResults>;

 public:
  using values = typename Task::values;

  __device__ __forceinline__ explicit window_operands(const ending& given) : ending_(given) {
    for_numbers<Task::inputs>([&](auto k) { addresses_[k] = given.task.addresses[Task::outputs + k]; });
  }

  __device__ __forceinline__ void move_along(int side, int windows) {
    for_numbers<Task::inputs>(
        [&](auto k) { addresses_[k] = stepped(addresses_[k], ending_.steps[k].along[side], windows); });
  }
  __device__ __forceinline__ void move_to_next_layer(int windows) {
    for_numbers<Task::inputs>(
        [&](auto k) { addresses_[k] = stepped(addresses_[k], ending_.steps[k].between_layers, windows); });
  }

  /// Those so many windows on along the side that groups lie along.
  [[nodiscard]] __device__ __forceinline__ values load(int window) const {
    values loaded{};
    for_numbers<Task::inputs>([&](auto k) {
      if (!is_result(k))
        at<k>(loaded) = Task::template load<k>(stepped(addresses_[k], ending_.steps[k].in_group, window));
    });
    return loaded;
  }

  template <class Reduced>
  [[nodiscard]] __device__ __forceinline__ auto apply(values loaded, const Reduced& reduced) const {
    for_numbers<Task::inputs>([&](auto k) {
      if constexpr ((PossibleResults >> k & 1) != 0) {
        if (is_result(k)) at<k>(loaded) = pun<bytes_of<Reduced>>(reduced);
      }
    });
    return ending_.task.evaluate(loaded, 0);
  }

 private:
  [[nodiscard]] __device__ __forceinline__ bool is_result(std::size_t input) const {
    constexpr std::uint32_t first = PossibleResults & -PossibleResults;
    return ((first | (PossibleResults & ending_.result_inputs)) >> input & 1) != 0;
  }

  const ending& ending_;
  index<Task::inputs> addresses_;
};

}  // namespace viewfuse::detail
