// Evaluates a tile into shared memory, with a warp's lanes along whichever side suits the inputs.
#pragma once

#include <viewfuse/cuda/tile.hpp>

namespace viewfuse::detail {

/// A thread evaluates a word at a time: enough consecutive columns to fill 4 bytes, or one.
/// `AllStaged` promises that every input lies in shared memory, which 32-bit offsets reach.
/// A task that only moves elements ignores its fills here, and `paint_fills` covers them afterwards.
template <class Task, bool AllStaged>
class tile_evaluator {
  using result = typename Task::result;
  using offset = std::conditional_t<AllStaged, int, index_t>;
  static constexpr int width = facts_of<Task>.word;
  static constexpr int batch = facts_of<Task>.batch;

  template <int N>
  struct entries {
    index<Task::inputs, index<N, offset>> offsets;
    index<N, fill_mask> filled{};
  };

  struct loaded_word {
    index<width, typename Task::values> values;
    index<width, fill_mask> filled;
  };

 public:
  __device__ __forceinline__ tile_evaluator(const Task& task, const tile& t) : task_(task), tile_(t) {}

  __device__ __forceinline__ void run() const {
    const int words = (tile_.columns + width - 1) / width;
    if (tile_.shape.lanes_on_rows) {
      sweep<true>(tile_.shape.rows, tile_.rows, words);
    } else {
      sweep<false>(tile_.shape.columns / width, words, tile_.rows);
    }
  }

 private:
  /// Each thread keeps one of `lanes` rows or words in registers, and walks along the other side a batch at a time.
  /// The planner makes that side a whole number of batches, so a batch may run past `length`.
  template <bool OnRows>
  __device__ __forceinline__ void sweep(int lanes, int lanes_used, int length) const {
    const int lane = thread_number() & (lanes - 1);
    const int log_lanes = 31 - __clz(lanes);
    if (lane >= lanes_used) return;
    const auto kept = fetch<OnRows>(lane);
    const int stride = (block_threads >> log_lanes) * batch;
    VF_UNROLL_BY(1)
    for (int first = (thread_number() >> log_lanes) * batch; first < length; first += stride) {
      index<batch, loaded_word> words;
      VF_UNROLL
      for (int k = 0; k < batch; ++k) {
        if constexpr (OnRows) {
          load(words[k], fetch<false>(first + k), kept);
        } else {
          load(words[k], kept, fetch<true>(first + k));
        }
      }
      VF_UNROLL
      for (int k = 0; k < batch; ++k) store(words[k], OnRows ? first + k : lane, OnRows ? lane : first + k);
    }
  }

  /// The table entries of a row, or of a word's columns.
  template <bool IsRow>
  [[nodiscard]] __device__ __forceinline__ auto fetch(int number) const {
    constexpr int n = IsRow ? 1 : width;
    const auto read = [&]<class T>(const T* table) {
      const auto* const side = reinterpret_cast<const bytes<n * sizeof(T)>*>(table + (IsRow ? tile_.shape.columns : 0));
      return pun<index<n, T>>(side[number]);
    };
    entries<n> found;
    if constexpr (!Task::only_moves) found.filled = read(tile_.masks());
    for_numbers<Task::inputs>([&](auto k) {
      if constexpr (AllStaged) {
        found.offsets[k] = read(tile_.staged(k));
      } else {
        found.offsets[k] = read(tile_.addresses(Task::outputs + k));
      }
    });
    return found;
  }

  __device__ __forceinline__ void load(loaded_word& word, const entries<width>& columns, const entries<1>& row) const {
    VF_UNROLL
    for (int v = 0; v < width; ++v) {
      word.filled[v] = columns.filled[v] | row.filled[0];
      for_numbers<Task::inputs>([&](auto k) {
        const offset where = columns.offsets[k][v] + row.offsets[k][0];
        auto& value = at<k>(word.values[v]);
        if constexpr (AllStaged) {
          value = *tile_.at_byte<std::remove_reference_t<decltype(value)>>(where);
        } else if (!task_.hidden(Task::outputs + k, word.filled[v])) {
          value = Task::template load<k>(where);
        }
      });
    }
  }

  __device__ __forceinline__ void store(const loaded_word& word, int column_word, int row) const {
    index<width, bytes_of<result>> results;
    VF_UNROLL
    for (int v = 0; v < width; ++v) results[v] = pun<bytes_of<result>>(task_.evaluate(word.values[v], word.filled[v]));
    using stored = bytes<sizeof(results)>;
    tile_.at_byte<stored>(tile_.result_row(row))[column_word] = pun<stored>(results);
  }

  const Task& task_;
  const tile& tile_;
};

/// Overwrites the filled rows and columns of a task that only moves elements, at a cost in proportion to their number.
template <class Task>
__device__ __forceinline__ void paint_fills(const Task& task, const tile& t) {
  using element = bytes_of<typename Task::result>;
  constexpr int warps = block_threads / warp_threads;
  const int lane = thread_number() % warp_threads;
  const int warp = thread_number() / warp_threads;
  const fill_mask* const columns = t.masks();
  const fill_mask* const rows = t.masks() + t.shape.columns;
  const auto paint = [&](int column, int row) {
    t.at_byte<element>(t.result_row(row))[column] = pun<element>(task.evaluate({}, columns[column] | rows[row]));
  };
  // The warps deal the entries out in turn, as filled ones come in clusters.
  const auto for_each_filled = [&](const fill_mask* masks, int count, int across, const auto& visit) {
    const int entry = lane * warps + warp;
    for (auto left = __ballot_sync(~0U, entry < count && masks[entry] != 0); left != 0; left &= left - 1) {
      VF_UNROLL_BY(1)
      for (int k = lane; k < across; k += warp_threads) visit((__ffs(static_cast<int>(left)) - 1) * warps + warp, k);
    }
  };
  for_each_filled(rows, t.rows, t.columns, [&](int row, int column) { paint(column, row); });
  for_each_filled(columns, t.columns, t.rows, [&](int column, int row) {
    if (rows[row] == 0) paint(column, row);
  });
}

}  // namespace viewfuse::detail
