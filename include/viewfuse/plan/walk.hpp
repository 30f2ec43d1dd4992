// How one channel moves through memory as a side of a tile is walked. These are estimates to plan by: no result
// depends on them.
#pragma once

#include <viewfuse/plan/tile_plan.hpp>

namespace viewfuse::detail {

class side_walk {
 public:
  struct stride {
    index_t slope;
    index_t extent;
    int pieces;
  };

  /// Consecutive entries lie in so many ranges of memory, of so many bytes in all, their last elements aside.
  struct spread {
    index_t ranges = 1;
    index_t bytes = 0;
  };

  /// `straightened` says that the channel will have been made to rise along each axis.
  template <std::size_t C>
  side_walk(const layout<C>& l, const axis_group& side, std::size_t channel, bool straightened) : size_(side.size) {
    for (const axis& a : side) {
      const index_t slope = l.slope(a, channel);
      strides_[count_++] = {straightened ? magnitude(slope) : slope, a.extent.divisor(), straightened ? 1 : a.pieces};
    }
  }

  [[nodiscard]] std::span<const stride> strides() const { return {strides_.data(), count_}; }
  [[nodiscard]] index_t step() const { return magnitude(strides_[0].slope); }

  /// Entries at most `gap` apart count as one range.
  [[nodiscard]] spread spread_of(int entries, index_t gap) const {
    spread total;
    index_t steps = entries - 1;  // that this axis takes
    index_t covered = 1;          // entries in one turn of the faster axes
    index_t travel = 0;           // from the first of those to the last
    for (const stride& s : strides()) {
      const index_t turns = &s == &strides().back() ? 0 : steps / s.extent;
      if (magnitude(s.slope - travel) > gap) {
        total.ranges += steps - turns;
      } else {
        const index_t backtrack = (s.slope < 0) != (travel < 0) ? 2 * magnitude(travel) : 0;
        total.bytes += steps * greater<index_t>(magnitude(s.slope) - magnitude(travel), 0) + backtrack;
        if (s.pieces > 1 && magnitude(s.slope) * s.extent > gap) total.ranges += ceil_div(steps * (s.pieces - 1), s.extent);
      }
      travel += s.slope * (s.extent - 1);
      covered *= s.extent;
      if (covered >= 16 * index_t{entries}) break;  // few tiles cross the slower axes
      steps = ceil_div(entries - 1, covered);
    }
    total.ranges = lesser<index_t>(total.ranges, entries);
    return total;
  }

  /// The sectors that one load touches when a warp's lanes lie along this side.
  [[nodiscard]] double warp_sectors(int element_bytes) const {
    const auto lanes = static_cast<int>(lesser<index_t>(size_, warp_threads));
    const spread s = spread_of(lanes, element_bytes + sector_bytes);
    return static_cast<double>(s.bytes + s.ranges * (element_bytes + sector_bytes)) * warp_threads / (lanes * sector_bytes);
  }

 private:
  index<max_planned_rank, stride> strides_;
  std::size_t count_ = 0;
  index_t size_;
};

/// One input, seen from both sides of a split.
class input_walk {
 public:
  template <std::size_t C>
  input_walk(const layout<C>& l, const split& axes, std::size_t channel, bool is_lead)
      : columns_(l, axes.a, channel, false),
        rows_(l, axes.b, channel, is_lead && l.folded.exact),
        size_(l.operands[channel].size),
        column_sectors_(columns_.warp_sectors(size_)),
        row_sectors_(rows_.warp_sectors(size_)) {}

  /// Whether a warp reads it better from consecutive rows than from consecutive columns.
  [[nodiscard]] bool prefers_rows() const { return rows_.step() != 0 && 1.25 * row_sectors_ < column_sectors_; }
  [[nodiscard]] double warp_sectors(bool on_rows) const { return on_rows ? row_sectors_ : column_sectors_; }

  /// The length in bytes of the ranges in which a tile reads it.
  [[nodiscard]] double run_bytes(int columns, int rows) const {
    struct covered_axis {
      double step;
      double taken;
      bool whole;
    };
    index<max_planned_rank, covered_axis> all;
    int count = 0;
    const auto cover = [&](const side_walk& side, double entries) {
      for (const auto& s : side.strides()) {
        const auto extent = static_cast<double>(s.extent);
        if (s.slope != 0 && entries > 1) all[count++] = {static_cast<double>(magnitude(s.slope)), lesser(entries, extent), entries >= extent};
        entries /= extent;
      }
    };
    cover(columns_, columns);
    cover(rows_, rows);
    sort_few(all.data(), count, [](const covered_axis& a) { return a.step; });
    double run = greater(size_, 1);
    for (const covered_axis& a : std::span(all.data(), count)) {
      if (a.step > run + sector_bytes) break;
      run += a.step * (a.taken - 1);
      if (!a.whole) break;
    }
    return run;
  }

  /// Room for staging it, with no capacity if it is too scattered to be worth that.
  [[nodiscard]] staging staged(int columns, int rows) const {
    staging s{.lines_are_columns = prefers_rows()};
    const side_walk& across = s.lines_are_columns ? rows_ : columns_;
    const int line_entries = s.lines_are_columns ? columns : rows;

    // Narrow axes that interleave with the segments, such as colour channels, share their lines.
    index_t sharing = 1;
    for (const auto& down : (s.lines_are_columns ? columns_ : rows_).strides()) {
      const index_t reach = s.line_gap + magnitude(down.slope) * (down.extent - 1);
      if (reach >= across.step() || reach > 8 * index_t{sector_bytes}) break;
      s.line_gap = static_cast<int>(reach);
      sharing = lesser<index_t>(sharing * down.extent, line_entries);
    }
    const index_t lines = s.line_gap == 0 ? line_entries : ceil_div(line_entries, sharing) + 1;

    s.segment_gap = s.line_gap + size_ + sector_bytes;
    const auto segments = across.spread_of(columns + rows - line_entries, s.segment_gap);
    const index_t chunks = ceil_div(segments.bytes + segments.ranges * (s.line_gap + size_), chunk_bytes) + 2 * segments.ranges - 1;
    const index_t bytes = lines * (chunks | 1) * chunk_bytes;
    if (chunks <= block_threads && bytes <= 8 * index_t{columns} * rows * size_) s.capacity = static_cast<int>(bytes);
    return s;
  }

 private:
  side_walk columns_;
  side_walk rows_;
  int size_;
  double column_sectors_;
  double row_sectors_;
};

}  // namespace viewfuse::detail
