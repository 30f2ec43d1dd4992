// Whether a thread can load several consecutive elements of every channel at once.
#pragma once

#include <viewfuse/detail/lower/layout.hpp>

namespace viewfuse::detail {

/// A bit for each input that does not move along an axis.
/// @pre there are at most 32
inline std::uint32_t still_inputs(const layout& l, const folded_axis& a) {
  std::uint32_t found = 0;
  for (index_t c = l.outputs; c < l.channels(); ++c) found |= std::uint32_t{usual_slope(a, c) == 0} << (c - l.outputs);
  return found;
}

class packet_check {
 public:
  /// `axes` are all of the layout's. A packet has so many elements, or none.
  packet_check(const layout& l, axis_list axes, index_t packet) : layout_(l), axes_(axes), packet_(packet) {}

  /// Whether along the first axis every channel is contiguous or still, in whole and aligned packets.
  [[nodiscard]] VF_PLANNER bool passes_from(index_t first_channel) const {
    if (packet_ == 0 || axes_[0].extent % packet_ != 0 || layout_.moves_indices(axes_[0])) return false;
    for (index_t c = first_channel; c < layout_.channels(); ++c) {
      const index_t size = layout_.operands[c].size;
      const index_t slope = usual_slope(axes_[0], c);
      const bool is_still = slope == 0 && c >= layout_.outputs;
      if (!is_still && slope != greater<index_t>(size, 1)) return false;
      const auto alignment = static_cast<index_t>(is_still || size == 0 ? 1 : natural_alignment(packet_ * size));
      if (layout_.operands[c].indirect_grain % alignment != 0) return false;
      if (!(layout_.folded.exact ? pieces_keep_packets(c, alignment) : formula_keeps_packets(c, alignment)))
        return false;
    }
    return true;
  }

 private:
  [[nodiscard]] bool pieces_keep_packets(index_t c, index_t alignment) const {
    const auto is_seen = [&](const piece& p) { return (p.filled & layout_.guards[c]) == 0; };
    index_t address = layout_.operands[c].address + layout_.folded.start[c];
    for (const folded_axis& a : axes_) {
      const bool is_first = &a == axes_.begin();
      const piece* first_seen = nullptr;
      for (const piece& p : a.pieces) {
        if (is_first && p.length % packet_ != 0) return false;
        if (!is_seen(p)) continue;
        if (first_seen == nullptr) first_seen = &p;
        const line& own = p.lines[c];
        if ((own.value - first_seen->lines[c].value) % alignment != 0) return false;
        if (p.length > 1 && (is_first ? own.slope != usual_slope(a, c) : own.slope % alignment != 0)) return false;
      }
      if (first_seen == nullptr) return true;
      address += first_seen->lines[c].value;
    }
    return address % alignment == 0;
  }

  [[nodiscard]] bool formula_keeps_packets(index_t c, index_t alignment) const {
    const formula& f = layout_.addresses.steps;
    const linear_sum& offset = layout_.addresses.offsets[c];
    for (const step& s : f.steps) {
      if ((s.depends & only_axis(axes_[0].id)) != 0) return false;
    }
    for (const summand& part : f.parts_of(offset)) {
      if (part.variable != axes_[0].id && part.factor % alignment != 0) return false;
    }
    return (layout_.operands[c].address + offset.constant) % alignment == 0;
  }

  const layout& layout_;
  axis_list axes_;
  index_t packet_;
};

}  // namespace viewfuse::detail
