// Chooses the shape of a block that walks through shared memory.
#pragma once

#include <viewfuse/detail/gpu/plan/slab_layout.hpp>

namespace viewfuse::detail {

template <class = on_demand>
class slab_shaper {
 public:
  /// `axes` are the layout's, merged.
  /// @pre they fit a `short_fold`, which has room for `most_pieces`
  VF_PLANNER static slab_choice choose(const layout& l, axis_list axes, int most_pieces, const gpu_traits& gpu) {
    slab_shaper search(l, axes, most_pieces, gpu);
    block_roles roles;
    index_t whole_threads = 1;
    for (; roles.tiled < axes.size() && whole_threads <= block_threads / 2; ++roles.tiled) {
      if (would_split_warps(l, axes[roles.tiled], whole_threads)) continue;
      search.try_tiles(roles, whole_threads);
      whole_threads = saturating_mul(whole_threads, roles.near[roles.tiled] = axes[roles.tiled].extent);
    }
    return search.best_.cost > 0 ? slab_layout<>(l, axes, search.best_).lay_out() : slab_choice{};
  }

 private:
  static constexpr slab_tuning tuned_{};

  slab_shaper(const layout& l, axis_list axes, int most_pieces, const gpu_traits& gpu)
      : layout_(l), axes_(axes), most_pieces_(most_pieces), gpu_(gpu) {}

  VF_PLANNER void try_tiles(block_roles roles, index_t whole_threads) {
    const index_t extent = axes_[roles.tiled].extent;
    roles.near[roles.tiled] = evenly(extent, block_threads / whole_threads);
    try_walks(roles, roles.tiled);
    for (index_t threads = block_threads / 2; threads >= warp_threads && threads >= whole_threads; threads /= 2) {
      roles.near[roles.tiled] = evenly(extent, threads / whole_threads);
      roles.lines = roles.tiled + 1;
      if (roles.lines + 1 >= axes_.size()) return;
      const index_t room = block_threads / (whole_threads * roles.near[roles.tiled]);
      roles.near[roles.lines] = evenly(axes_[roles.lines].extent, room);
      if (roles.near[roles.lines] > 1) try_walks(roles, roles.lines + 1);
    }
  }

  VF_PLANNER void try_walks(block_roles roles, index_t first) {
    for (roles.walked = first; roles.walked < axes_.size(); ++roles.walked) {
      const slab_shape next = weigh(roles);
      if (next.cost > 0 && (best_.cost == 0 || next.cost < best_.cost)) best_ = next;
    }
  }

  /// Its cost is 0 if it cannot be.
  [[nodiscard]] VF_PLANNER slab_shape weigh(const block_roles& roles) const {
    const slab_finder<> found(layout_, axes_, roles, tuned_.usual_moves);
    if (!found.is_possible || count_pieces(found.axes) > most_pieces_) return {};
    slab_shape made{roles, 1};
    for (const slab_box& box : found.boxes) {
      made.line_chunks += chunks_of(box);
      made.lines = greater(made.lines, found.lines_of(box));
      made.extra_moves = greater(made.extra_moves, box.moves.drift.length() - 1);
    }
    if (made.move_chunks() > block_threads) return {};
    const index_t fitting = moves_that_fit(made);
    if (fitting < slab_batch) return {};

    // A small job should fill the GPU once, and not leave a few blocks for a second round.
    const index_t all_moves = made.blocks_along(axes_, roles.walked);
    const index_t resident = tuned_.blocks_a_multiprocessor * gpu_.multiprocessors;
    const index_t affordable = ceil_div(all_moves, greater<index_t>(resident * all_moves / blocks_of(made), 1));
    const index_t most =
        lesser(lesser(round_up(affordable, slab_batch), tuned_.most_moves), fitting / slab_batch * slab_batch);
    made.moves = round_up(ceil_div(all_moves, ceil_div(all_moves, most)), slab_batch);
    made.cost = cost_of(made, found, all_moves);
    return made;
  }

  [[nodiscard]] index_t moves_that_fit(const slab_shape& shape) const {
    const index_t move_bytes = shape.move_chunks() * chunk_bytes;
    const index_t room =
        lesser<index_t>(gpu_.shared_bytes / tuned_.blocks_a_multiprocessor - reserved_shared_bytes, max_shared_bytes);
    // Without a stencil along the walk, smaller blocks hide each other's waits better.
    const index_t wanted = shape.extra_moves > 0 ? unbounded : greater<index_t>(room / 2 / move_bytes, 2 * slab_batch);
    return lesser(wanted, room / move_bytes - shape.extra_moves);
  }

  [[nodiscard]] index_t blocks_of(const slab_shape& shape) const {
    index_t blocks = 1;
    for (index_t k = 0; k < axes_.size(); ++k) blocks *= shape.blocks_along(axes_, k);
    return blocks;
  }

  /// `all_moves` take a thread over the whole of the walked axis.
  [[nodiscard]] double cost_of(const slab_shape& shape, const slab_finder<>& found, index_t all_moves) const {
    bool is_aligned = true;
    for (const slab_box& box : found.boxes) is_aligned &= shape.stays_aligned(box, axes_);
    const index_t walks = shape.blocks_along(axes_, shape.roles.walked);
    const auto legs = static_cast<double>(walks + std::ssize(found.axes[shape.roles.walked].pieces) - 1);
    const auto channels = static_cast<double>(layout_.channels());
    const double locating = static_cast<double>(axes_.size()) * (tuned_.axis + tuned_.axis_channel * channels);
    const auto loaded =
        static_cast<double>(shape.move_chunks() * (all_moves + walks * shape.extra_moves)) / block_threads;
    const double work = legs * locating + static_cast<double>(walks) * tuned_.block +
                        loaded * (is_aligned ? tuned_.aligned_chunk : tuned_.chunk) +
                        static_cast<double>(all_moves) * (tuned_.move + tuned_.move_channel * channels);
    const index_t columns = blocks_of(shape) / walks * block_threads;
    return work * static_cast<double>(columns) / static_cast<double>(layout_.size()) +
           tuned_.row_end / static_cast<double>(row_elements(shape.roles));
  }

  /// That a block writes side by side.
  [[nodiscard]] index_t row_elements(const block_roles& roles) const {
    index_t elements = 1;
    for (index_t k = 0; k <= roles.tiled; ++k) elements *= roles.near[k];
    return elements;
  }

  const layout& layout_;
  axis_list axes_;
  int most_pieces_;
  gpu_traits gpu_;
  slab_shape best_;
};

}  // namespace viewfuse::detail
