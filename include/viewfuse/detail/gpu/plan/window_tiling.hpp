// Chooses the tiles of a reduction of windows.
#pragma once

#include <viewfuse/detail/gpu/plan/window_plan.hpp>

namespace viewfuse::detail {

template <class = on_demand>
class window_tiler {
 public:
  struct choice {
    window_tiles tiles;
    folded_axes axes;  ///< of the sides
  };

  /// The layout is that of storing the parent densely.
  VF_PLANNER static choice choose(const layout& l, span_of<const index_t> parent_shape, const window_request& request) {
    window_tiler search(request, l.operands[l.largest_input()].size);
    if (!search.find_sides(l, parent_shape)) return {};
    search.try_tiles({}, 0);
    return {search.best_, std::move(search.axes_)};
  }

 private:
  static constexpr window_tuning tuned_{};
  using per_side = index<window_sides>;

  window_tiler(const window_request& request, index_t source_bytes)
      : request_(request), source_bytes_(greater<index_t>(source_bytes, 1)) {}

  /// A tile has the axes that windows span, and the fastest of the rest.
  bool find_sides(const layout& l, span_of<const index_t> parent_shape) {
    if (std::ssize(l.folded.axes) != count_long(parent_shape) || l.dense_axes != std::ssize(l.folded.axes)) return false;
    index_t free_sides = window_sides;
    for (const windows_along& a : request_.axes) free_sides -= a.terms > 1 ? 1 : 0;
    if (free_sides < 0) return false;

    list_of<windows_along> outer;
    folded_axes outer_axes;
    const folded_axis* next = l.folded.axes.data();
    for (index_t k = parent_shape.size() - 1; k >= 0; --k) {
      if (parent_shape[k] == 1) continue;
      const bool is_in_tile = request_.axes[k].terms > 1 || free_sides-- > 0;
      if (next->extent != parent_shape[k] || (!is_in_tile && axes_.empty())) return false;
      if (is_in_tile) {
        add_side(request_.axes[k], *next++);
      } else {
        outer.push_back(request_.axes[k]);
        outer_axes.push_back(*next++);
      }
    }
    while (shape_.count < window_sides) add_side({}, unit_axis(l.channels()));
    for (std::size_t k = 0; k < outer.size(); ++k) add_side(outer[k], outer_axes[k]);
    return true;
  }

  static index_t count_long(span_of<const index_t> shape) {
    index_t count = 0;
    for (const index_t extent : shape) count += extent > 1 ? 1 : 0;
    return count;
  }

  void add_side(const windows_along& whole, const folded_axis& a) {
    window_side& side = shape_.sides[shape_.count++];
    side.whole = whole;
    side.tiles = divider(whole.count);
    side.grain = greater<index_t>(std::gcd(whole.step, whole.spacing), 1);
    // No tile with a longer one fits, so it need not be exact.
    const auto in_cells = [&](index_t distance) { return static_cast<int>(lesser<index_t>(distance / side.grain, max_shared_bytes)); };
    side.step = in_cells(whole.step);
    side.spacing = in_cells(whole.spacing);
    side.first_piece = static_cast<int>(count_pieces(axes_));
    axes_.push_back(a);
  }

  [[nodiscard]] index_t cells_under(index_t windows, int k) const {
    const window_side& side = shape_.sides[k];
    return (windows - 1) * side.step + lesser<index_t>(side.whole.terms - 1, max_shared_bytes) * side.spacing + 1;
  }

  /// Tries each size for side k, given those before it.
  VF_PLANNER void try_tiles(per_side windows, int k) {
    if (k == window_sides) return consider(windows);
    const windows_along& whole = shape_.sides[k].whole;
    const index_t unit = whole.terms > 1 ? windows_a_thread : 1;
    index_t bytes = request_.cell_bytes;
    for (int earlier = 0; earlier < k; ++earlier) bytes *= cells_under(windows[earlier], earlier);
    for (index_t most = unit; windows[k] < whole.count; most = round_up(most + most / 2 + 1, unit)) {
      const index_t even = round_up(ceil_div(whole.count, ceil_div(whole.count, most)), unit);
      if (std::exchange(windows[k], even) == even) continue;
      if (bytes * cells_under(even, k) > max_shared_bytes) return;
      try_tiles(windows, k + 1);
    }
  }

  VF_PLANNER void consider(const per_side& windows) {
    window_tiles t = shape_;
    t.blocks = 1;
    for (int k = 0; k < t.count; ++k) {
      window_side& side = t.sides[k];
      if (k < window_sides) {
        side.windows = divider(windows[k]);
        side.cells = divider(cells_under(windows[k], k));
        side.tiles = divider(ceil_div(side.whole.count, windows[k]));
        t.results *= static_cast<int>(windows[k]);
      }
      t.blocks *= side.tiles.divisor();
    }
    const double work = arrange_cells(t) + (request_.has_weights != 0 ? arrange_weights(t) : arrange_passes(t)) +
                        tuned_.result * in_rounds(t.results) + tuned_.thread * block_threads;
    if (t.shared_bytes > KNOB("WSH", max_shared_bytes) || t.blocks > INT32_MAX) return;

    // Blocks hide each other's waits, so a multiprocessor needs several.
    const auto blocks = static_cast<double>(t.blocks) / static_cast<double>(request_.multiprocessors);
    const double resident = lesser(lesser(tuned_.shared_bytes / t.shared_bytes, tuned_.most_blocks), blocks);
    const double cost = work * blocks * (1 + KNOB("WAIT", tuned_.waiting_blocks) / resident);
    if (best_.blocks != 0 && cost >= least_cost_) return;
    best_ = t;
    least_cost_ = cost;
  }

  /// Threads wait for the last of a block's.
  static double in_rounds(index_t items) {
    return static_cast<double>(round_up(items, warp_threads) + round_up(items, block_threads)) / 2;
  }

  // Each of these three fills in its part of the plan, and returns what that costs a block.

  double arrange_cells(window_tiles& t) const {
    index_t rows = 1;
    for (int k = 0; k < window_sides; ++k) rows *= t.sides[k].cells.divisor();
    index_t range = source_bytes_;
    for (int k = 0; k < window_sides && (k == 0 || t.sides[k - 1].tiles.divisor() == 1); ++k)
      range *= t.sides[k].cells.divisor();
    for (; t.column_sides < window_sides; ++t.column_sides) {
      const index_t cells = t.sides[t.column_sides].cells.divisor();
      if (t.columns >= warp_threads || rows / cells < request_.batch / 2) break;
      t.columns *= static_cast<int>(cells);
      rows /= cells;
    }
    t.rows = static_cast<int>(round_up(rows, request_.batch));
    const index_t turns = ceil_div(t.columns, block_threads);
    t.column_threads = divider(ceil_div(t.columns, turns));
    t.spare_start = static_cast<int>(round_up(t.rows * t.columns * request_.cell_bytes, chunk_bytes));
    t.shared_bytes = static_cast<int>(t.spare_start + t.rows * request_.row_bytes);

    const index_t row_groups = block_threads / t.column_threads.divisor();
    const index_t rounds = turns * ceil_div(t.rows / request_.batch, row_groups);
    const double loads = static_cast<double>(t.rows * t.columns + rounds * request_.batch * block_threads) / 2;
    const auto bytes = static_cast<double>(rows * t.columns * source_bytes_);
    return tuned_.cell * loads + tuned_.located * (in_rounds(t.rows) + static_cast<double>(turns * block_threads)) +
           tuned_.byte * bytes * (1 + tuned_.range_bytes / static_cast<double>(range));
  }

  /// The slowest side goes first, as lanes then read neighbouring cells while there are most.
  double arrange_passes(window_tiles& t) const {
    double cost = 0;
    index_t outer = 1;
    for (int k = window_sides - 1; k >= 0; outer *= t.sides[k--].windows.divisor()) {
      const window_side& side = t.sides[k];
      if (side.whole.terms == 1) continue;
      index_t inner = 1;
      for (int faster = 0; faster < k; ++faster) inner *= t.sides[faster].cells.divisor();
      const index_t groups = side.windows.divisor() / windows_a_thread;
      const index_t items = outer * groups * inner;
      make_room(t, t.pass_count % 2 == 0, items * windows_a_thread);
      t.passes[t.pass_count++] = {divider(inner), divider(groups), static_cast<int>(items),
                                  static_cast<int>(side.cells.divisor()), k};
      const bool shares = side.step == side.spacing && side.whole.terms >= windows_a_thread;
      const index_t loads = shares ? side.whole.terms + windows_a_thread : side.whole.terms * windows_a_thread;
      cost += in_rounds(items) * (tuned_.item + tuned_.term * static_cast<double>(loads));
    }
    return cost;
  }

  /// A thread's windows are neighbours along the side with most terms.
  double arrange_weights(window_tiles& t) const {
    int longest = 0;
    index_t terms = 1;
    for (int k = 0; k < window_sides; terms *= t.sides[k++].whole.terms) {
      if (t.sides[k].whole.terms >= t.sides[longest].whole.terms) longest = k;
    }
    const int items = t.results / windows_a_thread;
    t.passes[t.pass_count++] = {{}, divider(t.sides[longest].windows.divisor() / windows_a_thread), items, 0, longest};
    make_room(t, true, t.results);
    return in_rounds(items) * (tuned_.item + tuned_.term * static_cast<double>(terms * windows_a_thread));
  }

  /// Passes write to the two buffers by turns. Only a side of one window can leave more values than it was given.
  void make_room(window_tiles& t, bool is_spare, index_t values) const {
    const auto bytes = static_cast<int>(lesser<index_t>(round_up(values * request_.total_bytes, chunk_bytes), 2 * max_shared_bytes));
    const int spare_bytes = greater(t.shared_bytes - t.spare_start, is_spare ? bytes : 0);
    t.spare_start = greater(t.spare_start, is_spare ? 0 : bytes);
    t.shared_bytes = t.spare_start + spare_bytes;
  }

  const window_request& request_;
  index_t source_bytes_;
  window_tiles shape_;  ///< what all tiles have in common
  folded_axes axes_;
  window_tiles best_;
  double least_cost_ = 0;
};

template <std::size_t C>
VF_PLANNER window_plan plan_windows(const outline& o, const window_request& request) {
  const layout l = layout_maker::of(o, window_locator<C>::capacity - window_sides);
  if (l.obstacle != nullptr || !l.folded.exact) return {};
  const auto chosen = window_tiler<>::choose(l, o.shape(), request);
  if (chosen.tiles.blocks == 0) return {};
  return {chosen.tiles, mark_meanings(l), stored_locator(window_locator<C>(l.folded, chosen.axes, {}), true)};
}

}  // namespace viewfuse::detail
