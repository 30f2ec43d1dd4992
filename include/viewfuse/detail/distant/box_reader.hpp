// Turns each box of a tree over distant sources into an ordinary tree over memory.
#pragma once

#include <viewfuse/collect.hpp>
#include <viewfuse/detail/distant/box_planner.hpp>
#include <viewfuse/views/border.hpp>

namespace viewfuse::detail {

/// A borrowed tree with `replace(leaf)` for each distant leaf that has a footprint, from left to right. Tables, arrays
/// of indices that the formula reads, and what lies under a rule on plain integers have none.
template <class Tree, class Replace>
auto with_distant_leaves(const Tree& tree, const Replace& /*replace*/) {
  return tree;
}

template <class F, class... Parents, class Replace>
  requires reads_distant<zip<F, Parents...>>
auto with_distant_leaves(const zip<F, Parents...>& node, const Replace& replace) {
  if constexpr (is_distant_leaf<zip<F, Parents...>>) {
    return replace(node);
  } else {
    return with_numbers<sizeof...(Parents)>([&](auto... k) {
      using rebuilt = zip<F, decltype(with_distant_leaves(at<k>(node.inputs()), replace))...>;
      // The braces fix the order.
      return rebuilt{unchecked, node.shape(), node.functor(), with_distant_leaves(at<k>(node.inputs()), replace)...};
    });
  }
}

template <std::size_t R, class Rule, class Parent, class... Operands, class Replace>
  requires reads_distant<remap<R, Rule, Parent, Operands...>>
auto with_distant_leaves(const remap<R, Rule, Parent, Operands...>& node, const Replace& replace) {
  if constexpr (reads_table<remap<R, Rule, Parent, Operands...>>) {
    return remap(node.shape(), node.rule(), node.parent(), with_distant_leaves(node.operand(), replace));
  } else if constexpr (sizeof...(Operands) > 0) {
    return remap(node.shape(), node.rule(), with_distant_leaves(node.parent(), replace), node.operand());
  } else if constexpr (takes_terms<Rule, R>()) {
    return remap(node.shape(), node.rule(), with_distant_leaves(node.parent(), replace));
  } else {
    return node;
  }
}

template <class Tree>
auto cropped(const Tree& tree, const index_box& box) {
  constexpr std::size_t rank = rank_v<Tree>;
  return remap(box_shape<rank>(box), window_rule<rank, open_border>{"box", box_corner<rank>(box), {}}, tree);
}

template <class T, std::size_t R, class Space>
ref<T, R, Space> box_in(const ref<T, R, Space>& whole, const index_box& box) {
  return {unchecked, &whole.template element<host>(box_corner<R>(box)), box_shape<R>(box), whole.byte_strides()};
}

template <class T, std::size_t R>
ref<T, R, host> dense_at(char* data, const index<R>& shape) {
  return {unchecked, reinterpret_cast<T*>(data), shape, dense_strides(shape, sizeof(T))};
}

template <class T, std::size_t R>
ref<T, R, host> ref_to(const strided_bytes& held, const index<R>& shape) {
  index<R> strides = dense_strides(shape, sizeof(T));
  for (index_t k = 0; k < std::ssize(held.strides); ++k) strides[k] = held.strides[k];
  return {unchecked, reinterpret_cast<T*>(held.data), shape, strides};
}

/// Room that is kept from one box to the next, as fresh pages would cost more than the work.
template <class T>
class reused_memory {
 public:
  T* room_for(index_t count) {
    constexpr index_t headroom = 16;  // boxes differ a little
    if (count > held_.size()) {
      release_over(0);  // first, so that two are never held
      held_ = array<T, 1, host>({count + count / headroom}, uninitialized);
    }
    return held_.data();
  }

  void release_over(index_t count) {
    if (held_.size() > count) held_ = array<T, 1, host>();
  }

 private:
  array<T, 1, host> held_;
};

/// Reads the parts that the boxes of a job need. It is the same for all trees.
template <class Demand = on_demand>
class part_reader {
 public:
  box_planner<Demand> planner;

  /// Calls `visit(box, parts, room for its output)`.
  template <class Visit>
  void for_each_box(const index_box& region, memory_limit limit, const Visit& visit) {
    const index_t room = limit.bytes - keep_shared_parts(region, limit.bytes / distant_tuning::share_for_kept);
    planner.for_each_box(region, room, [&](const index_box& box, box_needs& needs) {
      char* const output = read_parts(needs);
      visit(box, needs.parts, output);
    });
  }

 private:
  /// Holds the small parts that are read many times over, such as a mean that is broadcast. Returns their bytes.
  index_t keep_shared_parts(const index_box& region, index_t room) {
    list_of<source_part> kept;
    list_of<shared<block>> memory;
    index_t bytes = 0;
    for (source_part& wanted : planner.parts_for(region)) {
      const bool is_held = planner.find_in(planner.kept, wanted);
      const bool is_shared = is_held || 2 * wanted.part.size() <= box_size(region);
      if (!is_shared || wanted.bytes() + wanted.working_bytes() > room - bytes) continue;
      bytes += wanted.bytes();
      for (const shared<block>& known : kept_memory_) {
        if (known->data == wanted.held.data) memory.push_back(known);
      }
      kept.push_back(wanted);
    }
    planner.kept = {};
    kept_memory_ = std::move(memory);
    if (bytes > 0) arena_.release_over(room * distant_tuning::share_for_kept - bytes);
    for (source_part& wanted : kept) {
      if (wanted.held.data != nullptr) continue;
      const array<char, 1, host> made({wanted.bytes()}, uninitialized);
      kept_memory_.push_back(shared<block>(made.block()));
      wanted.held.data = made.data();
      wanted.source->read(wanted.part, wanted.held.data);
    }
    planner.kept = std::move(kept);
    return bytes;
  }

  /// Returns the room for the output.
  char* read_parts(box_needs& needs) {
    index_t bytes = needs.output_bytes;
    for (source_part& wanted : needs.parts) {
      if (wanted.held.data == nullptr) wanted.held = wanted.source->find(wanted.part);
      if (wanted.held.data == nullptr) bytes += wanted.bytes();
    }
    char* const output = arena_.room_for(bytes);
    char* next = output + needs.output_bytes;
    for (source_part& wanted : needs.parts) {
      if (wanted.held.data != nullptr) continue;
      wanted.held.data = std::exchange(next, next + wanted.bytes());
      wanted.source->read(wanted.part, wanted.held.data);
    }
    return output;
  }

  reused_memory<char> arena_;
  list_of<shared<block>> kept_memory_;
};

/// For a borrowed tree that has no reductions and is not empty.
template <class Tree>
class box_reader {
  static constexpr std::size_t rank = rank_v<Tree>;
  using element = element_t<Tree>;

 public:
  /// Results have `shape`; see `box_output`.
  box_reader(const Tree& tree, const index<rank_v<Tree>>& shape, index_t held_bytes, double run_cost) : tree_(tree) {
    auto& planner = parts_.planner;
    planner.output = {{shape.data(), shape.data() + rank}, held_bytes, run_cost};
    planner.element_bytes = sizeof(element);
    if constexpr (reads_distant<Tree>) lower();
  }

  [[nodiscard]] const box_planner<>& planner() const { return parts_.planner; }
  [[nodiscard]] double cost_of(const index_box& box, memory_limit limit) const {
    return parts_.planner.needs_of(box, limit.bytes).cost;
  }

  /// Calls `visit(box, a tree of its elements, room for its output)`, for boxes that make up a region.
  template <class Visit>
  void for_each_box(const index_box& region, memory_limit limit, const Visit& visit) {
    parts_.for_each_box(region, limit, [&](const index_box& box, const list_of<source_part>& parts, char* room) {
      index_t number = 0;
      const auto held = [&](const auto& leaf) { return over_part(leaf, part_of(number++, parts)); };
      visit(box, cropped(with_distant_leaves(tree_, held), box), room);
    });
  }

  /// Writes the elements of a region to memory of its shape.
  void store(const ref<element, rank, host>& results, const index_box& region, memory_limit limit) {
    const auto limits = cpu::tuning::for_part_of(results.span().size());
    for_each_box(region, limit, [&](const index_box& box, const auto& elements, char* /*room*/) {
      const auto j = make_job<host>(box_in(results, relative_to(box, region)), elements);
      const outline o(j);
      execute(j, o, plan_for(j, o, false, limits).get(), {});
    });
  }

 private:
  /// Null if fills hide the leaf throughout the box.
  static const source_part* part_of(index_t leaf, const list_of<source_part>& parts) {
    for (const source_part& held : parts) {
      for (const index_t reader : held.leaves) {
        if (reader == leaf) return &held;
      }
    }
    return nullptr;
  }

  template <class Leaf>
  static auto over_part(const Leaf& leaf, const source_part* own) {
    using stored = const element_t<Leaf>;
    constexpr std::size_t own_rank = rank_v<Leaf>;
    alignas(stored) static char hidden[sizeof(stored)];
    const excerpt_rule<own_rank> rule = own == nullptr ? excerpt_rule<own_rank>() : excerpt_rule<own_rank>(own->part);
    const auto elements = ref_to<stored>(own == nullptr ? strided_bytes{hidden} : own->held, rule.shape());
    if constexpr (is_strided<Tree>) {
      // One box is read, and the tree stays strided, so that its windows can be reduced an axis at a time.
      const index_t origin = reinterpret_cast<index_t>(elements.data()) - elements.byte_offset(rule.corner());
      return ref<stored, own_rank, host>(unchecked, &memory_at<stored>(origin), leaf.shape(), elements.byte_strides());
    } else {
      return remap(leaf.shape(), rule, elements);
    }
  }

  /// Lowers the tree with a ref standing in for each leaf. Their addresses, at which no memory lies, number them.
  void lower() {
    static constexpr index_t spacing = source_part::alignment;
    auto& planner = parts_.planner;
    const auto stand_in = [&]<class Leaf>(const Leaf& leaf) {
      planner.leaves.push_back(leaf.functor().source);
      return dense_at<const element_t<Leaf>>(&memory_at<char>(-spacing * std::ssize(planner.leaves)), leaf.shape());
    };
    const auto source = with_distant_leaves(tree_, stand_in);
    const auto j = make_job<host>(dense_at<element>(nullptr, tree_.shape()), source);
    const outline o(j);
    planner.job = lowering::of(o);
    for (const int node : planner.job.sources) {
      const index_t address = o.nodes[node].address;
      planner.leaf_of_source.push_back(address < 0 ? -address / spacing - 1 : -1);
    }
    if constexpr (decltype(j)::looks_up)
      planner.lookups = shared<lookup_reader>(new typed_lookup_reader(data_of(j, o)));
  }

  Tree tree_;
  part_reader<> parts_;
};

}  // namespace viewfuse::detail
