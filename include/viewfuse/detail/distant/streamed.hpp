// Works out a view a box at a time, within a memory limit.
#pragma once

#include <viewfuse/detail/distant/box_reader.hpp>
#include <viewfuse/detail/memory/shared_ref.hpp>
#include <viewfuse/transfer.hpp>

namespace viewfuse::detail::inline VF_BUILD {

/// Makes each reduction a distant source. It is defined where reductions are.
template <class Where>
class deferred_stages;

/// Works on sharded arrays. It is defined where they are.
template <class Where>
class collective;

template <class Where>
class streamed {
 public:
  /// The least of those that the view's files were opened with; the default if it has none.
  template <view V>
  static memory_limit limit_of(const V& v) {
    index_t least = unbounded;
    if constexpr (reads_distant<V>) {
      for_each_view(borrow<Where>(v), [&]<class Node>(const Node& node) {
        if constexpr (is_distant_leaf<Node>) least = lesser(least, node.functor().source->limit.bytes);
      });
    }
    return least == unbounded ? memory_limit{} : memory_limit{least};
  }

  /// For memory of the view's shape that the view does not read.
  template <class T, std::size_t R, view V>
  static void fill(const ref<T, R, Where>& results, const V& v, memory_limit limit) {
    if constexpr (!std::same_as<T, element_t<V>>) {
      await_on_host(access::read, v);
      fill(results, zip(convert<T>{}, borrow<Where>(v)), limit);
    } else if constexpr (reads_sharded<V>) {
      collective<Where>::gather(results, v);
    } else {
      with_tree(v, limit, [&](const auto& tree, memory_limit share) {
        box_reader(tree, tree.shape(), 0, distant_tuning::memory_run_cost)
            .store(results, whole_box(tree.shape()), share);
      });
    }
  }

  template <view Destination, view V>
  static void assign(const Destination& destination, const V& v, stream on) {
    // The destination may be the block of a sharded array, which `may_touch` would not see.
    if constexpr (in_memory<Destination> && rank_v<V> == rank_v<Destination> && !reads_sharded<V>) {
      const auto plain = as_ref(destination);
      if (plain.is_dense() && plain.shape() == shape_of(v) && !may_touch<Where>(v, plain.span())) {
        await_on_host(access::write, destination);
        return fill(plain, v, limit_of(v));
      }
    }
    auto j = make_job<Where>(destination, dense_at<element_t<V>>(nullptr, shape_of(v)));
    check_destination(j, outline(j));  // before the file is read
    assign_apart<Where>(destination, collect_in<Where>(v, on), on);
  }

  /// Calls `deliver(part, its elements on the host)` for parts that make up a view. Each run of a part has a cost.
  template <view V, class Deliver>
  static void for_each_part(const V& v, memory_limit limit, double run_cost, const Deliver& deliver) {
    using element = element_t<V>;
    with_tree(v, limit, [&](const auto& tree, memory_limit share) {
      box_reader reader(tree, tree.shape(), sizeof(element), run_cost);
      reader.for_each_box(whole_box(tree.shape()), share, [&](const index_box& box, const auto& elements, char* room) {
        const excerpt part = reader.planner().output.part_for(box);
        if constexpr (std::same_as<Where, host>) {
          const auto results = dense_at<element>(room, elements.shape());
          assign_apart<host>(results, elements, {});
          deliver(part, results.data());
        } else {
          const array<element, rank_v<V>, Where> results(elements.shape(), uninitialized);
          auto j = make_job<Where>(results, elements);
          run(j, outline(j), false, {}, results, {access::read, v});
          deliver(part, transfer<host>(results, {}).data());
        }
      });
    });
  }

  template <class To, view V>
  static auto upload(const V& v, memory_limit limit, stream on) {
    using element = element_t<V>;
    device_memory<V>::start_transfer(on);
    array<element, rank_v<V>, To> result(shape_of(v), uninitialized, on);
    for_each_part(v, limit, distant_tuning::seek_cost, [&](const excerpt& part, const element* elements) {
      part.for_each_run(0, part.size(), [&](const excerpt::run& r) {
        copy_dense(flat_part(result, r.in_array, r.length), host_ref(elements + r.in_excerpt, {r.length}), on);
      });
      device_memory<V>::finish_transfer(on);  // the next part overwrites these elements
    });
    return result;
  }

 private:
  /// Calls `use(a borrowed tree with no reductions, its share of the limit)`, unless the view is empty.
  template <class V, class Use>
  static void with_tree(const V& v, memory_limit limit, const Use& use) {
    static_assert(!reads_sharded<V>, "viewfuse: this call does not take sharded arrays: vf::gather the view first");
    if (limit.bytes <= 0) fail("the memory limit must be positive, but is ", limit.bytes);
    if (size_of(shape_of(v)) == 0) return;
    if constexpr (std::same_as<Where, host>) await_on_host(access::read, v);
    if constexpr (has_reductions<V>) {
      deferred_stages<Where> stages;
      const auto tree = stages.resolved(borrow<Where>(v));
      use(tree, stages.share_out(limit));
    } else {
      use(borrow<Where>(v), limit);
    }
  }
};

}  // namespace viewfuse::detail::inline VF_BUILD
