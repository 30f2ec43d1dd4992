// The grid kernel, for programs that look indices up along both their columns and their rows, as a resize does. A walk
// would evaluate the formula for each element. Here a block does so once for each of its columns and rows.
#pragma once

#include <viewfuse/detail/gpu/kernels/batch.hpp>
#include <viewfuse/detail/gpu/kernels/packet.hpp>
#include <viewfuse/detail/gpu/plan/grid_plan.hpp>

namespace viewfuse::detail {

/// `MayFill` is false if nothing in the job has a fill.
template <class Task, bool MayFill>
class grid_kernel {
  static constexpr std::size_t channels = Task::channel_count;
  static constexpr int batch = MayFill ? 1 : grid_plan::batch;  // rows may differ in their marks

  /// For each of a block's rows. Sums of offsets wrap round, and only a whole one is in range.
  struct located_rows {
    alignas(chunk_bytes) index<channels, index<warp_threads, std::uint32_t>> offset;
    index<warp_threads, fill_mask> filled;
  };

  /// A thread's elements in some rows.
  template <bool HasTables>
  struct elements {
    const Task& task;
    const index<channels, std::uint32_t>& column;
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
  __device__ __forceinline__ static bool tabulate(const Task& task, const grid_plan& plan, index<channels>& offsets) {
    bool all_follow_one_side = true;
    for_each_tabled_part(task.program, [&]<class Part>(auto input, const Part& /*part*/) {
      all_follow_one_side &= plan.follow_one_side(Task::outputs + input, Part::inputs);
    });
    if (!all_follow_one_side) return false;
    for_each_tabled_part(task.program, [&]<class Part>(auto input, const Part& part) {
      index_t* const counts = &offsets[Task::outputs + input];
      counts[0] = entry_for(part, counts, std::make_index_sequence<Part::inputs>{});
    });
    return true;
  }

  template <class Part, std::size_t... Ks>
  __device__ __forceinline__ static std::uint32_t entry_for(const Part& part, const index_t* counts,
                                                            std::index_sequence<Ks...> /*counters*/) {
    using result = bytes_of<typename Part::result>;
    const pack<decltype(static_cast<void>(Ks), index_t{})...> values{{counts[Ks]}...};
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

 public:
  static constexpr int min_blocks = channels <= 20 ? 4 : 1;
  static constexpr int shared_bytes = sizeof(located_rows);

  template <class Locator>
  __device__ __forceinline__ static void run(const Task& task, const Locator& locator, const grid_plan& plan,
                                             std::byte* shared) {
    auto& rows = *reinterpret_cast<located_rows*>(shared);
    index_t block = blockIdx.x;
    const index_t column = plan.blocks_across.take_remainder(block) * grid_plan::block_columns + thread_number();
    const index_t first_row = block * plan.block_rows;
    const auto row_count = static_cast<int>(lesser<index_t>(plan.block_rows, plan.rows.size - first_row));
    wait_for_previous_kernel();

    // The last warp locates the rows. Its spare lanes repeat the last of those, but for one, which locates row 0: the
    // columns' offsets include that already.
    const int lane = thread_number() - grid_plan::block_columns;
    constexpr int origin_lane = warp_threads - 1;
    const bool has_column = lane < 0 && column < plan.columns.size;
    const index_t row = lane == origin_lane ? 0 : first_row + lesser(lane, row_count - 1);
    const index_t held_column = has_column ? column : 0;
    place<channels> own =
        locator.template locate<level_line>(lane < 0 ? plan.columns : plan.rows, lane < 0 ? held_column : row);
    [[maybe_unused]] bool has_tables = false;
    if constexpr (may_have_tables) has_tables = tabulate(task, plan, own.offset);
    if (lane >= 0) {
      VF_UNROLL
      for (std::size_t c = 0; c < channels; ++c) rows.offset[c][lane] = static_cast<std::uint32_t>(own.offset[c]);
      rows.filled[lane] = own.filled;
    }
    __syncthreads();
    if (!has_column) return;

    index<channels, std::uint32_t> offset;
    VF_UNROLL
    for (std::size_t c = 0; c < channels; ++c)
      offset[c] = static_cast<std::uint32_t>(own.offset[c]) - rows.offset[c][origin_lane];
    if constexpr (may_have_tables) {
      if (has_tables) return do_rows<true>({task, offset, rows, plan, 0}, row_count, own.filled);
    }
    do_rows<false>({task, offset, rows, plan, 0}, row_count, own.filled);
  }
};

}  // namespace viewfuse::detail
