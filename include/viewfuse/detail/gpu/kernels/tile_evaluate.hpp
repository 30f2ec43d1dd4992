// Evaluates a tile into shared memory or its destination, with a warp's lanes along whichever side suits the inputs.
#pragma once

#include <viewfuse/detail/gpu/kernels/packet.hpp>
#include <viewfuse/detail/gpu/kernels/tile.hpp>

namespace viewfuse::detail {

/// A thread evaluates a word at a time: consecutive columns, as many as `task_facts` says.
/// A task that only moves elements ignores its fills here, and `paint_fills` covers them afterwards.
template <class Task>
class tile_evaluator {
  using result = typename Task::result;
  static constexpr int width = facts_of<Task>.word;
  static constexpr int word_bytes = width * sizeof(result);
  static constexpr int batch = facts_of<Task>.batch;

  template <int N>
  struct entries {
    index<Task::inputs, index<N>> offsets;
    index<N, fill_mask> filled{};
    index<Task::inputs, bool> contiguous;
  };

  struct loaded_word {
    incoming_packets<Task, width> packets;
    index<width, fill_mask> filled;
  };

 public:
  __device__ __forceinline__ tile_evaluator(const Task& task, const tile& t) : task_(task), tile_(t) {}

  __device__ __forceinline__ void run() const {
    const int words = (tile_.columns + width - 1) / width;
    if constexpr (Task::inputs == 1) {
      if (tile_.shape.lanes_on_rows) return sweep<true>(tile_.shape.rows, tile_.rows, words);
    }
    sweep<false>(tile_.shape.columns / width, words, tile_.rows);
  }

 private:
  /// Each thread keeps one of `lanes` rows or words in registers, and walks along the other side a batch at a time.
  /// The planner makes that side a whole number of batches, so a batch may run past `length`.
  template <bool OnRows>
  __device__ __forceinline__ void sweep(int lanes, int lanes_used, int length) const {
    const int lane = thread_number() & (lanes - 1);
    const int log_lanes = log2_of(lanes);
    if (lane >= lanes_used) return;
    const auto kept = fetch<OnRows>(lane);
    const int pitch = tile_.shape.result_pitch;  // these tiles have no skew
    const int own_start = tile_.shape.results + lane * (OnRows ? pitch : word_bytes);
    const int step = OnRows ? word_bytes : pitch;
    const int stride = (block_threads >> log_lanes) * batch;
    VF_UNROLL_BY(1)
    for (int first = (thread_number() >> log_lanes) * batch; first < length; first += stride) {
      index<batch, loaded_word> words;
      VF_UNROLL
      for (int k = 0; k < batch; ++k) {
        if constexpr (OnRows) {
          load(words[k], fetch<false>(first + k), kept, first + k);
        } else {
          load(words[k], kept, fetch<true>(first + k), lane);
        }
      }
      VF_UNROLL
      for (int k = 0; k < batch; ++k) {
        const auto results = evaluate(words[k]);
        if (Task::inputs == 1 || !tile_.shape.stores_directly) {
          *tile_.at_byte<bytes<word_bytes>>(own_start + (first + k) * step) = results;
        } else if (first + k < length) {
          (&memory_at<bytes<word_bytes>>(tile_.destination_row(first + k)))[lane] = results;
        }
      }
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
    if constexpr (Task::has_fills && !Task::only_moves) found.filled = read(tile_.masks());
    for_numbers<Task::inputs>([&](auto k) {
      found.offsets[k] = read(tile_.addresses(Task::outputs + k));
      found.contiguous[k] = true;
      VF_UNROLL
      for (int v = 1; v < n; ++v)
        found.contiguous[k] &=
            found.offsets[k][v] - found.offsets[k][0] == v * int{sizeof(typename Task::template input<k>)};
    });
    return found;
  }

  __device__ __forceinline__ void load(loaded_word& word, const entries<width>& columns, const entries<1>& row,
                                       [[maybe_unused]] int column_word) const {
    fill_mask any_filled = 0;
    VF_UNROLL
    for (int v = 0; v < width; ++v) any_filled |= word.filled[v] = columns.filled[v] | row.filled[0];
    for_numbers<Task::inputs>([&](auto k) {
      using element = bytes_of<typename Task::template input<k>>;
      constexpr std::size_t channel = Task::outputs + k;
      constexpr bool together = Task::inputs > 1 && !std::same_as<typename Task::template input<k>, position>;
      auto& packet = at<k>(word.packets);
      if constexpr (together) {
        if (columns.contiguous[k] && !task_.hidden(channel, any_filled))
          return packet.load_neighbours(columns.offsets[k][0] + row.offsets[k][0]);
      }
      packet.gather([&](int v) {
        // Where this is the rare case, the columns' offsets are not worth their registers.
        const index_t where =
            (together ? tile_.addresses(channel)[column_word * width + v] : columns.offsets[k][v]) + row.offsets[k][0];
        return task_.hidden(channel, word.filled[v]) ? element{} : Task::template load<k>(where);
      });
    });
  }

  [[nodiscard]] __device__ __forceinline__ bytes<word_bytes> evaluate(const loaded_word& word) const {
    return evaluate_packets<Task, width>(
        task_, word.packets, [&](int v) { return word.filled[v]; }, [](std::size_t /*input*/) { return 0; });
  }

  const Task& task_;
  const tile& tile_;
};

}  // namespace viewfuse::detail
