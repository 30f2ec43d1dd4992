// A shift along one axis by amounts that an array holds.
#pragma once

#include <viewfuse/detail/core/adaptor.hpp>
#include <viewfuse/views/border.hpp>

namespace viewfuse::detail {

template <class Mode>
struct varying_shift_rule {
  const char* label;
  index_t axis;
  index_t extent;
  [[nodiscard]] const char* name() const { return label; }

  template <std::size_t R, coordinate C>
  VF_INLINE index<R, C> operator()(index<R, C> i, const auto& amounts) const {
    const C moved = through_border<Mode>(pick(i, axis) + amounts(i), extent);
    VF_UNROLL
    for (const index_t k : axes<R>()) i[k] = k == axis ? moved : i[k];
    return i;
  }

  [[nodiscard]] interval positions() const {
    return repeats<Mode> ? interval{0, Mode::period(extent) - 1} : interval{-extent, extent};
  }
  [[nodiscard]] VF_INLINE index_t position(integer amount) const { return offset_for_shift<Mode>(amount, extent); }
};

template <view P, integer_view Amounts, class Border>
auto shift_by_array(const char* call, P x, Amounts amounts, along chosen, const Border& border) {
  const auto shape = shape_of(x);
  check_broadcasts_to(call, shape_of(amounts), shape);
  const index_t axis = checked_axis(call, chosen.axis, rank_v<P>);
  const varying_shift_rule<mode_of<Border>> rule{call, axis, shape[axis]};
  return remap(shape, with_border<element_t<P>>(rule, border), std::move(x), std::move(amounts));
}

}  // namespace viewfuse::detail
