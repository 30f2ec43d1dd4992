// Chooses the GPU's tiles by estimating the memory traffic of a few candidates. Nothing is timed.
#pragma once

#include <optional>
#include <viewfuse/plan/tile_plan.hpp>

namespace viewfuse::detail {

struct tuning_t {
  int tile_bytes = 16384, stage = -1, halo = 1, band = 16, pass = 0, split = 0, columns = 0, rows = 0, kernel = 0,
      shared = 48 << 10, lanes = -1;
};
inline tuning_t tuning;

template <std::size_t C, std::size_t Inputs>
class tiler {
 public:
  tiler(layout<C>& l, const task_facts& facts, bool in_place)
      : layout_(l), facts_(facts), lead_(l.lead()), in_place_(in_place) {}

  /// Nothing if the axes cannot be split.
  std::optional<tile_plan<Inputs>> choose() {
    std::optional<tile_plan<Inputs>> best;
    double least = 0;
    for (int count = 1; count < layout_.axes.count; ++count) {
      if (!layout_.can_split(count)) continue;
      if (tuning.split && count != tuning.split) continue;
      const split axes = layout_.split_after(count, lead_);
      for (int columns = warp_threads; columns <= block_threads; columns *= 2) {
        if (tuning.columns && columns != tuning.columns) continue;
        const auto candidate = fit(axes, columns);
        if (!candidate) continue;
        const double estimate = cost(*candidate);
        if (best && estimate >= least) continue;
        best = candidate;
        least = estimate;
      }
    }
    if (best && best->lanes_on_rows) layout_.straighten_rows(best->axes, lead_);
    return best;
  }

 private:
  /// So many consecutive entries of a group lie in `pieces` ranges of memory, of `bytes` in all.
  struct spread {
    index_t pieces = 1;
    index_t bytes = 0;
  };

  /// Entries at most `gap` apart count as one range.
  [[nodiscard]] spread spread_of(const axis_group& group, int entries, std::size_t channel, index_t gap,
                                 bool monotone) const {
    spread total;
    index_t covered = 1;  // entries in one turn of the faster axes
    index_t travel = 0;   // from the first of those to the last
    for (const axis& a : group) {
      const index_t extent = a.extent.divisor();
      const index_t slope = monotone ? magnitude(layout_.slope(a, channel)) : layout_.slope(a, channel);
      const index_t steps = ceil_div(entries - 1, covered);
      if (magnitude(slope - travel) > gap) {
        total.pieces += steps - (&a + 1 == group.end() ? 0 : steps / extent);
      } else {
        total.bytes += steps * greater<index_t>(magnitude(slope) - magnitude(travel), 0) +
                       (slope * travel < 0 ? 2 * magnitude(travel) : 0);
        if (!monotone && magnitude(slope) * extent > gap) total.pieces += ceil_div(steps * (a.pieces - 1), extent);
      }
      travel += slope * (extent - 1);
      covered *= extent;
      if (covered >= 16 * index_t{entries}) break;  // few tiles cross the slower axes, and those may load directly
    }
    total.pieces = lesser<index_t>(total.pieces, entries);
    return total;
  }

  /// Whether a warp reads a channel better from consecutive rows than from consecutive columns.
  [[nodiscard]] bool prefers_rows(const split& axes, std::size_t channel) const {
    const auto traffic = [&](const axis_group& group) {
      const auto entries = static_cast<int>(lesser<index_t>(group.size, warp_threads));
      const spread s = spread_of(group, entries, channel, operands(channel).size + sector_bytes, true);
      return (s.bytes + s.pieces * 2 * sector_bytes) * warp_threads / entries;
    };
    const auto moves = [&](const axis_group& group) { return layout_.slope(group.axes[0], channel) != 0; };
    return moves(axes.b) && axes.b.size > 4 && 3 * traffic(axes.b) < 2 * traffic(axes.a);
  }

  [[nodiscard]] staging stage(const tile_shape& t, std::size_t channel) const {
    const operand& in = operands(channel);
    const bool on_rows = prefers_rows(t.axes, channel);
    // Loads of less than a word cannot keep enough bytes in flight, and strided ones waste their sectors.
    bool wanted = in.size > 0 && (in.alignment < 4 || on_rows != t.lanes_on_rows);
    if (tuning.stage >= 0 && in.size > 0) wanted = tuning.stage;
    if (!wanted) return {};
    const axis_group& across = on_rows ? t.axes.b : t.axes.a;
    const axis_group& down = on_rows ? t.axes.a : t.axes.b;
    const int segment_entries = on_rows ? t.rows : t.columns;
    const int line_entries = on_rows ? t.columns : t.rows;

    // Narrow axes that interleave with the segments, such as colour channels, share their lines.
    staging s{.lines_are_columns = on_rows};
    const index_t step = magnitude(layout_.slope(across.axes[0], channel));
    index_t sharing = 1;
    for (const axis& a : down) {
      const index_t reach = s.line_gap + magnitude(layout_.slope(a, channel)) * (a.extent.divisor() - 1);
      if (reach >= step || reach > 8 * sector_bytes) break;
      s.line_gap = static_cast<int>(reach);
      sharing = lesser<index_t>(sharing * a.extent.divisor(), line_entries);
    }
    const index_t lines = ceil_div(line_entries, sharing) + (sharing > 1 && s.line_gap > 0 ? 1 : 0);
    s.segment_gap = s.line_gap + in.size + sector_bytes;

    const bool monotone = on_rows && t.lanes_on_rows && channel == lead_ && layout_.folded.exact;
    const spread segments = spread_of(across, segment_entries, channel, s.segment_gap, monotone);
    const index_t chunks =
        ceil_div(segments.bytes + segments.pieces * (s.line_gap + in.size), chunk_bytes) + 2 * segments.pieces - 1;
    const index_t bytes = lines * (chunks | 1) * chunk_bytes;
    const bool dense_enough = bytes <= 8 * index_t{t.columns} * t.rows * in.size;
    s.capacity = chunks <= block_threads && dense_enough ? static_cast<int>(bytes) : 0;
    return s;
  }

  /// The tallest tile of this width within the budgets.
  [[nodiscard]] std::optional<tile_plan<Inputs>> fit(const split& axes, int columns) const {
    tile_plan<Inputs> t;
    t.axes = axes;
    t.lanes_on_rows = tuning.lanes >= 0 ? tuning.lanes : prefers_rows(axes, lead_);
    t.dense_rows = axes.a.count <= layout_.dense_axes;
    t.rows_on_sectors = t.dense_rows && rows_start_on_sectors(axes);
    if (columns > warp_threads && columns / 2 >= axes.a.size) return {};
    if (columns * facts_.result_bytes > (block_threads - 4) * chunk_bytes) return {};

    if (greater(axes.a.size, axes.b.size) > INT32_MAX - block_threads) return {};

    // A sector that two tiles write in part costs a read of memory, so tiles own whole sectors, and need a halo.
    const bool skewed = tuning.halo && t.dense_rows && !t.rows_on_sectors && axes.a.size > columns && !in_place_;
    const int halo = skewed ? sector_bytes / std::gcd(sector_bytes, facts_.result_bytes) : 0;
    if (2 * halo > columns) return {};
    t.columns = columns;
    t.owned = columns - halo;
    t.column_tiles = divider(ceil_div(axes.a.size - halo, t.owned));
    const index_t sectors = ceil_div(lesser<index_t>(columns, axes.a.size) * facts_.result_bytes, sector_bytes) +
                            !(skewed || t.rows_on_sectors);
    t.row_chunks = divider(sectors * (sector_bytes / chunk_bytes));

    const int fewest_rows = facts_.batch;
    t.rows = block_threads;
    while (t.rows > fewest_rows && (t.rows / 2 >= axes.b.size || t.rows * columns * facts_.widest > tuning.tile_bytes))
      t.rows /= 2;
    for (; t.rows >= fewest_rows; t.rows /= 2) {
      t.row_tiles = ceil_div(axes.b.size, t.rows);
      lay_out_shared_memory(t);
      if (t.shared_bytes <= tuning.shared) return t.tiles() <= INT32_MAX ? std::optional(t) : std::nullopt;
    }
    return {};
  }

  void lay_out_shared_memory(tile_plan<Inputs>& t) const {
    int used = 0;
    const auto reserve = [&](index_t bytes) {
      return std::exchange(used, used + static_cast<int>(round_up(bytes, chunk_bytes)));
    };
    const index_t entries = round_up(t.entries(), 4);
    reserve(entries * index_t{C * sizeof(index_t)});
    t.masks = reserve(entries * index_t{sizeof(fill_mask)});
    bool staged = false;
    for (std::size_t k = 0; k != Inputs; ++k) {
      t.stages[k] = stage(t, C - Inputs + k);
      t.stages[k].buffer = reserve(t.stages[k].capacity);
      staged |= t.stages[k].capacity > 0;
    }
    t.staged_tables = reserve(staged ? entries * index_t{Inputs * sizeof(int)} : 0);

    // An odd pitch keeps lanes on different rows in different banks.
    const auto unit = static_cast<int>(natural_alignment(facts_.word * facts_.result_bytes));
    t.result_pitch = (t.columns * facts_.result_bytes / unit | 1) * unit;
    t.results = reserve(greater<index_t>(t.rows * t.result_pitch + chunk_bytes, staged ? sizeof(staging_scratch) : 0));
    t.shared_bytes = used;
  }

  [[nodiscard]] bool rows_start_on_sectors(const split& axes) const {
    const auto& f = layout_.folded;
    index_t first = operands(0).address + f.locator.start[0];
    for (const axis& a : axes.a) first += f.locator.pieces[a.first_piece].offset[0];
    return std::gcd(first, f.granularity(axes.b, 0)) % sector_bytes == 0;
  }

  /// The length in bytes of the ranges in which a tile reads the lead input.
  [[nodiscard]] double source_run(const tile_shape& t) const {
    struct covered_axis {
      index_t step;
      double taken;
      bool whole;
    };
    index<max_planned_rank, covered_axis> all{};
    int count = 0;
    const auto cover = [&](const axis_group& group, double entries) {
      for (const axis& a : group) {
        const auto extent = static_cast<double>(a.extent.divisor());
        all[count++] = {magnitude(layout_.slope(a, lead_)), greater(lesser(entries, extent), 1.0), entries >= extent};
        entries /= extent;
      }
    };
    cover(t.axes.a, t.owned);
    cover(t.axes.b, t.rows);
    sort_few(all.data(), count, [](const covered_axis& a) { return a.step; });
    double run = greater(operands(lead_).size, 1);
    for (const covered_axis& a : std::span(all.data(), count)) {
      if (a.step == 0) continue;
      if (static_cast<double>(a.step) > run + sector_bytes) break;
      run += static_cast<double>(a.step) * (a.taken - 1);
      if (!a.whole) break;
    }
    return run;
  }

  /// Time relative to a copy, roughly.
  [[nodiscard]] double cost(const tile_shape& t) const {
    const double row_bytes = static_cast<double>(t.axes.a.size) * facts_.result_bytes;
    const double written_run = lesser<double>(row_bytes, t.owned * facts_.result_bytes);
    const double ragged_ends = t.rows_on_sectors ? 0 : 64 / row_bytes;
    const double elements = static_cast<double>(layout_.axes.size) / static_cast<double>(t.tiles());
    const double element_work = 0.25 * t.columns * t.rows + 10.0 * t.entries();
    const double scattered = t.dense_rows || layout_.dense_axes == 0 ? 0 : 0.2;
    return 24 / source_run(t) + 16 / written_run + ragged_ends + scattered +
           0.4 * element_work / (elements * facts_.widest);
  }

  [[nodiscard]] const operand& operands(std::size_t channel) const { return layout_.operands[channel]; }

  layout<C>& layout_;
  task_facts facts_;
  std::size_t lead_;
  bool in_place_;
};

}  // namespace viewfuse::detail
