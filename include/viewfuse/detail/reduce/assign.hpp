// Assigns a source that has reductions in it.
#pragma once

#include <viewfuse/collect.hpp>
#include <viewfuse/detail/cpu/stages.hpp>
#include <viewfuse/detail/distant/deferred.hpp>
#include <viewfuse/detail/gpu/stages.hpp>
#include <viewfuse/detail/reduce/described.hpp>

namespace viewfuse::detail::inline VF_BUILD {

template <class Stages, class Destination, class Tree>
concept assigns_by_rows =
    requires(Stages stages, const Destination& to, const Tree& from) { stages.assigns_by_rows(to, from); };

template <class Where>
class staged {
  using stages_type = std::conditional_t<std::same_as<Where, device>, gpu_stages<Where>, cpu_stages<Where>>;
  template <class Source>
  static constexpr bool is_one_stage = is_reduction<Source> || stages_type::template fuses<Source>;
  template <class Tree>
  static constexpr bool may_end_with_windows = std::same_as<Where, device> && window_function<Tree>;
  template <class Tree>
  static constexpr bool tries_short_rows = std::same_as<Where, device> && may_have_short_rows<Tree>;

 public:
  /// For new memory.
  template <class T, std::size_t R, class Source>
  static void fill(const array<T, R, Where>& result, const Source& source, stream on) {
    fill_from(result, borrow<Where>(source), {access::read, source}, on);
  }

  template <class Destination, class Source>
  static void assign(const Destination& destination, const Source& source, stream on) {
    const auto borrowed = borrow<Where>(source);
    using borrowed_type = std::remove_const_t<decltype(borrowed)>;
    use_list uses(access::read, source);
    constexpr bool gains_from_plain = is_one_stage<Source> || may_end_with_windows<borrowed_type> ||
                                      tries_short_rows<borrowed_type> ||
                                      (std::same_as<Where, device> && has_result_a_row<borrowed_type>);
    if constexpr (gains_from_plain && in_memory<Destination> && rank_v<Source> == rank_v<Destination> &&
                  std::same_as<element_t<Source>, element_t<Destination>>) {
      const bool is_plain = as_ref(destination).is_dense() && destination.shape() == source.shape();
      if (is_plain && !may_touch<Where>(source, as_ref(destination).span()))
        return fill_from(destination, borrowed, std::move(uses), on);
    }
    stages_type stages(std::move(uses), on);
    if constexpr (assigns_by_rows<stages_type, Destination, decltype(borrowed)>) {
      if (stages.assigns_by_rows(destination, borrowed, source)) return;
    }
    const auto tree = resolver(stages).resolved(borrowed);
    auto j = make_job<Where>(destination, tree);
    const outline o(j);
    check_destination(j, o);
    if (o.size() == 0) return;
    const overlap found = find_overlap<Where>(o, source);
    if (found != overlap::unknown) return stages.finish(j, o, found == overlap::in_place, destination);

    const array<element_t<Source>, rank_v<Source>, Where> copy(shape_of(source), uninitialized, on);
    stages.store(copy, tree);
    stages.finish();
    assign_apart<Where>(destination, copy, on);
  }

  /// Works out a borrowed reduction in a new array. `reads` is the memory that it was borrowed from.
  template <class Node>
  static auto collect(const Node& node, use_list reads, stream on) {
    array<element_t<Node>, rank_v<Node>, Where> results(node.shape(), uninitialized, on);
    if constexpr (reads_distant<Node>) {
      const ordered_use<Where> order(reads.items(), on);
      detail::fill<Where>(results, node, on);
    } else {
      fill_from(results, node, std::move(reads), on);
    }
    return results;
  }

 private:
  /// The destination is dense memory of a borrowed tree's shape, which the tree does not read.
  template <class Destination, class Tree>
  static void fill_from(const Destination& destination, const Tree& tree, use_list uses, stream on) {
    constexpr bool reduces_directly = is_one_stage<Tree> && std::same_as<element_t<Destination>, element_t<Tree>>;
    if constexpr (reduces_directly) uses.add(access::overwrite, destination);
    stages_type stages(std::move(uses), on);
    if constexpr (tries_short_rows<Tree>) {
      if (stages.assigns_short_rows(destination, tree)) return;
    }
    if constexpr (assigns_by_rows<stages_type, Destination, Tree>) {
      if (stages.assigns_by_rows(destination, tree)) return;
    }
    resolver parts(stages);
    if constexpr (may_end_with_windows<Tree> && std::same_as<element_t<Destination>, element_t<Tree>>) {
      if (parts.reduces_with_function(destination, tree)) return;
    }
    if constexpr (reduces_directly) {
      parts.reduce(destination, tree);
    } else {
      stages.store(destination, parts.resolved_apart(tree));
    }
    stages.finish();
  }
};

}  // namespace viewfuse::detail::inline VF_BUILD
