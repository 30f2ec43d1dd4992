// einops' `rearrange` and `repeat`, as a reshape, a choice of axes and another reshape.
#pragma once

#include <viewfuse/detail/core/config.hpp>

VF_BEGIN_PUBLIC_HEADER

#include <string>
#include <viewfuse/detail/views/pattern.hpp>
#include <viewfuse/detail/views/select_rule.hpp>
#include <viewfuse/views/reshaped.hpp>

namespace viewfuse {

/// The extent of an axis of a pattern, as in `{"p", 4}`.
struct axis_extent {
  const char* name;
  integer extent;
};

namespace detail {

/// The extents of the axes on each side of a pattern.
class pattern_extents {
 public:
  index<max_pattern_axes> left{};
  index<max_pattern_axes> right{};

  [[gnu::noinline]] pattern_extents(const pattern& p, span_of<const index_t> shape, span_of<const axis_extent> given)
      : pattern_(p) {
    for (int k = 0; k < p.right.count; ++k) right[k] = p.right.axes[k].extent;
    for (const axis_extent& one : given) note(one);
    for (int k = 0; k < p.right.count; ++k) {
      const pattern_axis& axis = p.right.axes[k];
      if (axis.source >= 0) left[axis.source] = right[k];
      if (axis.source < 0 && right[k] < 0) refuse("the new axis ", std::string(axis.name), " needs an extent");
    }
    for (int group = 0; group < p.left.groups; ++group) complete(group, shape);
    for (int k = 0; k < p.right.count; ++k) {
      if (p.right.axes[k].source >= 0) right[k] = left[p.right.axes[k].source];
    }
  }

 private:
  [[noreturn]] void refuse(const auto&... words) const {
    fail("rearranged<\"", std::string(pattern_.text), "\">: ", words...);
  }

  void note(const axis_extent& given) {
    const int k = pattern_.right.find({given.name});
    if (k < 0) refuse("there is no axis ", given.name);
    if (right[k] >= 0) refuse("axis ", given.name, " is given two extents");
    right[k] = given.extent.value();
    if (right[k] < 0) refuse("axis ", given.name, " is given the extent ", right[k]);
  }

  /// Works out the one extent that a group may lack.
  void complete(int group, span_of<const index_t> shape) {
    index_t known = 1;
    int missing = -1;
    for (int k = 0; k < pattern_.left.count; ++k) {
      if (pattern_.left.axes[k].group != group) continue;
      if (left[k] < 0 && missing >= 0) refuse(name_of_left(missing), " or ", name_of_left(k), " needs an extent");
      if (left[k] < 0) missing = k;
      if (left[k] >= 0) known = saturating_mul(known, left[k]);
    }
    if (missing < 0 && known != shape[group]) refuse("axis ", group, " of shape ", shape, " is not of extent ", known);
    if (missing < 0) return;
    if (known == 0 || shape[group] % known != 0)
      refuse("axis ", group, " of shape ", shape, " does not divide by ", known, " to give ", name_of_left(missing));
    left[missing] = shape[group] / known;
  }

  [[nodiscard]] std::string name_of_left(int k) const { return std::string(pattern_.left.axes[k].name); }

  const pattern& pattern_;
};

/// Never defined, so that an error quotes the fault.
template <pattern_fault Fault, fixed_text Word>
struct bad_pattern;

template <fixed_text Text>
class rearranger {
 public:
  template <view P>
  auto operator()(P x, std::initializer_list<axis_extent> extents = {}) const {
    return apply(std::move(x), {extents.begin(), extents.end()});
  }

  /// A step keeps the names' pointers, so they must be literals, or else outlive it.
  auto operator()(std::initializer_list<axis_extent> extents = {}) const {
    auto step = [kept = list_of<axis_extent>(extents)](view auto x) { return apply(std::move(x), kept); };
    return pipeable<decltype(step)>{std::move(step)};
  }

  template <class V>
    requires view<V> || is_pipeable<std::remove_cvref_t<V>>
  friend auto operator|(V&& parent, const rearranger& self) {
    return std::forward<V>(parent) | self();
  }

 private:
  template <std::size_t R>
  static constexpr pattern parsed{Text.view(), R};

  template <std::size_t N>
  static index<N> first_of(const index<max_pattern_axes>& extents) {
    index<N> some{};
    for (const index_t k : axes<N>()) some[k] = extents[k];
    return some;
  }

  template <view P>
  static auto apply(P x, [[maybe_unused]] span_of<const axis_extent> given) {
    constexpr const pattern& p = parsed<rank_v<P>>;
    if constexpr (!p.is_valid()) {
      static_cast<void>(sizeof(bad_pattern<p.fault, fixed_text<p.culprit.size() + 1>(p.culprit)>));
      return x;
    } else {
      const pattern_extents extents(p, shape_of(x), given);
      const auto shape = first_of<p.right.count>(extents.right);
      checked_size("rearranged", shape, sizeof(element_t<P>));
      select_rule<p.left.count, !p.repeats()> rule{"rearranged"};
      auto merged = repeat<p.right.groups>(1);
      for (const index_t k : axes<p.right.count>()) {
        const pattern_axis& axis = p.right.axes[k];
        if (axis.source >= 0) rule.follow(axis.source, k);
        merged[axis.group] *= shape[k];
      }
      auto split = reshaped_unless<p.left.is_plain()>(std::move(x), first_of<p.left.count>(extents.left));
      return reshaped_unless<p.right.is_plain()>(remap(shape, rule, std::move(split)), merged);
    }
  }

  template <bool IsSoAlready, view P, std::size_t R>
  static auto reshaped_unless(P x, [[maybe_unused]] const index<R>& shape) {
    if constexpr (IsSoAlready) {
      return x;
    } else {
      return reshaped(std::move(x), shape);
    }
  }
};

}  // namespace detail

/// `rearranged<"b (h p) w -> b h (p w)">(x[, {{"p", 4}}])` is einops' `rearrange`, or with new axes its `repeat`.
template <detail::fixed_text Pattern>
inline constexpr detail::rearranger<Pattern> rearranged{};

}  // namespace viewfuse

VF_END_PUBLIC_HEADER
