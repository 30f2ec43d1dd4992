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

  /// For each of a block's rows.
  struct located_rows {
    alignas(chunk_bytes) index<channels, index<warp_threads, std::uint32_t>> offset;
    index<warp_threads, fill_mask> filled;
  };

  /// A thread's elements in some rows.
  template <bool HasTables>
  struct elements {
    const Task& task;
    const offset_list& column;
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
      return offset_of(Task::outputs + input, row);
    }

    [[nodiscard]] __device__ __forceinline__ int offset_of(std::size_t channel, int row) const {
      using offsets = index<batch, std::uint32_t>;
      const auto* const batches = reinterpret_cast<const bytes<sizeof(offsets)>*>(rows.offset[channel].data());
      return static_cast<int>(column[channel] + pun<offsets>(batches[first_row / batch])[row]);
    }

    template <std::size_t K>
    [[nodiscard]] __device__ __forceinline__ auto get(int row) const {
      constexpr std::size_t c = Task::outputs + K;
      return Task::template load<K>((Task::sizes[c] == 0 ? 0 : task.addresses[c]) + offset_of(c, row));
    }
  };

  static constexpr bool may_have_tables = !MayFill && Task::counters > 0;

  /// If each function of the index alone follows the column or the row, it is worked out once for each. Its value
  /// replaces the offset of its first counter: a column's and a row's, less the origin's, then add up to it.
  __device__ __forceinline__ static bool tabulate(const Task& task, const grid_plan& plan, offset_list& offsets) {
    bool all_follow_one_side = true;
    for_each_tabled_part(task.program, [&]<class Part>(auto input, const Part& /*part*/) {
      all_follow_one_side &= plan.follow_one_side(Task::outputs + input, Part::inputs);
    });
    if (!all_follow_one_side) return false;
    for_each_tabled_part(task.program, [&]<class Part>(auto input, const Part& part) {
      std::uint32_t* const counts = &offsets[Task::outputs + input];
      counts[0] = entry_for(part, counts, std::make_index_sequence<Part::inputs>{});
    });
    return true;
  }

  template <class Part, std::size_t... Ks>
  __device__ __forceinline__ static std::uint32_t entry_for(const Part& part, const std::uint32_t* counts,
                                                            std::index_sequence<Ks...> /*counters*/) {
    using result = bytes_of<typename Part::result>;
    const pack<decltype(static_cast<void>(Ks), index_t{})...> values{{static_cast<int>(counts[Ks])}...};
    const auto value = pun<result>(part.template evaluate<typename Task::where, 0, 0>(values, {}));
    return pun<std::uint32_t>(repeat<sizeof(std::uint32_t) / sizeof(result), result>(value));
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
                             [&](std::size_t c) { return task.addresses[c] + some.offset_of(c, k); });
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
    const int first_row = block * plan.block_rows;
    const int row_count = lesser(plan.block_rows, static_cast<int>(plan.rows.size) - first_row);
    wait_for_previous_kernel();

    // The last warp locates the rows. Its spare lanes repeat the last of those, but for one, which takes the origin.
    const int lane = thread_number() - grid_plan::most_columns;
    constexpr int origin_lane = warp_threads - 1;
    const bool has_column = thread_number() < plan.block_columns && column < plan.columns.size;
    const side own_side = lane < 0 ? side::column : lane == origin_lane ? side::origin : side::row;
    const int row = lane == origin_lane ? 0 : first_row + lesser(lane, row_count - 1);
    located own;
    [[maybe_unused]] bool has_tables = false;
    if (has_column || lane >= 0) {
      own = locate(task, locator, plan, own_side, lane < 0 ? column : row);
      if constexpr (may_have_tables) has_tables = tabulate(task, plan, own.offset);
    }
    if (lane >= 0) {
      VF_UNROLL
      for (std::size_t c = 0; c < channels; ++c) rows.offset[c][lane] = own.offset[c];
      rows.filled[lane] = own.filled;
    }
    __syncthreads();
    if (!has_column) return;

    offset_list offset;
    VF_UNROLL
    for (std::size_t c = 0; c < channels; ++c) offset[c] = own.offset[c] - rows.offset[c][origin_lane];
    if constexpr (may_have_tables) {
      if (has_tables) return do_rows<true>({task, offset, rows, plan, 0}, row_count, own.filled);
    }
    do_rows<false>({task, offset, rows, plan, 0}, row_count, own.filled);
  }
};

}  // namespace viewfuse::detail
