// The order in which to walk a job's axes, and their split for a tiled walk. The GPU and the CPU both plan from this.
#pragma once

#include <viewfuse/detail/lower/fold.hpp>

namespace viewfuse::detail {

/// A tile's columns run over A and its rows over B; every channel is then `a[column] + b[row]`.
struct split {
  axis_group a;  ///< the destination's fastest axes
  axis_group b;  ///< the rest, in the order of the lead input
};

template <std::size_t C>
class layout {
 public:
  fold<C> folded;
  index<C, operand> operands;
  std::size_t outputs;
  /// Every axis, the destination's fastest first. Where the fold is exact, the destination only rises along each.
  axis_group axes;
  /// Over so many of the first axes the destination is one unbroken range of memory.
  int dense_axes = 0;

  template <class Job>
  layout(const Job& job, const index<C, operand>& listed, axis_set boundary = 0)
      : folded(job, boundary), operands(listed), outputs(Job::outputs::size) {
    arrange(is_ref<decltype(job.destination)>);
  }

  /// No element is written: the destination's fills hide them all.
  [[nodiscard]] bool empty() const { return axes.size == 0; }

  [[nodiscard]] index_t slope(const axis& a, std::size_t channel) const { return folded.slope(a, channel); }

  /// Whether a channel's neighbours along an axis are neighbours in memory, or the same element.
  [[nodiscard]] bool is_contiguous(const axis& a, std::size_t channel) const {
    return operands[channel].size == 0 || magnitude(slope(a, channel)) <= operands[channel].size;
  }

  /// The input that suffers most from a walk in the destination's order; the destination if there is no input.
  [[nodiscard]] std::size_t lead() const {
    std::size_t worst = 0;
    index_t widest_step = -1;
    for (std::size_t c = outputs; c < C; ++c) {
      index_t step = 0;
      for (const axis& a : axes) step = step != 0 ? step : magnitude(slope(a, c));
      if (operands[c].size == 0 || step <= widest_step) continue;
      worst = c;
      widest_step = step;
    }
    return worst;
  }

  /// Whether inputs read the same memory many times over, so that locating them costs more than moving it.
  [[nodiscard]] bool is_stencil() const {
    int rereads = 0;
    for (std::size_t c = outputs; c < C; ++c) {
      bool seen = false;
      for (std::size_t earlier = outputs; earlier < c; ++earlier)
        seen |= operands[earlier].span.meets(operands[c].span);
      rereads += seen ? 1 : 0;
    }
    return rereads >= 2;
  }

  /// The address of the destination at position 0 of a group.
  [[nodiscard]] index_t destination_start(const axis_group& group) const {
    index_t start = operands[0].address + folded.locator.start[0];
    for (const axis& a : group) start += folded.locator.pieces[a.first_piece].offset[0];
    return start;
  }

  /// Makes two axes of one that holds nearly all the elements, as in a list of points, so that tiles have two sides.
  /// Some elements may then be done twice, which a job in place must not allow.
  void unflatten_lone_axis() {
    constexpr index_t row = 4096;
    axis_group cut;
    for (int k = 0; k < axes.count; ++k) {
      const axis& a = axes.axes[k];
      const bool lone = a.extent.divisor() >= 16 * row && axes.size / a.extent.divisor() < 16;
      if (!lone || !folded.can_cut(a)) {
        cut.add(a);
        continue;
      }
      for (const axis& part : folded.cut(a, row)) cut.add(part);
      dense_axes = lesser(dense_axes, k + 1);
    }
    axes = cut;
  }

  /// Whether the first `count` axes can be A: none of them is tied to the rest.
  [[nodiscard]] bool can_split(int count) const {
    axis_set inside = 0;
    axis_set tied = 0;
    for (const axis& a : span_of(axes.begin(), count)) {
      inside |= axis_set{1} << a.id;
      tied |= folded.tied_to(a);
    }
    return count < axes.count && (folded.exact || (tied & ~inside) == 0);
  }

  [[nodiscard]] split split_after(int count, std::size_t channel) const {
    auto order = axes.axes;
    sort_few(order.data() + count, axes.count - count, [&](const axis& a) { return magnitude(slope(a, channel)); });
    split s;
    for (int k = 0; k < axes.count; ++k) (k < count ? s.a : s.b).add(order[k]);
    return s;
  }

  /// Makes a channel rise along B. This renumbers pieces, so it is the last step of a tiled plan.
  void straighten_rows(split& s, std::size_t channel) {
    for (int k = 0; folded.exact && k < s.b.count; ++k) folded.straighten(s.b.axes[k], channel);
  }

  /// All axes with seamless neighbours joined. This renumbers pieces, so it is the last step of a plan of runs.
  [[nodiscard]] axis_group join_axes() { return folded.exact ? folded.merged(axes, operands) : axes; }

 private:
  void arrange(bool destination_is_leaf) {
    const fill_mask unwritten = outputs == 1 ? operands[0].guards : 0;
    for (std::size_t c = outputs; folded.exact && c < C; ++c) folded.rest_if_hidden(c, operands[c].guards);
    auto order = folded.axes.axes;
    for (int k = 0; folded.exact && k < folded.axes.count; ++k) folded.straighten(order[k], 0, unwritten);
    sort_few(order.data(), folded.axes.count, [&](const axis& a) { return magnitude(slope(a, 0)); });
    for (int k = 0; k < folded.axes.count; ++k) axes.add(order[k]);
    if ((folded.locator.always_filled & unwritten) != 0) axes.size = 0;
    if (empty() || outputs != 1 || !(folded.exact || destination_is_leaf)) return;
    index_t step = operands[0].size;
    for (; dense_axes < axes.count && folded.advances_by(axes.axes[dense_axes], 0, step); ++dense_axes) {
      step *= axes.axes[dense_axes].extent.divisor();
    }
  }
};

}  // namespace viewfuse::detail
