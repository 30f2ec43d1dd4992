// A source without its rules: the program that turns one loaded value of each input into a result. It is the only code
// that is compiled for each expression, and trees that differ only in their rules share it.
//
// Each part has `evaluate<Where, Input, Fill>(values, filled)`, where `Input` and `Fill` number its first input and its
// first fill in the whole program.
#pragma once

#include <cstring>
#include <viewfuse/detail/lower/indirect.hpp>

namespace viewfuse::detail {

/// Which fills an index falls into.
struct fill_state {
  fill_mask marks;                 ///< of the index
  const fill_mask* marks_of_fill;  ///< for each fill, those that mean it

  [[nodiscard]] VF_INLINE bool falls_into(std::size_t fill) const { return (marks & marks_of_fill[fill]) != 0; }
};

template <class T>
struct input {
  using result = T;
  static constexpr std::size_t inputs = 1;
  static constexpr std::size_t fills = 0;

  template <class Where, std::size_t Input, std::size_t Fill, class Values>
  [[nodiscard]] VF_INLINE T evaluate(const Values& values, const fill_state& /*filled*/) const {
    return pun<T>(at<Input>(values));
  }
};

/// The input of a counter.
struct count_input : input<index_t> {};

template <std::size_t... Counts>
VF_INLINE constexpr std::size_t sum_of_first(std::size_t count) {
  [[maybe_unused]] std::size_t position = 0;
  std::size_t sum = 0;
  ((sum += position++ < count ? Counts : 0), ...);
  return sum;
}

template <class Result, class F, class... Arguments>
struct applied {
  using result = Result;
  static constexpr std::size_t inputs = (0 + ... + Arguments::inputs);
  static constexpr std::size_t fills = (0 + ... + Arguments::fills);

  F f;
  pack<Arguments...> arguments;

  applied(const F& functor, const Arguments&... parts) : f(functor), arguments{{parts}...} {}

  template <class Where, std::size_t Input, std::size_t Fill, class Values>
  [[nodiscard]] VF_INLINE Result evaluate(const Values& values, const fill_state& filled) const {
    return apply<Where, Input, Fill>(values, filled, std::index_sequence_for<Arguments...>{});
  }

  template <class Where, std::size_t Input, std::size_t Fill, class Values, std::size_t... Ks>
  [[nodiscard]] VF_INLINE Result apply([[maybe_unused]] const Values& values, [[maybe_unused]] const fill_state& filled,
                                       std::index_sequence<Ks...> /*arguments*/) const {
    return call<Where>(
        f, as_constant(at<Ks>(arguments)
                           .template evaluate<Where, Input + sum_of_first<Arguments::inputs...>(Ks),
                                              Fill + sum_of_first<Arguments::fills...>(Ks)>(values, filled))...);
  }
};

template <class T, class Inner>
struct filled_with {
  using result = T;
  static constexpr std::size_t inputs = Inner::inputs;
  static constexpr std::size_t fills = 1 + Inner::fills;

  bytes_of<T> fill;
  Inner inner;

  filled_with(const bytes_of<T>& outside, const Inner& part) : fill(outside), inner(part) {}

  template <class Where, std::size_t Input, std::size_t Fill, class Values>
  [[nodiscard]] VF_INLINE T evaluate(const Values& values, const fill_state& filled) const {
    if (filled.falls_into(Fill)) return pun<T>(fill);
    return T(inner.template evaluate<Where, Input, Fill + 1>(values, filled));
  }
};

/// The program of a chain, which passes on its one input or a fill. It knows only the size and the alignment of an
/// element, so most chains share it. Fill k, from the outside in, has mark k to itself.
template <class Element, std::size_t Room>
struct move_program {
  using result = Element;
  static constexpr std::size_t inputs = 1;
  static constexpr std::size_t fills = 0;  // it needs no table of marks

  index<Room, Element> values{};
  fill_mask all = 0;      ///< the marks of its fills
  fill_mask changes = 0;  ///< of those that differ from the next one out

  template <class T>
  void add_fills(const input<T>& /*leaf*/, std::size_t /*depth*/) {}

  template <class T, class Inner>
  void add_fills(const filled_with<T, Inner>& outermost, std::size_t depth) {
    values[depth] = outermost.fill;
    all |= fill_mask{1} << depth;
    const bool repeats = depth > 0 && std::memcmp(&values[depth - 1], &values[depth], sizeof(Element)) == 0;
    if (!repeats) changes |= fill_mask{1} << depth;
    add_fills(outermost.inner, depth + 1);
  }

  template <class Where, std::size_t Input, std::size_t Fill, class Values>
  [[nodiscard]] VF_INLINE Element evaluate(const Values& loaded, const fill_state& filled) const {
    const fill_mask own = filled.marks & all;
    if (own == 0) return pun<Element>(at<Input>(loaded));
#ifdef __CUDA_ARCH__
    return values[__ffs(static_cast<int>(own)) - 1];
#else
    return values[__builtin_ctz(own)];
#endif
  }
};

template <class Program>
inline constexpr bool is_move = false;
template <class Element, std::size_t Room>
inline constexpr bool is_move<move_program<Element, Room>> = true;

/// Whether a program applies no function, and changes no type.
template <class Program>
inline constexpr bool only_passes_on = false;
template <class T>
inline constexpr bool only_passes_on<input<T>> = true;
template <class T, class Inner>
inline constexpr bool only_passes_on<filled_with<T, Inner>> =
    only_passes_on<Inner> && std::same_as<T, typename Inner::result>;

template <class T, class Rule, class Indices, class Inner>
inline constexpr bool only_passes_on<applied<T, indirection<Rule>, Indices, Inner>> = only_passes_on<Inner>;

/// Sets of inputs have a bit for each of so many, and lack any later ones.
inline constexpr std::size_t input_bits = 64;

/// Joins the bits that some parts have for their inputs. `Counts` are the inputs of each.
template <std::size_t... Counts>
constexpr std::uint64_t joined_bits(std::same_as<std::uint64_t> auto... bits) {
  std::uint64_t all = 0;
  [[maybe_unused]] std::size_t first = 0;
  ((all |= first < input_bits ? bits << first : 0, first += Counts), ...);
  return all;
}

template <class Part>
inline constexpr std::uint64_t all_inputs = ~joined_bits<Part::inputs, input_bits>(std::uint64_t{0}, ~std::uint64_t{0});

/// How deeply the indirections of a program nest; 0 if it has none.
template <class Part>
inline constexpr std::size_t indirection_depth = 0;
template <class T, class Inner>
inline constexpr std::size_t indirection_depth<filled_with<T, Inner>> = indirection_depth<Inner>;
template <class T, class F, class... Arguments>
inline constexpr std::size_t indirection_depth<applied<T, F, Arguments...>> = [] {
  std::size_t deepest = 0;
  ((deepest = greater(deepest, indirection_depth<Arguments>)), ...);
  return deepest + (is_indirection<F> ? 1 : 0);
}();

/// A bit for each input of a program that is needed only to find the position of an indirection.
template <class Part>
inline constexpr std::uint64_t index_inputs_of = 0;
template <class T, class Inner>
inline constexpr std::uint64_t index_inputs_of<filled_with<T, Inner>> = index_inputs_of<Inner>;
template <class T, class F, class... Arguments>
inline constexpr std::uint64_t index_inputs_of<applied<T, F, Arguments...>> =
    joined_bits<Arguments::inputs...>(index_inputs_of<Arguments>...);
template <class T, class Rule, class Indices, class Inner>
inline constexpr std::uint64_t index_inputs_of<applied<T, indirection<Rule>, Indices, Inner>> =
    joined_bits<Indices::inputs, Inner::inputs>(indirection<Rule>::uses_index ? 0 : all_inputs<Indices>,
                                                index_inputs_of<Inner>);

/// A functor that holds the value of a reduction, and so ignores its argument.
template <class F>
concept is_statistic = F::holds_statistic;

/// A functor of parts, of which fills hide all but one at each index.
template <class F>
concept joins = F::joins_parts;

template <class Program>
inline constexpr bool has_join = false;
template <class T, class Inner>
inline constexpr bool has_join<filled_with<T, Inner>> = has_join<Inner>;
template <class Result, class F, class... Arguments>
inline constexpr bool has_join<applied<Result, F, Arguments...>> = joins<F> || (has_join<Arguments> || ...);

/// Makes a node's program from those of its parents.
struct program_maker {
  template <class Leaf>
  input<element_t<Leaf>> operator()(const Leaf& /*leaf*/) const {
    return {};
  }
  template <std::size_t R>
  count_input operator()(const counter<R>& /*leaf*/) const {
    return {};
  }

  template <std::size_t R, class Rule, class... Parents, class Inner, class... Unused>
  auto operator()(const remap<R, Rule, Parents...>& node, const Inner& inner, const Unused&... /*indices*/) const {
    if constexpr (has_fill<Rule>) {
      using element = element_t<decltype(node)>;
      return filled_with<element, Inner>{pun<bytes_of<element>>(node.rule().fill), inner};
    } else {
      return inner;
    }
  }

  template <class F, class... Parents, class... Arguments>
  auto operator()(const zip<F, Parents...>& node, const Arguments&... arguments) const {
    return applied<element_t<decltype(node)>, F, Arguments...>(node.functor(), arguments...);
  }
};

/// `MayMove` allows a `move_program`, which forgets the type of its result.
template <bool MayMove, class Job>
auto program_of(const Job& j) {
  const auto program = walk(j.source, program_maker{});
  using whole = std::remove_const_t<decltype(program)>;
  constexpr bool has_one_output = std::same_as<typename Job::inputs, typename Job::outputs>;
  if constexpr (only_passes_on<whole> && has_one_output && Job::fills <= fill_mask_bits && MayMove) {
    constexpr std::size_t usual_fills = 8;
    move_program<bytes_of<typename Job::result>, whole::fills <= usual_fills ? usual_fills : fill_mask_bits> chain;
    chain.add_fills(program, 0);
    return chain;
  } else {
    return program;
  }
}

}  // namespace viewfuse::detail
