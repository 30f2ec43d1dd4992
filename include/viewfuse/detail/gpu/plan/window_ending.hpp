// What the window kernel does with the result of a window before it stores it.
#pragma once

#include <viewfuse/detail/gpu/plan/window_plan.hpp>

namespace viewfuse::detail {

/// Stands in for a function of refs, where the results are stored as they are.
struct no_function {};

/// A bit for each leaf of a function of refs that may stand for the results. The first of those does.
template <class Tree>
inline constexpr std::uint64_t possible_results = 0;
template <class T, std::size_t R, class Space>
inline constexpr std::uint64_t possible_results<ref<T, R, Space>> = std::is_const_v<T> ? 0 : 1;
template <class F, class... Parents>
inline constexpr std::uint64_t possible_results<zip<F, Parents...>> =
    joined_bits<inputs_in<Parents>...>(possible_results<Parents>...);

/// The bytes from one window to the next in an operand.
struct operand_steps {
  index<max_planned_rank, int> along{};  ///< each axis of the windows' parent, or once arranged each side
  int in_group = 0;
  int between_layers = 0;

  [[gnu::noinline]] void arrange(const window_tiles& tiles) {
    const auto by_axes = along;
    for (int k = 0; k < tiles.count; ++k) along[k] = by_axes[tiles.sides[k].parent_axis];
    in_group = along[tiles.last_pass.side];
    between_layers = along[tiles.layered_side];
  }
};

/// The task's inputs are strided memory, or else the window's result.
template <class Task, std::uint32_t PossibleResults>
struct window_ending {
  template <class Reduced>
  using result = typename Task::result;
  static constexpr std::size_t operands = Task::inputs;

  Task task;
  std::uint32_t result_inputs = 0;  ///< a bit for each
  index<operands, operand_steps> steps{};
};

struct plain_ending {
  template <class Reduced>
  using result = Reduced;
  static constexpr std::size_t operands = 0;
};

/// For each axis of some results, the axis of the parent that their windows slide along.
using sliding_axes = span_of<const index_t>;

/// Notes the steps of a leaf that is broadcast to the results, and returns whether they fit.
[[gnu::noinline]] inline bool note_steps(span_of<int> steps, const outline_node& leaf, sliding_axes parent_axes) {
  const index_t missing_axes = parent_axes.size() - leaf.shape.size();
  for (index_t k = 0; k < leaf.shape.size(); ++k) {
    if (leaf.shape[k] == 1) continue;
    if (magnitude(leaf.strides[k]) > INT32_MAX) return false;
    steps[parent_axes[missing_axes + k]] = static_cast<int>(leaf.strides[k]);
  }
  return true;
}

/// `function` is a zip of refs, in which null ones stand for the results. `fits` is cleared if the kernel cannot take
/// it.
template <class Where, class Function>
auto ending_for(const Function& function, sliding_axes parent_axes, bool& fits) {
  const auto j = make_job<Where>(stand_in_for<element_t<Function>, Where>(function.shape()), function);
  const outline o(j);
  window_ending<task_for<std::remove_const_t<decltype(j)>, false>, possible_results<Function>> made{
      make_task<false>(j, o, {})};
  index_t channel = 0;
  channel_leaves::for_each(o, [&](const outline_node& leaf) {
    const index_t input = channel++ - 1;
    if (input < 0) return;
    made.result_inputs |= std::uint32_t{leaf.address == 0} << input;
    fits &= note_steps(made.steps[input].along, leaf, parent_axes);
  });
  return made;
}

template <class Where>
plain_ending ending_for(const no_function& /*function*/, sliding_axes /*parent_axes*/, bool& /*fits*/) {
  return {};
}

}  // namespace viewfuse::detail
