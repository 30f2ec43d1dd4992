// Chooses the tiles of a reduction of windows.
#pragma once

#include <viewfuse/detail/gpu/plan/window_tile.hpp>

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
    window_tiler search(request, l.operands[l.largest_input()]);
    if (!search.find_sides(l, parent_shape) || !search.fits_in_ints_) return {};
    for (index_t c = l.outputs; c < l.channels(); ++c) {
      if (!interval{INT32_MIN, INT32_MAX}.holds(reach(axis_list(search.axes_).first(window_sides), c))) return {};
    }
    for (int k = 0; k < window_sides; ++k) {
      const window_side& side = search.common_.sides[k];
      search.common_.layered_side = k;
      if (side.all_windows > 1 && side.weight_step == 0) search.try_tiles({}, 0);  // layers share their weights
    }
    return {search.best_, std::move(search.axes_)};
  }

 private:
  static constexpr window_tuning tuned_{};
  using per_side = index<window_sides>;

  window_tiler(const window_request& request, const operand& source)
      : request_(request), source_bytes_(greater(source.size, 1)), most_bytes_(most_bytes_for(request, source)) {}

  static index_t most_bytes_for(const window_request& request, const operand& source) {
    const index_t usual = source.span.size() <= request.l2_bytes / 2 ? max_shared_bytes : tuned_.most_streaming_bytes;
    index_t wanted = tuned_.least_tile_area * request.cell_bytes;
    for (const windows_along& a : request.axes) wanted = saturating_mul(wanted, a.terms);
    return clamped(wanted, usual, request.most_block_bytes);
  }

  /// A tile has the axes that windows span, and the fastest of the rest. It must have the fastest of all.
  bool find_sides(const layout& l, span_of<const index_t> parent_shape) {
    index_t long_axes = 0;
    for (const index_t extent : parent_shape) long_axes += extent > 1 ? 1 : 0;
    index_t free_sides = window_sides;
    for (const windows_along& a : request_.axes) free_sides -= a.terms > 1 ? 1 : 0;
    if (std::ssize(l.folded.axes) != long_axes || l.dense_axes != long_axes || free_sides < 0) return false;

    list_of<index_t> outer;
    folded_axes outer_axes;
    const folded_axis* next = l.folded.axes.data();
    for (index_t k = parent_shape.size() - 1; k >= 0; --k) {
      if (parent_shape[k] == 1) continue;
      const bool is_in_tile = request_.axes[k].terms > 1 || free_sides-- > 0;
      if (next->extent != parent_shape[k] || (!is_in_tile && axes_.empty())) return false;
      if (is_in_tile) {
        add_side(request_.axes[k], *next++, k);
      } else {
        outer.push_back(k);
        outer_axes.push_back(*next++);
      }
    }
    while (common_.count < window_sides) add_side({}, unit_axis(l.channels()), 0);
    for (std::size_t k = 0; k < outer.size(); ++k) add_side(request_.axes[outer[k]], outer_axes[k], outer[k]);
    return true;
  }

  void add_side(const windows_along& whole, const folded_axis& a, index_t parent_axis) {
    for (const index_t number : {a.extent, whole.result_step, whole.weight_step, whole.weight_spacing})
      fits_in_ints_ &= magnitude(number) <= longest_int_axis;
    const index_t grain = greater<index_t>(std::gcd(whole.step, whole.spacing), 1);
    // A lone window still gets a group, whose spare ones must not make a pass leave more values than it was given.
    const index_t step = whole.count > 1 ? whole.step : grain;
    const index_t last = whole.first + (whole.count - 1) * step + (whole.terms - 1) * whole.spacing;
    if (common_.count < window_sides)
      geometry_[common_.count] = {whole.terms, step / grain, whole.spacing / grain, whole.weight_spacing};
    common_.sides[common_.count++] = {divider(whole.count),
                                      {},
                                      1,
                                      static_cast<int>(whole.count),
                                      0,
                                      1,
                                      static_cast<std::uint32_t>(whole.first),
                                      static_cast<std::uint32_t>(last),
                                      static_cast<std::uint32_t>(step),
                                      static_cast<std::uint32_t>(grain),
                                      static_cast<int>(count_pieces(axes_)),
                                      static_cast<int>(whole.result_step),
                                      static_cast<int>(whole.weight_step),
                                      static_cast<int>(parent_axis)};
    axes_.push_back(a);
  }

  /// Tries sizes for side k, given those before it.
  VF_PLANNER void try_tiles(per_side windows, int k) {
    if (k == window_sides) return consider(windows);
    const index_t count = ceil_div(common_.sides[k].all_windows, k == common_.layered_side ? request_.layers : 1);
    const index_t unit = geometry_[k].terms > 1 ? windows_a_thread : 1;
    index_t bytes = request_.cell_bytes;
    for (int earlier = 0; earlier < k; ++earlier) bytes *= geometry_[earlier].cells_under(windows[earlier]);
    for (index_t most = unit; windows[k] < count; most = round_up(most + most / 3 + 1, unit)) {
      const index_t even = round_up(ceil_div(count, ceil_div(count, most)), unit);
      if (std::exchange(windows[k], even) == even) continue;
      if (bytes * geometry_[k].cells_under(even) > most_bytes_) return;
      try_tiles(windows, k + 1);
    }
  }

  VF_PLANNER void consider(const per_side& windows) {
    const window_tile_maker<> tile(common_, geometry_, windows, request_, source_bytes_);
    if (tile.made.shared_bytes > most_bytes_ || tile.made.blocks > INT32_MAX) return;
    // Blocks hide each other's waits, so a multiprocessor needs several.
    const auto blocks = static_cast<double>(ceil_div(tile.made.blocks, request_.multiprocessors));
    const index_t fitting = request_.shared_bytes / (tile.made.shared_bytes + reserved_shared_bytes);
    const double resident = lesser(static_cast<double>(clamped(fitting, 1, tuned_.blocks)), blocks);
    const double cost = tile.cost * blocks * (1 + tuned_.waiting_blocks / resident);
    if (best_.blocks != 0 && cost >= least_cost_) return;
    best_ = tile.made;
    least_cost_ = cost;
  }

  const window_request& request_;
  index_t source_bytes_;
  index_t most_bytes_;   ///< of shared memory
  window_tiles common_;  ///< to tiles of all sizes
  index<window_sides, windows_in_cells> geometry_{};
  folded_axes axes_;
  bool fits_in_ints_ = true;
  window_tiles best_;
  double least_cost_ = 0;
};

template <std::size_t C>
VF_PLANNER window_plan plan_windows(const outline& o, const window_request& request) {
  const layout l = layout_maker::of(o, window_locator<C>::capacity - window_sides);
  if (l.obstacle != nullptr || !l.folded.exact) return {};
  const auto chosen = window_tiler<>::choose(l, o.shape(), request);
  if (chosen.tiles.blocks == 0) return {};
  return {chosen.tiles, task_bindings(l), stored_locator(window_locator<C>(l.folded, chosen.axes, {}), true)};
}

}  // namespace viewfuse::detail
