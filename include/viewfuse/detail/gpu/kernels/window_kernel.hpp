// The kernel for a reduction of windows.
#pragma once

#include <viewfuse/detail/gpu/kernels/window_group.hpp>
#include <viewfuse/detail/gpu/kernels/window_operands.hpp>

namespace viewfuse::detail {

/// A block's work. The task evaluates the parent.
template <class Task, class Work>
class window_block {
  using cell = typename Work::cell;
  using operation = decltype(Work::op);
  static constexpr int layers = Work::layers;
  using cells = layered_place<cell, layers>;
  using group = window_group<typename Task::where, typename Work::total, operation, layers>;
  using locator = window_locator<Task::channel_count>;
  static constexpr int batch = window_batch<Task>;
  using located = place<Task::channel_count>;
  using loaded_cells = index<batch, typename Task::values>;
  using row = window_row<Task::inputs>;
  using operands = window_operands<decltype(Work::ending)>;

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
      const int window = side.tiles.take_remainder(block) * side.block_windows;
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
    for (int r = thread_number(); r < plan_.rows; r += block_threads) {
      const row found = locate(plan_.column_sides, window_sides, r / layers, r % layers);
      row_list<fill_mask>(0)[r] = found.filled;
      VF_UNROLL
      for (std::size_t k = 0; k != Task::inputs; ++k) row_list<int>(1 + k)[r] = found.offset[k];
    }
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
    if constexpr (!Work::has_weights) {
      VF_UNROLL_BY(1)
      for (int k = 0; k < plan_.pass_count; ++k) make_pass(plan_.passes[k]);
    }
    const operands first = first_operands();
    VF_UNROLL_BY(1)
    for (int item = thread_number(); item < plan_.last_pass.items; item += block_threads) finish_item(item, first);
  }

 private:
  /// The table of rows is a list of their marks, and then a list of their offsets for each input.
  template <class T>
  [[nodiscard]] __device__ __forceinline__ T* row_list(std::size_t number) const {
    static_assert(sizeof(T) == sizeof(int));
    return reinterpret_cast<T*>(shared_ + plan_.rows_start) + static_cast<int>(number) * plan_.rows;
  }

  /// Those of a batch.
  template <class T>
  [[nodiscard]] __device__ __forceinline__ index<batch, T> row_entries(std::size_t list, int first_row) const {
    return pun<index<batch, T>>(*reinterpret_cast<const bytes<batch * sizeof(T)>*>(row_list<T>(list) + first_row));
  }

  /// What cell `flat` of the sides from `begin` to `end` adds. Those past the last window repeat its last term.
  [[nodiscard]] __device__ __forceinline__ row locate(int begin, int end, int flat, int layer) const {
    located found;
    VF_UNROLL
    for (int k = 0; k < window_sides; ++k) {
      if (k < begin || k >= end) continue;
      const window_side& side = plan_.sides[k];
      const int window = first_window_[k] + layer * side.layer_windows;
      const std::uint32_t wanted = side.first + window * side.step + side.cells.take_remainder(flat) * side.grain;
      pieces_.add_position(found, side.first_piece, static_cast<int>(lesser(wanted, side.last)));
    }
    row made{{}, found.filled};
    VF_UNROLL
    for (std::size_t k = 0; k != Task::inputs; ++k) made.offset[k] = static_cast<int>(found.offset[1 + k]);
    return made;
  }

  __device__ __forceinline__ void evaluate_column(int column, int first_batch) const {
    if (first_batch * batch >= plan_.rows) return;
    const row own = locate(0, plan_.column_sides, column, 0);
    index<Task::inputs> address;
    VF_UNROLL
    for (std::size_t k = 0; k != Task::inputs; ++k)
      address[k] = task_.addresses[1 + k] + start_.offset[1 + k] + own.offset[k];

    // The loads end the loop's body. At its start the assembler would mix them with their uses, and wait several times.
    int first_row = first_batch * batch;
    loaded_cells loaded = load_cells(address, first_row);
    VF_UNROLL_BY(1)
    while (true) {
      store_cells(loaded, start_.filled | own.filled, first_row, column);
      first_row += plan_.row_groups * batch;
      if (first_row >= plan_.rows) return;
      loaded = load_cells(address, first_row);
    }
  }

  /// A fold holds hidden indices inside their arrays, so all are loaded.
  [[nodiscard]] __device__ __forceinline__ loaded_cells load_cells(const index<Task::inputs>& address,
                                                                   [[maybe_unused]] int first_row) const {
    loaded_cells loaded;
    for_numbers<Task::inputs>([&](auto n) {
      const auto offsets = row_entries<int>(1 + n, first_row);
      VF_UNROLL
      for (int k = 0; k < batch; ++k) at<n>(loaded[k]) = Task::template load<n>(address[n] + offsets[k]);
    });
    return loaded;
  }

  __device__ __forceinline__ void store_cells(const loaded_cells& loaded, fill_mask column_filled, int first_row,
                                              int column) const {
    const auto filled = row_entries<fill_mask>(0, first_row);
    index<batch / layers, layered<cell, layers>> values;
    VF_UNROLL
    for (int k = 0; k < batch; ++k) {
      const auto value = task_.evaluate(loaded[k], column_filled | filled[k]);
      values[k / layers][k % layers] = pun<bytes_of<cell>>(converted<cell>(value));
    }
    cells to = cells(shared_) + (first_row / layers * plan_.columns + column);
    VF_UNROLL
    for (int k = 0; k < batch / layers; ++k, to += plan_.columns) to.store(values[k]);
  }

  /// Items go in the order of their values, and no result lies after its item's first term. So a round of items
  /// overwrites only what it and earlier rounds have read.
  __device__ __forceinline__ void make_pass(const window_pass& pass) const {
    const auto inner = static_cast<int>(pass.inner.divisor());
    VF_UNROLL_BY(1)
    for (int round = 0; round < pass.items; round += block_threads) {
      const bool has_item = round + thread_number() < pass.items;
      int outer = round + thread_number();
      const int within = pass.inner.take_remainder(outer);
      cells results = cells(shared_) + (outer * windows_a_thread * inner + within);
      const int window = pass.groups.take_remainder(outer) * windows_a_thread;
      group totals(work_.op);
      if (has_item)
        totals.reduce(cells(shared_) + (outer * pass.outer_stride + window * pass.line.step + within), pass.line);
      __syncthreads();
      VF_UNROLL
      for (int w = 0; w < windows_a_thread; ++w, results += inner) {
        if (has_item) results.store(totals[w]);
      }
    }
    __syncthreads();
  }

  /// At the block's first window. They are found anew, as they would take registers while the cells are evaluated.
  [[nodiscard]] __device__ __forceinline__ operands first_operands() const {
    operands found(work_.ending);
    int block = static_cast<int>(blockIdx.x);
    VF_UNROLL_BY(1)
    for (int k = 0; decltype(Work::ending)::operands > 0 && k < plan_.count; ++k)
      found.move_along(k, plan_.sides[k].tiles.take_remainder(block) * plan_.sides[k].block_windows);
    return found;
  }

  __device__ __forceinline__ void finish_item(int item, operands others) const {
    cells first(shared_);
    const last_window_pass& pass = plan_.last_pass;
    index_t result = first_result_;
    index_t weight = first_weight_;
    bool exists = true;
    int group_room = 0;
    int layers_room = 0;
    VF_UNROLL
    for (int k = 0; k < window_sides; ++k) {
      const int own = k + 1 == window_sides ? item : pass.sides[k].items.take_remainder(item);
      const int window = own * pass.sides[k].windows;
      const int left = plan_.sides[k].all_windows - first_window_[k] - window;
      first += own * pass.sides[k].values;
      result = stepped(result, plan_.sides[k].result_step, window);
      weight = stepped(weight, plan_.sides[k].weight_step, window);
      others.move_along(k, window);
      exists &= left > 0;
      if (k == pass.side) group_room = left;
      if (k == plan_.layered_side) layers_room = left;
    }
    if (!exists) return;

    group totals(work_.op);
    if constexpr (Work::has_weights) {
      add_lines(totals, first, work_.weights.address + weight);
    } else {
      totals.reduce(first, pass.line);
    }
    store(totals, others, reinterpret_cast<index_t>(work_.results + result), group_room, layers_room);
  }

  /// So many windows exist from the first on, along the group's side and along the layers'.
  __device__ __forceinline__ void store(const group& totals, operands others, index_t address, int group_room,
                                        int layers_room) const {
    using result = std::remove_pointer_t<decltype(Work::results)>;
    const last_window_pass& pass = plan_.last_pass;
    const int layer_windows = plan_.sides[plan_.layered_side].windows;
    const int step = plan_.sides[pass.side].result_step;
    VF_UNROLL
    for (int layer = 0; layer < layers; ++layer, address += pass.layers_apart * index_t{sizeof(result)}) {
      const int room = layer * layer_windows < layers_room ? group_room - layer * pass.layer_windows : 0;
      if (room <= 0) return;
      index<windows_a_thread, typename operands::values> loaded;
      VF_UNROLL
      for (int w = 0; w < windows_a_thread; ++w) loaded[w] = others.load(lesser(w * pass.windows_apart, room - 1));
      others.move_to_next_layer(layer_windows);
      VF_UNROLL
      for (int w = 0; w < windows_a_thread; ++w) {
        const int window = w * pass.windows_apart;
        const auto total = converted<typename operation::accumulator>(totals.of(w, layer));
        const auto value = pun<bytes_of<result>>(result(others.apply(loaded[w], work_.op.finish(total))));
        if (window < room) store_whole(stepped(address, step, window * int{sizeof(result)}), value);
      }
    }
  }

  __device__ __forceinline__ void add_lines(group& totals, cells first, index_t weight) const {
    const window_line& near = plan_.last_pass.others[0];
    const window_line& far = plan_.last_pass.others[1];
    VF_UNROLL_BY(1)
    for (int j = 0; j < far.terms; ++j, first += far.spacing, weight += far.weight_spacing) {
      VF_UNROLL_BY(1)
      for (int i = 0; i < near.terms; ++i)
        totals.template add_weighted<cell>(first + i * near.spacing, plan_.last_pass.line, work_.weights,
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
  static constexpr int min_blocks = window_tuning{}.blocks;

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
template <class Where, class Terms, class Op, class Function, class Launcher>
void run_plan(const window_job<Where, Terms, Op, Function>& whole, const Launcher& launcher) {
  using task_type = task_for<decltype(whole.job), false>;
  const window_tiles& tiles = whole.plan->tiles;
  launcher.template start<window_kernel<task_type, decltype(whole.work)>>(
      tiles.blocks, tiles.shared_bytes, make_task<false>(whole.job, whole.outline, whole.plan->bindings),
      whole.plan->locator.template as<window_locator<task_type::channel_count>>(),
      pack<window_tiles, decltype(whole.work)>{{tiles}, {whole.work}});
}

}  // namespace VF_BUILD
}  // namespace viewfuse::detail
