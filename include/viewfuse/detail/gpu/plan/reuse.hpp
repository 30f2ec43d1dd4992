// Along which axes a job reads the same memory again.
#pragma once

#include <viewfuse/detail/lower/layout.hpp>
#include <viewfuse/detail/lower/program.hpp>

namespace viewfuse::detail {

/// Reads of one source with the same slopes differ by a constant, which is so many positions along each axis. Together
/// they form a stencil, unless they lie too far apart to meet, as the components of a field do.
class stencil_finder {
 public:
  /// `axes` are the layout's, which may have been merged.
  VF_PLANNER stencil_finder(const layout& l, axis_list axes) : layout_(l), axes_(axes) {
    // Away from borders, and from the seam that an fftshift has in the middle.
    index_t sample = 0;
    for (const index_t extent : l.addresses.steps.shape) sample = sample * extent + extent * 2 / 5;
    inside_ = trace(l.addresses, all_axes, sample).lines;
    for (index_t c = 0; c < l.channels(); ++c) {
      index_t first = lesser(c, l.outputs);
      while (first < c && (first_alike_[first] != first || !share_stencil(first, c))) ++first;
      first_alike_.push_back(first);
    }
  }

  /// Whether an input reads memory directly, and no earlier one is in its stencil.
  [[nodiscard]] bool starts_stencil(index_t c) const {
    return c >= layout_.outputs && layout_.operands[c].size > 0 && layout_.operands[c].indirect_grain == 0 &&
           first_alike_[c] == c;
  }

  /// A bit for each input that does.
  [[nodiscard]] std::uint64_t first_inputs() const {
    std::uint64_t found = 0;
    for (index_t k = 0; k < lesser<index_t>(layout_.channels() - layout_.outputs, input_bits); ++k)
      found |= std::uint64_t{starts_stencil(layout_.outputs + k)} << k;
    return found;
  }

  /// How many positions along an axis the reads of a stencil span, less one.
  [[nodiscard]] VF_PLANNER index_t depth(index_t first, index_t axis) const {
    interval distances;
    for (index_t c = first; c < layout_.channels(); ++c) {
      const index_t ahead = first_alike_[c] == first ? distance(first, c, axis) : 0;
      distances = hull(distances, {ahead, ahead});
    }
    return distances.high - distances.low;
  }

  /// The read of a stencil that is furthest ahead along an axis.
  [[nodiscard]] VF_PLANNER index_t foremost(index_t first, index_t axis) const {
    index_t found = first;
    for (index_t c = first; c < layout_.channels(); ++c) {
      if (first_alike_[c] == first && distance(first, c, axis) > distance(first, found, axis)) found = c;
    }
    return found;
  }

 private:
  [[nodiscard]] bool share_stencil(index_t first, index_t second) const {
    bool alike = layout_.operands[first].source == layout_.operands[second].source;
    for (const folded_axis& a : axes_) alike = alike && usual_slope(a, first) == usual_slope(a, second);
    for (index_t k = 0; k < axes_.size(); ++k)
      alike = alike && 2 * magnitude(distance(first, second, k)) <= axes_[k].extent;
    return alike;
  }

  /// Takes the nearest number of steps along each axis out of the bytes between two reads, the longest steps first.
  [[nodiscard]] VF_PLANNER index_t distance(index_t from, index_t to, index_t axis) const {
    index<max_planned_rank> order = axes<max_planned_rank>();
    sort_few(order.data(), axes_.size(), [&](index_t k) { return -magnitude(usual_slope(axes_[k], from)); });
    index_t bytes = inside_[to].value - inside_[from].value;
    for (const index_t k : span_of(order.data(), axes_.size())) {
      const index_t slope = usual_slope(axes_[k], from);
      if (slope == 0) break;
      const index_t steps = floor_div(bytes + magnitude(slope) / 2, magnitude(slope));
      if (k == axis) return slope < 0 ? -steps : steps;
      bytes -= steps * magnitude(slope);
    }
    return 0;
  }

  const layout& layout_;
  axis_list axes_;
  list_of<line> inside_;          ///< each channel's offset at one index
  list_of<index_t> first_alike_;  ///< for each channel, the first of its stencil
};

/// A bit for each input that is the first to make a read of much memory, which is therefore unlikely to be in a cache.
VF_PLANNER inline std::uint64_t large_reads(const layout& l) {
  constexpr index_t least_share = 4;  // of the largest
  const index_t largest = l.operands[l.largest_input()].span.size();
  std::uint64_t found = 0;
  for (index_t c = l.outputs; c < lesser<index_t>(l.channels(), l.outputs + index_t{input_bits}); ++c) {
    const operand& own = l.operands[c];
    bool is_wanted = own.size > 0 && own.span.size() * least_share >= largest;
    for (index_t earlier = l.outputs; earlier < c; ++earlier) is_wanted &= l.operands[earlier].read != own.read;
    found |= std::uint64_t{is_wanted} << (c - l.outputs);
  }
  return found;
}

}  // namespace viewfuse::detail
