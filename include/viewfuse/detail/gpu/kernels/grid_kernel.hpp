// The grid kernel, for programs that look indices up along both their columns and their rows, as a resize does. A walk
// would do so for each element. Here a block does so once for each of its columns and rows.
#pragma once

#include <viewfuse/detail/gpu/kernels/batch.hpp>
#include <viewfuse/detail/gpu/kernels/indirect_place.hpp>
#include <viewfuse/detail/gpu/kernels/packet.hpp>
#include <viewfuse/detail/gpu/plan/grid_plan.hpp>

namespace viewfuse::detail {

/// `MayFill` is false if nothing in the job has a fill.
template <class Task, bool MayFill>
class grid_kernel {
  static constexpr std::size_t channels = Task::channel_count;
  static constexpr int batch = MayFill ? 1 : grid_plan::batch;  // rows may differ in their marks

  /// Sums of offsets wrap round, and only a whole one is in range.
  using offset_list = index<channels, std::uint32_t>;

  /// Where a column is in row 0, or a row in column 0. The marks are those of its own axes.
  struct located {
    offset_list offset{};
    fill_mask filled = 0;
  };

  /// What a thread locates. The columns' offsets include row 0 already, so one thread finds those of the origin.
  enum class side : std::uint8_t { column, row, origin };

  /// For each row of a round.
  struct located_rows {
    alignas(chunk_bytes) index<channels, index<warp_threads, std::uint32_t>> offset;
    index<warp_threads, fill_mask> filled;
  };

  /// A thread's elements in some rows.
  template <bool HasTables>
  struct elements {
    const Task& task;
    const index<channels>& column;  ///< less the origin; of a channel in memory, as an address
    const located_rows& rows;
    const grid_plan& plan;
    int first_row;

    [[nodiscard]] __device__ __forceinline__ bool is_steady(std::size_t input) const
      requires(!HasTables)
    {
      return plan.ignores_rows[Task::outputs + input];
    }
    [[nodiscard]] __device__ __forceinline__ std::uint32_t entry(std::size_t input, int row) const
      requires HasTables
    {
      return static_cast<std::uint32_t>(address(Task::outputs + input, row));
    }

    [[nodiscard]] __device__ __forceinline__ index_t address(std::size_t channel, int row) const {
      using offsets = index<batch, int>;
      const auto* const batches = reinterpret_cast<const bytes<sizeof(offsets)>*>(rows.offset[channel].data());
      const index_t sum = column[channel] + pun<offsets>(batches[first_row / batch])[row];
      return Task::is_counter(channel) ? static_cast<int>(sum) : sum;
    }

    template <std::size_t K>
    [[nodiscard]] __device__ __forceinline__ auto get(int row) const {
      return Task::template load<K>(address(Task::outputs + K, row));
    }
  };

  static constexpr bool may_have_tables = !MayFill && Task::counters > 0;

  /// Works out each function of the index alone. Its value replaces the offset of its first counter: a column's and a
  /// row's, less the origin's, then add up to it.
  __device__ __forceinline__ static void tabulate(const Task& task, offset_list& offsets) {
    for_each_tabled_part(task.program, [&]<class Part>(auto input, const Part& part) {
      std::uint32_t* const counts = &offsets[Task::outputs + input];
      counts[0] = entry_for(part, counts, std::make_index_sequence<Part::inputs>{});
    });
  }

  template <class Part, std::size_t... Ks>
  __device__ __forceinline__ static std::uint32_t entry_for(const Part& part, const std::uint32_t* counts,
                                                            std::index_sequence<Ks...> /*counters*/) {
    using result = bytes_of<typename Part::result>;
    const pack<decltype(static_cast<void>(Ks), index_t{})...> values{{static_cast<int>(counts[Ks])}...};
    const auto value = pun<result>(part.template evaluate<typename Task::where, 0, 0>(values, {}));
    return pun<std::uint32_t>(repeat<sizeof(std::uint32_t) / sizeof(result), result>(value));
  }

  __device__ __forceinline__ static void prefetch_rows(const grid_plan& plan, const index<channels>& column,
                                                       const located_rows& rows, int row_count) {
    if (plan.prefetched_inputs == 0) return;
    VF_UNROLL_BY(1)
    for (int row = batch + thread_number() % lanes_a_sector<Task>; row < row_count; row += lanes_a_sector<Task>) {
      prefetch_inputs<Task>(plan.prefetched_inputs,
                            [&](std::size_t c) { return column[c] + static_cast<int>(rows.offset[c][row]); });
    }
  }

  template <bool HasTables>
  __device__ __forceinline__ static void do_rows(elements<HasTables> some, int row_count, fill_mask column_filled) {
    const Task& task = some.task;
    VF_UNROLL_BY(1)
    for (; some.first_row < row_count; some.first_row += batch) {
      const fill_mask filled = MayFill ? column_filled | some.rows.filled[some.first_row] : 0;
      const auto results = evaluate_batch<batch>(task, task.program, some, filled);
      VF_UNROLL
      for (int k = 0; k < batch; ++k) {
        store_results<false>(task, index<1, typename Task::result>{results[k]}, filled,
                             [&](std::size_t c) { return some.address(c, k); });
      }
    }
  }

  /// A `Place` that follows the indirections of one side.
  struct place_on_side {
    const Task& task;
    const grid_plan& plan;
    const located& found;
    side own;

    [[nodiscard]] __device__ __forceinline__ bool follows(std::size_t channel) const {
      return own == (plan.ignores_rows[channel] ? side::column : side::row);
    }
    [[nodiscard]] __device__ __forceinline__ bool is_wanted(std::size_t /*channel*/) const { return true; }
    [[nodiscard]] __device__ __forceinline__ index_t address(std::size_t channel, int /*move*/) const {
      return task.addresses[channel] + static_cast<int>(found.offset[channel]);
    }
  };

  __device__ __forceinline__ static located locate_in_fold(const Task& task, const short_fold<channels>& table,
                                                           const grid_plan& plan, side own, int number) {
    located found;
    int column = own == side::column ? number : 0;
    int row = own == side::row ? number : 0;
    VF_UNROLL_BY(1)
    for (int k = 0; k < plan.columns.count + plan.rows.count; ++k) {
      const bool is_of_columns = k < plan.columns.count;
      const axis& a = is_of_columns ? plan.columns.axes[k] : plan.rows.axes[k - plan.columns.count];
      const int i = is_of_columns ? a.extent.take_remainder(column) : a.extent.take_remainder(row);
      const auto& piece = table.pieces[table.piece_at(a.first_piece, i)];
      VF_UNROLL
      for (std::size_t c = 0; c < channels; ++c) found.offset[c] += piece.lines[c].offset + piece.lines[c].slope * i;
      if (MayFill && is_of_columns == (own == side::column)) found.filled |= piece.filled;
    }

    const place_on_side direct{task, plan, found, own};
    const auto& moved = followed<1>(task, task.program, direct, found.filled);
    VF_UNROLL
    for (std::size_t c = Task::outputs; c < channels; ++c)
      found.offset[c] = static_cast<std::uint32_t>(moved.address(c, 0) - task.addresses[c]);
    return found;
  }

  template <class Data>
  __device__ __forceinline__ static located locate(const Task& task, const walk_locator<channels, Data>& locator,
                                                   const grid_plan& plan, side own, int number) {
    if constexpr (Task::indirections > 0) {
      if (locator.table.is_folded) return locate_in_fold(task, locator.table.folded, plan, own, number);
    }
    const axis_group& group = own == side::column ? plan.columns : plan.rows;
    const place<channels> whole = locator.table.formula.template locate<level_line>(group, number, locator.data);
    located found{{}, whole.filled};
    VF_UNROLL
    for (std::size_t c = 0; c < channels; ++c) found.offset[c] = static_cast<std::uint32_t>(whole.offset[c]);
    return found;
  }

 public:
  static constexpr int min_blocks = channels <= 32 ? 4 : 1;
  static constexpr int shared_bytes = sizeof(located_rows);

  template <class Locator>
  __device__ __forceinline__ static void run(const Task& task, const Locator& locator, const grid_plan& plan,
                                             std::byte* shared) {
    auto& rows = *reinterpret_cast<located_rows*>(shared);
    int block = static_cast<int>(blockIdx.x);
    const int column = plan.blocks_across.take_remainder(block) * plan.block_columns + thread_number();
    const bool has_column = thread_number() < plan.block_columns && column < plan.columns.size;
    const int block_start = block * plan.block_rows;
    const int end_row = lesser(block_start + plan.block_rows, static_cast<int>(plan.rows.size));
    const bool has_tables = may_have_tables && plan.has_tables;

    // The last warp locates the rows. Its spare lanes repeat the last of those, but for one, which takes the origin.
    const int lane = thread_number() - grid_plan::most_columns;
    constexpr int origin_lane = warp_threads - 1;
    const side own_side = lane < 0 ? side::column : lane == origin_lane ? side::origin : side::row;
    wait_for_previous_kernel();

    index<channels> from_origin{};
    fill_mask column_filled = 0;
    VF_UNROLL_BY(1)
    for (int first_row = block_start; first_row < end_row; first_row += grid_plan::round_rows) {
      const int row_count = lesser(grid_plan::round_rows, end_row - first_row);
      const bool is_first = first_row == block_start;
      located own;
      if (lane >= 0 || (has_column && is_first)) {
        const int row = lane == origin_lane ? 0 : first_row + lesser(lane, row_count - 1);
        own = locate(task, locator, plan, own_side, lane < 0 ? column : row);
        if (has_tables) tabulate(task, own.offset);
      }
      if (!is_first) __syncthreads();
      if (lane >= 0) {
        VF_UNROLL
        for (std::size_t c = 0; c < channels; ++c) rows.offset[c][lane] = own.offset[c];
        rows.filled[lane] = own.filled;
      }
      __syncthreads();
      if (!has_column) continue;
      if (is_first) {
        VF_UNROLL
        for (std::size_t c = 0; c < channels; ++c)
          from_origin[c] =
              task.addresses[c] + static_cast<int>(own.offset[c]) - static_cast<int>(rows.offset[c][origin_lane]);
        column_filled = own.filled;
      }
      prefetch_rows(plan, from_origin, rows, row_count);
      if (has_tables) {
        do_rows<may_have_tables>({task, from_origin, rows, plan, 0}, row_count, column_filled);
      } else {
        do_rows<false>({task, from_origin, rows, plan, 0}, row_count, column_filled);
      }
    }
  }

  /// Whether each function of the index alone follows the column or the row, and so is worked out once for each.
  static bool fits_in_tables(const Task& task, const grid_plan& plan) {
    bool all_follow_one_side = true;
    for_each_tabled_part(task.program, [&]<class Part>(auto input, const Part& /*part*/) {
      all_follow_one_side &= plan.follow_one_side(Task::outputs + input, Part::inputs);
    });
    return all_follow_one_side;
  }
};

}  // namespace viewfuse::detail
