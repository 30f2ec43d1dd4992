// Estimates to choose tiles by. No result depends on them.
#pragma once

#include <viewfuse/detail/gpu/plan/tile_plan.hpp>
#include <viewfuse/detail/gpu/tuning.hpp>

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

  VF_PLANNER side_walk(const layout& l, axis_list side, index_t channel, bool straightened)
      : element_bytes_(l.operands[channel].size) {
    for (const folded_axis& a : side) {
      const index_t slope = usual_slope(a, channel);
      int bends = static_cast<int>(a.pieces.size()) - 1;
      if (straightened && bends > 0) {  // only a gap or a fill is left of them
        const interval offsets = reach({&a, 1}, channel);
        bends = offsets.high - offsets.low == magnitude(slope) * (a.extent - 1) ? 0 : 1;
      }
      strides_[count_++] = {magnitude(slope), a.extent, bends, slope < 0 && !straightened};
    }
    count_sectors(lesser<index_t>(size_of(side), warp_threads));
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
  input_walk(const layout& l, const split& axes, index_t channel)
      : columns_(l, axes.columns, channel, false),
        rows_(l, axes.rows, channel, l.folded.exact),
        element_bytes_(greater(l.operands[channel].size, 1)) {}

  /// Whether a warp reads it clearly better from consecutive rows than from consecutive columns.
  [[nodiscard]] bool prefers_rows() const {
    return rows_.moves() && tile_tuning{}.rows_margin * rows_.warp_sectors() < columns_.warp_sectors();
  }
  [[nodiscard]] const side_walk& best_side() const { return prefers_rows() ? rows_ : columns_; }

  /// The ranges of memory in which a tile reads it.
  struct ranges {
    double bytes;
    double used_bytes;
  };
  [[nodiscard]] VF_PLANNER ranges ranges_of(int columns, int rows) const {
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

/// Time beyond that of a copy, as a share of it. `rows_follow` says that whole rows follow one another in the
/// destination, and `scatters` that they are not the unbroken ranges that it has.
VF_PLANNER inline double estimate_cost(const tile_plan& t, const task_facts& facts, const input_walk& input,
                                       bool rows_follow, bool scatters, const tile_cost_weights& weight) {
  const auto read = input.ranges_of(t.owned, t.rows);
  const double waste = lesser<double>(read.bytes / read.used_bytes, sector_bytes);
  const double reading = weight.read_range / read.bytes + weight.unused_reads * waste;

  const auto row_length = static_cast<double>(t.column_axes.size);
  const double row_bytes = row_length * facts.result_bytes;
  double writing = scatters ? weight.scattered_writes : 0;
  if (!rows_follow || t.column_tiles > 1)
    writing += weight.written_range / lesser<double>(row_bytes, t.owned * facts.result_bytes);
  if (!t.rows_on_sectors) writing += (t.joins_rows ? weight.joined_seam : weight.split_seam) / row_bytes;
  if (t.dense_rows && row_bytes < sector_bytes) writing += weight.short_row / row_bytes;
  const bool sweeps_in_one_stream = rows_follow && t.column_tiles <= tile_tuning{}.most_sweeping_tiles;
  if (!t.lanes_on_rows && !sweeps_in_one_stream) writing += weight.row_streams;

  const side_walk& lanes = input.best_side();
  const int loads = facts.widest == 3 ? 3 : 1;  // for one element
  const double cell_work = t.by_octets ? weight.octet_cell + weight.broken_octet_load * loads * lanes.broken_octets()
                                       : weight.cell_load * loads + weight.warp_sector * lanes.warp_sectors();
  const double tile_work = cell_work * t.columns * t.rows + weight.table_entry * t.entries() +
                           (t.by_octets ? weight.octet_tile : weight.plain_tile);
  const double tile_bytes =
      row_length * facts.widest * static_cast<double>(t.row_axes.size) / static_cast<double>(t.tiles());
  return reading + writing + tile_work / tile_bytes + weight.tile_byte * tile_bytes;
}

}  // namespace viewfuse::detail
