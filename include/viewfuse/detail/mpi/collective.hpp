// Works out trees over sharded arrays. Every rank makes the same calls, in the same order.
#pragma once

#include <optional>
#include <viewfuse/detail/distant/deferred.hpp>
#include <viewfuse/detail/mpi/exchange.hpp>

namespace viewfuse::detail::inline VF_BUILD {

template <class Tree>
const shard* first_shard_in(const Tree& borrowed) {
  return walk(borrowed, [&]<class Node>(const Node& node, auto... below) -> const shard* {
    const shard* first = nullptr;
    if constexpr (is_distant_leaf<Node> && reads_sharded<Node>)
      first = static_cast<const shard*>(node.functor().source);
    ((first = first == nullptr ? below : first), ...);
    return first;
  });
}

template <class Tree>
box_reader<Tree> reader_for(const Tree& tree) {
  const auto as_memory = []<class Leaf>(const Leaf& leaf) { return dense_at<element_t<Leaf>>(nullptr, leaf.shape()); };
  static_assert(
      !reads_sharded<decltype(with_distant_leaves(tree, as_memory))>,
      "viewfuse: a sharded array cannot be a table or hold the indices of a gather, nor be printed or read by "
      "a rule on plain integers, as no rank could tell what another needs: vf::gather it first");
  return {tree, tree.shape(), 0, distant_tuning::memory_run_cost};
}

/// An operation whose terms are totals already, and so may be large.
template <class Op>
struct on_totals : Op {
  static constexpr bool fits_in_int = false;
};

/// The `Stages` of a `resolver`. Each temporary is a sharded array, and is made at once.
template <class Where>
class collective {
 public:
  using where = Where;
  template <class Tree>
  static constexpr bool fuses = false;

  /// Temporaries that read no sharded array are laid out like `model`.
  collective(const char* call, const shard& model) : call_(call), model_(model) {}

  /// For memory of the view's shape, on each rank.
  template <class T, std::size_t R, view V>
  static void gather(const ref<T, R, Where>& results, const V& v) {
    collective stages("gather", *first_shard_in(borrow<Where>(v)));
    block_layout everywhere = block_layout{}.adapted_to(results.shape());
    everywhere.grid.push_back(stages.ranks().size);
    stages.evaluate(results, stages.resolved(v), everywhere);
  }

  /// A borrowed tree with its reductions worked out.
  template <view V>
  auto resolved(const V& v) {
    await_on_host(access::read, v);
    const auto tree = borrow<Where>(v);
    if constexpr (has_reductions<V>) {
      // Shapes decide which stages run.
      ranks().together(call_, [&](claims& own) {
        for_each_view(tree, [&](const auto& node) { own.arguments.value += digest().add(node.shape()).value; });
      });
    }
    return resolver(*this).resolved(tree);
  }

  /// Writes this rank's block of a tree that has no reductions.
  template <class T, std::size_t R, class Tree>
  void evaluate(const ref<T, R, Where>& block, const Tree& tree, const block_layout& layout) {
    with_ghosts(tree, layout, [&](auto& reader, const index_box& box) { reader.store(block, box, {}); });
  }

  template <class T, std::size_t R>
  auto temporary(const index<R>& shape) {
    auto* const made = new typed_shard<T, R>(model_.ranks, shape);
    temporaries_.push_back(shared<shard>(made));
    made->layout = model_.layout.adapted_to(shape);
    return distant_leaf<T, R, on_other_ranks>(*made);
  }

  template <class Results, class Tree>
  void store(const Results& results, const Tree& tree) {
    if constexpr (rank_v<Tree> < rank_v<Results>) {
      store(results, broadcast(tree, results.shape()));
    } else {
      const block_layout layout = layout_for(tree);
      evaluate(laid_out(results, layout).local.borrow(), tree, layout);
    }
  }

  /// Each rank reduces its block of the terms. Those totals are a sharded array, which is reduced in turn.
  template <class Results, class Terms, class Op>
  void reduce(const Results& results, const Terms& terms, const reduction_facts<rank_v<Terms>>& facts, const Op& op) {
    constexpr std::size_t rank = rank_v<Terms>;
    const block_layout of_terms = layout_for(terms);
    block_layout of_totals = of_terms;
    block_layout of_lines = of_terms;  // whole lines of totals
    block_layout of_results;
    for (const index_t k : axes<rank>()) {
      const bool is_reduced = facts.is_reduced[k];
      if (is_reduced) of_lines.shape[k] = of_totals.shape[k] = lesser(of_terms.shape[k], of_terms.grid[k]);
      if (is_reduced) of_lines.grid[k] = 1;
      if (is_reduced && rank_v<Results> < rank) continue;
      of_results.shape.push_back(is_reduced ? 1 : of_terms.shape[k]);
      of_results.grid.push_back(of_lines.grid[k]);
    }
    const auto totals = temporary<typename Op::accumulator>(box_shape<rank>(whole_box(of_totals.shape)));
    reduce_blocks(laid_out(totals, of_totals), terms, of_terms, facts, totalling<Op>{op});
    reduce_blocks(laid_out(results, of_results), totals, of_lines, facts, on_totals<Op>{op});
  }

  template <class Tree>
  [[nodiscard]] block_layout layout_for(const Tree& tree) const {
    const shard* const first = first_shard_in(tree);
    const bool spans_ranks = first != nullptr && box_size(first->layout.all_cells()) == ranks().size;
    return (spans_ranks ? *first : model_).layout.adapted_to(tree.shape());
  }

  [[nodiscard]] const team& ranks() const { return *model_.ranks; }

 private:
  template <class Leaf>
  auto& laid_out(const Leaf& leaf, const block_layout& layout) {
    auto& own = static_cast<typed_shard<element_t<Leaf>, rank_v<Leaf>>&>(*leaf.functor().source);
    ranks().together(call_, [&](claims& /*none*/) { own.lay_out(layout); });
    return own;
  }

  template <class Shard, class Terms, class Op>
  void reduce_blocks(Shard& results, const Terms& terms, const block_layout& layout,
                     const reduction_facts<rank_v<Terms>>& facts, const Op& op) {
    with_ghosts(terms, layout, [&](auto& /*reader*/, const index_box& box) {
      const index_box all = whole_box(results.local.shape());
      reducing_recipe(cropped(terms, box), facts, op).make(all, {results.local.shape(), all}, results.own.data, {});
    });
  }

  /// One exchange. Calls `work(reader, box)` if this rank's block has elements.
  template <class Tree, class Work>
  void with_ghosts(const Tree& tree, const block_layout& layout, const Work& work) {
    std::optional<exchange<>> messages;  // dropped last, so that its pages are those kept for the next
    std::optional<box_reader<Tree>> reader;
    ranks().together(call_, [&](claims& own) {
      if (tree.size() == 0) return;
      reader.emplace(reader_for(tree));
      own = messages.emplace(ranks(), reader->planner(), layout).prepare();
    });
    if (!reader || !messages) return;
    messages->run();
    ranks().together(call_, [&](claims& /*none*/) {
      if (layout.has_elements_on(ranks().rank)) work(*reader, layout.block_of(layout.cell_of(ranks().rank)));
    });
  }

  const char* call_;
  const shard& model_;
  list_of<shared<shard>> temporaries_;
};

}  // namespace viewfuse::detail::inline VF_BUILD
