// Estimates to choose tiles by. No result depends on them.
#pragma once

#include <viewfuse/detail/gpu/plan/tile_plan.hpp>

namespace viewfuse::detail {

/// How one channel moves through memory along one side of a tile.
class side_walk {
 public:
  struct stride {
    index_t slope;
    index_t extent;
    int bends;
    bool falls;
  };

  template <std::size_t C>
  side_walk(const layout<C>& l, const axis_group& side, std::size_t channel, bool straightened)
      : element_bytes_(l.operands[channel].size) {
    for (const axis& a : side) {
      const index_t slope = l.slope(a, channel);
      int bends = a.pieces - 1;
      if (straightened && bends > 0) {  // only a gap or a fill is left of them
        const byte_range reach = l.folded.reach(a, channel);
        bends = reach.end - reach.begin == magnitude(slope) * (a.extent.divisor() - 1) ? 0 : 1;
      }
      strides_[count_++] = {magnitude(slope), a.extent.divisor(), bends, slope < 0 && !straightened};
    }
    count_sectors(lesser<index_t>(side.size, warp_threads));
  }

  [[nodiscard]] span_of<const stride> strides() const { return {strides_.data(), count_}; }
  [[nodiscard]] bool moves() const { return strides_[0].slope != 0; }

  /// The sectors that one load touches when a warp's lanes lie along this side.
  [[nodiscard]] double warp_sectors() const { return warp_sectors_; }

  /// The share of its octets that are not contiguous.
  [[nodiscard]] double broken_octets() const {
    const stride& inner = strides_[0];
    if (inner.slope != element_bytes_) return 1;
    const bool continues = strides_[1].slope == inner.slope * inner.extent && strides_[1].falls == inner.falls;
    const bool seamless = count_ == 1 || inner.extent % octet == 0 || (continues && inner.bends == 0);
    return lesser(1.0, (octet - 1.0) * (inner.bends + (seamless ? 0 : 1)) / static_cast<double>(inner.extent));
  }

 private:
  void count_sectors(index_t lanes) {
    const index_t range_cost = element_bytes_ + sector_bytes;  // its last element, and its ragged ends
    index_t bytes = range_cost;
    index_t steps = lanes - 1;  // that an axis takes
    index_t travel = 0;         // over one turn of the faster axes
    for (const stride& s : strides()) {
      const index_t turns = steps / s.extent;
      const bool jumps = magnitude(s.slope - travel) > range_cost;
      bytes += jumps ? (steps - turns) * range_cost : steps * greater<index_t>(s.slope - travel, 0);
      travel += s.slope * (s.extent - 1);
      if (s.extent >= 16 * steps) break;  // few warps cross the slower axes
      steps = ceil_div(steps, s.extent);
    }
    warp_sectors_ = static_cast<double>(bytes) / static_cast<double>(lanes) * warp_threads / sector_bytes;
  }

  index<max_planned_rank, stride> strides_{};
  index_t count_ = 0;
  int element_bytes_;
  double warp_sectors_ = 0;
};

/// One input, seen from both sides of a split.
class input_walk {
 public:
  template <std::size_t C>
  input_walk(const layout<C>& l, const split& axes, std::size_t channel)
      : columns_(l, axes.a, channel, false),
        rows_(l, axes.b, channel, l.folded.exact),
        element_bytes_(greater(l.operands[channel].size, 1)) {}

  /// Whether a warp reads it `margin` times better from consecutive rows than from consecutive columns.
  [[nodiscard]] bool prefers_rows(double margin = 1.25) const {
    return rows_.moves() && margin * rows_.warp_sectors() < columns_.warp_sectors();
  }
  [[nodiscard]] const side_walk& best_side() const { return prefers_rows() ? rows_ : columns_; }

  /// The ranges of memory in which a tile reads it.
  struct ranges {
    double bytes;
    double used_bytes;
  };
  [[nodiscard]] ranges ranges_of(int columns, int rows) const {
    struct covered_axis {
      double step;
      double taken;
      bool whole;
    };
    index<max_planned_rank, covered_axis> all{};
    int count = 0;
    const auto cover = [&](const side_walk& side, double entries) {
      for (const auto& s : side.strides()) {
        if (entries <= 1) break;
        const auto extent = static_cast<double>(s.extent);
        if (s.slope != 0) all[count++] = {static_cast<double>(s.slope), lesser(entries, extent), entries >= extent};
        entries /= extent;
      }
    };
    cover(columns_, columns);
    cover(rows_, rows);
    sort_few(all.data(), count, [](const covered_axis& a) { return a.step; });
    ranges found{element_bytes_, element_bytes_};
    for (const covered_axis& a : span_of(all.data(), count)) {
      if (a.step > found.bytes + sector_bytes) break;
      found = {found.bytes + a.step * (a.taken - 1), found.used_bytes * a.taken};
      if (!a.whole) break;
    }
    return found;
  }

 private:
  side_walk columns_;
  side_walk rows_;
  double element_bytes_;
};

/// Time beyond that of a copy, as a share of it. The weights are fitted to timings of random chains on an H100.
/// `rows_follow` says that whole rows follow one another in the destination.
inline double estimate_cost(const tile_shape& t, const task_facts& facts, int inputs, const input_walk& lead,
                            bool rows_follow) {
  const double row_bytes = static_cast<double>(t.axes.a.size) * facts.result_bytes;
  const double written_run = lesser<double>(row_bytes, t.owned * facts.result_bytes);
  const auto read = lead.ranges_of(t.owned, t.rows);
  const double reading = 23 / read.bytes + 0.2 * lesser<double>(read.bytes / read.used_bytes, sector_bytes);
  const double seams = t.joins_rows ? 8 / row_bytes : t.rows_on_sectors ? 0 : 44 / row_bytes;
  // Without transposing, tiles can sweep memory in one stream, which it serves faster than a stream a row.
  const double streams = t.lanes_on_rows || (rows_follow && t.column_tiles <= 256) ? 0 : 0.1;
  const double writing = (rows_follow && t.column_tiles == 1 ? 0 : 5 / written_run) + seams + streams;

  const side_walk& lanes = lead.best_side();
  const int loads = facts.widest == 3 ? 3 : inputs;  // for one element
  const double each_cell =
      t.by_octets ? 0.11 + 2.2 * loads * lanes.broken_octets() : 0.6 * loads + 0.04 * lanes.warp_sectors();
  const double each_tile =
      each_cell * t.columns * t.rows + 22.0 * (inputs + 1) * t.entries() + (t.by_octets ? 16'400 : 12'000);
  const double tile_bytes = row_bytes / facts.result_bytes * facts.widest * static_cast<double>(t.axes.b.size) /
                            static_cast<double>(t.tiles());
  // Smaller tiles keep the addresses in flight closer together, which memory serves faster.
  return reading + writing + each_tile / tile_bytes + tile_bytes / 220'000;
}

}  // namespace viewfuse::detail
