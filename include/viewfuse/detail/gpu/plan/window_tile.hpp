// Works out what a block does with a tile of windows of a given size, and what that costs.
#pragma once

#include <viewfuse/detail/gpu/plan/window_plan.hpp>

namespace viewfuse::detail {

/// The windows along a side, in cells.
struct windows_in_cells {
  index_t terms = 1;
  index_t step = 0;
  index_t spacing = 0;
  index_t weight_spacing = 0;

  [[nodiscard]] index_t cells_under(index_t windows) const { return (windows - 1) * step + (terms - 1) * spacing + 1; }
  /// Whether the windows of a group have terms in common, and are one term apart.
  [[nodiscard]] bool share_terms() const { return step == spacing && terms >= windows_a_thread; }
};

template <class = on_demand>
class window_tile_maker {
 public:
  window_tiles made;
  double cost = tuned_.thread * block_threads;  ///< of a block, in instructions

  /// `common` is what tiles of all sizes have. The cells must fit in shared memory.
  VF_PLANNER window_tile_maker(const window_tiles& common, const index<window_sides, windows_in_cells>& geometry,
                               const index<window_sides>& windows, const window_request& request, index_t source_bytes)
      : made(common), geometry_(geometry), request_(request) {
    for (int k = 0; k < window_sides; ++k) {
      window_side& side = made.sides[k];
      box_[k] = geometry[k].cells_under(windows[k]);
      side.windows = static_cast<int>(windows[k]);
      side.cells = divider(box_[k]);
      side.layer_windows = k == made.layered_side ? side.windows : 0;
      side.block_windows = side.windows + static_cast<int>(request.layers - 1) * side.layer_windows;
      side.tiles = divider(ceil_div(side.all_windows, side.block_windows));
    }
    made.blocks = 1;
    for (int k = 0; k < made.count; ++k) made.blocks *= made.sides[k].tiles.divisor();
    arrange_cells(source_bytes);
    request.has_weights != 0 ? arrange_weights() : arrange_passes();
  }

 private:
  static constexpr window_tuning tuned_{};

  /// Threads wait for the last of a block's.
  static double in_rounds(index_t items) {
    return static_cast<double>(round_up(items, warp_threads) + round_up(items, block_threads)) / 2;
  }

  /// Of the box as it now is, from one value to the next along side k.
  [[nodiscard]] index_t stride_of(int k) const { return k == 0 ? 1 : box_[k - 1] * stride_of(k - 1); }

  [[nodiscard]] window_line line_along(int k) const {
    const windows_in_cells& own = geometry_[k];
    return {static_cast<int>(own.terms), static_cast<int>(own.step * stride_of(k)),
            static_cast<int>(own.spacing * stride_of(k)), static_cast<int>(own.weight_spacing)};
  }

  void arrange_cells(index_t source_bytes) {
    index_t rows = size_of(box_) * request_.layers;
    for (; made.column_sides < made.layered_side; ++made.column_sides) {
      const index_t cells = box_[made.column_sides];
      if (made.columns >= warp_threads || rows / cells < request_.batch / 2) break;
      made.columns *= static_cast<int>(cells);
      rows /= cells;
    }
    const index_t turns = ceil_div(made.columns, block_threads);
    const index_t column_threads = ceil_div(made.columns, turns);
    made.rows = static_cast<int>(round_up(rows, request_.batch));
    made.column_threads = divider(column_threads);
    made.row_groups = static_cast<int>(block_threads / column_threads);
    const index_t cells = index_t{made.rows} * made.columns;
    made.rows_start = static_cast<int>(round_up(cells / request_.layers * request_.cell_bytes, chunk_bytes));
    made.shared_bytes = static_cast<int>(made.rows_start + made.rows * request_.row_bytes);

    int first_cut = 0;
    while (first_cut + 1 < window_sides && made.sides[first_cut].tiles.divisor() == 1) ++first_cut;
    const auto range = static_cast<double>(stride_of(first_cut + 1) * source_bytes);
    const index_t rounds = turns * ceil_div(made.rows / request_.batch, made.row_groups);
    cost += tuned_.cell * static_cast<double>(cells + rounds * request_.batch * block_threads) / 2;
    cost += tuned_.located * (in_rounds(made.rows) + static_cast<double>(turns * block_threads));
    cost += tuned_.byte * static_cast<double>(size_of(box_) * request_.layers * source_bytes) *
            (1 + tuned_.range_bytes / range);
  }

  /// Lanes must store neighbouring results. So the windows of a group can be neighbours only if lanes have faster sides
  /// to lie along, and else they are spread out.
  void arrange_passes() {
    int last = window_sides - 1;
    while (geometry_[last].terms == 1) --last;
    for (int k = 0; k < last; ++k) {
      if (geometry_[k].terms > 1) add_pass(k);
    }
    const bool spreads = stride_of(last) < tuned_.least_neighbours;
    if (spreads && geometry_[last].share_terms()) add_pass(last);
    const bool shares = geometry_[last].share_terms() && !spreads;
    arrange_last_pass(last, spreads);
    cost += in_rounds(made.last_pass.items) * (cost_of_last_item() + cost_of_terms(geometry_[last].terms, shares));
  }

  [[nodiscard]] double cost_of_terms(index_t terms, bool are_shared) const {
    const double term = tuned_.term + tuned_.layer_term * static_cast<double>(request_.layers);
    return term * static_cast<double>(are_shared ? terms + windows_a_thread : terms * windows_a_thread);
  }

  [[nodiscard]] double cost_of_last_item() const {
    return tuned_.last_item + tuned_.result * static_cast<double>(request_.layers * windows_a_thread);
  }

  /// No pass leaves more values than it was given.
  void add_pass(int k) {
    const index_t groups = made.sides[k].windows / windows_a_thread;
    const index_t items = size_of(box_) / box_[k] * groups;
    made.passes[made.pass_count++] = {divider(stride_of(k)), divider(groups), static_cast<int>(items),
                                      static_cast<int>(stride_of(k + 1)), line_along(k)};
    cost += in_rounds(items) * (tuned_.item + cost_of_terms(geometry_[k].terms, geometry_[k].share_terms()));
    box_[k] = made.sides[k].windows;
    geometry_[k] = {1, 1};
  }

  /// Groups lie along the slowest of the sides with most terms.
  void arrange_weights() {
    int longest = 0;
    index_t terms = 1;
    for (int k = 0; k < window_sides; terms *= geometry_[k++].terms) {
      if (geometry_[k].terms >= geometry_[longest].terms) longest = k;
    }
    arrange_last_pass(longest, stride_of(longest) < tuned_.least_neighbours);
    for (int k = 0, n = 0; k < window_sides; ++k) {
      if (k != longest) made.last_pass.others[n++] = line_along(k);
    }
    cost += in_rounds(made.last_pass.items) * (cost_of_last_item() + cost_of_terms(terms, false));
  }

  void arrange_last_pass(int along, bool spreads) {
    last_window_pass& pass = made.last_pass;
    pass.side = along;
    pass.items = 1;
    for (int k = 0; k < window_sides; ++k) {
      const int items = made.sides[k].windows / (k == along ? windows_a_thread : 1);
      const int windows = k == along && !spreads ? windows_a_thread : 1;
      pass.sides[k] = {divider(items), windows, windows * line_along(k).step};
      pass.items *= items;
      if (k == along && spreads) pass.windows_apart = items;
    }
    pass.line = line_along(along);
    pass.line.step *= pass.windows_apart;
    pass.layer_windows = made.sides[along].layer_windows;
    const window_side& layered = made.sides[made.layered_side];
    pass.layers_apart = index_t{layered.windows} * layered.result_step;
  }

  index<window_sides, windows_in_cells> geometry_;  ///< of what is left to reduce
  index<window_sides> box_{};                       ///< of the values that are left
  const window_request& request_;
};

}  // namespace viewfuse::detail
