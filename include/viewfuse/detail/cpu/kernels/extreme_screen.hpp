// Most strips of a long row lack its extreme, and finding that out costs far less than working out their positions.
#pragma once

#include <viewfuse/detail/cpu/kernels/loop_operands.hpp>
#include <viewfuse/detail/lower/program.hpp>
#include <viewfuse/detail/reduce/operations.hpp>

namespace viewfuse::detail::cpu {

/// False only if so many values lack the one at `extreme`.
using screen_function = bool (*)(index_t values, index_t extreme, index_t count, instruction_set set);

template <class T>
struct extreme_screen {
  static constexpr auto widest_set = instruction_set::avx512;

  static bool may_hold(index_t values, index_t extreme, index_t count, instruction_set set) {
    bool found = true;
    if (count >= longest_batch) run_on<extreme_screen>(set, values, extreme, count, &found);
    return found;
  }

  template <int Width>
  VF_SIMD_INLINE static void run(index_t values, index_t extreme, index_t count, bool* found) {
    const T wanted = load_element<T>(extreme, 0);
    const index_t last_batch = values + (count - longest_batch) * index_t{sizeof(T)};
    *found = is_among(wanted, values, count / longest_batch) || is_among(wanted, last_batch, 1);
  }

 private:
  VF_SIMD_INLINE static bool is_among(T wanted, index_t values, index_t batches) {
    word<sizeof(T)> any = 0;
    for (index_t k = 0; k < batches * longest_batch; ++k) any |= is_extreme(load_element<T>(values, k), wanted) ? 1 : 0;
    return any != 0;
  }
};

/// Null unless a program gives the positions of the extremes of its first input.
template <class Program>
inline constexpr screen_function screen_for = nullptr;
template <real_number T>
  requires(is_word_size(sizeof(T)))
inline constexpr screen_function screen_for<applied<index_t, position_if_extreme, input<T>, input<T>, count_input>> =
    extreme_screen<T>::may_hold;

}  // namespace viewfuse::detail::cpu
