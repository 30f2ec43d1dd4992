// A reduction of windows, made ready for the window kernel.
#pragma once

#include <viewfuse/detail/gpu/plan/threadwise_plan.hpp>
#include <viewfuse/detail/gpu/plan/window_ending.hpp>
#include <viewfuse/detail/gpu/plan/window_tiling.hpp>
#include <viewfuse/detail/lower/plan_memory.hpp>
#include <viewfuse/detail/reduce/resolve.hpp>

namespace viewfuse::detail {

struct no_weights {};

/// A term is `f(cell, weight)`.
template <class F, class T>
struct window_weights {
  using weight = T;
  F f;
  index_t address;
};

template <class Op>
concept finds_extreme = std::derived_from<Op, math::extreme_of<false>> || std::derived_from<Op, math::extreme_of<true>>;

/// Bytes are compared as `int`, which spares unpacking them at each load.
template <class Op, class Term>
using window_total_t = std::conditional_t<
    is_float_filter<Op, Term>, float,
    std::conditional_t<finds_extreme<Op> && short_integer<Term> && sizeof(Term) == 1, int, few_terms_t<Op, Term>>>;

/// What the kernel does with the cells.
template <class Op, class Weights, class Cell, class Total, int Layers, class Ending, class Result>
struct window_work {
  static constexpr int layers = Layers;
  using cell = Cell;
  using total = Total;  ///< enough for the terms of a tile
  static constexpr bool has_weights = !std::same_as<Weights, no_weights>;
  Op op;
  Weights weights;
  Ending ending;
  Result* results;
};

/// What a row of cells adds to each input.
template <std::size_t Inputs>
struct window_row {
  index<Inputs, int> offset;
  fill_mask filled;
};

/// The rows of cells that a thread loads before it uses any.
template <class Task>
inline constexpr int window_batch =
    static_cast<int>(power_of_two_to(clamped(64 / sizeof(typename Task::values), 1, 16)));

/// As many as one load and one batch hold.
template <class Task, class Cell, class Total>
inline constexpr int window_layers = static_cast<int>(
    power_of_two_to(clamped(chunk_bytes / greater(sizeof(Cell), sizeof(Total)), 1, lesser(window_batch<Task>, 4))));

/// `Terms` is borrowed, has no reductions, and `is_sliding` or `is_weighted`. `Function` is as for `ending_for`.
template <class Where, class Terms, class Op, class Function = no_function>
class window_job {
  static constexpr std::size_t rank = rank_v<Terms>;

  static auto windows_of(const Terms& terms) {
    if constexpr (is_weighted<Terms>) {
      return as_sliding(at<0>(terms.inputs()));
    } else {
      return as_sliding(terms);
    }
  }

  static auto weights_of([[maybe_unused]] const Terms& terms) {
    if constexpr (is_weighted<Terms>) {
      const auto weights = as_strided(at<1>(terms.inputs()));
      using made = window_weights<std::remove_cvref_t<decltype(terms.functor())>, element_t<decltype(weights)>>;
      return made{terms.functor(), reinterpret_cast<index_t>(weights.data())};
    } else {
      return no_weights{};
    }
  }

  template <class Parent>
  static auto storing(const Parent& parent) {
    return make_job<Where>(stand_in_for<element_t<Parent>, Where>(parent.shape()), parent);
  }

  decltype(windows_of(std::declval<Terms>())) windows_;
  bool ending_fits_ = true;
  using ending = decltype(ending_for<Where>(std::declval<Function>(), {}, ending_fits_));
  using result = typename ending::template result<typename Op::result>;
  using total = window_total_t<Op, element_t<Terms>>;
  using cell = std::conditional_t<is_weighted<Terms>, element_t<decltype(windows_.parent)>, total>;

 public:
  using job_type = decltype(storing(windows_.parent));
  static constexpr bool is_plannable =
      job_type::plannable && (!is_weighted<Terms> || (std::derived_from<Op, add> && numeric<total>)) &&
      job_type::rank <= max_planned_rank && job_type::channel_count <= window_tuning{}.most_channels &&
      greater(sizeof(total), sizeof(cell)) <= chunk_bytes;

  static constexpr int layers = [] {
    if constexpr (is_plannable) return window_layers<task_for<job_type, false>, cell, total>;
    return 1;
  }();

  job_type job;
  const detail::outline outline{job};
  window_work<Op, decltype(weights_of(std::declval<Terms>())), cell, total, layers, ending, result> work;
  shared_plan<window_plan> plan = nullptr;  ///< null if the kernel cannot take it

  /// There must be terms, and the results must be dense.
  window_job(result* results, const Terms& terms, const index<rank, bool>& is_reduced, const Op& op,
             const Function& function, [[maybe_unused]] const gpu_traits& gpu)
      : windows_(windows_of(terms)),
        job(storing(windows_.parent)),
        work{op, weights_of(terms), ending_of(function, is_reduced), results} {
    if constexpr (is_plannable) {
      using task = task_for<job_type, false>;
      window_request request{{},
                             is_weighted<Terms>,
                             layers,
                             layers * sizeof(cell),
                             sizeof(window_row<task::inputs>),
                             window_batch<task>,
                             gpu.multiprocessors,
                             gpu.shared_bytes,
                             gpu.most_block_bytes(),
                             gpu.l2_bytes};
      if (!ending_fits_ || !describe_axes(request.axes, terms, is_reduced)) return;
      const auto found = remembered(outline, plan_windows<job_type::channel_count>, request);
      if (found->tiles.blocks == 0) return;
      plan = found;
      if constexpr (ending::operands > 0) {
        for (operand_steps& steps : work.ending.steps) steps.arrange(plan->tiles);
      }
    }
  }
  window_job(const window_job&) = delete;
  window_job& operator=(const window_job&) = delete;

 private:
  ending ending_of(const Function& function, [[maybe_unused]] const index<rank, bool>& is_reduced) {
    list_of<index_t> parent_axes;
    if constexpr (ending::operands > 0) {
      for (const index_t k : axes<rank>()) {
        if (is_reduced[k] && rank_v<Function> < rank) continue;
        index_t moved = 0;
        for (index_t a = 0; is_plannable && a < std::ssize(windows_.origin); ++a) {
          if (windows_.moves[k][a] != 0) moved = a;
        }
        parent_axes.push_back(moved);
      }
    }
    return ending_for<Where>(function, parent_axes, ending_fits_);
  }

  [[nodiscard]] bool describe_axes(span_of<windows_along> parent_axes, const Terms& terms,
                                   const index<rank, bool>& is_reduced) const {
    index<rank> weight_steps{};
    if constexpr (is_weighted<Terms>) {
      if (at<0>(terms.inputs()).shape() != terms.shape()) return false;
      const auto weights = as_strided(at<1>(terms.inputs()));
      for (index_t k = rank - rank_v<decltype(weights)>; const index_t stride : weights.byte_strides())
        weight_steps[k++] = stride;
    }
    const index<rank> result_steps = numbering_of(collapsed(terms.shape(), is_reduced));
    for (const index_t k : axes<rank>()) {
      const term_axis own{terms.shape()[k], is_reduced[k], windows_.moves[k], result_steps[k], weight_steps[k]};
      if (!add_term_axis(parent_axes, own)) return false;
    }
    bool slides = false;
    index_t readers = 1;  // windows, of an element
    for (index_t a = 0; a < std::ssize(windows_.origin); ++a) {
      windows_along& own = parent_axes[a];
      own.first = windows_.origin[a];
      if (own.terms > 1 && own.weight_step != 0) return false;  // a thread's windows share each weight
      if (own.terms == 1 || own.count == 1) continue;
      slides = true;
      readers *= ceil_div(own.terms * magnitude(own.spacing), greater<index_t>(magnitude(own.step), 1));
    }
    return slides && !are_plain_rows(size_of(collapsed(terms.shape(), is_reduced)), terms.size(), readers);
  }

  /// Whether the windows share so few terms that the threadwise kernel is faster, which reads them without a copy.
  static bool are_plain_rows(index_t windows, index_t all_terms, index_t readers) {
    constexpr window_tuning tuned;
    const index_t terms = all_terms / windows;
    const bool may_share = sizeof(element_t<Terms>) >= sizeof(float) && terms <= tuned.most_shared_row_terms;
    return is_strided<Terms> && ending::operands == 0 && are_many_rows(windows, terms) &&
           readers <= (may_share ? tuned.most_row_readers : 1);
  }
};

}  // namespace viewfuse::detail
