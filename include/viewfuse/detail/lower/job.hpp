// One assignment of a borrowed tree to another, and how to do a single element of it.
#pragma once

#include <viewfuse/detail/core/bytes.hpp>
#include <viewfuse/detail/lower/channels.hpp>

namespace viewfuse::detail {

inline constexpr std::size_t max_channels = 32;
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

/// `destination[i] = source[i]` for all i. Both have one element type, and the source broadcasts to the destination.
template <class Where, class Destination, class Source>
struct job {
  using where = Where;
  using result = element_t<Destination>;
  using outputs = typename channels<Destination>::elements;
  using inputs = typename channels<Source>::elements;
  using source_numbering = numbering<0, 0>::after<Destination>;

  static constexpr std::size_t rank = rank_v<Destination>;
  static constexpr std::size_t channel_count = outputs::size + inputs::size;
  static constexpr index_t bends = channels<Destination>::bends + channels<Source>::bends;
  static constexpr bool looks_up = channels<Source>::looks_up;
  /// If not, the job is done one element at a time.
  static constexpr bool plannable = channels<Destination>::traceable && channels<Source>::traceable && rank > 0 &&
                                    (rank <= max_planned_rank) && (channel_count <= max_channels) &&
                                    (channels<Destination>::fills + channels<Source>::fills <= 8 * sizeof(fill_mask));

  Destination destination;
  Source source;

  [[nodiscard]] VF_INLINE const index<rank>& shape() const { return destination.shape(); }

  VF_INLINE void assign(const index<rank>& i) const {
    const result value = value_at<Where>(source, unbroadcast(i, source.shape()));
    for_each_cell<Where>(destination, i, [&]<class Cell>(auto k, Cell& cell) {
      reinterpret_cast<bytes_of<Cell>&>(cell) = part_for<k, Cell>(value);
    });
  }
};

}  // namespace viewfuse::detail
