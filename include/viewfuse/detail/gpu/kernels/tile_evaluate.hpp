// Evaluates a tile into shared memory, with a warp's lanes along whichever side suits the input.
#pragma once

#include <viewfuse/detail/gpu/kernels/packet.hpp>
#include <viewfuse/detail/gpu/kernels/tile.hpp>

namespace viewfuse::detail {

/// A thread evaluates a word at a time: consecutive columns, as many as `task_facts` says.
/// A task that only moves elements ignores its fills here, and `paint_fills` covers them afterwards.
template <class Task>
class tile_evaluator {
  using element = bytes_of<typename Task::template input<0>>;
  static constexpr int width = facts_of<Task>.word;
  static constexpr int word_bytes = width * sizeof(typename Task::result);
  static constexpr int batch = facts_of<Task>.batch;
  static constexpr bool sees_fills = decltype(Task::program)::fills > 0;

  /// Of the input's table and the table of marks.
  template <int N>
  struct entries {
    index<N> offsets;
    index<N, fill_mask> filled{};
  };

  struct loaded_word {
    index<width, element> elements;
    index<width, fill_mask> filled;
  };

 public:
  __device__ __forceinline__ tile_evaluator(const Task& task, const tile& t) : task_(task), tile_(t) {}

  __device__ __forceinline__ void run() const {
    const int words = (tile_.columns + width - 1) / width;
    if (tile_.shape.lanes_on_rows) return sweep<true>(tile_.shape.rows, tile_.rows, words);
    sweep<false>(tile_.shape.columns / width, words, tile_.rows);
  }

 private:
  /// Each thread keeps one of `lanes` rows or words in registers, and goes along the other side a batch at a time.
  /// The planner makes that side a whole number of batches, so a batch may run past `length`.
  template <bool OnRows>
  __device__ __forceinline__ void sweep(int lanes, int lanes_used, int length) const {
    const int lane = thread_number() & (lanes - 1);
    const int log_lanes = log2_of(lanes);
    if (lane >= lanes_used) return;
    const auto kept = fetch<OnRows>(lane);
    const int pitch = tile_.shape.shared.result_pitch;  // these tiles have no skew
    const int own_start = tile_.shape.shared.results + lane * (OnRows ? pitch : word_bytes);
    const int step = OnRows ? word_bytes : pitch;
    const int stride = (block_threads >> log_lanes) * batch;
    VF_UNROLL_BY(1)
    for (int first = (thread_number() >> log_lanes) * batch; first < length; first += stride) {
      index<batch, loaded_word> words;
      VF_UNROLL
      for (int k = 0; k < batch; ++k) {
        if constexpr (OnRows) {
          words[k] = load(fetch<false>(first + k), kept);
        } else {
          words[k] = load(kept, fetch<true>(first + k));
        }
      }
      VF_UNROLL
      for (int k = 0; k < batch; ++k) {
        *tile_.at_byte<bytes<word_bytes>>(own_start + (first + k) * step) =
            evaluate_packet<width>(task_, words[k].elements, words[k].filled);
      }
    }
  }

  /// The entries of a row, or of a word's columns.
  template <bool IsRow>
  [[nodiscard]] __device__ __forceinline__ auto fetch(int number) const {
    constexpr int n = IsRow ? 1 : width;
    const auto read = [&]<class T>(const T* table) {
      const auto* const side = reinterpret_cast<const bytes<n * sizeof(T)>*>(table + (IsRow ? tile_.shape.columns : 0));
      return pun<index<n, T>>(side[number]);
    };
    entries<n> found{read(tile_.addresses(1))};
    if constexpr (sees_fills) found.filled = read(tile_.masks());
    return found;
  }

  /// A hidden element has an address too, and loading it costs less than a test.
  [[nodiscard]] __device__ __forceinline__ static loaded_word load(const entries<width>& columns,
                                                                   const entries<1>& row) {
    loaded_word word;
    VF_UNROLL
    for (int v = 0; v < width; ++v) {
      word.elements[v] = Task::template load<0>(columns.offsets[v] + row.offsets[0]);
      word.filled[v] = columns.filled[v] | row.filled[0];
    }
    return word;
  }

  const Task& task_;
  const tile& tile_;
};

}  // namespace viewfuse::detail
