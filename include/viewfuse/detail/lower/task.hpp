// A job with its index rules taken out: the memory that it touches, and the program that turns loaded values into a
// result. Chains that differ only in their rules have one task type, and so share their kernels.
#pragma once

#include <viewfuse/detail/lower/job.hpp>

namespace viewfuse::detail {

template <std::size_t K, class T>
struct input {
  template <class Where, class Values>
  [[nodiscard]] VF_INLINE T evaluate(const Values& values, fill_mask /*filled*/) const {
    return pun<T>(at<K>(values));
  }
};

template <class Result, class F, class... Arguments>
struct applied {
  F f;
  pack<Arguments...> arguments;

  template <class Where, class Values>
  [[nodiscard]] VF_INLINE Result evaluate([[maybe_unused]] const Values& values,
                                          [[maybe_unused]] fill_mask filled) const {
    return with_numbers<sizeof...(Arguments)>([&](auto... k) -> Result {
      return call<Where>(f, as_constant(at<k>(arguments).template evaluate<Where>(values, filled))...);
    });
  }
};

/// N nested fills of one type, which own the bits from `Bit` up. They cost as much as one: the outermost wins.
template <class T, std::size_t Bit, std::size_t N, class Inner>
struct filled_with {
  static constexpr fill_mask all = ~fill_mask{0} >> (32 - N) << Bit;
  index<N, bytes_of<T>> fills;
  Inner inner;
  fill_mask changes = fill_mask{1} << Bit;  ///< the fills that differ from the next one out

  [[nodiscard]] VF_INLINE const bytes_of<T>& at_bit(int bit) const { return fills[N == 1 ? 0 : bit - Bit]; }

  template <class Where, class Values>
  [[nodiscard]] VF_INLINE T evaluate(const Values& values, fill_mask filled) const {
    const fill_mask own = filled & all;
    if (own == 0) return T(inner.template evaluate<Where>(values, filled));
#ifdef __CUDA_ARCH__
    return pun<T>(at_bit(__ffs(static_cast<int>(own)) - 1));
#else
    return pun<T>(at_bit(__builtin_ctz(own)));
#endif
  }
};

template <std::size_t Bit, class T, class Inner>
auto add_fill(const T& fill, const Inner& inner) {
  return filled_with<T, Bit, 1, Inner>{{pun<bytes_of<T>>(fill)}, inner};
}
template <std::size_t Bit, class T, std::size_t N, class Inner>
auto add_fill(const T& fill, const filled_with<T, Bit + 1, N, Inner>& inner) {
  filled_with<T, Bit, N + 1, Inner> joined{{pun<bytes_of<T>>(fill)}, inner.inner};
  for (const index_t k : axes<N>()) joined.fills[k + 1] = inner.fills[k];
  joined.changes |= inner.changes;
  if (std::memcmp(&joined.fills[0], &joined.fills[1], sizeof(T)) == 0) joined.changes &= ~(fill_mask{2} << Bit);
  return joined;
}

/// Whether a program applies no function, and only passes on its one input or a fill.
template <class Program>
inline constexpr bool is_move = false;
template <std::size_t K, class T>
inline constexpr bool is_move<input<K, T>> = true;
template <class T, std::size_t Bit, std::size_t N, std::size_t K>
inline constexpr bool is_move<filled_with<T, Bit, N, input<K, T>>> = true;

template <class Program>
inline constexpr bool uses_fills = false;
template <class Result, class F, class... Arguments>
inline constexpr bool uses_fills<applied<Result, F, Arguments...>> = (uses_fills<Arguments> || ...);
template <class T, std::size_t Bit, std::size_t N, class Inner>
inline constexpr bool uses_fills<filled_with<T, Bit, N, Inner>> = true;

/// The memory behind a channel.
struct operand {
  index_t address = 0;   ///< of element 0
  byte_range span;       ///< no byte outside this may be touched
  fill_mask guards = 0;  ///< the fills that hide it
  int size = 0;          ///< of an element; 0 for a counter
};

/// Lists a tree's operands, and returns its program. Channels before `FirstInput` are destinations.
template <std::size_t FirstInput>
struct lowering {
  operand* operands;
  bool& has_empty_view;

  template <class N, class T, std::size_t R, class Space>
  auto lower(const ref<T, R, Space>& leaf, fill_mask guards) const {
    operands[N::channel] = {reinterpret_cast<index_t>(leaf.data()), leaf.span(), guards, sizeof(T)};
    return input<N::channel - FirstInput, std::remove_const_t<T>>{};
  }

  template <class N, std::size_t R>
  auto lower(const counter<R>& /*leaf*/, fill_mask guards) const {
    operands[N::channel].guards = guards;
    return input<N::channel - FirstInput, index_t>{};
  }

  template <class N, std::size_t R, class Rule, class... Parents>
  auto lower(const remap<R, Rule, Parents...>& node, fill_mask guards) const {
    using below = typename N::template under<Rule>;
    has_empty_view |= node.parent().size() == 0;
    if constexpr (has_fill<Rule>) {
      return add_fill<N::bit>(node.rule().fill, lower<below>(node.parent(), guards | fill_mask{1} << N::bit));
    } else {
      return lower<below>(node.parent(), guards);
    }
  }

  template <class N, class F, class... Parents>
  auto lower(const zip<F, Parents...>& node, [[maybe_unused]] fill_mask guards) const {
    const auto join = [&]<class... Arguments>(const Arguments&... arguments) {
      return applied<element_t<zip<F, Parents...>>, F, Arguments...>{node.functor(), {{arguments}...}};
    };
    return [&]<std::size_t... Ks>(std::index_sequence<Ks...>) {
      return join(lower<typename sibling<N, Ks, Parents...>::type>(at<Ks>(node.inputs()), guards)...);
    }(std::index_sequence_for<Parents...>{});
  }
};

template <class Where, class Result, class Outputs, class Inputs, class Program>
struct task;

template <class Where, class Result, class... Outputs, class... Inputs, class Program>
struct task<Where, Result, type_list<Outputs...>, type_list<Inputs...>, Program> {
  using result = Result;
  static constexpr std::size_t outputs = sizeof...(Outputs);
  static constexpr std::size_t inputs = sizeof...(Inputs);
  static constexpr std::size_t channel_count = outputs + inputs;
  template <std::size_t K>
  using output = typename type_list<Outputs...>::template type<K>;
  template <std::size_t K>
  using input = typename type_list<Inputs...>::template type<K>;
  /// One loaded element of each input.
  using values = pack<bytes_of<Inputs>...>;

  /// The size of the widest element in memory.
  static constexpr std::size_t widest = [] {
    std::size_t size = sizeof...(Outputs) == 1 ? sizeof(Result) : 1;
    ((size = greater(size, sizeof(Outputs))), ...);
    ((size = greater(size, std::same_as<Inputs, position> ? 1 : sizeof(Inputs))), ...);
    return size;
  }();
  static constexpr bool has_fills = uses_fills<Program>;
  static constexpr bool only_moves = is_move<Program> && outputs == 1;

  index<channel_count, operand> operands;
  Program program;
  bool has_empty_view;

  [[nodiscard]] VF_INLINE Result evaluate(const values& loaded, fill_mask filled) const {
    return program.template evaluate<Where>(loaded, filled);
  }

  /// What destination K receives of a result.
  template <std::size_t K>
  VF_INLINE static bytes_of<output<K>> part(const Result& value) {
    return part_for<K, output<K>>(value);
  }

  /// Input K at an address; for a counter the address is the value.
  template <std::size_t K>
  VF_INLINE static bytes_of<input<K>> load(index_t address) {
    if constexpr (std::same_as<input<K>, position>) {
      return pun<bytes_of<position>>(address);
    } else {
      return memory_at<const bytes_of<input<K>>>(address);
    }
  }

  [[nodiscard]] VF_INLINE bool hidden(std::size_t channel, fill_mask filled) const {
    return (filled & operands[channel].guards) != 0;
  }

  /// Does the element that lies at these offsets.
  VF_INLINE void assign(const index<channel_count>& offset, fill_mask filled) const {
    values loaded{};
    for_numbers<inputs>([&](auto k) {
      if (!hidden(outputs + k, filled)) at<k>(loaded) = load<k>(operands[outputs + k].address + offset[outputs + k]);
    });
    const Result value = evaluate(loaded, filled);
    for_numbers<outputs>([&](auto k) {
      if (!hidden(k, filled)) memory_at<bytes_of<output<k>>>(operands[k].address + offset[k]) = part<k>(value);
    });
  }
};

template <class Job>
auto make_task(const Job& job) {
  index<Job::channel_count, operand> operands{};
  bool has_empty_view = false;
  lowering<0>{operands.data(), has_empty_view}.lower<numbering<0, 0>>(job.destination, 0);
  auto program =
      lowering<Job::outputs::size>{operands.data(), has_empty_view}.template lower<typename Job::source_numbering>(
          job.source, 0);
  using type =
      task<typename Job::where, typename Job::result, typename Job::outputs, typename Job::inputs, decltype(program)>;
  return type{operands, program, has_empty_view};
}

}  // namespace viewfuse::detail
