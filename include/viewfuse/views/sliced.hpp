// NumPy's basic indexing.
#pragma once

#include <viewfuse/detail/views/select_rule.hpp>
#include <viewfuse/views/strided.hpp>

namespace viewfuse {

/// As a bound of a `range`, an omitted one: the end of the axis that the step moves from, or towards.
inline constexpr struct end_t {
} end;

/// In `sliced`, adds an axis of extent 1.
inline constexpr struct newaxis_t {
} newaxis;

/// `start:stop:step`. Negative bounds count from the end, and bounds clamp to the axis.
struct range {
  struct bound {
    bool omitted = true;
    index_t position = 0;
    constexpr bound(end_t /*omitted*/ = {}) {}  // NOLINT(google-explicit-constructor)
    constexpr bound(std::integral auto given)   // NOLINT(google-explicit-constructor)
        : omitted(false), position(integer(given).value()) {}
  };
  bound start;
  bound stop;
  integer step;

  constexpr range(bound first, bound last, integer stride = 1) : start(first), stop(last), step(stride) {}
};

inline constexpr range all{end, end};

namespace detail {

template <class T>
concept slice_argument = std::integral<T> || std::same_as<T, range> || std::same_as<T, newaxis_t>;

/// Ranges alone keep each axis in its place, so that element access need not choose among axes.
template <std::size_t R>
struct ranges_rule : stride_rule<R> {
  [[nodiscard]] static const char* name() { return "sliced"; }
};

/// Consumes the arguments of `sliced` from left to right.
template <std::size_t ParentRank, std::size_t R>
struct slicer {
  index<ParentRank> parent_shape;
  index<R> shape{};
  select_rule<ParentRank> rule{"sliced"};
  index_t parent_axis = 0;
  index_t axis = 0;

  void add(newaxis_t /*tag*/) { shape[axis++] = 1; }

  void add(integer position) {
    rule.start[parent_axis] = checked_position("sliced", "index", position, parent_shape[parent_axis]);
    ++parent_axis;
  }

  void add(const range& r) {
    const index_t n = parent_shape[parent_axis];
    const index_t step = greater(r.step.value(), -unbounded);
    if (step == 0) fail("sliced: the step of axis ", parent_axis, " is 0");
    const index_t low = step < 0 ? -1 : 0;
    const index_t high = low + n;
    const auto resolve = [&](range::bound b, index_t otherwise) {
      return b.omitted ? otherwise : lesser(greater(b.position < 0 ? b.position + n : b.position, low), high);
    };
    const index_t start = resolve(r.start, step < 0 ? high : low);
    const index_t stop = resolve(r.stop, step < 0 ? low : high);
    shape[axis] = ceil_div(greater<index_t>(step < 0 ? start - stop : stop - start, 0), magnitude(step));
    rule.follow(parent_axis++, axis, start, shape[axis] > 1 ? step : 0);
    ++axis;
  }
};

}  // namespace detail

/// `sliced(x, vf::all, vf::range{1, vf::end, 2}, 3)` is `x[:, 1::2, 3]`. Axes left out at the end are kept whole.
inline constexpr detail::adaptor sliced{[]<view P, detail::slice_argument... Args>(P x, Args... args) {
  constexpr std::size_t added = (0 + ... + std::same_as<Args, newaxis_t>);
  constexpr std::size_t dropped = (0 + ... + std::integral<Args>);
  static_assert(sizeof...(Args) - added <= rank_v<P>,
                "viewfuse: sliced has more indices and ranges than the view has axes");
  detail::slicer<rank_v<P>, rank_v<P> + added - detail::lesser(dropped, rank_v<P>)> slicer{detail::shape_of(x)};
  (slicer.add(args), ...);
  if constexpr (sizeof...(Args) - added < rank_v<P>) {
    while (slicer.parent_axis < index_t{rank_v<P>}) slicer.add(all);
  }
  if constexpr (added + dropped == 0) {
    return remap(slicer.shape, detail::ranges_rule<rank_v<P>>{{slicer.rule.start, slicer.rule.step}}, std::move(x));
  } else {
    return remap(slicer.shape, slicer.rule, std::move(x));
  }
}};

}  // namespace viewfuse
