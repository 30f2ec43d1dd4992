// Which parts of a program a loop can do, and which of them go in one loop.
#pragma once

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
inline constexpr bool is_join<applied<Result, F, Arguments...>> = joins<F>;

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

}  // namespace viewfuse::detail::cpu
