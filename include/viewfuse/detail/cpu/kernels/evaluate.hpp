// The only vector code that a collect compiles for each task: its program, over dense arrays.
#pragma once

#include <new>
#include <viewfuse/detail/cpu/kernels/half.hpp>
#include <viewfuse/detail/cpu/kernels/simd.hpp>

namespace viewfuse::detail::cpu {

/// Every `step`-th element of some arrays, with the same fills over all of them.
struct series {
  index_t count;
  index_t step;
  fill_mask filled;
};

/// What an element is loaded and stored as. Compilers vectorise numbers, but not structs of them.
template <class T>
auto carrier_for() {
  if constexpr (std::same_as<T, float> || std::same_as<T, double>) {
    return T{};
  } else if constexpr (is_word_size(sizeof(T))) {
    return word<sizeof(T)>{};
  } else {
    return bytes<sizeof(T), 1>{};
  }
}
template <class T>
using carrier = decltype(carrier_for<T>());

/// A loop does best with its own copy of what it runs, which no store can alias, unless a functor holds a table.
template <class T>
concept cheap_to_copy = std::is_trivially_copyable_v<T> && sizeof(T) <= 512;

template <class T>
using loop_copy = std::conditional_t<cheap_to_copy<T>, T, const T&>;

template <class Program>
decltype(auto) for_loop(const Program& program) {
  if constexpr (cheap_to_copy<Program>) {
    return vectorisable(program);
  } else {
    return program;
  }
}

template <class T>
concept plain_number = std::is_arithmetic_v<T> || half_number<T> || half_precision<T>;

/// Whether a program runs none of a user's code, be it a functor or an element's operator.
template <class Program>
inline constexpr bool is_built_in = plain_number<typename Program::result>;
template <class T, class Inner>
inline constexpr bool is_built_in<filled_with<T, Inner>> = plain_number<T> && is_built_in<Inner>;
template <class Result, class F, class... Arguments>
inline constexpr bool is_built_in<applied<Result, F, Arguments...>> =
    plain_number<Result> && built_in_functor<F> && (is_built_in<Arguments> && ...);

/// Users' code stays on the instruction set that they chose. Inlined into AVX code, it would pass wide vectors in
/// registers to its own functions, which look for them in memory.
template <class Task, bool BuiltIn = true>
inline constexpr auto widest_set_for =
    BuiltIn && is_built_in<decltype(Task::program)> ? instruction_set::avx2 : instruction_set::baseline;

template <class Task>
struct evaluate_kernel {
  static constexpr auto widest_set = widest_set_for<Task>;
  /// A loop of constant length needs no remainder, so it compiles quickly, and is vectorised at -O2 too.
  static constexpr index_t batch = 32;
  using addresses = index<Task::channel_count>;

  /// Whole batches, with no fills.
  template <int Width>
  VF_SIMD_INLINE static void run(const Task* task, const addresses* shared, index_t count) {
    const auto& program = for_loop(task->program);
    const addresses at = *shared;
    const fill_state no_fills{0, task->marks_of_fill.data()};
    for (index_t first = 0; first < count; first += batch) {
      if constexpr (Width > 16 && ends_in_half<decltype(task->program)>) {
        index<batch, float> wide;
        VF_INDEPENDENT_ITERATIONS
        for (index_t k = 0; k < batch; ++k)
          wide[k] = value(detail::at<0>(program.arguments), at, first + k, no_fills, inputs{});
        for (index_t k = 0; k < batch; k += 8) store_halves<typename Task::result>(at[0] + 2 * (first + k), &wide[k]);
      } else {
        VF_INDEPENDENT_ITERATIONS
        for (index_t k = 0; k < batch; ++k)
          store_all(at, first + k, value(program, at, first + k, no_fills, inputs{}), outputs{});
      }
    }
  }

  static void evaluate(const void* erased, instruction_set set, const index_t* shared, series s) {
    const Task& task = *static_cast<const Task*>(erased);
    if constexpr (Task::only_moves) {
      const auto fill = task.evaluate({}, s.filled);
      copy_bytes(shared[0], address_of(&fill), sizeof(fill));
    } else {
      addresses at;
      for (std::size_t c = 0; c < Task::channel_count; ++c) at[c] = shared[c];
      const index_t batched = s.filled == 0 && s.step == 1 ? s.count / batch * batch : 0;
      if (batched > 0) run_on<evaluate_kernel>(set, &task, &at, batched);
      const auto& program = for_loop(task.program);
      const auto marks_of_fill = task.marks_of_fill;  // which no store can alias
      const fill_state filled{s.filled, marks_of_fill.data()};
      for (index_t k = batched; k < s.count * s.step; k += s.step)
        store_all(at, k, value(program, at, k, filled, inputs{}), outputs{});
    }
  }

 private:
  using outputs = std::make_index_sequence<Task::outputs>;
  using inputs = std::make_index_sequence<Task::inputs>;

  template <class T>
  VF_SIMD_INLINE static carrier<T> load(index_t address, index_t k) {
    carrier<T> value;
    __builtin_memcpy(&value, &memory_at<char>(address) + k * sizeof(T), sizeof(T));
    return value;
  }
  template <class T, class Value>
  VF_SIMD_INLINE static void store(index_t address, index_t k, const Value& value) {
    char* const to = &memory_at<char>(address) + k * sizeof(T);
    if constexpr (std::is_class_v<T> && !half_precision<T> && alignof(T) <= cache_line) {
      ::new (static_cast<void*>(to)) T(value);  // member by member: joining them into a word would go through memory
    } else {
      const auto carried = pun<carrier<T>>(value);
      __builtin_memcpy(to, &carried, sizeof(T));
    }
  }

  template <class Program, std::size_t... Is>
  VF_SIMD_INLINE static auto value(const Program& program, [[maybe_unused]] const addresses& at,
                                   [[maybe_unused]] index_t k, const fill_state& filled,
                                   std::index_sequence<Is...> /*inputs*/) {
    const pack<carrier<typename Task::template input<Is>>...> loaded{
        {load<typename Task::template input<Is>>(at[Task::outputs + Is], k)}...};
    return program.template evaluate<host, 0, 0>(loaded, filled);
  }

  template <std::size_t... Os>
  VF_SIMD_INLINE static void store_all(const addresses& at, index_t k, const typename Task::result& value,
                                       std::index_sequence<Os...> /*outputs*/) {
    if constexpr (std::same_as<typename Task::result, typename Task::template output<0>>) {
      store<typename Task::result>(at[0], k, value);
    } else {
      (store<typename Task::template output<Os>>(at[Os], k, cuda::std::get<Os>(value)), ...);
    }
  }
};

/// A task's program with its type forgotten.
class erased_task {
 public:
  bool only_moves;
  index_t outputs;

  template <class Task>
  erased_task(const Task& task, instruction_set set)
      : only_moves(Task::only_moves),
        outputs(Task::outputs),
        task_(&task),
        evaluate_(evaluate_kernel<Task>::evaluate),
        set_(set) {}

  /// Does a series of elements of dense arrays, one at each channel's address. Outputs must not overlap inputs. A
  /// task that only moves is asked only for one element of a fill.
  void evaluate(const index_t* addresses, const series& s) const { evaluate_(task_, set_, addresses, s); }

 private:
  const void* task_;
  void (*evaluate_)(const void*, instruction_set, const index_t*, series);
  instruction_set set_;
};

}  // namespace viewfuse::detail::cpu
