// Evaluates rows of a tile into shared memory, with a warp's lanes along whichever side suits the inputs.
#pragma once

#include <viewfuse/cuda/tile.hpp>

namespace viewfuse::detail {

/// A thread evaluates a word at a time: enough consecutive columns to fill 4 bytes, or one.
/// `AllStaged` promises that every input lies in shared memory, which 32-bit offsets reach.
template <class Task, bool AllStaged>
class tile_evaluator {
  using result = typename Task::result;
  using offset = std::conditional_t<AllStaged, int, index_t>;
  static constexpr int width = elements_a_word(sizeof(result));
  /// Words whose loads are issued before any is used, to cover the latency of global memory.
  static constexpr int batch =
      AllStaged ? 1 : greater<int>(lesser<int>(8, 64 / sizeof(typename Task::values)) / width, 1);

  template <int N>
  struct entries {
    index<Task::inputs, index<N, offset>> offsets;
    index<N, fill_mask> filled;
  };

  struct loaded_word {
    index<width, typename Task::values> values;
    index<width, fill_mask> filled;
  };

 public:
  __device__ __forceinline__ tile_evaluator(const Task& task, const tile& t, int first_row)
      : task_(task), tile_(t), first_row_(first_row) {}

  __device__ __forceinline__ void run() const {
    const int rows = lesser(tile_.shape.pass_rows, tile_.rows - first_row_);
    const int words = (tile_.columns + width - 1) / width;
    if (tile_.shape.lanes_on_rows) {
      sweep<true>(tile_.shape.pass_rows, rows, words);
    } else {
      sweep<false>(tile_.shape.columns / width, words, rows);
    }
  }

 private:
  /// Each thread keeps one of `lanes` (a power of two) rows or words in registers, and walks along the other side.
  template <bool OnRows>
  __device__ __forceinline__ void sweep(int lanes, int lanes_used, int length) const {
    const int lane = thread_number() & (lanes - 1);
    const int log_lanes = __ffs(lanes) - 1;
    const int stride = block_threads >> log_lanes;
    if (lane >= lanes_used) return;
    const auto kept = fetch<OnRows>(lane);
    VF_UNROLL_BY(AllStaged ? 2 : 1)
    for (int first = thread_number() >> log_lanes; first < length; first += batch * stride) {
      index<batch, loaded_word> words;
      VF_UNROLL
      for (int k = 0; k < batch; ++k) {
        if (first + k * stride >= length) continue;
        const auto walked = fetch<!OnRows>(first + k * stride);
        if constexpr (OnRows) {
          load(words[k], walked, kept);
        } else {
          load(words[k], kept, walked);
        }
      }
      VF_UNROLL
      for (int k = 0; k < batch; ++k) {
        const int step = first + k * stride;
        if (step < length) store(words[k], OnRows ? step : lane, OnRows ? lane : step);
      }
    }
  }

  /// The table entries of a row, or of a word's columns.
  template <bool IsRow>
  [[nodiscard]] __device__ __forceinline__ auto fetch(int number) const {
    constexpr int n = IsRow ? 1 : width;
    const int entry = IsRow ? tile_.shape.columns + first_row_ + number : number * width;
    const auto read = [&]<class T>(const T* table) {
      return pun<index<n, T>>(*reinterpret_cast<const bytes<n * sizeof(T)>*>(table + entry));
    };
    entries<n> found;
    found.filled = read(tile_.masks());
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
        } else if (Task::inputs == 1 || !task_.hidden(Task::outputs + k, word.filled[v])) {
          value = Task::template load<k>(where);
        }
      });
    }
  }

  __device__ __forceinline__ void store(const loaded_word& word, int column_word, int row) const {
    fill_mask any_filled = 0;
    for (const fill_mask filled : word.filled) any_filled |= filled;
    index<width, bytes_of<result>> results;
    const auto evaluate = [&](bool with_fills) {
      VF_UNROLL
      for (int v = 0; v < width; ++v) {
        results[v] = pun<bytes_of<result>>(task_.evaluate(word.values[v], with_fills ? word.filled[v] : 0));
      }
    };
    width > 1 && any_filled == 0 ? evaluate(false) : evaluate(true);
    using stored = bytes<sizeof(results)>;
    tile_.at_byte<stored>(tile_.shape.results + row * tile_.shape.result_pitch)[column_word] = pun<stored>(results);
  }

  const Task& task_;
  const tile& tile_;
  int first_row_;
};

}  // namespace viewfuse::detail
