// The kernel for a reduction of windows.
#pragma once

#include <viewfuse/detail/gpu/kernels/thread.hpp>
#include <viewfuse/detail/gpu/kernels/window_reduce.hpp>

namespace viewfuse::detail {

/// A block's work. The task evaluates the parent.
template <class Task, class Work>
class window_tile {
  using where = typename Task::where;
  using cell = typename Work::cell;
  using total = typename Work::total;
  using operation = decltype(Work::op);
  using locator = window_locator<Task::channel_count>;
  using located = place<Task::channel_count>;
  using row = window_row<Task::inputs>;
  using per_side = index<window_sides, int>;

 public:
  __device__ __forceinline__ window_tile(const Task& task, const locator& pieces, const window_tiles& plan,
                                         const Work& work, std::byte* shared)
      : task_(task), pieces_(pieces), plan_(plan), work_(work), shared_(shared), start_{pieces.start, {}, pieces.always_filled} {
    int block = static_cast<int>(blockIdx.x);
    const auto first_window = [&](const window_side& side) {
      const index_t window = side.tiles.take_remainder(block) * side.windows.divisor();
      first_result_ += window * side.whole.result_step;
      first_weight_ += window * side.whole.weight_step;
      return window;
    };
    VF_UNROLL
    for (int k = 0; k < window_sides; ++k) {
      const window_side& side = plan.sides[k];
      const index_t window = first_window(side);
      origin_[k] = side.whole.first + window * side.whole.step;
      windows_[k] = static_cast<int>(lesser(side.windows.divisor(), side.whole.count - window));
    }
    VF_UNROLL_BY(1)
    for (int k = window_sides; k < plan.count; ++k) {
      const window_side& side = plan.sides[k];
      pieces.add_position(start_, side.first_piece, side.whole.first + first_window(side) * side.whole.step);
    }
  }

  __device__ __forceinline__ void locate_rows() const {
    VF_UNROLL_BY(1)
    for (int r = thread_number(); r < plan_.rows; r += block_threads) {
      const located found = locate(start_, plan_.column_sides, window_sides, r);
      row& own = spare<row>()[r];
      VF_UNROLL
      for (std::size_t k = 0; k != Task::inputs; ++k) own.address[k] = task_.addresses[1 + k] + found.offset[1 + k];
      own.filled = found.filled;
    }
  }

  __device__ __forceinline__ void evaluate_cells() const {
    constexpr int batch = window_batch<Task>;
    const auto column_threads = static_cast<int>(plan_.column_threads.divisor());
    const int groups = block_threads / column_threads;
    int group = thread_number();
    const int first_column = plan_.column_threads.take_remainder(group);
    if (group >= groups) return;
    VF_UNROLL_BY(1)
    for (int column = first_column; column < plan_.columns; column += column_threads) {
      const located own = locate({}, 0, plan_.column_sides, column);
      VF_UNROLL_BY(1)
      for (int first = group * batch; first < plan_.rows; first += groups * batch) {
        index<batch, typename Task::values> loaded;
        index<batch, fill_mask> filled;
        VF_UNROLL
        for (int k = 0; k < batch; ++k) {
          const row start = spare<row>()[first + k];
          filled[k] = start.filled | own.filled;
          // A fold holds hidden indices inside their arrays.
          for_numbers<Task::inputs>([&](auto n) { at<n>(loaded[k]) = Task::template load<n>(start.address[n] + own.offset[1 + n]); });
        }
        VF_UNROLL
        for (int k = 0; k < batch; ++k) {
          cells<bytes_of<cell>>()[(first + k) * plan_.columns + column] =
              pun<bytes_of<cell>>(converted<cell>(task_.evaluate(loaded[k], filled[k])));
        }
      }
    }
  }

  /// Returns where it has left the totals.
  [[nodiscard]] __device__ __forceinline__ const bytes_of<total>* reduce_by_sides() const {
    auto* from = cells<bytes_of<total>>();
    auto* to = spare<bytes_of<total>>();
    VF_UNROLL_BY(1)
    for (int k = 0; k < plan_.pass_count; ++k) {
      reduce_side(plan_.passes[k], from, to);
      __syncthreads();
      auto* const written = to;
      to = from;
      from = written;
    }
    return from;
  }

  [[nodiscard]] __device__ __forceinline__ const bytes_of<total>* reduce_with_weights() const {
    const window_pass& pass = plan_.passes[0];
    VF_UNROLL_BY(1)
    for (int item = thread_number(); item < pass.items; item += block_threads) {
      per_side window;
      int rest = item;
      VF_UNROLL
      for (int k = 0; k < window_sides; ++k) {
        window[k] = k == pass.side ? pass.groups.take_remainder(rest) * windows_a_thread
                                   : plan_.sides[k].windows.take_remainder(rest);
      }
      reduce_weighted_group(window, pass.side);
    }
    __syncthreads();
    return spare<bytes_of<total>>();
  }

  __device__ __forceinline__ void store(const bytes_of<total>* totals) const {
    VF_UNROLL_BY(2)
    for (int item = thread_number(); item < plan_.results; item += block_threads) {
      index_t result = first_result_;
      bool is_wanted = true;
      int rest = item;
      VF_UNROLL
      for (int k = 0; k < window_sides; ++k) {
        const int window = k + 1 == window_sides ? rest : plan_.sides[k].windows.take_remainder(rest);
        is_wanted &= window < windows_[k];
        result += static_cast<std::uint32_t>(window) * plan_.sides[k].whole.result_step;
      }
      if (is_wanted) work_.results[result] = work_.op.finish(converted<typename operation::accumulator>(pun<total>(totals[item])));
    }
  }

 private:
  template <class T>
  [[nodiscard]] __device__ __forceinline__ T* cells() const {
    return reinterpret_cast<T*>(shared_);
  }
  template <class T>
  [[nodiscard]] __device__ __forceinline__ T* spare() const {
    return reinterpret_cast<T*>(shared_ + plan_.spare_start);
  }

  /// Adds cell `flat` of the sides from `begin` to `end`. Those past the last window repeat its last term.
  [[nodiscard]] __device__ __forceinline__ located locate(located found, int begin, int end, int flat) const {
    VF_UNROLL
    for (int k = 0; k < window_sides; ++k) {
      if (k < begin || k >= end) continue;
      const window_side& side = plan_.sides[k];
      const int last = (windows_[k] - 1) * side.step + (static_cast<int>(side.whole.terms) - 1) * side.spacing;
      const int own = lesser(side.cells.take_remainder(flat), last);
      pieces_.add_position(found, side.first_piece, origin_[k] + own * side.grain);
    }
    return found;
  }

  __device__ __forceinline__ void reduce_side(const window_pass& pass, const bytes_of<total>* from,
                                              bytes_of<total>* to) const {
    const window_side& side = plan_.sides[pass.side];
    const auto inner = static_cast<int>(pass.inner.divisor());
    VF_UNROLL_BY(1)
    for (int item = thread_number(); item < pass.items; item += block_threads) {
      int outer = item;
      const int within = pass.inner.take_remainder(outer);
      auto* const results = to + outer * windows_a_thread * inner + within;
      const int window = pass.groups.take_remainder(outer) * windows_a_thread;
      window_totals<where, total, operation> totals{work_.op};
      totals.reduce({from + (outer * pass.from + window * side.step) * inner + within, side.step * inner,
                     side.spacing * inner, static_cast<int>(side.whole.terms)});
      VF_UNROLL
      for (int w = 0; w < windows_a_thread; ++w) results[w * inner] = totals.values[w];
    }
  }

  /// The windows from `window` on along one side, a line of terms at a time.
  __device__ __forceinline__ void reduce_weighted_group(const per_side& window, int along) const {
    per_side cell_stride;
    per_side result_stride;
    int first_cell = 0;
    int first_result = 0;
    index_t weight = work_.weights.address + first_weight_;
    VF_UNROLL
    for (int k = 0; k < window_sides; ++k) {
      cell_stride[k] = k == 0 ? 1 : cell_stride[k - 1] * static_cast<int>(plan_.sides[k - 1].cells.divisor());
      result_stride[k] = k == 0 ? 1 : result_stride[k - 1] * static_cast<int>(plan_.sides[k - 1].windows.divisor());
      first_cell += window[k] * plan_.sides[k].step * cell_stride[k];
      first_result += window[k] * result_stride[k];
      weight += lesser(window[k], windows_[k] - 1) * plan_.sides[k].whole.weight_step;
    }
    const auto of_side = [](const per_side& values, int k) { return k == 0 ? values[0] : k == 1 ? values[1] : values[2]; };
    const int near = along == 0 ? 1 : 0;
    const int far = along == 2 ? 1 : 2;
    const window_side& side = plan_.sides[along];

    using of_line = line_total_t<operation, total>;
    window_totals<where, total, operation> totals{work_.op};
    VF_UNROLL_BY(1)
    for (int j = 0; j < static_cast<int>(plan_.sides[far].whole.terms); ++j) {
      VF_UNROLL_BY(1)
      for (int i = 0; i < static_cast<int>(plan_.sides[near].whole.terms); ++i) {
        const int line_cell = first_cell + i * plan_.sides[near].spacing * of_side(cell_stride, near) +
                              j * plan_.sides[far].spacing * of_side(cell_stride, far);
        const window_line<cell> line{cells<bytes_of<cell>>() + line_cell, side.step * of_side(cell_stride, along),
                                     side.spacing * of_side(cell_stride, along), static_cast<int>(side.whole.terms)};
        window_totals<where, of_line, operation> part{work_.op};
        part.reduce(line, work_.weights,
                    weight + i * plan_.sides[near].whole.weight_spacing + j * plan_.sides[far].whole.weight_spacing,
                    side.whole.weight_spacing);
        VF_UNROLL
        for (int w = 0; w < windows_a_thread; ++w)
          i + j == 0 ? totals.set(w, converted<total>(part[w])) : totals.add(w, converted<total>(part[w]));
      }
    }
    VF_UNROLL
    for (int w = 0; w < windows_a_thread; ++w)
      spare<bytes_of<total>>()[first_result + w * of_side(result_stride, along)] = totals.values[w];
  }

  const Task& task_;
  const locator& pieces_;
  const window_tiles& plan_;
  const Work& work_;
  std::byte* shared_;
  located start_;                 ///< what the axes outside the tile add
  index<window_sides> origin_{};  ///< in the parent
  per_side windows_{};            ///< that exist
  index_t first_result_ = 0;
  index_t first_weight_ = 0;
};

template <class Task, class Work>
struct window_kernel {
  static constexpr int min_blocks = Work::has_weights || Task::inputs > 1 ? 4 : 5;

  __device__ __forceinline__ static void run(const Task& task, const window_locator<Task::channel_count>& locator,
                                             const pack<window_tiles, Work>& plan, std::byte* shared) {
 const window_tile<Task, Work> tile(task, locator, at<0>(plan), at<1>(plan), shared);
    tile.locate_rows();
    wait_for_previous_kernel();
    __syncthreads();
    tile.evaluate_cells();
    __syncthreads();
    if constexpr (Work::has_weights) {
      tile.store(tile.reduce_with_weights());
    } else {
      tile.store(tile.reduce_by_sides());
    }
  }
};

inline namespace VF_BUILD {

/// @pre the job has a plan
template <class Where, class Terms, class Op, class Launcher>
void run_plan(const window_job<Where, Terms, Op>& whole, const Launcher& launcher) {
  using task_type = task_for<decltype(whole.job), false>;
  const window_tiles& tiles = whole.plan->tiles;
  launcher.template start<window_kernel<task_type, decltype(whole.work)>>(
      tiles.blocks, tiles.shared_bytes, make_task<false>(whole.job, whole.outline, whole.plan->marks),
      whole.plan->locator.template as<window_locator<task_type::channel_count>>(), pack<window_tiles, decltype(whole.work)>{{tiles}, {whole.work}});
}

}  // namespace VF_BUILD
}  // namespace viewfuse::detail
