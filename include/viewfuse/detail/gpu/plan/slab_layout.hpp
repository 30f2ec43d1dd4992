// Lays the slabs of a block of a given shape out in shared memory.
#pragma once

#include <viewfuse/detail/gpu/plan/slab_finder.hpp>
#include <viewfuse/detail/gpu/plan/walking.hpp>

namespace viewfuse::detail {

/// The first byte of a box's lines, such that block 0 loads aligned chunks.
inline index_t first_byte_of(const slab_box& box) {
  return box.bytes.low - floor_mod(box.origin + box.bytes.low, chunk_bytes);
}

inline index_t chunks_of(const slab_box& box) { return (box.bytes.high - first_byte_of(box)) / chunk_bytes + 1; }

struct slab_shape {
  block_roles roles;
  index_t moves = 0;
  index_t line_chunks = 0;
  index_t lines = 0;
  index_t extra_moves = 0;  ///< that stencils reach
  double cost = 0;          ///< of an element, in instructions

  [[nodiscard]] index_t move_chunks() const { return saturating_mul(line_chunks, lines); }

  [[nodiscard]] index_t blocks_along(axis_list axes, index_t k) const {
    return ceil_div(axes[k].extent, roles.near[k] * (k == roles.walked ? moves : 1));
  }

  /// Block 0 loads aligned chunks at first. This says whether all others do.
  [[nodiscard]] bool stays_aligned(const slab_box& box, axis_list axes) const {
    // A walk along the tiled axis loads a whole batch of tiles, even where the axis has only one.
    const bool has_tiles = roles.walked == roles.tiled || roles.near[roles.tiled] < axes[roles.tiled].extent;
    index_t strides = box.lines.stride | box.moves.stride | (has_tiles ? roles.near[roles.tiled] * box.slope : 0);
    for (index_t k = 0; k < axes.size(); ++k) {
      if (!roles.is_outer(k)) continue;
      for (const piece& p : axes[k].pieces) {
        const line& own = p.lines[box.channel];
        strides |= (own.value - axes[k].pieces[0].lines[box.channel].value) | (p.length > 1 ? own.slope : 0);
      }
    }
    return strides % chunk_bytes == 0;
  }
};

struct slab_choice {
  slab_plan plan;
  double cost = 0;  ///< of an element, in instructions
  // For the `slab_table`.
  fold folded;
  list_of<index_t> steps;
};

template <class = on_demand>
class slab_layout {
 public:
  slab_layout(const layout& l, axis_list axes, const slab_shape& shape) : layout_(l), axes_(axes), shape_(shape) {}

  [[nodiscard]] VF_PLANNER slab_choice lay_out() const {
    const block_roles& roles = shape_.roles;
    const slab_finder<> found(layout_, axes_, roles, slab_tuning{}.usual_moves);
    slab_choice made{{}, shape_.cost, layout_.folded, {}};
    slab_plan& plan = made.plan;
    plan.line_chunks = divider(shape_.line_chunks);
    plan.move_chunks = divider(shape_.move_chunks());
    plan.loading_moves = static_cast<int>(block_threads / plan.move_chunks.divisor());
    for (int m = 0; m <= slab_batch; ++m) plan.after_moves[m] = static_cast<int>(m * move_bytes());
    plan.shared_bytes = static_cast<int>((shape_.moves + shape_.extra_moves) * move_bytes());
    for (int n = 0, chunk = 0; const slab_box& box : found.boxes) {
      plan.slabs[n] = slab_for(box, found.lines_of(box), chunk);
      chunk = plan.slabs[n++].end_chunk;
      plan.is_aligned &= shape_.stays_aligned(box, axes_);
    }

    made.folded.axes = {};
    for (const index_t k : block_order()) {
      made.folded.axes.push_back(found.axes[k]);
      for (index_t c = 0; c < layout_.channels() && !roles.is_outer(k); ++c) {
        if (found.is_in_slabs(c)) place_in_shared(made.folded.axes.back(), k, c, found, plan);
      }
      add_axis(plan, k, count_pieces(made.folded.axes) - std::ssize(found.axes[k].pieces));
    }
    for (index_t c = 0; c < layout_.channels(); ++c) {
      if (found.is_in_slabs(c)) made.folded.start[c] = 0;
      made.steps.push_back(usual_slope(found.axes[roles.walked], c) * roles.near[roles.walked]);
    }
    return plan.blocks <= INT32_MAX ? made : slab_choice{};
  }

 private:
  [[nodiscard]] index_t line_bytes() const { return shape_.line_chunks * chunk_bytes; }
  [[nodiscard]] index_t move_bytes() const { return line_bytes() * shape_.lines; }

  /// Blocks that differ only along a short outer axis often read the same memory, so they come soon after each other.
  [[nodiscard]] list_of<index_t> block_order() const {
    list_of<index_t> order;
    for (index_t k = 0; k < axes_.size(); ++k) order.push_back(k);
    sort_few(order.data(), axes_.size(), [&](index_t k) { return k + axes_.size() * tier_of(k); });
    return order;
  }

  /// The axes of a line come first, then short outer ones, and then the rest.
  [[nodiscard]] index_t tier_of(index_t k) const {
    const block_roles& roles = shape_.roles;
    if (k == roles.tiled || roles.is_whole(k)) return 0;
    return roles.is_outer(k) && axes_[k].extent <= slab_tuning{}.short_axis ? 1 : 2;
  }

  void add_axis(slab_plan& plan, index_t k, index_t first_piece) const {
    const block_roles& roles = shape_.roles;
    walk_plan& walk = plan.walk;
    const int number = walk.count++;
    const index_t near = roles.near[k];
    const index_t far = shape_.blocks_along(axes_, k);
    walk.axes[number] = {divider(near),
                         divider(far),
                         1,
                         k == roles.walked ? near * shape_.moves : near,
                         axes_[k].extent,
                         static_cast<std::uint8_t>(axes_[k].id),
                         static_cast<std::uint8_t>(first_piece)};
    walk.threads = greater(walk.threads, 1) * static_cast<int>(near);
    plan.blocks = greater<index_t>(plan.blocks, 1) * far;
    if (k == roles.tiled) plan.tiled_axis = number;
    if (k == roles.lines) plan.lines_axis = number;
    if (roles.is_outer(k)) plan.outer_axes |= 1U << number;
    if (k != roles.walked) return;
    walk.walked = number;
    walk.move = static_cast<int>(near);
    walk.moves = static_cast<int>(shape_.moves);
  }

  /// Adds to `offset` where coordinate 0 of the result lies.
  static slab_extent extent_for(const slab_reach& reach, index_t count, index_t& offset) {
    constexpr index_t endless = index_t{1} << 30;
    const index_t period = reach.wraps ? reach.coordinates.length() : endless;
    const index_t first = reach.wraps ? reach.coordinates.low : reach.drift.low;
    offset += first * reach.stride;
    return {static_cast<int>(count), static_cast<int>(floor_mod(reach.drift.low - first, period)),
            static_cast<std::uint32_t>(reach.stride), divider(period)};
  }

  [[nodiscard]] VF_PLANNER slab slab_for(const slab_box& box, index_t lines, int first_chunk) const {
    const block_roles& roles = shape_.roles;
    const index_t address = layout_.operands[box.channel].address;
    const index_t tile = roles.near[roles.tiled];
    const index_t block = tile * (roles.walked == roles.tiled ? shape_.moves : 1);
    const index_t base = box.span.begin - floor_mod(box.span.begin, chunk_bytes);
    index_t offset = box.origin + first_byte_of(box) - base;
    for (index_t k = 0; k < axes_.size(); ++k)
      offset -= roles.is_outer(k) ? axes_[k].pieces[0].lines[box.channel].value : 0;
    slab_reach moves = box.moves;
    if (roles.walked == roles.tiled) moves.stride = tile * box.slope;
    const slab_extent along_lines = extent_for(box.lines, lines, offset);
    const slab_extent along_moves = extent_for(moves, shape_.moves + moves.drift.length() - 1, offset);
    const auto from_base = [&](index_t begin, index_t end) {
      return offset_range{static_cast<std::uint32_t>(begin - base),
                          static_cast<std::uint32_t>(greater<index_t>(end - begin, 0))};
    };
    const index_t last_whole = box.span.end - floor_mod(box.span.end, chunk_bytes) - chunk_bytes;
    return {first_chunk,
            first_chunk + static_cast<int>(chunks_of(box)),
            static_cast<int>(box.channel),
            box.guards,
            static_cast<int>(box.positions.low / block),
            static_cast<int>(box.positions.high / block),
            base - address,
            static_cast<std::uint32_t>(offset),
            static_cast<std::uint32_t>(roles.walked == roles.tiled ? 0 : tile * box.slope),
            along_lines,
            along_moves,
            from_base(box.span.begin, box.span.end),
            from_base(base == box.span.begin ? base : base + chunk_bytes, last_whole + 1)};
  }

  /// Gives a channel the lines in shared memory along axis k, which is not outer.
  VF_PLANNER void place_in_shared(folded_axis& a, index_t k, index_t c, const slab_finder<>& found,
                                  const slab_plan& plan) const {
    const block_roles& roles = shape_.roles;
    if (roles.is_whole(k)) return;
    index_t begin = 0;
    for (std::size_t n = 0; n < a.pieces.size(); begin += a.pieces[n++].length) {
      line own{};  // by near digits
      if (k == roles.lines) {
        own = {found.drifts[k][c][n] * line_bytes(), line_bytes()};
      } else if (k != roles.tiled) {
        own = {found.drifts[k][c][n] * move_bytes(), 0};
      } else if (const slab_entry& entry = found.entries[c * a.pieces.size() + n]; entry.box != no_axis) {
        const slab_box& box = found.boxes[entry.box];
        own = {plan.slabs[entry.box].first_chunk * chunk_bytes + entry.byte - first_byte_of(box) +
                   (entry.line - box.lines.drift.low) * line_bytes() +
                   (entry.move - box.moves.drift.low) * move_bytes(),
               box.slope};
      }
      a.pieces[n].lines[c] = {own.after(begin), own.slope};
    }
  }

  const layout& layout_;
  axis_list axes_;
  slab_shape shape_;
};

}  // namespace viewfuse::detail
