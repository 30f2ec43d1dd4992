// The kernel for a reduction of windows.
#pragma once

#include <viewfuse/detail/gpu/kernels/window_group.hpp>

namespace viewfuse::detail {

/// A block's work. The task evaluates the parent.
template <class Task, class Work>
class window_block {
  using cell = typename Work::cell;
  using operation = decltype(Work::op);
  using group = window_group<typename Task::where, typename Work::total, operation>;
  using locator = window_locator<Task::channel_count>;
  using located = place<Task::channel_count>;
  using row = window_row<Task::inputs>;

 public:
  __device__ __forceinline__ window_block(const Task& task, const locator& pieces, const window_tiles& plan,
                                          const Work& work, std::byte* shared)
      : task_(task),
        pieces_(pieces),
        plan_(plan),
        work_(work),
        shared_(shared),
        start_{pieces.start, {}, pieces.always_filled} {
    int block = static_cast<int>(blockIdx.x);
    const auto first_window = [&](const window_side& side) {
      const int window = side.tiles.take_remainder(block) * side.windows;
      first_result_ += index_t{window} * side.result_step;
      first_weight_ += index_t{window} * side.weight_step;
      return window;
    };
    VF_UNROLL
    for (int k = 0; k < window_sides; ++k) first_window_[k] = first_window(plan.sides[k]);
    VF_UNROLL_BY(1)
    for (int k = window_sides; k < plan.count; ++k) {
      const window_side& side = plan.sides[k];
      pieces.add_position(start_, side.first_piece, static_cast<int>(side.first + first_window(side) * side.step));
    }
  }

  __device__ __forceinline__ void locate_rows() const {
    VF_UNROLL_BY(1)
    for (int r = thread_number(); r < plan_.rows; r += block_threads)
      rows()[r] = locate(plan_.column_sides, window_sides, r);
  }

  __device__ __forceinline__ void evaluate_cells() const {
    int row_group = thread_number();
    const int first_column = plan_.column_threads.take_remainder(row_group);
    if (row_group >= plan_.row_groups) return;
    VF_UNROLL_BY(1)
    for (int column = first_column; column < plan_.columns; column += static_cast<int>(plan_.column_threads.divisor()))
      evaluate_column(column, row_group);
  }

  __device__ __forceinline__ void reduce() const {
    shared_place<cell> from(shared_);
    if constexpr (!Work::has_weights) {
      shared_place<cell> to(shared_ + plan_.spare_start);
      VF_UNROLL_BY(1)
      for (int k = 0; k < plan_.pass_count; ++k) {
        make_pass(plan_.passes[k], from, to);
        __syncthreads();
        const shared_place<cell> written = to;
        to = from;
        from = written;
      }
    }
    VF_UNROLL_BY(1)
    for (int item = thread_number(); item < plan_.last_pass.items; item += block_threads) finish_item(item, from);
  }

 private:
  [[nodiscard]] __device__ __forceinline__ row* rows() const {
    return reinterpret_cast<row*>(shared_ + plan_.spare_start);
  }

  /// What cell `flat` of the sides from `begin` to `end` adds. Those past the last window repeat its last term.
  [[nodiscard]] __device__ __forceinline__ row locate(int begin, int end, int flat) const {
    located found;
    VF_UNROLL
    for (int k = 0; k < window_sides; ++k) {
      if (k < begin || k >= end) continue;
      const window_side& side = plan_.sides[k];
      const std::uint32_t wanted =
          side.first + first_window_[k] * side.step + side.cells.take_remainder(flat) * side.grain;
      pieces_.add_position(found, side.first_piece, static_cast<int>(lesser(wanted, side.last)));
    }
    row made{{}, found.filled};
    VF_UNROLL
    for (std::size_t k = 0; k != Task::inputs; ++k) made.offset[k] = static_cast<int>(found.offset[1 + k]);
    return made;
  }

  __device__ __forceinline__ void evaluate_column(int column, int row_group) const {
    constexpr int batch = window_batch<Task>;
    const row own = locate(0, plan_.column_sides, column);
    index<Task::inputs> address;
    VF_UNROLL
    for (std::size_t k = 0; k != Task::inputs; ++k)
      address[k] = task_.addresses[1 + k] + start_.offset[1 + k] + own.offset[k];
    VF_UNROLL_BY(1)
    for (int first = row_group; first * batch < plan_.rows; first += plan_.row_groups) {
      const auto starts = pun<index<batch, row>>(reinterpret_cast<const bytes<batch * sizeof(row)>*>(rows())[first]);
      index<batch, typename Task::values> loaded;
      VF_UNROLL
      for (int k = 0; k < batch; ++k) {
        // A fold holds hidden indices inside their arrays.
        for_numbers<Task::inputs>(
            [&](auto n) { at<n>(loaded[k]) = Task::template load<n>(address[n] + starts[k].offset[n]); });
      }
      shared_place<cell> to = shared_place<cell>(shared_) + (first * batch * plan_.columns + column);
      VF_UNROLL
      for (int k = 0; k < batch; ++k, to += plan_.columns)
        to.store(converted<cell>(task_.evaluate(loaded[k], start_.filled | own.filled | starts[k].filled)));
    }
  }

  __device__ __forceinline__ void make_pass(const window_pass& pass, shared_place<cell> from,
                                            shared_place<cell> to) const {
    const auto inner = static_cast<int>(pass.inner.divisor());
    VF_UNROLL_BY(1)
    for (int item = thread_number(); item < pass.items; item += block_threads) {
      int outer = item;
      const int within = pass.inner.take_remainder(outer);
      shared_place<cell> results = to + (outer * windows_a_thread * inner + within);
      const int window = pass.groups.take_remainder(outer) * windows_a_thread;
      group totals(work_.op);
      totals.reduce(from + (outer * pass.outer_stride + window * pass.line.step + within), pass.line);
      VF_UNROLL
      for (int w = 0; w < windows_a_thread; ++w, results += inner) results.store(totals[w]);
    }
  }

  __device__ __forceinline__ void finish_item(int item, shared_place<cell> first) const {
    const last_window_pass& pass = plan_.last_pass;
    index_t result = first_result_;
    index_t weight = first_weight_;
    int windows_left = 0;
    bool exists = true;
    VF_UNROLL
    for (int k = 0; k < window_sides; ++k) {
      const int own = k + 1 == window_sides ? item : pass.sides[k].items.take_remainder(item);
      const int window = own * pass.sides[k].windows;
      const int left = plan_.sides[k].all_windows - first_window_[k] - window;
      first += own * pass.sides[k].values;
      result = stepped(result, plan_.sides[k].result_step, window);
      weight = stepped(weight, plan_.sides[k].weight_step, window);
      exists &= left > 0;
      if (k == pass.side) windows_left = left;
    }
    if (!exists) return;

    group totals(work_.op);
    if constexpr (Work::has_weights) {
      add_lines(totals, first, work_.weights.address + weight);
    } else {
      totals.reduce(first, pass.line);
    }
    auto* to = work_.results + result;
    VF_UNROLL
    for (int w = 0; w < windows_a_thread; ++w, to += pass.results_apart) {
      if (w == 0 || w * pass.windows_apart < windows_left)
        *to = work_.op.finish(converted<typename operation::accumulator>(totals[w]));
    }
  }

  __device__ __forceinline__ void add_lines(group& totals, shared_place<cell> first, index_t weight) const {
    const window_line& near = plan_.last_pass.others[0];
    const window_line& far = plan_.last_pass.others[1];
    VF_UNROLL_BY(1)
    for (int j = 0; j < far.terms; ++j, first += far.spacing, weight += far.weight_spacing) {
      VF_UNROLL_BY(1)
      for (int i = 0; i < near.terms; ++i)
        totals.add_weighted(first + i * near.spacing, plan_.last_pass.line, work_.weights,
                            stepped(weight, near.weight_spacing, i));
    }
  }

  const Task& task_;
  const locator& pieces_;
  const window_tiles& plan_;
  const Work& work_;
  std::byte* shared_;
  located start_;  ///< what the axes outside the tile add
  index<window_sides, int> first_window_{};
  index_t first_result_ = 0;
  index_t first_weight_ = 0;
};

template <class Task, class Work>
struct window_kernel {
  static constexpr int min_blocks = 4;

  __device__ __forceinline__ static void run(const Task& task, const window_locator<Task::channel_count>& locator,
                                             const pack<window_tiles, Work>& plan, std::byte* shared) {
    const window_block<Task, Work> block(task, locator, at<0>(plan), at<1>(plan), shared);
    block.locate_rows();
    wait_for_previous_kernel();
    __syncthreads();
    block.evaluate_cells();
    __syncthreads();
    block.reduce();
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
      whole.plan->locator.template as<window_locator<task_type::channel_count>>(),
      pack<window_tiles, decltype(whole.work)>{{tiles}, {whole.work}});
}

}  // namespace VF_BUILD
}  // namespace viewfuse::detail
