// One assignment of a borrowed tree to another, and how to do a single element of it.
#pragma once

#include <viewfuse/detail/core/bytes.hpp>
#include <viewfuse/detail/core/convert.hpp>
#include <viewfuse/detail/lower/channels.hpp>
#include <viewfuse/detail/lower/table_read.hpp>

namespace viewfuse::detail {

inline constexpr std::size_t max_channels = 192;
/// After axes of extent 1 are dropped, and others joined where they can be.
inline constexpr std::size_t max_planned_rank = 8;
/// Wider elements gain nothing from a plan, and would not fit in a GPU thread's registers.
inline constexpr std::size_t max_planned_element = 128;

/// Whether a borrowed tree names one cell of memory, or none, for each index. `Tuples` admits one `zipped`.
template <class Tree, bool Tuples = true>
inline constexpr bool writable = false;
template <class T, std::size_t R, class Space, bool Tuples>
inline constexpr bool writable<ref<T, R, Space>, Tuples> = !std::is_const_v<T>;
template <std::size_t R, class Rule, class Parent, bool Tuples>
inline constexpr bool writable<remap<R, Rule, Parent>, Tuples> =
    one_to_one_rule<Rule> && writable<Parent, Tuples> &&
    std::same_as<element_t<remap<R, Rule, Parent>>, element_t<Parent>>;
template <class... Parents>
inline constexpr bool writable<zip<make_tuple, Parents...>, true> = (writable<Parents, false> && ...);

/// Calls `visit(k, cell)` for the cell that output k of a destination has at `i`, unless a fill hides it.
template <class Where, std::size_t K = 0, class T, std::size_t R, class Space, class Visit>
VF_INLINE void for_each_cell(const ref<T, R, Space>& to, const index<R>& i, const Visit& visit) {
  call<host>(visit, number<K>{}, to.template element<Where>(i));
}
template <class Where, std::size_t K = 0, std::size_t R, class Rule, class Parent, class Visit>
VF_INLINE void for_each_cell(const remap<R, Rule, Parent>& to, const index<R>& i, const Visit& visit) {
  const auto target = to.template source_of<Where>(i);
  if (!has_fill<Rule> || to.template inside_parent<Where>(target)) for_each_cell<Where, K>(to.parent(), target, visit);
}
template <class Where, std::size_t K = 0, class... Parents, std::size_t R, class Visit>
VF_INLINE void for_each_cell(const zip<make_tuple, Parents...>& to, const index<R>& i, const Visit& visit) {
  for_numbers<sizeof...(Parents)>(
      [&](auto k) { for_each_cell<Where, k>(at<k>(to.inputs()), to.template source_of<Where, k>(i), visit); });
}

/// What output K, whose elements are `Cell`s, receives of a result.
template <std::size_t K, class Cell, class Result>
VF_INLINE bytes_of<Cell> part_for(const Result& value) {
  if constexpr (std::same_as<Result, Cell>) {
    return pun<bytes_of<Cell>>(value);
  } else {
    return pun<bytes_of<Cell>>(cuda::std::get<K>(value));
  }
}

/// `value_at` for a large tree, whose chains are mostly of a few types. Each type is compiled once.
template <class Where, class Leaf>
VF_INLINE element_t<Leaf> shared_value_at(const Leaf& leaf, const index<rank_v<Leaf>>& i) {
  return value_at<Where>(leaf, i);
}
template <class Where, class F, class... Parents>
VF_INLINE auto shared_value_at(const zip<F, Parents...>& node, const index<widest_rank<Parents...>>& i);

template <class Where, std::size_t R, class Rule, class... Parents>
VF_OUTLINED auto shared_value_at(const remap<R, Rule, Parents...>& node, index<R> i) {
  using element = element_t<decltype(node)>;
  const auto source = node.template source_of<Where>(i);
  if constexpr (has_fill<Rule>) {
    if (!node.template inside_parent<Where>(source)) return element(node.rule().fill);
  }
  return element(shared_value_at<Where>(node.parent(), source));
}

template <class Where, class F, class... Parents>
VF_INLINE auto shared_value_at(const zip<F, Parents...>& node,
                               [[maybe_unused]] const index<widest_rank<Parents...>>& i) {
  return with_numbers<sizeof...(Parents)>([&](auto... k) -> element_t<zip<F, Parents...>> {
    return call<Where>(node.functor(), as_constant(shared_value_at<Where>(at<k>(node.inputs()),
                                                                          node.template source_of<Where, k>(i)))...);
  });
}

/// `destination[i] = source[i]` for all i. Both have one element type, and the source broadcasts to the destination.
template <class Where, class Destination, class Source>
struct job {
  using where = Where;
  using result = element_t<Destination>;
  using outputs = typename channels<Destination>::elements;
  using inputs = typename channels<Source>::elements;

  static constexpr std::size_t rank = rank_v<Destination>;
  static constexpr std::size_t channel_count = outputs::size + inputs::size;
  static constexpr std::size_t fills = channels<Destination>::fills + channels<Source>::fills;
  static constexpr index_t bends = channels<Destination>::bends + channels<Source>::bends;
  static constexpr bool looks_up = channels<Source>::looks_up;
  static constexpr bool is_opaque = channels<Destination>::is_opaque || channels<Source>::is_opaque;
  static constexpr std::size_t widest = greater(sizeof(result), widest_of(inputs{}));

  /// If not null, why every job of this type is done one element at a time.
  static constexpr const char* obstacle = rank == 0                      ? "it is a single element"
                                          : is_opaque                    ? "a rule takes plain integers"
                                          : channel_count > max_channels ? "it has too many operands"
                                          : widest > max_planned_element ? "the elements are very wide"
                                                                         : nullptr;
  static constexpr bool plannable = obstacle == nullptr;

  /// Whether the fold of such a job may fail to be exact in so many pieces.
  static constexpr bool may_not_fold(int pieces) { return bends + index_t{max_planned_rank} > pieces; }

  Destination destination;
  Source source;

  [[nodiscard]] VF_INLINE const index<rank>& shape() const { return destination.shape(); }

  VF_INLINE void assign(const index<rank>& i) const {
    const result value = source_at(unbroadcast(i, source.shape()));
    for_each_cell<Where>(destination, i, [&]<class Cell>(auto k, Cell& cell) {
      reinterpret_cast<bytes_of<Cell>&>(cell) = part_for<k, Cell>(value);
    });
  }

 private:
  static constexpr std::size_t most_inlined_inputs = 4;

  [[nodiscard]] VF_INLINE result source_at(const index<rank_v<Source>>& i) const {
    if constexpr (inputs::size <= most_inlined_inputs) {
      return value_at<Where>(source, i);
    } else {
      return shared_value_at<Where>(source, i);
    }
  }
};

template <class Where, class Destination, class Old, class Source>
job<Where, Destination, Source> with_source(const job<Where, Destination, Old>& j, const Source& source) {
  return {j.destination, source};
}

template <class Job>
inline constexpr const char* why_unplanned = Job::plannable ? "it is too small to repay planning" : Job::obstacle;

/// Dense memory that does not exist, as the destination of a job that is only planned.
template <class T, class Space, std::size_t R>
ref<T, R, Space> stand_in_for(const index<R>& shape) {
  return {unchecked, nullptr, shape, dense_strides(shape, sizeof(T))};
}

/// The source is converted to the destination's elements. Both views must outlive the job.
template <class Where, class Destination, class Source>
auto make_job(const Destination& destination, const Source& source) {
  auto to = borrow<Where>(destination);
  auto from = walk(source, borrow_for_job<Where>{});
  if constexpr (std::same_as<element_t<Source>, element_t<Destination>>) {
    return job<Where, decltype(to), decltype(from)>{to, from};
  } else {
    const zip converted(convert<element_t<Destination>>{}, from);
    return job<Where, decltype(to), std::remove_const_t<decltype(converted)>>{to, converted};
  }
}

}  // namespace viewfuse::detail
