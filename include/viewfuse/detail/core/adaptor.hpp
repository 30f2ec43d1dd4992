// Gives a view its two spellings, `name(x, args...)` and `x | name(args...)`, and lets its lists be braces.
#pragma once

#include <viewfuse/detail/core/concepts.hpp>

namespace viewfuse::detail {

/// A view that still lacks its parent.
template <class Apply>
struct pipeable {
  Apply apply;

  template <view V>
  friend auto operator|(V&& parent, const pipeable& self) {
    return self.apply(std::forward<V>(parent));
  }
  /// Steps compose into a reusable step.
  template <class Next>
  friend auto operator|(pipeable first, pipeable<Next> second) {
    auto both = [first, second](auto&& parent) { return second.apply(first.apply(decltype(parent)(parent))); };
    return pipeable<decltype(both)>{std::move(both)};
  }
};

template <class T>
inline constexpr bool is_pipeable = false;
template <class Apply>
inline constexpr bool is_pipeable<pipeable<Apply>> = true;

template <class... Fs>
struct overloaded : Fs... {
  using Fs::operator()...;
};

/// Among the makers, lets a step's first argument be a view if a `Next` follows it. Otherwise that is the parent.
template <class Next = void>
struct step_may_take_view {
  void operator()(step_may_take_view) const = delete;  // only there for `overloaded` to name
};

template <class Maker, class... Args>
inline constexpr bool allows_step = std::same_as<Maker, step_may_take_view<>>;
template <class Next, class First, std::convertible_to<Next> Second, class... Rest>
inline constexpr bool allows_step<step_may_take_view<Next>, First, Second, Rest...> = true;

template <class... Args>
inline constexpr bool starts_with_view = false;
template <view First, class... Rest>
inline constexpr bool starts_with_view<First, Rest...> = true;

/// An array is copied even from an rvalue, as a move would clear the shape in `name(std::move(x), x.shape())`.
template <class Arg>
using passed = std::conditional_t<view<Arg> && !has_parent_v<Arg>, Arg&, Arg&&>;

/// `Makers` are stateless overloads that take the parent first.
template <class... Makers>
class adaptor {
  using make = overloaded<Makers...>;

 public:
  constexpr explicit adaptor(Makers... /*makers*/) {}

  template <class... Args>
  auto operator()(Args&&... args) const {
    if constexpr (fits<Args...>()) {
      return make{}(static_cast<passed<Args>>(args)...);
    } else {
      static_assert(!starts_with_view<Args...> || (allows_step<Makers, Args...> || ...),
                    "viewfuse: this view does not take these arguments (lists go in braces): see docs/views.md");
      return defer(keep(std::forward<Args>(args))...);
    }
  }

  // Braces cannot be forwarded, so each place where they may stand is spelled out.
  template <std::size_t N, class... Rest>
  auto operator()(const braces<N>& list, Rest&&... rest) const {
    return (*this)(per_axis<N>(list), std::forward<Rest>(rest)...);
  }
  template <std::size_t N, std::size_t M, class... Rest>
  auto operator()(const braces<N>& first, const braces<M>& second, Rest&&... rest) const {
    return (*this)(per_axis<N>(first), per_axis<M>(second), std::forward<Rest>(rest)...);
  }
  template <view V, std::size_t N, class... Rest>
  auto operator()(V&& parent, const braces<N>& list, Rest&&... rest) const {
    return (*this)(std::forward<V>(parent), per_axis<N>(list), std::forward<Rest>(rest)...);
  }
  template <view V, std::size_t N, std::size_t M, class... Rest>
  auto operator()(V&& parent, const braces<N>& first, const braces<M>& second, Rest&&... rest) const {
    return (*this)(std::forward<V>(parent), per_axis<N>(first), per_axis<M>(second), std::forward<Rest>(rest)...);
  }

  /// `x | vf::reversed` is `x | vf::reversed()`.
  template <class V>
    requires view<V> || is_pipeable<std::remove_cvref_t<V>>
  friend auto operator|(V&& parent, const adaptor& self) {
    return std::forward<V>(parent) | self();
  }

 private:
  /// `std::invocable` would add six lines to every error that a maker reports.
  template <class... Args>
  static constexpr bool fits() {
    return requires { make{}(std::declval<Args>()...); };
  }

  template <class... Kept>
  static auto defer(Kept... kept) {
    auto apply = [kept...]<class V>(V&& parent) {
      static_assert(fits<V, const Kept&...>(),
                    "viewfuse: this view does not take these arguments (lists go in braces): see docs/views.md");
      return make{}(std::forward<V>(parent), kept...);
    };
    return pipeable<decltype(apply)>{std::move(apply)};
  }

  template <class Arg>
  static auto keep(Arg&& arg) {
    if constexpr (integer_list<Arg>) {
      return per_axis<length_v<Arg>>(arg);
    } else {
      return std::forward<Arg>(arg);
    }
  }
};

}  // namespace viewfuse::detail
