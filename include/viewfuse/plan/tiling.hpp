// Chooses the GPU's tiles by estimating the cost of a few candidates. Nothing is timed.
#pragma once

#include <optional>
#include <viewfuse/plan/tile_cost.hpp>

namespace viewfuse::detail {

struct tuning_t { int kernel = 0, pick = -1, seen = 0, band = 256; };
inline tuning_t tuning;

template <std::size_t C, std::size_t Inputs>
class tiler {
 public:
  tiler(layout<C>& l, const task_facts& facts, bool in_place) : layout_(l), facts_(facts), lead_(l.lead()), in_place_(in_place) {}

  /// Nothing if the axes cannot be split.
  std::optional<tile_plan<Inputs>> choose() {
    for (int count = 1; count < layout_.axes.count; ++count) {
      if (layout_.can_split(count)) try_split(layout_.split_after(count, lead_));
    }
    if (!best_) return {};
    tile_plan<Inputs>& t = *best_;
    layout_.straighten_rows(t.axes, lead_);
    // Without a halo, a row that starts off a sector reaches into one more.
    const index_t sectors = ceil_div(lesser<index_t>(t.columns, t.axes.a.size) * facts_.result_bytes, sector_bytes);
    t.row_chunks = divider((sectors + (t.owned == t.columns && !t.rows_on_sectors)) * (sector_bytes / chunk_bytes));
    t.band = divider(ceil_div(t.column_tiles, ceil_div(t.column_tiles, tuning.band)));
    t.last_band = divider(greater<index_t>(t.column_tiles % t.band.divisor(), 1));
    t.band_tiles = divider(t.band.divisor() * t.row_tiles);
    return best_;
  }

 private:
  static constexpr int max_shared_bytes = 48 << 10;  ///< what every GPU gives a block unasked
  static constexpr int max_tile_bytes = 16 << 10;

  void try_split(const split& axes) {
    if (greater(axes.a.size, axes.b.size) > INT32_MAX - block_threads) return;
    const input_walk lead(layout_, axes, lead_, true);
    tile_plan<Inputs> t;
    t.axes = axes;
    t.lanes_on_rows = lead.prefers_rows();
    t.dense_rows = axes.a.count <= layout_.dense_axes;
    t.rows_on_sectors = t.dense_rows && std::gcd(layout_.destination_start(axes.a), layout_.folded.granularity(axes.b, 0)) % sector_bytes == 0;

    for (t.columns = warp_threads; t.columns <= block_threads; t.columns *= 2) {
      if (t.columns > warp_threads && t.columns / 2 >= axes.a.size) break;
      if (t.columns * facts_.result_bytes > (block_threads - 4) * chunk_bytes) break;  // a thread for each chunk of a row
      // A sector that two tiles write in part costs a read of memory, so tiles own whole sectors, and need a halo.
      const bool skewed = t.dense_rows && !t.rows_on_sectors && axes.a.size > t.columns && !in_place_;
      const int halo = skewed ? sector_bytes / std::gcd(sector_bytes, facts_.result_bytes) : 0;
      if (2 * halo > t.columns) continue;
      t.owned = t.columns - halo;
      t.column_tiles = static_cast<int>(ceil_div(axes.a.size - halo, t.owned));
      try_heights(t, lead);
    }
  }

  /// The two tallest tiles that fit, with and without staging narrow inputs.
  void try_heights(tile_plan<Inputs>& t, const input_walk& lead) {
    const auto tallest = lesser<index_t>(lesser<index_t>(block_threads, 2 * t.axes.b.size - 1), max_tile_bytes / (t.columns * facts_.widest));
    for (const bool stage_narrow : {false, true}) {
      if (stage_narrow && !facts_.has_narrow_input) break;
      t.rows = greater(static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(tallest))), facts_.batch);
      for (int tried = 0; tried < 2 && t.rows >= facts_.batch; t.rows /= 2) {
        t.row_tiles = static_cast<int>(ceil_div(t.axes.b.size, t.rows));
        const int staged_bytes = lay_out_shared_memory(t, lead, stage_narrow);
        if (t.shared_bytes > max_shared_bytes || t.tiles() > INT32_MAX) continue;
        ++tried;
        double cost = estimate_cost(t, facts_, lead, staged_bytes) + (t.dense_rows || layout_.dense_axes == 0 ? 0 : 0.2);
        if (tuning.pick >= 0) cost = tuning.seen++ == tuning.pick ? (picked = last_features, 0) : 9;
        if (best_ && cost >= least_cost_) continue;
        best_ = t;
        least_cost_ = cost;
      }
    }
  }

  /// Returns the bytes of the staging buffers.
  int lay_out_shared_memory(tile_plan<Inputs>& t, const input_walk& lead, bool stage_narrow) const {
    int used = 0;
    const auto reserve = [&](index_t bytes) { return std::exchange(used, used + static_cast<int>(round_up(bytes, chunk_bytes))); };
    const index_t entries = round_up(t.entries(), 4);
    reserve(entries * index_t{C * sizeof(index_t)});
    t.masks = reserve(entries * index_t{sizeof(fill_mask)});

    int staged_bytes = 0;
    for (std::size_t k = 0; k != Inputs; ++k) {
      const std::size_t channel = C - Inputs + k;
      const operand& in = layout_.operands[channel];
      const input_walk walk = channel == lead_ ? lead : input_walk(layout_, t.axes, channel, false);
      const bool against_lanes = walk.warp_sectors(t.lanes_on_rows) > 2 * walk.warp_sectors(walk.prefers_rows());
      const bool wanted = in.size > 0 && (against_lanes || (stage_narrow && in.alignment == 1));
      t.stages[k] = wanted ? walk.staged(t.columns, t.rows) : staging{};
      t.stages[k].buffer = reserve(t.stages[k].capacity);
      staged_bytes += t.stages[k].capacity;
    }
    t.staged_tables = reserve(staged_bytes > 0 ? entries * index_t{Inputs * sizeof(int)} : 0);

    // An odd pitch keeps lanes on different rows in different banks.
    const auto unit = static_cast<int>(natural_alignment(std::size_t{1} * facts_.word * facts_.result_bytes));
    t.result_pitch = (t.columns * facts_.result_bytes / unit | 1) * unit;
    t.results = reserve(greater<index_t>(t.rows * t.result_pitch + chunk_bytes, staged_bytes > 0 ? sizeof(staging_scratch) : 0));
    t.shared_bytes = used;
    return staged_bytes;
  }

  layout<C>& layout_;
  task_facts facts_;
  std::size_t lead_;
  bool in_place_;
  std::optional<tile_plan<Inputs>> best_;
  double least_cost_ = 0;
};

}  // namespace viewfuse::detail
