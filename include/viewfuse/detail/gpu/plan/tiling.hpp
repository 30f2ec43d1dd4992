// Chooses the GPU's tiles by estimating the cost of a few candidates. Nothing is timed.
#pragma once

#include <viewfuse/detail/gpu/plan/tile_cost.hpp>

namespace viewfuse::detail {

struct tile_choice {
  split axes;  ///< no columns if the job cannot be tiled
  tile_plan tiles;
  double cost = 0;
  // With the tile's shape, all that its cost follows from.
  bool rows_follow = false;
  bool scatters = false;
};

class tiler {
 public:
  /// The layout must have one output and one input, and room for two more pieces.
  VF_PLANNER static tile_choice choose(const layout& l, const task_facts& facts, bool in_place, const gpu_traits& gpu) {
    assert(l.outputs == 1 && l.channels() == 2);
    tiler search(l, facts, in_place, gpu);
    for (index_t count = 1; count < std::ssize(search.axes_); ++count) {
      if (can_split(search.axes_, count, l.folded.exact)) search.try_split(split_after(search.axes_, count, input));
    }
    if (!search.best_.axes.columns.empty()) search.complete(search.best_);
    return std::move(search.best_);
  }

 private:
  static constexpr index_t input = 1;
  static constexpr tile_tuning tuned_{};

  tiler(const layout& l, const task_facts& facts, bool in_place, const gpu_traits& gpu)
      : layout_(l),
        facts_(facts),
        gpu_(gpu),
        dense_axes_(l.dense_axes),
        margin_(in_place ? 0 : static_cast<int>(ceil_div(sector_bytes, facts.result_bytes))) {
    for (const folded_axis& a : l.folded.axes) {
      if (!in_place && is_lone(a)) {  // the last two rows overlap, which a job in place must not allow
        cut_axis parts = cut(a, tuned_.cut_row);
        axes_.push_back(std::move(parts.within_row));
        dense_axes_ = lesser(dense_axes_, std::ssize(axes_));
        axes_.push_back(std::move(parts.rows));
      } else {
        axes_.push_back(a);
      }
    }
  }

  /// Whether an axis holds nearly all the elements, as in a list of points, and can be cut to give tiles two sides.
  [[nodiscard]] bool is_lone(const folded_axis& a) const {
    const bool can_cut = layout_.folded.exact && a.pieces.size() == 1 &&
                         layout_.folded.axes.size() < max_planned_rank &&
                         count_pieces(layout_.folded.axes) + 2 <= folder::max_pieces;
    const bool is_long = a.extent >= tuned_.least_cut_rows * tuned_.cut_row;
    return can_cut && is_long && layout_.size() / a.extent < tuned_.lone_axis_ratio;
  }

  VF_PLANNER void try_split(const split& axes) {
    tile_plan t;
    t.column_axes.size = size_of(axis_list(axes.columns));
    t.row_axes.size = size_of(axis_list(axes.rows));
    const index_t row_length = t.column_axes.size;
    if (greater(row_length, t.row_axes.size) > INT32_MAX - block_threads) return;
    const input_walk walk(layout_, axes, input);
    t.lanes_on_rows = walk.prefers_rows();
    t.dense_rows = std::ssize(axes.columns) <= dense_axes_;
    const index_t row_starts = layout_.destination_start(axes.columns) | granularity(axes.rows, 0);
    t.rows_on_sectors = t.dense_rows && row_starts % sector_bytes == 0;

    const index_t row_bytes = row_length * facts_.result_bytes;
    const bool rows_follow = t.dense_rows && magnitude(usual_slope(axes.rows[0], 0)) == row_bytes;
    const bool is_ragged = t.dense_rows && !t.rows_on_sectors;
    constexpr int widest_row_bytes = (block_threads - 4) * chunk_bytes;  // a thread for each chunk, and for its ends
    for (t.columns = warp_threads; t.columns <= block_threads; t.columns *= 2) {
      if (t.columns > warp_threads && t.columns / 2 >= row_length) break;
      if (t.columns * facts_.result_bytes > widest_row_bytes) break;
      // A sector that two tiles write in part costs a read of memory, so tiles own whole sectors, and need a margin.
      const bool has_whole_rows = row_length <= t.columns;
      const int margin = is_ragged && !has_whole_rows ? margin_ : 0;
      if (2 * margin > t.columns) continue;
      t.owned = t.columns - margin;
      t.column_tiles = static_cast<int>(ceil_div(row_length - margin, t.owned));
      t.joins_rows = is_ragged && has_whole_rows && rows_follow && row_bytes >= sector_bytes;
      try_heights(axes, t, walk, rows_follow);
    }
  }

  /// The two tallest tiles that fit, with and without octets.
  VF_PLANNER void try_heights(const split& axes, tile_plan t, const input_walk& walk, bool rows_follow) {
    const index_t tallest = lesser<index_t>(lesser<index_t>(block_threads, 2 * t.row_axes.size - 1),
                                            tuned_.max_bytes / (t.columns * facts_.widest));
    const int room = lesser(max_shared_bytes, gpu_.shared_bytes / 4);  // a multiprocessor should hold four blocks
    const bool scatters = !t.dense_rows && dense_axes_ > 0;
    for (const bool by_octets : {false, true}) {
      if (by_octets && (!facts_.moves_narrow || walk.best_side().broken_octets() >= tuned_.most_broken_octets)) break;
      t.by_octets = by_octets;
      const int fewest = greater(facts_.batch, by_octets ? octet : 1);
      t.rows = greater(static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(tallest))), fewest);
      for (int tried = 0; tried < 2 && t.rows >= fewest; t.rows /= 2) {
        t.row_tiles = static_cast<int>(ceil_div(t.row_axes.size, t.rows));
        t.shared = shared_memory_for(t);
        if (t.shared.bytes > room || t.tiles() > INT32_MAX) continue;
        ++tried;
        const double cost = estimate_cost(t, facts_, walk, rows_follow, scatters, gpu_.tile_weights);
        if (best_.axes.columns.empty() || cost < best_.cost) keep(axes, t, cost, rows_follow, scatters);
      }
    }
  }

  VF_PLANNER void keep(const split& axes, const tile_plan& t, double cost, bool rows_follow, bool scatters) {
    if (best_.axes.columns.size() != axes.columns.size()) best_.axes = axes;
    best_.tiles = t;
    best_.cost = cost;
    best_.rows_follow = rows_follow;
    best_.scatters = scatters;
  }

  [[nodiscard]] tile_memory shared_memory_for(const tile_plan& t) const {
    tile_memory m;
    const auto reserve = [&](int bytes) {
      return std::exchange(m.bytes, m.bytes + static_cast<int>(round_up(bytes, chunk_bytes)));
    };
    const auto entries = static_cast<int>(round_up(t.entries(), 4));
    m.table_pitch = entries * int{sizeof(index_t)};
    reserve(2 * m.table_pitch);
    m.masks = reserve(entries * int{sizeof(fill_mask)});
    m.kinds = reserve(t.by_octets ? block_threads / warp_threads * int{sizeof(entry_kinds)} : 0);

    const index_t joined_row = t.joins_rows ? t.column_axes.size * facts_.result_bytes + sector_bytes + 3 : 0;
    const index_t row_bytes = greater(index_t{t.columns} * facts_.result_bytes, joined_row);
    const auto unit = static_cast<int>(natural_alignment(std::size_t{1} * facts_.word * facts_.result_bytes));
    m.result_pitch = static_cast<int>(ceil_div(row_bytes, unit) | 1) * unit;  // odd, so that rows differ in their banks
    // Lanes that are an octet of rows apart would share four banks.
    m.octet_skew = t.by_octets && t.lanes_on_rows ? warp_threads / (t.rows / octet) % octet * 4 : 0;
    // Unaligned reads overshoot by a word.
    m.results = reserve(t.rows * m.result_pitch + t.rows / octet * m.octet_skew + chunk_bytes);
    return m;
  }

  /// Works out what the choice among candidates did not need.
  VF_PLANNER void complete(tile_choice& chosen) const {
    tile_plan& t = chosen.tiles;
    if (layout_.folded.exact) {
      for (folded_axis& a : chosen.axes.rows) a = straightened(std::move(a), input);
    }
    t.column_axes = axis_group(chosen.axes.columns);
    t.row_axes = axis_group(chosen.axes.rows, count_pieces(chosen.axes.columns));

    const index_t row_bytes = lesser<index_t>(t.columns, t.column_axes.size) * facts_.result_bytes;
    const bool reaches_into_next_sector = t.owned == t.columns && !t.rows_on_sectors;
    const index_t sectors = ceil_div(row_bytes, sector_bytes) + (reaches_into_next_sector ? 1 : 0);
    t.row_chunks = divider(sectors * (sector_bytes / chunk_bytes));
    t.rows_at_once = static_cast<int>(block_threads / t.row_chunks.divisor());

    const index_t bands = ceil_div(t.column_tiles, widest_band(chosen));
    t.band = divider(ceil_div(t.column_tiles, bands));
    t.last_band = divider(greater<index_t>(t.column_tiles % t.band.divisor(), 1));
    t.band_tiles = divider(t.band.divisor() * t.row_tiles);
  }

  /// Tiles that read short ranges should soon be followed by those that read on from there, while the page is open.
  [[nodiscard]] index_t widest_band(const tile_choice& chosen) const {
    const tile_plan& t = chosen.tiles;
    const index_t tiles_in_l2 = greater(gpu_.l2_bytes / tuned_.l2_bytes_a_tile, 1);
    if (!t.lanes_on_rows) return tuned_.streaming_bands * tiles_in_l2;
    const double read_bytes = input_walk(layout_, chosen.axes, input).ranges_of(t.owned, t.rows).bytes;
    const auto range = static_cast<index_t>(lesser(read_bytes, tuned_.open_range_bytes));
    return lesser(greater(range * range / tuned_.range_squared_a_tile, tuned_.narrowest_band), tiles_in_l2);
  }

  const layout& layout_;
  task_facts facts_;
  gpu_traits gpu_;
  folded_axes axes_;  ///< the layout's, with a lone one cut in two
  index_t dense_axes_;
  int margin_;  ///< none in place, where another tile may already have overwritten it
  tile_choice best_;
};

}  // namespace viewfuse::detail
