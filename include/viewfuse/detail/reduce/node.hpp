// The node that reduces axes.
#pragma once

#include <atomic>
#include <viewfuse/detail/memory/holdings.hpp>
#include <viewfuse/detail/reduce/operations.hpp>
#include <viewfuse/detail/reduce/partial.hpp>

namespace viewfuse {
namespace detail {

/// Shared only by the copies of one reduction, so that a tree which uses it twice works it out once.
struct reduction_identity {
  const void* issuer;  ///< each shared library may have its own
  index_t serial;

  static reduction_identity make() {
    static std::atomic<index_t> issued = 0;
    return {&issued, issued.fetch_add(1, std::memory_order_relaxed)};
  }
  VF_INLINE bool operator==(const reduction_identity& other) const {
    return issuer == other.issuer && serial == other.serial;
  }
};

/// All of a reduction that does not depend on its types.
template <std::size_t ParentRank>
struct reduction_facts {
  const char* name;
  index<ParentRank, bool> is_reduced;
  index_t terms;  ///< of each result
  reduction_identity identity;
};

}  // namespace detail

/// A rank-R view of its parent's elements, combined by `Op` along some axes. If the ranks are equal those are kept,
/// with extent 1.
template <std::size_t R, class Op, class Parent>
class reduction
    : public detail::view_interface<reduction<R, Op, Parent>, R,
                                    detail::common_space_t<typename detail::functor_space<Op>::type, space_t<Parent>>> {
  static constexpr std::size_t parent_rank = rank_v<Parent>;

 public:
  using value_type = typename detail::checked_element<typename Op::result>::type;

  reduction(const index<R>& shape, const detail::reduction_facts<parent_rank>& facts, Op op, Parent parent)
      : shape_(shape), facts_(facts), op_(std::move(op)), parents_{{std::move(parent)}} {}
  VF_COPYABLE_VIEW(reduction);

  [[nodiscard]] VF_INLINE const index<R>& shape() const { return shape_; }
  [[nodiscard]] VF_INLINE const Parent& parent() const { return detail::at<0>(parents_); }
  [[nodiscard]] VF_INLINE const auto& inputs() const { return parents_; }
  [[nodiscard]] const auto& facts() const { return facts_; }
  [[nodiscard]] const Op& operation() const { return op_; }
  [[nodiscard]] const char* name() const { return facts_.name; }

  /// The same over a borrowed parent, less its ownership.
  template <class Where, class Borrowed>
  [[nodiscard]] auto borrowed_over(const Borrowed& borrowed) const {
    if constexpr (requires { op_.users_own; }) {
      const auto op = op_.template borrowed_for<Where>();
      return reduction<R, std::remove_const_t<decltype(op)>, Borrowed>(shape_, facts_, op, borrowed);
    } else {
      return reduction<R, Op, Borrowed>(shape_, facts_, op_, borrowed);
    }
  }

  /// It reads all its terms. `collect` never comes this way.
  template <class Where>
  [[nodiscard]] VF_INLINE value_type element(const index<R>& i) const {
    if constexpr (requires { op_.initial; }) {
      if (facts_.terms == 0) return op_.initial;
    }
    if constexpr (detail::has_statistic<Op>) {
      return combined<Where>(op_, i, combined<Where>(op_.statistic, i));
    } else {
      return combined<Where>(op_, i);
    }
  }

 private:
  template <class Where, class Pass, class... Statistic>
  [[nodiscard]] VF_INLINE auto combined(const Pass& op, const index<R>& i, const Statistic&... statistic) const {
    using accumulator = typename Pass::accumulator;
    detail::partial<accumulator, Where> total;
    index<parent_rank> source = first_term(i);
    for (index_t n = 0; n < facts_.terms;) {
      detail::partial<accumulator, Where> part;
      for (const index_t stop = detail::lesser(n + detail::terms_a_partial, facts_.terms); n < stop; ++n) {
        const element_t<Parent> value = detail::value_at<Where>(parent(), source);
        part.add(op, detail::converted<accumulator>(term(value, n, statistic...)));
        advance<Where>(source);
      }
      total.add(op, part.get());
    }
    return op.finish(total.get());
  }

  template <class... Statistic>
  VF_INLINE static auto term(const element_t<Parent>& value, [[maybe_unused]] index_t position,
                             const Statistic&... statistic) {
    if constexpr (sizeof...(Statistic) == 0) {
      return value;
    } else if constexpr (std::invocable<typename Op::term, element_t<Parent>, Statistic...>) {
      return typename Op::term{}(value, statistic...);
    } else {
      return typename Op::term{}(value, statistic..., position);
    }
  }

  [[nodiscard]] VF_INLINE index<parent_rank> first_term([[maybe_unused]] const index<R>& i) const {
    index<parent_rank> source{};
    if constexpr (R > 0) {
      for (index_t kept = 0; const index_t k : detail::axes<parent_rank>()) {
        if (R == parent_rank || !facts_.is_reduced[k]) source[k] = i[kept++];
      }
    }
    return source;
  }

  template <class Where>
  VF_INLINE void advance(index<parent_rank>& source) const {
    const auto& extents = detail::extents<Where>(parent());
    for (index_t k = index_t{parent_rank} - 1; k >= 0; --k) {
      if (!facts_.is_reduced[k]) continue;
      if (++source[k] < extents[k]) return;
      source[k] = 0;
    }
  }

  index<R> shape_;
  detail::reduction_facts<parent_rank> facts_;
  Op op_;
  detail::pack<Parent> parents_;
};

namespace detail {

template <class V>
inline constexpr bool is_reduction = false;
template <std::size_t R, class Op, class Parent>
inline constexpr bool is_reduction<reduction<R, Op, Parent>> = true;

template <std::size_t R, class Op, class Parent>
inline constexpr bool has_reductions<reduction<R, Op, Parent>> = true;

template <std::size_t R, class Op, class Parent>
inline constexpr unsigned distant_kinds<reduction<R, Op, Parent>> = distant_kinds<Parent>;

template <std::size_t R, class Op, class Parent>
inline constexpr bool has_users_code<reduction<R, Op, Parent>> = !built_in_functor<Op> || has_users_code<Parent>;

/// A shape with extent 1 on the axes that are, or are not, reduced.
template <std::size_t R>
index<R> collapsed(index<R> shape, const index<R, bool>& is_reduced, bool which = true) {
  for (const index_t k : axes<R>()) shape[k] = is_reduced[k] == which ? 1 : shape[k];
  return shape;
}

/// `make_op` takes the `term_count`.
template <bool KeepsAxes, view V, integer_list Axes, class MakeOp>
auto make_reduction(const char* name, V v, const Axes& chosen, const MakeOp& make_op) {
  using operation_type = decltype(make_op(term_count{}));
  static_assert(length_v<Axes> <= rank_v<V>, "viewfuse: more axes are reduced than the view has");
  static_assert(!is_optional<element_t<V>> || is_optional<typename operation_type::result>,
                "viewfuse: say what missing values count as before reducing them, with vf::value_or");
  constexpr std::size_t rank = rank_v<V> - (KeepsAxes ? 0 : lesser(length_v<Axes>, rank_v<V>));

  reduction_facts<rank_v<V>> facts{name, chosen_axes<rank_v<V>>(name, chosen), 1, reduction_identity::make()};
  index<rank> shape{};
  for ([[maybe_unused]] index_t kept = 0; const index_t k : axes<rank_v<V>>()) {
    const bool is_reduced = facts.is_reduced[k];
    if (is_reduced) facts.terms = saturating_mul(facts.terms, shape_of(v)[k]);
    if constexpr (rank > 0) {
      if (KeepsAxes || !is_reduced) shape[kept++] = is_reduced ? 1 : shape_of(v)[k];
    }
  }
  const index_t results = checked_size(name, shape, sizeof(typename operation_type::result));
  constexpr bool has_initial = requires(operation_type op) { op.initial; };
  if (!has_initial && results > 0 && facts.terms == 0)
    fail(name, ": shape ", shape_of(v), " has no elements along axes ", to_index(chosen));
  return reduction<rank, operation_type, V>(shape, facts, make_op(term_count{facts.terms}), std::move(v));
}

}  // namespace detail
}  // namespace viewfuse
