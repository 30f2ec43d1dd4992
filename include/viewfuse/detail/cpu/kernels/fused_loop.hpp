// The only vector code that is compiled for each expression: loops over dense arrays, each of which fuses as much of
// the program as it can. A part that a loop does not fuse is its operand, and is worked out beforehand.
#pragma once

#include <viewfuse/detail/cpu/kernels/fusion_rules.hpp>
#include <viewfuse/detail/cpu/kernels/loop_operands.hpp>
#include <viewfuse/detail/cpu/kernels/short_arithmetic.hpp>

namespace viewfuse::detail::cpu {

/// The input of a sum of bytes that was added up in 16 bits.
struct byte_total : input<std::int16_t> {
  static constexpr index_t most_terms = 128;
  static constexpr interval range{most_terms * INT8_MIN, most_terms * UINT8_MAX};
};

/// How a loop works its values out.
enum class method : std::uint8_t {
  plainly,
  by_shortcuts,
  in_short,  ///< in 16 bits
};

/// What a loop knows of the parts that it fuses. `Fused` is false for an operand.
template <class Part, bool Fused = true>
struct fused {
  using result = typename Part::result;
  static constexpr std::size_t operands = 1;
  static constexpr std::size_t narrowest = sizeof(result);
  static constexpr bool has_short_form =
      (std::integral<result> && sizeof(result) == 1) || std::same_as<Part, byte_total>;
  static constexpr bool divides = false;
  static constexpr bool takes_bytes = sizeof(result) == 1;

  static interval range(const Part& /*part*/) {
    return std::same_as<Part, byte_total> ? byte_total::range : range_of_type<result>;
  }

  template <method How, std::size_t Operand, class Operands>
  VF_SIMD_INLINE static auto value(const Part& /*part*/, const Operands& from, batch_position k,
                                   std::uint32_t& /*doubt*/) {
    using held = std::conditional_t<How == method::in_short, shortened_t<result>, result>;
    return static_cast<held>(from.template load<result, Operand>(k));
  }
};

template <class>
using range_for = interval;

template <class Result, class F, class... Arguments>
struct fused<applied<Result, F, Arguments...>, true> {
  using part = applied<Result, F, Arguments...>;
  template <class Argument>
  using below = fused<Argument, fuses<part, Argument>>;

  static constexpr std::size_t operands = (0 + ... + below<Arguments>::operands);
  /// Of the elements that fill vectors: not scalars, nor truths, which become masks.
  static constexpr std::size_t narrowest = [] {
    std::size_t size = operands == 0 || std::same_as<Result, bool> ? sizeof(int) : sizeof(Result);
    ((size = lesser(size, below<Arguments>::narrowest)), ...);
    return size;
  }();
  static constexpr bool has_short_form =
      std::integral<Result> && has_range<F, range_for<Arguments>...> && (below<Arguments>::has_short_form && ...);

  static constexpr bool divides = (one_of<F, divide, remainder> || ... || below<Arguments>::divides);
  static constexpr bool takes_bytes = (below<Arguments>::takes_bytes && ...);

  /// Of its values, if it has a short form. It is `too_wide` unless this part and all below it fit in 16 bits.
  static interval range(const part& p) { return range(p, std::index_sequence_for<Arguments...>{}); }

  template <method How, std::size_t Operand, class Operands>
  VF_SIMD_INLINE static auto value(const part& p, const Operands& from, batch_position k, std::uint32_t& doubt) {
    if constexpr (How == method::by_shortcuts && std::same_as<part, applied<Result, convert<Result>, count_input>> &&
                  std::floating_point<Result>) {
      return static_cast<Result>(short_count(doubt, from.template load<index_t, Operand>(k)));
    } else {
      return apply<How, Operand>(p, from, k, doubt, std::index_sequence_for<Arguments...>{});
    }
  }

 private:
  template <std::size_t... Ks>
  static interval range(const part& p, std::index_sequence<Ks...> /*arguments*/) {
    return short_range<Result>(p.f, below<Arguments>::range(at<Ks>(p.arguments))...);
  }

  template <method How, std::size_t Operand, class Operands, std::size_t... Ks>
  VF_SIMD_INLINE static auto apply(const part& p, [[maybe_unused]] const Operands& from,
                                   [[maybe_unused]] batch_position k, std::uint32_t& doubt,
                                   std::index_sequence<Ks...> /*arguments*/) {
    return finish<How>(doubt, p.f,
                       below<Arguments>::template value<How, Operand + sum_of_first<below<Arguments>::operands...>(Ks)>(
                           at<Ks>(p.arguments), from, k, doubt)...);
  }

  template <method How, class... Values>
  VF_SIMD_INLINE static auto finish([[maybe_unused]] std::uint32_t& doubt, const F& f, const Values&... values)
      -> std::conditional_t<How == method::in_short, shortened_t<Result>, Result> {
    if constexpr (How == method::in_short) {
      return in_short<Result>(f, values...);
    } else if constexpr (How == method::by_shortcuts) {
      return by_shortcut(doubt, f, values...);
    } else {
      return call<host>(f, values...);
    }
  }
};

/// Sets `count` results from as many elements of each operand. No operand may overlap the results.
using loop_function = void (*)(const void* part, const index_t* operands, index_t result, index_t count,
                               instruction_set set);

/// The values of a part, as `Stored`s.
template <class Stored, class Part>
class fused_loop {
  using whole = fused<Part>;
  using sources = loop_operands<whole::operands>;
  /// A loop of whole batches needs no remainder, so it compiles quickly, and is vectorised at -O2 too.
  static constexpr index_t batch = longest_batch / lesser(lesser(whole::narrowest, sizeof(Stored)), sizeof(int));

 public:
  static constexpr bool is_safe = is_plain<Part> && numeric<Stored>;
  static constexpr auto widest_set = is_safe ? instruction_set::avx512 : instruction_set::baseline;
  static constexpr int operands = whole::operands;
  static constexpr bool takes_still_operands = is_safe && sources::may_stand_still;

  /// A `loop_function`.
  template <method How = is_safe ? method::by_shortcuts : method::plainly>
  static void evaluate(const void* erased, const index_t* given, index_t result, index_t count, instruction_set set) {
    const Part& part = *static_cast<const Part*>(erased);
    index_t done = 0;
    if (count >= batch) run_on<in_batches<How>>(set, &part, given, result, count, &done);
    if (done < count) one_by_one(part, given, result, done, count);
  }

  /// The fastest for a part's scalars.
  static loop_function best_for([[maybe_unused]] const Part& part) {
    // Lighter loops wait for their loads and stores anyway.
    if constexpr (is_safe && whole::has_short_form && (operands > 1 || whole::divides)) {
      if (fits_in_short(whole::range(part))) return evaluate<method::in_short>;
    }
    return evaluate<>;
  }

 private:
  /// A safe loop moves its last batch back to end with the arrays. A user's functor is called once for each element.
  template <method How>
  struct in_batches {
    static constexpr auto widest_set = fused_loop::widest_set;

    template <int Width>
    VF_SIMD_INLINE static void run([[maybe_unused]] const Part* shared, [[maybe_unused]] const index_t* given,
                                   [[maybe_unused]] index_t result, [[maybe_unused]] index_t count,
                                   [[maybe_unused]] index_t* done) {
      if constexpr (Width > baseline_width || !is_safe || !has_wider_sets) {
        const loop_copy<Part> part = *shared;
        const auto from = sources::of(given, std::make_index_sequence<operands>{});
        const index_t end = is_safe ? count : count / batch * batch;
        std::uint32_t doubt = 0;
        // Each round costs a new address for each operand, so rounds are as long as they can be. Baseline code
        // has the user's options, under which g++ may vectorise only a loop of constant length.
        const index_t most_batches = from.any_stands_still() ? longest_batch / batch : end;
        for (index_t next = 0; next < end;) {
          const index_t batches = is_safe ? clamped((end - next) / batch, 1, most_batches) : 1;
          const index_t length = batches * batch;
          const index_t first = lesser(next, end - length);
          if constexpr (How == method::in_short && whole::takes_bytes && sizeof(Stored) == 1) {
            VF_INDEPENDENT_ITERATIONS
            for (index_t k = 0; k < batches * (batch / 2); ++k) assign_two_bytes(part, from, result, {first, k});
          } else {
            VF_INDEPENDENT_ITERATIONS
            for (index_t k = 0; k < length; ++k) assign<How>(part, from, result, {first, k}, doubt);
          }
          next += length;
        }
        if (doubt == 0) *done = end;
      }
    }
  };

  template <method How>
  VF_SIMD_INLINE static void assign(const Part& part, const sources& from, index_t result, batch_position at,
                                    std::uint32_t& doubt) {
    store_element(result, at.first + at.k, converted<Stored>(whole::template value<How, 0>(part, from, at, doubt)));
  }

  VF_SIMD_INLINE static void assign_two_bytes(const Part& part, const sources& from, index_t result,
                                              batch_position at) {
    const std::uint16_t low = byte_of_word<0>(part, from, at);
    const std::uint16_t high = byte_of_word<1>(part, from, at);
    store_element(result + at.first, at.k, static_cast<std::uint16_t>((low & 0xff) | high << 8));
  }

  /// Its upper bits mean nothing.
  template <int Half>
  VF_SIMD_INLINE static std::uint16_t byte_of_word(const Part& part, const sources& from, batch_position at) {
    std::uint32_t never_set = 0;
    const auto value =
        whole::template value<method::in_short, 0>(part, halves_of_words<Half, sources>{from}, at, never_set);
    return static_cast<std::uint16_t>(std::same_as<Stored, bool> ? value != 0 : +value);
  }

  static void one_by_one(const Part& shared, const index_t* given, index_t result, index_t first, index_t count) {
    const loop_copy<Part> part = shared;
    const auto from = sources::of(given, std::make_index_sequence<operands>{});
    std::uint32_t unused = 0;
    for (; first < count; ++first) assign<method::plainly>(part, from, result, {first, 0}, unused);
  }
};

}  // namespace viewfuse::detail::cpu
