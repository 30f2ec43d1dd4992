// Chooses the GPU's tiles by estimating the cost of a few candidates. Nothing is timed.
#pragma once

#include <optional>
#include <viewfuse/detail/gpu/plan/tile_cost.hpp>

namespace viewfuse::detail {

template <std::size_t C, std::size_t Inputs>
class tiler {
 public:
  tiler(layout<C>& l, const task_facts& facts, bool in_place, const gpu_traits& gpu)
      : layout_(l),
        facts_(facts),
        lead_(l.lead()),
        halo_(in_place ? 0 : static_cast<int>(ceil_div(sector_bytes, facts.result_bytes))),
        max_tile_bytes_(l.is_stencil() ? 32 << 10 : 24 << 10),
        max_shared_bytes_(lesser(max_shared_bytes, gpu.shared_bytes / 4)),
        l2_band_(greater(gpu.l2_bytes / l2_bytes_a_tile, 1)) {}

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
    t.rows_at_once = static_cast<int>(block_threads / t.row_chunks.divisor());
    t.band = divider(ceil_div(t.column_tiles, ceil_div(t.column_tiles, widest_band(t))));
    t.last_band = divider(greater<index_t>(t.column_tiles % t.band.divisor(), 1));
    t.band_tiles = divider(t.band.divisor() * t.row_tiles);
    return best_;
  }

 private:
  static constexpr int l2_bytes_a_tile = 200 << 10;  ///< of a band; several bands are under way at once

  /// Tiles that read short ranges should soon be followed by those that read on from there, while the page is open.
  [[nodiscard]] index_t widest_band(const tile_shape& t) const {
    if (Inputs > 1) return l2_band_;
    if (!t.lanes_on_rows) return 8 * index_t{l2_band_};
    const auto range =
        static_cast<index_t>(lesser(input_walk(layout_, t.axes, lead_).ranges_of(t.owned, t.rows).bytes, 1024.0));
    return lesser<index_t>(greater<index_t>(range * range / 128, 16), l2_band_);
  }

  void try_split(const split& axes) {
    if (greater(axes.a.size, axes.b.size) > INT32_MAX - block_threads) return;
    const input_walk lead(layout_, axes, lead_);
    tile_plan<Inputs> t;
    t.axes = axes;
    t.lanes_on_rows = Inputs == 1 && lead.prefers_rows();
    t.dense_rows = axes.a.count <= layout_.dense_axes;
    t.rows_on_sectors =
        t.dense_rows && (layout_.destination_start(axes.a) | layout_.folded.granularity(axes.b, 0)) % sector_bytes == 0;
    // Several inputs have their lanes on the columns, so whole aligned words need no rearranging.
    const int word_bytes = facts_.word * facts_.result_bytes;
    t.stores_directly =
        Inputs > 1 && t.rows_on_sectors && chunk_bytes % word_bytes == 0 && axes.a.size % facts_.word == 0;
    index<Inputs, bool> staged{};
    for (std::size_t k = 0; Inputs > 1 && k != Inputs; ++k) {
      const std::size_t channel = C - Inputs + k;
      staged[k] = layout_.operands[channel].size > 0 && input_walk(layout_, axes, channel).prefers_rows(2);
    }

    const index_t row_bytes = axes.a.size * facts_.result_bytes;
    const bool rows_follow = t.dense_rows && magnitude(layout_.slope(axes.b.axes[0], 0)) == row_bytes;
    for (t.columns = warp_threads; t.columns <= block_threads; t.columns *= 2) {
      if (t.columns > warp_threads && t.columns / 2 >= axes.a.size) break;
      if (t.columns * facts_.result_bytes > (block_threads - 4) * chunk_bytes)
        break;  // a thread for each chunk of a row
      // A sector that two tiles write in part costs a read of memory, so tiles own whole sectors, and need a halo.
      const bool ragged = t.dense_rows && !t.rows_on_sectors;
      const bool whole_rows = axes.a.size <= t.columns;
      const int halo = ragged && !whole_rows ? halo_ : 0;
      if (2 * halo > t.columns) continue;
      t.owned = t.columns - halo;
      t.column_tiles = static_cast<int>(ceil_div(axes.a.size - halo, t.owned));
      t.joins_rows = ragged && whole_rows && rows_follow && row_bytes >= sector_bytes;
      try_heights(t, lead, staged, rows_follow);
    }
  }

  /// The two tallest tiles that fit, with and without octets.
  void try_heights(tile_plan<Inputs>& t, const input_walk& lead, const index<Inputs, bool>& staged, bool rows_follow) {
    const index_t tallest = lesser<index_t>(lesser<index_t>(block_threads, 2 * t.axes.b.size - 1),
                                            max_tile_bytes_ / (t.columns * facts_.widest));
    const double scattered_writes = t.dense_rows || layout_.dense_axes == 0 ? 0 : 0.8;
    for (const bool by_octets : {false, true}) {
      if (by_octets && (!facts_.moves_narrow || lead.best_side().broken_octets() >= 0.75)) break;
      t.by_octets = by_octets;
      const int fewest = greater(facts_.batch, by_octets ? octet : 1);
      t.rows = greater(static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(tallest))), fewest);
      for (int tried = 0; tried < 2 && t.rows >= fewest; t.rows /= 2) {
        t.row_tiles = static_cast<int>(ceil_div(t.axes.b.size, t.rows));
        lay_out_shared_memory(t, staged);
        if (t.shared_bytes > max_shared_bytes_ || t.tiles() > INT32_MAX) continue;
        ++tried;
        const double cost = estimate_cost(t, facts_, Inputs, lead, rows_follow) + scattered_writes;
        if (best_ && cost >= least_cost_) continue;
        best_ = t;
        least_cost_ = cost;
      }
    }
  }

  void lay_out_shared_memory(tile_plan<Inputs>& t, const index<Inputs, bool>& staged) const {
    int used = 0;
    const auto reserve = [&](int bytes) {
      return std::exchange(used, used + static_cast<int>(round_up(bytes, chunk_bytes)));
    };
    // An odd pitch keeps lanes on different rows in different banks.
    const auto odd_pitch = [](index_t bytes, int unit) { return static_cast<int>(ceil_div(bytes, unit) | 1) * unit; };
    const auto entries = static_cast<int>(round_up(t.entries(), 4));
    t.table_pitch = entries * int{sizeof(index_t)};
    reserve(t.table_pitch * int{C});
    t.masks = reserve(entries * int{sizeof(fill_mask)});
    t.kinds = reserve(t.by_octets ? block_threads / warp_threads * int{sizeof(entry_kinds)} : 0);
    for (std::size_t k = 0; k != Inputs; ++k) {
      const int pitch =
          staged[k] ? odd_pitch(index_t{t.columns} * layout_.operands[C - Inputs + k].size, chunk_bytes) : 0;
      t.stages[k] = {reserve(t.rows * pitch), pitch};
    }
    const index_t halo_end = t.joins_rows ? t.axes.a.size * facts_.result_bytes + sector_bytes + 3 : 0;
    t.result_pitch = odd_pitch(greater(index_t{t.columns} * facts_.result_bytes, halo_end),
                               static_cast<int>(natural_alignment(std::size_t{1} * facts_.word * facts_.result_bytes)));
    // Lanes that are an octet of rows apart would share four banks.
    t.octet_skew = t.by_octets && t.lanes_on_rows ? warp_threads / (t.rows / octet) % octet * 4 : 0;
    // Unaligned reads overshoot by a word.
    t.results = reserve(t.stores_directly ? 0 : t.rows * t.result_pitch + t.rows / octet * t.octet_skew + chunk_bytes);
    t.shared_bytes = used;
  }

  layout<C>& layout_;
  task_facts facts_;
  std::size_t lead_;
  int halo_;  ///< none in place, where another tile may already have overwritten it
  int max_tile_bytes_;
  int max_shared_bytes_;  ///< a block gets 48 KB unasked, and a multiprocessor should hold four
  int l2_band_;
  std::optional<tile_plan<Inputs>> best_;
  double least_cost_ = 0;
};

}  // namespace viewfuse::detail
