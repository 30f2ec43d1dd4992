// The only vector code that is compiled for each expression: loops over dense arrays, each of which fuses as much of
// the program as it can. A part that a loop does not fuse is its operand, and is worked out beforehand.
#pragma once

#include <viewfuse/detail/cpu/kernels/shortcuts.hpp>
#include <viewfuse/detail/cpu/kernels/vector_math.hpp>
#include <viewfuse/detail/lower/program.hpp>

namespace viewfuse::detail::cpu {

/// Whether a part's own function runs none of a user's code, be it a functor or an element's operator, and is safe on
/// any bits. Only such code is given wider vectors than the program was built for: inlined into AVX code, a user's
/// would pass vectors in registers to its own functions, which look for them in memory.
template <class Part>
inline constexpr bool is_plain = numeric<typename Part::result>;
template <class Result, class F, class... Arguments>
inline constexpr bool is_plain<applied<Result, F, Arguments...>> =
    built_in_functor<F> && !is_table_read<F> && (numeric<Result> && ... && numeric<typename Arguments::result>);

/// Whether a part reads no memory.
template <class Part>
inline constexpr bool is_generated = std::same_as<Part, count_input>;
template <class Result, class F, class... Arguments>
inline constexpr bool is_generated<applied<Result, F, Arguments...>> = (is_generated<Arguments> && ...);

template <class Part>
inline constexpr bool is_join = false;
template <class Result, class F, class... Arguments>
inline constexpr bool is_join<applied<Result, F, Arguments...>> = requires { requires F::joins_parts; };

/// Whether a `function_loop` does a part. A power of integers has cases of its own.
template <class Part>
inline constexpr bool is_function_call = false;
template <inexact Result, has_vector_form F, real_number... Ts>
constexpr bool has_function_loop(type_list<Result, F, Ts...> /*signature*/) {
  return !host_only_number<Result> && !(std::same_as<F, math::pow_of> && (whole_number<Ts> && ...));
}
constexpr bool has_function_loop(...) { return false; }
template <class Result, class F, class... Arguments>
inline constexpr bool is_function_call<applied<Result, F, Arguments...>> =
    has_function_loop(type_list<Result, F, typename Arguments::result...>{});

/// Whether a part is `abs` of complex numbers, which is a `hypot`.
template <class Part>
inline constexpr bool is_complex_magnitude = false;
template <class Result, std::same_as<math::magnitude_of> F, class Argument>
inline constexpr bool is_complex_magnitude<applied<Result, F, Argument>> =
    has_two_parts<typename Argument::result> && !host_only_number<Result> &&
    has_vector_form<std::conditional_t<std::is_void_v<F>, F, math::hypot_of>>;

/// Whether a loop can do a part.
template <class Part>
inline constexpr bool is_fusable = false;
template <class Result, class F, class... Arguments>
inline constexpr bool is_fusable<applied<Result, F, Arguments...>> =
    !is_join<applied<Result, F, Arguments...>> && !is_function_call<applied<Result, F, Arguments...>> &&
    !is_complex_magnitude<applied<Result, F, Arguments...>>;

/// Whether the loop that does a part does one of its arguments too. A generated argument is left out where it meets
/// other inputs: it is often the same in each row, or all along one, and is then worked out only once.
template <class Part, class Argument>
inline constexpr bool fuses =
    is_fusable<Argument> &&
    (Argument::inputs == 0 ? is_plain<Argument> || !is_plain<Part>
                           : is_plain<Argument> == is_plain<Part> &&
                                 !(is_plain<Argument> && is_generated<Argument> && Argument::inputs < Part::inputs));

/// What a loop knows of the parts that it fuses. `Fused` is false for an operand.
template <class Part, bool Fused = true>
struct fused {
  using result = typename Part::result;
  static constexpr std::size_t operands = 1;
  static constexpr std::size_t narrowest = sizeof(result);

  template <bool Shortcuts, std::size_t Operand>
  VF_SIMD_INLINE static result value(const Part& /*part*/, const index_t* arrays, index_t k, std::uint32_t& /*doubt*/) {
    return load_element<result>(arrays[Operand], k);
  }
};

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

  template <bool Shortcuts, std::size_t Operand>
  VF_SIMD_INLINE static Result value(const part& p, const index_t* arrays, index_t k, std::uint32_t& doubt) {
    return apply<Shortcuts, Operand>(p, arrays, k, doubt, std::index_sequence_for<Arguments...>{});
  }

 private:
  template <bool Shortcuts, std::size_t Operand, std::size_t... Ks>
  VF_SIMD_INLINE static Result apply(const part& p, [[maybe_unused]] const index_t* arrays, [[maybe_unused]] index_t k,
                                     std::uint32_t& doubt, std::index_sequence<Ks...> /*arguments*/) {
    return finish<Shortcuts>(
        doubt, p.f,
        below<Arguments>::template value<Shortcuts, Operand + sum_of_first<below<Arguments>::operands...>(Ks)>(
            at<Ks>(p.arguments), arrays, k, doubt)...);
  }

  template <bool Shortcuts, class... Values>
  VF_SIMD_INLINE static Result finish([[maybe_unused]] std::uint32_t& doubt, const F& f, const Values&... values) {
    if constexpr (Shortcuts) {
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
  using arrays = index<greater<std::size_t>(whole::operands, 1)>;
  /// A loop of constant length needs no remainder, so it compiles quickly, and is vectorised at -O2 too.
  static constexpr index_t batch = cache_line / lesser(lesser(whole::narrowest, sizeof(Stored)), sizeof(int));

 public:
  static constexpr bool is_safe = is_plain<Part> && numeric<Stored>;
  static constexpr auto widest_set = is_safe ? instruction_set::avx512 : instruction_set::baseline;
  static constexpr int operands = whole::operands;

  /// A `loop_function`.
  static void evaluate(const void* erased, const index_t* given, index_t result, index_t count, instruction_set set) {
    const Part& part = *static_cast<const Part*>(erased);
    index_t done = 0;
    if (count >= batch) run_on<fused_loop>(set, &part, given, result, count, &done);
    if (done < count) one_by_one(part, given, result, done, count);
  }

  /// A safe loop moves its last batch back to end with the arrays. A user's functor is called once for each element.
  template <int Width>
  VF_SIMD_INLINE static void run([[maybe_unused]] const Part* shared, [[maybe_unused]] const index_t* given,
                                 [[maybe_unused]] index_t result, [[maybe_unused]] index_t count,
                                 [[maybe_unused]] index_t* done) {
    if constexpr (Width > baseline_width || !is_safe || !has_wider_sets) {
      const loop_copy<Part> part = *shared;
      const arrays from = own_copy(given);
      const index_t end = is_safe ? count : count / batch * batch;
      std::uint32_t doubt = 0;
      for (index_t next = 0; next < end; next += batch) {
        const index_t first = lesser(next, end - batch);
        VF_INDEPENDENT_ITERATIONS
        for (index_t k = 0; k < batch; ++k) assign<is_safe>(part, from, result, first + k, doubt);
      }
      if (doubt == 0) *done = end;
    }
  }

 private:
  VF_SIMD_INLINE static arrays own_copy(const index_t* given) {
    arrays copy{};
    __builtin_memcpy(copy.data(), given, operands * sizeof(index_t));
    return copy;
  }

  template <bool Shortcuts>
  VF_SIMD_INLINE static void assign(const Part& part, const arrays& from, index_t result, index_t k,
                                    std::uint32_t& doubt) {
    store_element(result, k, converted<Stored>(whole::template value<Shortcuts, 0>(part, from.data(), k, doubt)));
  }

  static void one_by_one(const Part& shared, const index_t* given, index_t result, index_t first, index_t count) {
    const loop_copy<Part> part = shared;
    const arrays from = own_copy(given);
    std::uint32_t unused = 0;
    for (index_t k = first; k < count; ++k) assign<false>(part, from, result, k, unused);
  }
};

}  // namespace viewfuse::detail::cpu
