// What a kernel is given of a job, beside its plan: the program, and where its channels are in memory.
#pragma once

#include <viewfuse/detail/core/load.hpp>
#include <viewfuse/detail/lower/layout.hpp>
#include <viewfuse/detail/lower/program.hpp>

namespace viewfuse::detail {

/// The part of a plan that goes into its task.
struct task_bindings {
  list_of<fill_mask> guards;  ///< of each channel
  list_of<fill_mask> fills;   ///< the marks that mean each fill
  list_of<int> indirect_strides;

  task_bindings() = default;
  explicit task_bindings(const layout& l)
      : guards(l.guards), fills(l.fill_marks), indirect_strides(l.indirect_strides) {}
};

template <class Where, class Outputs, class Inputs, class Program>
struct task;

template <class Where, class... Outputs, class... Inputs, class Program>
struct task<Where, type_list<Outputs...>, type_list<Inputs...>, Program> {
  using where = Where;
  using result = typename Program::result;
  static constexpr std::size_t outputs = sizeof...(Outputs);
  static constexpr std::size_t inputs = sizeof...(Inputs);
  static constexpr std::size_t channel_count = outputs + inputs;
  template <std::size_t K>
  using output = typename type_list<Outputs...>::template type<K>;
  template <std::size_t K>
  using input = typename type_list<Inputs...>::template type<K>;
  /// One loaded element of each input.
  using values = pack<bytes_of<Inputs>...>;

  /// The size of each channel's elements; 0 for a counter.
  static constexpr index<channel_count> sizes{sizeof(Outputs)...,
                                              (std::same_as<Inputs, position> ? 0 : index_t{sizeof(Inputs)})...};
  /// The size of the widest element in memory.
  static constexpr std::size_t widest = widest_of(type_list<Outputs..., Inputs...>{});
  static constexpr bool only_moves = is_move<Program>;
  static constexpr bool passes_on = only_moves || only_passes_on<Program>;
  static constexpr std::size_t indirections = indirection_depth<Program>;  ///< within one another
  static constexpr std::uint64_t index_inputs = index_inputs_of<Program>;
  static constexpr bool joins_parts = has_join<Program>;
  static constexpr std::size_t counters = (0 + ... + std::size_t{std::same_as<Inputs, position>});
  static constexpr bool reads_memory = counters < inputs;
  /// Whether it turns one array into one other.
  static constexpr bool is_unary = outputs == 1 && inputs == 1 && reads_memory;

  index<channel_count> addresses;  ///< of each channel's element 0
  byte_range last_span;            ///< of the last channel; no byte outside it may be touched
  index<channel_count, fill_mask> guards;
  index<greater<std::size_t>(Program::fills, 1), fill_mask> marks_of_fill;
  index<greater<std::size_t>(indirections* channel_count, 1), int> indirect_strides;  ///< as in a `layout`
  Program program;

  [[nodiscard]] VF_INLINE result evaluate(const values& loaded, fill_mask filled) const {
    return program.template evaluate<Where, 0, 0>(loaded, {filled, marks_of_fill.data()});
  }

  /// What destination K receives of a result.
  template <std::size_t K>
  VF_INLINE static bytes_of<output<K>> part(const result& value) {
    return part_for<K, output<K>>(value);
  }

  /// Input K at an address; for a counter the address is the value.
  template <std::size_t K>
  VF_INLINE static bytes_of<input<K>> load(index_t address) {
    if constexpr (std::same_as<input<K>, position>) {
      return pun<bytes_of<position>>(address);
    } else {
      return load_at<bytes_of<input<K>>>(address);
    }
  }

  VF_INLINE static constexpr bool is_counter(std::size_t channel) {
    [[maybe_unused]] std::size_t next = outputs;
    return ((next++ == channel && std::same_as<Inputs, position>) || ...);
  }

  [[nodiscard]] VF_INLINE bool hidden(std::size_t channel, fill_mask filled) const {
    return (filled & guards[channel]) != 0;
  }

  /// The inputs that no fill hides, so many moves along a run.
  template <class Run>
  [[nodiscard]] VF_INLINE values load_along(const Run& run, index_t moves) const {
    values loaded{};
    for_numbers<inputs>([&](auto k) {
      constexpr std::size_t c = outputs + k;
      if (!hidden(c, run.filled)) at<k>(loaded) = load<k>(addresses[c] + run.offset[c] + moves * run.slope[c]);
    });
    return loaded;
  }

  /// Does the element so many moves along a run.
  template <class Run>
  VF_INLINE void assign(const Run& run, index_t moves = 0) const {
    const result value = evaluate(load_along(run, moves), run.filled);
    for_numbers<outputs>([&](auto k) {
      if (hidden(k, run.filled)) return;
      memory_at<bytes_of<output<k>>>(addresses[k] + run.offset[k] + moves * run.slope[k]) = part<k>(value);
    });
  }
};

template <class Job, bool MayMove = true, class Program = decltype(program_of<MayMove>(std::declval<const Job&>()))>
using task_for = std::conditional_t<
    is_move<Program>,
    task<typename Job::where, type_list<typename Program::result>, type_list<typename Program::result>, Program>,
    task<typename Job::where, typename Job::outputs, typename Job::inputs, Program>>;

/// Fills in a task's arrays, and returns the span of its last channel.
[[gnu::noinline]] inline byte_range bind_channels(const outline& o, const task_bindings& bindings, index_t* addresses,
                                                  fill_mask* guards, span_of<fill_mask> marks_of_fill) {
  byte_range last_span;
  channel_leaves::for_each(o, [&](const outline_node& leaf) {
    *addresses++ = leaf.address;
    last_span = leaf.span;
  });
  for (const fill_mask mask : bindings.guards) *guards++ = mask;
  for (index_t k = 0; k < lesser(marks_of_fill.size(), std::ssize(bindings.fills)); ++k)
    marks_of_fill[k] = bindings.fills[k];
  return last_span;
}

template <bool MayMove = true, class Job>
task_for<Job, MayMove> make_task(const Job& j, const outline& o, const task_bindings& bindings) {
  task_for<Job, MayMove> made{{}, {}, {}, {}, {}, program_of<MayMove>(j)};
  if constexpr (task_for<Job, MayMove>::indirections > 0)
    std::memcpy(&made.indirect_strides, bindings.indirect_strides.data(), sizeof made.indirect_strides);
  made.last_span = bind_channels(o, bindings, made.addresses.data(), made.guards.data(), made.marks_of_fill);
  return made;
}

}  // namespace viewfuse::detail
