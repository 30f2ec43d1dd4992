// A program as the CPU runs it, with its type forgotten: loops over dense arrays, and choices between their results.
#pragma once

#include <viewfuse/detail/cpu/kernels/fused_loop.hpp>
#include <viewfuse/detail/cpu/plan/read_set.hpp>
#include <viewfuse/detail/lower/task.hpp>

namespace viewfuse::detail::cpu {

struct loop_node {
  enum kind : std::uint8_t {
    read,      ///< one of the job's distinct reads
    constant,  ///< the element at `data`
    loop,      ///< `run` on the part at `data`
    choice,    ///< its first operand, but where a mark in `hidden_by` is set its second, if it has one; `run` blends
  };

  kind role;
  index_t size;  ///< of an element
  const void* data = nullptr;
  loop_function run = nullptr;
  fill_mask hidden_by = 0;
  bool is_safe = true;  ///< its own loop may run on elements that a fill hides, and on as many or as few as suits
  bool takes_still_operands = false;
  /// It and all below it are safe, and no fill affects them.
  bool is_pure = true;
  read_set reads = 0;  ///< all below it
  int first_operand = 0;
  int operand_count = 0;
};

/// The functor of a choice's loop.
struct unless_marked {
  using author = library;
  fill_mask hidden_by;

  template <class T>
  VF_INLINE T operator()(fill_mask marks, const T& visible, const T& otherwise) const {
    return (marks & hidden_by) == 0 ? visible : otherwise;
  }
};

/// A `loop_function` whose part is a `fill_mask`, and whose operands are the marks and the two choices.
template <class Bytes>
void blend(const void* hidden_by, const index_t* operands, index_t result, index_t count, instruction_set set) {
  using part = applied<Bytes, unless_marked, input<fill_mask>, input<Bytes>, input<Bytes>>;
  const part chooser(unless_marked{*static_cast<const fill_mask*>(hidden_by)}, {}, {}, {});
  fused_loop<Bytes, part>::template evaluate<>(&chooser, operands, result, count, set);
}

template <std::size_t K>
struct tuple_part {
  VF_INLINE auto operator()(const auto& tuple) const { return cuda::std::get<K>(tuple); }
};

template <class Part>
inline constexpr bool is_idle_cast = false;
template <class T, class Argument>
inline constexpr bool is_idle_cast<applied<T, convert<T>, Argument>> = std::same_as<T, typename Argument::result>;

/// It points into the program, which must outlive it.
template <class = on_demand>
class loop_tree {
 public:
  list_of<loop_node> nodes;  ///< the reads first, and operands before their users
  bool only_moves;           ///< the program is a `move_program`

  template <class Program, class... Outputs>
  loop_tree(const Program& program, type_list<Outputs...> outputs, const read_list& reads,
            span_of<const fill_mask> marks_of_fill)
      : only_moves(is_move<Program>), read_of_(reads.of_input), marks_of_fill_(marks_of_fill) {
    add_reads(reads);
    if constexpr ((std::same_as<typename Program::result, Outputs> && ...) || is_move<Program>) {
      add<typename Program::result>(program);
    } else {
      add_outputs(program, outputs, std::index_sequence_for<Outputs...>{});
    }
  }

  /// The node that gives each output.
  [[nodiscard]] span_of<const int> roots() const { return unused_; }
  [[nodiscard]] span_of<const int> operands_of(const loop_node& node) const {
    return {operands_.data() + node.first_operand, node.operand_count};
  }

  /// The element that a chain has where one mark is set.
  [[nodiscard]] const void* value_of_fill(fill_mask mark) const {
    const loop_node* choice = nodes.data();
    while (choice->hidden_by != mark) ++choice;
    return nodes[operands_of(*choice)[1]].data;
  }

 private:
  // Each `add` leaves one more node unused, and a node uses the last few. Parts are met from left to right, as their
  // inputs and fills are numbered.

  template <class Stored, class Part>
  [[gnu::noinline]] void add(const Part& part) {
    if constexpr (is_idle_cast<Part>) {
      add<Stored>(at<0>(part.arguments));
    } else if constexpr (is_fusable<Part>) {
      add_operands(part);
      add_loop<Stored>(part);
    } else {
      add_unfused(part);
      add_cast<Stored, typename Part::result>();
    }
  }

  template <class Result, class F, class... Arguments>
  void add_operands(const applied<Result, F, Arguments...>& part) {
    add_operands(part, std::index_sequence_for<Arguments...>{});
  }
  template <class Part, std::size_t... Ks>
  void add_operands([[maybe_unused]] const Part& part, std::index_sequence<Ks...> /*arguments*/) {
    (add_argument<Part>(at<Ks>(part.arguments)), ...);
  }
  template <class Part, class Argument>
  void add_argument(const Argument& argument) {
    if constexpr (!fuses<Part, Argument>) {
      add<typename Argument::result>(argument);
    } else if constexpr (fused<Argument>::operands > 0) {
      add_operands(argument);
    }
  }

  template <class Stored, class Part>
  void add_loop(const Part& part) {
    using loop = fused_loop<Stored, Part>;
    add_node(
        {loop_node::loop, sizeof(Stored), &part, loop::best_for(part), 0, loop::is_safe, loop::takes_still_operands},
        loop::operands);
  }

  /// Applies a functor that has no state to the last node, whose elements are `From`s.
  template <class F, class From>
  void add_call() {
    using result = std::invoke_result_t<F, From>;
    static const applied<result, F, input<From>> part(F{}, {});
    add_loop<result>(part);
  }
  template <class To, class From>
  void add_cast() {
    if constexpr (!std::same_as<To, From>) add_call<convert<To>, From>();
  }

  template <class T>
  void add_unfused(const input<T>& /*part*/) {
    unused_.push_back(read_of_[inputs_++]);
  }

  template <class T, class Inner>
  void add_unfused(const filled_with<T, Inner>& part) {
    const fill_mask hidden_by = marks_of_fill_[fills_++];
    add<T>(part.inner);
    add_node({loop_node::constant, sizeof(T), &part.fill}, 0);
    add_choice<sizeof(T)>(hidden_by, 2);
  }

  template <class Element, std::size_t Room>
  void add_unfused(const move_program<Element, Room>& chain) {
    add_unfused(input<Element>{});
    for (int depth = __builtin_popcount(chain.all) - 1; depth >= 0; --depth) {
      add_node({loop_node::constant, sizeof(Element), &chain.values[depth]}, 0);
      add_choice<sizeof(Element)>(fill_mask{1} << depth, 2);
    }
  }

  template <class Result, class F, class... Arguments>
  void add_unfused(const applied<Result, F, Arguments...>& part) {
    using whole = applied<Result, F, Arguments...>;
    if constexpr (is_join<whole>) {
      add_join<Result, 0, sizeof...(Arguments)>(part.arguments);
    } else if constexpr (is_complex_magnitude<whole>) {
      add<typename Arguments::result...>(at<0>(part.arguments));
      const int complex = unused_.back();
      add_call<math::real_of, typename Arguments::result...>();
      unused_.push_back(complex);
      add_call<math::imag_of, typename Arguments::result...>();
      add_function<math::hypot_of, Result, 2>();
    } else {
      using real = working_t<Result>;
      add<real>(at<0>(part.arguments));
      if constexpr (sizeof...(Arguments) == 2) add<real>(at<1>(part.arguments));
      add_function<F, real, sizeof...(Arguments)>();
      add_cast<Result, real>();
    }
  }

  template <class F, class Real, int Arity>
  void add_function() {
    add_node({loop_node::loop, sizeof(Real), nullptr, function_loop<F, Real, Arity>::evaluate}, Arity);
  }

  /// A join is the first of its parts that is not hidden.
  template <class T, std::size_t K, std::size_t Count, class Parts>
  void add_join(const Parts& parts) {
    const fill_mask hidden_by = marks_of_fill_[fills_++];
    add<T>(at<K>(parts).inner);
    if constexpr (K + 1 < Count) add_join<T, K + 1, Count>(parts);
    add_choice<sizeof(T)>(hidden_by, K + 1 < Count ? 2 : 1);
  }

  template <std::size_t Size>
  void add_choice(fill_mask hidden_by, int operands) {
    add_node({loop_node::choice, Size, nullptr, blend<carrier<bytes<Size, 1>>>, hidden_by}, operands);
  }

  template <class Tuple, class... Arguments, class... Outputs, std::size_t... Ks>
  void add_outputs(const applied<Tuple, make_tuple, Arguments...>& program, type_list<Outputs...> /*outputs*/,
                   std::index_sequence<Ks...> /*outputs*/) {
    (add<Outputs>(at<Ks>(program.arguments)), ...);
  }
  template <class Program, class Outputs, std::size_t... Ks>
  void add_outputs(const Program& program, Outputs /*outputs*/, std::index_sequence<Ks...> /*outputs*/) {
    using tuple = typename Program::result;
    add<tuple>(program);
    const int whole = unused_.back();
    unused_.pop_back();
    ((unused_.push_back(whole), add_call<tuple_part<Ks>, tuple>()), ...);
  }

  [[gnu::noinline]] void add_reads(const read_list& reads) {
    constexpr std::size_t usual_loops = 8;
    nodes.reserve(reads.sizes.size() + usual_loops);
    for (const index_t size : reads.sizes) nodes.push_back({.role = loop_node::read, .size = size});
    for (index_t k = 0; k < std::ssize(nodes); ++k) nodes[k].reads = only_read(k);
  }

  [[gnu::noinline]] void add_node(loop_node node, int operands) {
    node.first_operand = static_cast<int>(operands_.size());
    node.operand_count = operands;
    node.is_pure = node.is_safe && node.role != loop_node::choice;
    for (const int operand : span_of(unused_.end() - operands, operands)) {
      operands_.push_back(operand);
      node.is_pure &= nodes[operand].is_pure;
      node.reads |= nodes[operand].reads;
    }
    while (operands-- > 0) unused_.pop_back();
    unused_.push_back(static_cast<int>(nodes.size()));
    nodes.push_back(node);
  }

  span_of<const int> read_of_;
  span_of<const fill_mask> marks_of_fill_;
  list_of<int> operands_;
  list_of<int> unused_;
  index_t inputs_ = 0;
  index_t fills_ = 0;
};

}  // namespace viewfuse::detail::cpu
