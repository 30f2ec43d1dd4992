// Cuts a tree into stages, none of which has a reduction inside it. Each leaves its result in a temporary.
#pragma once

#include <viewfuse/detail/lower/outline.hpp>
#include <viewfuse/detail/reduce/row_trees.hpp>
#include <viewfuse/detail/reduce/statistic.hpp>
#include <viewfuse/detail/reduce/window_function.hpp>
#include <viewfuse/views/positions.hpp>

namespace viewfuse::detail {

/// The strides of a dense array, but 0 where it would be broadcast.
template <std::size_t R>
index<R> numbering_of(const index<R>& shape) {
  index<R> strides = dense_strides(shape, 1);
  for (const index_t k : axes<R>()) strides[k] = shape[k] == 1 ? 0 : strides[k];
  return strides;
}

/// A view read through its element access, which makes any tree a plain function of counters for the planner.
template <class V, class Where>
struct by_access {
  V view;
  VF_INLINE element_t<V> operator()(const auto&... i) const { return value_at<Where>(view, {i...}); }
};

/// Whether a tree moves indices. One that does not always has a plan.
template <class V>
inline constexpr bool has_rules = has_parent_v<V>;
template <class F, class... Parents>
inline constexpr bool has_rules<zip<F, Parents...>> = (has_rules<Parents> || ...);

/// The destination of this job is a stand-in, whose offset is the number of the result that a term belongs to.
template <class Where, class V>
auto make_reduction_job(const V& terms, const index<rank_v<V>, bool>& is_reduced) {
  static_assert(rank_v<V> <= max_planned_rank,
                "viewfuse: a reduction takes at most 8 axes: merge some with vf::reshaped");
  const ref<element_t<V>, rank_v<V>, Where> numbers(unchecked, nullptr, terms.shape(),
                                                    numbering_of(collapsed(terms.shape(), is_reduced)));
  const auto direct = make_job<Where>(numbers, terms);
  if constexpr (!decltype(direct)::is_opaque && decltype(direct)::channel_count <= max_channels) {
    return direct;
  } else {
    return make_job<Where>(numbers, tabulated(terms.shape(), by_access<decltype(direct.source), Where>{direct.source}));
  }
}

/// The row-major position of each term among those that are reduced with it.
template <std::size_t R>
auto positions_in_rows(const index<R>& shape, const index<R, bool>& is_reduced) {
  const index<R> row = collapsed(shape, is_reduced, false);
  return weighted_positions(row, numbering_of(row));
}

/// `Stages` runs or queues them, in the space `where`:
///   temporary<T>(shape)                dense memory that lasts as long as the stages do;
///   store(results, tree)               assigns;
///   reduce(results, tree, facts, op)   for a tree that is not empty, and results that are dense;
///   fuses<Tree>                        whether a function of one reduction becomes part of it.
///   locates_at_once                    is optional: whether `argmin` and `argmax` take one pass;
///   reduces_windows(the same)          is optional: it does so without storing their parent, or returns false. A last
///                                      argument is a function of refs to apply, in which null ones stand for the
///                                      results.
///                                      Otherwise that parent is a stage too, so it is worked out once;
///   assigns_by_rows(results, tree)     is optional: it takes a tree that `has_result_a_row` whole, or returns false.
template <class Stages>
class resolver {
  using where = typename Stages::where;
  template <class Tree>
  static constexpr bool is_tried_by_rows =
      has_result_a_row<Tree> && !follows_one_reduction<Tree> &&
      requires(Stages stages, const ref<element_t<Tree>, rank_v<Tree>, where>& results, const Tree& tree) {
        stages.assigns_by_rows(results, tree);
      };

 public:
  explicit resolver(Stages& stages) : stages_(stages) {}

  /// A borrowed tree, with a ref in place of each reduction. `TriesRows` is false for what has failed to go by rows.
  template <bool InReduction = false, bool TriesRows = true, class Tree>
  auto resolved(const Tree& tree) {
    if constexpr (!has_parent_v<Tree> || !(has_reductions<Tree> || InReduction)) {
      return tree;
    } else if constexpr (TriesRows && is_tried_by_rows<Tree>) {
      const auto results = stages_.template temporary<element_t<Tree>>(tree.shape());
      if (!stages_.assigns_by_rows(results, tree)) stages_.store(results, resolved<InReduction, false>(tree));
      return as_ref(results);
    } else if constexpr (Stages::template fuses<Tree>) {
      return resolved(as_reduction(tree));
    } else if constexpr (requires { tree.functor(); }) {
      return with_parents(tree, [&](const auto& parent) { return this->resolved<InReduction, TriesRows>(parent); });
    } else {
      return rebuilt<InReduction>(tree, std::make_index_sequence<parent_count<Tree>>{});
    }
  }

  /// The same for a whole tree, of which `assigns_by_rows` has been tried if it applies.
  template <class Tree>
  auto resolved_apart(const Tree& tree) {
    return resolved<false, !is_tried_by_rows<Tree>>(tree);
  }

  /// Works out a borrowed reduction in dense memory.
  template <class Results, std::size_t R, class Op, class Parent>
  void reduce(const Results& results, const reduction<R, Op, Parent>& node) {
    if (node.size() == 0) return;
    if constexpr (requires { node.operation().initial; }) {
      if (node.facts().terms == 0) return stages_.store(results, scalar(result_of_none(node.operation())));
    }
    if constexpr (reduces_plain_windows<reduction<R, Op, Parent>> &&
                  requires { stages_.reduces_windows(results, node.parent(), node.facts(), node.operation()); }) {
      if (stages_.reduces_windows(results, resolved(node.parent()), node.facts(), node.operation())) return;
    }
    const auto terms = resolved<true>(node.parent());
    if constexpr (rank_v<Parent> == 0) {
      reduce_terms(results, broadcast(terms, {1}), {node.name(), {true}, 1, {}}, node.operation());
    } else {
      reduce_terms(results, terms, node.facts(), node.operation());
    }
  }

  template <class Results, class F, class... Parents>
  void reduce(const Results& results, const zip<F, Parents...>& function) {
    reduce(results, as_reduction(function));
  }

  /// Works out a borrowed tree in dense memory, as part of its first reduction of windows, or returns false.
  template <class Results, window_function Tree>
  bool reduces_with_function(const Results& results, const Tree& tree) {
    const auto& node = windows_in<rank_v<Tree>>(tree);
    if (node.shape() != tree.shape() || node.parent().size() == 0) return false;
    return stages_.reduces_windows(results, resolved(node.parent()), node.facts(), node.operation(),
                                   function_of_refs(tree, node));
  }

 private:
  struct known_result {
    reduction_identity identity;
    const void* operation_type;
    list_of<char> scalars;  ///< of the function that follows it
    list_of<char> results;  ///< the bytes of the borrowed view
  };

  template <class Op>
  static auto result_of_none(const Op& op) {
    if constexpr (requires { op.function; }) {
      return op.function(op.initial);
    } else {
      return op.initial;
    }
  }

  template <bool InReduction, std::size_t R, class Rule, class... Parents, std::size_t... Ks>
  auto rebuilt(const remap<R, Rule, Parents...>& node, std::index_sequence<Ks...> /*parents*/) {
    if constexpr (InReduction && sliding<Rule>) {
      return remap(node.shape(), node.rule(), in_strided_memory(resolved<true>(node.parent())));
    } else {
      return remap(node.shape(), node.rule(), resolved<InReduction>(at<Ks>(node.inputs()))...);
    }
  }

  template <bool InReduction, std::size_t R, class Op, class Parent>
  auto rebuilt(const reduction<R, Op, Parent>& node, std::index_sequence<0> /*parents*/) {
    using result = element_t<decltype(node)>;
    using borrowed = decltype(as_ref(stages_.template temporary<result>(node.shape())));
    list_of<char> scalars;
    if constexpr (requires { node.operation().function; }) node.operation().function.list_scalars(scalars);
    for (const known_result& known : known_) {
      if (known.identity == node.facts().identity && known.operation_type == &type_tag<Op> && known.scalars == scalars)
        return *reinterpret_cast<const borrowed*>(known.results.data());
    }
    const auto results = stages_.template temporary<result>(node.shape());
    reduce(results, node);
    known_.push_back({node.facts().identity, &type_tag<Op>, scalars, list_of<char>(sizeof(borrowed))});
    return *new (known_.back().results.data()) borrowed(as_ref(results));
  }

  /// Copies of `fused` become null refs. Only reductions of its type become refs to elements that are not const.
  template <class Tree, class Fused>
  auto function_of_refs(const Tree& tree, [[maybe_unused]] const Fused& fused) {
    if constexpr (std::same_as<Tree, Fused>) {
      const bool is_copy = tree.facts().identity == fused.facts().identity;
      return is_copy ? stand_in_for<element_t<Tree>, where>(tree.shape()) : resolved(tree);
    } else if constexpr (is_reduction<Tree> || is_strided<Tree>) {
      return as_strided(resolved(tree));
    } else {
      return with_parents(tree, [&](const auto& parent) { return this->function_of_refs(parent, fused); });
    }
  }

  template <class Tree>
  auto in_strided_memory(const Tree& tree) {
    if constexpr (is_strided<Tree>) {
      return tree;
    } else {
      const auto stored = stages_.template temporary<element_t<Tree>>(tree.shape());
      stages_.store(stored, tree);
      return as_ref(stored);
    }
  }

  template <class Results, class Terms, class Op>
  void reduce_terms(const Results& results, const Terms& terms, const reduction_facts<rank_v<Terms>>& facts,
                    const Op& op) {
    if constexpr (locates_extreme<Op> && requires { requires Stages::locates_at_once; }) {
      const zip placed(make_placed_term<index_t>{}, terms, positions_in_rows(terms.shape(), facts.is_reduced));
      stages_.reduce(results, placed, facts, locating_at_once<Op, element_t<Terms>, index_t>{op});
    } else if constexpr (has_statistic<Op>) {
      using first = typename decltype(op.statistic)::result;
      const auto found = stages_.template temporary<first>(collapsed(terms.shape(), facts.is_reduced));
      stages_.reduce(found, terms, facts, op.statistic);
      using make_term = typename Op::term;
      if constexpr (std::invocable<make_term, element_t<Terms>, first>) {
        stages_.reduce(results, zip(make_term{}, terms, as_ref(found)), facts, op);
      } else {
        const auto positions = positions_in_rows(terms.shape(), facts.is_reduced);
        stages_.reduce(results, zip(make_term{}, terms, as_ref(found), positions), facts, op);
      }
    } else {
      stages_.reduce(results, terms, facts, op);
    }
  }

  Stages& stages_;
  list_of<known_result> known_;
};

}  // namespace viewfuse::detail
