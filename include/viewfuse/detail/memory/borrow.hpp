// Strips a tree of its ownership, so that it can be passed to a kernel.
#pragma once

#include <viewfuse/detail/core/constant.hpp>
#include <viewfuse/detail/core/counter.hpp>
#include <viewfuse/detail/core/field.hpp>
#include <viewfuse/detail/core/remap.hpp>
#include <viewfuse/detail/core/tree.hpp>
#include <viewfuse/detail/memory/adapted.hpp>
#include <viewfuse/detail/memory/array.hpp>
#include <viewfuse/detail/numbers/fixed_divisor.hpp>

namespace viewfuse::detail {

/// A user's callable that holds arrays or an extended lambda, less its ownership.
template <class F, class Where, class Space = typename functor_space<F>::type>
class shallow_copy : public like_rule<F> {
 public:
  using space = Space;
  using original = F;

  explicit shallow_copy(const F& f) : copy_(f) {}
  [[nodiscard]] const char* name() const { return name_of(*copy_, user_wrapper<F> ? "wrapper" : "callable"); }

  template <class... Args>
  VF_INLINE auto operator()(const Args&... args) const
      -> std::remove_cvref_t<decltype(std::declval<callable<F>>()(args...))> {
    return call<Where>(*copy_, args...);
  }

 private:
  adapted<F> copy_;
};

template <class Where, class F>
auto borrow_callable(const F& f) {
  if constexpr (std::is_trivially_copyable_v<F> && !holds_lambda<F>) {
    return f;
  } else if constexpr (has_fill<F>) {
    return filling<shallow_copy<decltype(f.rule), Where>, decltype(f.fill), by_user>{
        {}, shallow_copy<decltype(f.rule), Where>(f.rule), f.fill};
  } else {
    return shallow_copy<F, Where>(f);
  }
}

/// A user's rule that has no fill, and so must land inside its parent.
template <class Rule, std::size_t ParentRank, class Where>
struct guarded_rule : like_rule<Rule> {
  static constexpr bool guarded = true;
  Rule users_own;
  index<ParentRank> parent_shape;
  range_guard guard;
  [[nodiscard]] const char* name() const { return name_of(users_own, "remapped"); }

  template <class Space>
  [[nodiscard]] auto borrowed_for() const {
    return guarded_rule<decltype(borrow_callable<Space>(users_own)), ParentRank, Space>{
        {}, borrow_callable<Space>(users_own), parent_shape, {guard.call, memory<Space>::fault_flag()}};
  }

  template <std::size_t R, coordinate C>
    requires std::invocable<callable<Rule>, const index<R, C>&>
  VF_INLINE index<ParentRank, C> operator()(const index<R, C>& i) const {
    index<ParentRank, C> source = call<Where>(users_own, i);
    VF_UNROLL
    for (const index_t k : axes<ParentRank>()) source[k] = guard(source[k], parent_shape[k]);
    return source;
  }
};

/// A wrapper's `parent_index`, less the wrapper's ownership.
template <class Wrapper, class Where>
struct rule_of_wrapper {
  static constexpr bool one_to_one = one_to_one_rule<Wrapper>;
  adapted<Wrapper> wrapper;
  [[nodiscard]] const char* name() const { return name_of(*wrapper, "wrapper"); }

  template <class Index>
  VF_INLINE auto operator()(const Index& i) const -> decltype(parent_index_for<Where>(*wrapper, i)) {
    return parent_index_for<Where>(*wrapper, i);
  }
};

/// The remap that a wrapper with a rule amounts to, over some form of its parent. The wrapper must outlive it.
template <class Where, rule_wrapper V, class Parent>
auto as_remap(const V& v, const Parent& parent) {
  using rule = rule_of_wrapper<V, Where>;
  const auto shape = shape_of(v);
  const index_t size = checked_size("parent_index", shape, sizeof(element_t<V>));
  if constexpr (requires { v.fill; }) {
    return remap(shape, filling<rule, element_t<V>, by_user>{{}, {adapted(v)}, element_t<V>(v.fill)}, parent);
  } else {
    const auto from = shape_of(parent);
    if (size > 0 && size_of(from) == 0)
      fail("parent_index: the parent's shape ", from, " is empty, so the rule cannot land in it");
    const range_guard guard{"parent_index", memory<Where>::fault_flag()};
    return remap(shape, guarded_rule<rule, rank_v<Parent>, Where>{{}, {adapted(v)}, from, guard}, parent);
  }
}

// A field of memory is itself strided memory. Moving it down to the leaf means that a kernel touches that field alone.
template <class S, class M, class V>
auto project(const member<S, M>& field, const V& v) {
  return zip<member<S, M>, V>(field, v);
}
template <class S, class M, class T, std::size_t R, class Space>
auto project(const member<S, M>& field, const ref<T, R, Space>& v) {
  using part = std::conditional_t<std::is_const_v<T>, const M, M>;
  return ref<part, R, Space>(unchecked, v.size() == 0 ? nullptr : &field(*v.data()), v.shape(), v.byte_strides());
}
template <class S, class M, std::size_t R, class Rule, class Parent>
  requires std::same_as<element_t<Parent>, S>
auto project(const member<S, M>& field, const remap<R, Rule, Parent>& v) {
  if constexpr (has_fill<Rule>) {
    using author = std::conditional_t<is_users_rule<Rule>, by_user, library>;
    using rule = filling<decltype(v.rule().rule), std::remove_const_t<M>, author>;
    return remap(v.shape(), rule{{}, v.rule().rule, field(v.rule().fill)}, project(field, v.parent()));
  } else {
    return remap(v.shape(), v.rule(), project(field, v.parent()));
  }
}

/// A view that reads no memory is made for the host, so a rule that checks its range is remade for a kernel.
template <class V>
concept guards_anywhere = std::same_as<space_t<V>, anywhere> &&
                          requires(const V& v) { requires std::remove_cvref_t<decltype(v.rule())>::guarded; };

template <class V>
inline constexpr bool divides_by_scalar = false;
template <class F, class Dividend, whole_number T>
inline constexpr bool divides_by_scalar<zip<F, Dividend, zip<constant<T>>>> =
    (std::same_as<F, divide> || std::same_as<F, remainder>) && whole_number<element_t<Dividend>>;

template <class F, class Dividend, class T>
auto with_fixed_divisor(const F& /*operation*/, const Dividend& dividend, const zip<constant<T>>& divisor) {
  const auto fixed = scalar(fixed_divisor<T>(divisor.functor().value));
  return zip<by_fixed_divisor<F>, Dividend, std::remove_const_t<decltype(fixed)>>(unchecked, dividend.shape(), {},
                                                                                  dividend, fixed);
}

template <class Where>
struct borrow_node {
  template <class V, class... Parents>
  auto operator()(const V& v, const Parents&... parents) const {
    if constexpr (owning<V>) {
      return v.borrow();
    } else if constexpr (builtin_view<V> && requires { v.borrowed_leaf(); }) {
      return v.borrowed_leaf();
    } else if constexpr (rule_wrapper<V>) {
      return as_remap<Where>(v, parents...);
    } else if constexpr (user_wrapper<V>) {
      return tabulated(shape_of(v), shallow_copy<V, Where, space_t<V>>(v));
    } else if constexpr (requires { v.operation(); }) {
      return v.template borrowed_over<Where>(parents...);
    } else if constexpr (std::same_as<Where, device> && guards_anywhere<V>) {
      return remap(v.shape(), v.rule().template borrowed_for<Where>(), parents...);
    } else if constexpr (std::same_as<Where, device> && divides_by_scalar<V>) {
      return with_fixed_divisor(v.functor(), parents...);
    } else if constexpr (requires { v.rule(); }) {
      return remap(v.shape(), borrow_callable<Where>(v.rule()), parents...);
    } else if constexpr (requires { requires projection<std::remove_cvref_t<decltype(v.functor())>>; }) {
      return project(v.functor(), parents...);
    } else if constexpr (requires { v.functor(); }) {
      const auto functor = borrow_callable<Where>(v.functor());
      return zip<std::remove_const_t<decltype(functor)>, Parents...>(unchecked, v.shape(), functor, parents...);
    } else {
      return v;
    }
  }
};

/// Whether the borrowed form of a tree has a reduction in it.
template <class V>
inline constexpr bool has_reductions = false;
template <rule_wrapper V>
inline constexpr bool has_reductions<V> =
    has_reductions<std::remove_cvref_t<decltype(std::declval<const V&>().parent())>>;
template <std::size_t R, class Rule, class... Parents>
inline constexpr bool has_reductions<remap<R, Rule, Parents...>> = (has_reductions<Parents> || ...);
template <class F, class... Parents>
inline constexpr bool has_reductions<zip<F, Parents...>> = (has_reductions<Parents> || ...);

/// A bit for each kind of distant source that it has: arrays that are not in this process's memory.
inline constexpr unsigned on_disk = 1, on_other_ranks = 2;
template <class V>
inline constexpr unsigned distant_kinds = 0;
template <rule_wrapper V>
inline constexpr unsigned distant_kinds<V> =
    distant_kinds<std::remove_cvref_t<decltype(std::declval<const V&>().parent())>>;
template <std::size_t R, class Rule, class... Parents>
inline constexpr unsigned distant_kinds<remap<R, Rule, Parents...>> = (0 | ... | distant_kinds<Parents>);
template <class F, class... Parents>
inline constexpr unsigned distant_kinds<zip<F, Parents...>> = (0 | ... | distant_kinds<Parents>);

template <class V>
concept reads_distant = distant_kinds<V> != 0;
template <class V>
concept reads_sharded = (distant_kinds<V> & on_other_ranks) != 0;

/// The trivially copyable form of `v`, made of refs, counters, remaps, zips and reductions, to be evaluated in `Where`.
template <class Where, view V>
auto borrow(const V& v) {
  return walk(v, borrow_node<Where>{});
}

}  // namespace viewfuse::detail
