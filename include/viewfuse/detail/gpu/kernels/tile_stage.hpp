// Several inputs cannot all have a warp's lanes on their side. The lanes then lie along the columns, and an input that
// is contiguous along the rows goes through shared memory first.
#pragma once

#include <viewfuse/detail/gpu/kernels/tile.hpp>

namespace viewfuse::detail {

/// Copies input K of a tile to its buffer, and points its tables there. The caller ends with a barrier.
template <std::size_t K, class Task>
__device__ __forceinline__ void stage(const Task& task, const tile& t, const staging& plan) {
  using element = bytes_of<typename Task::template input<K>>;
  constexpr std::size_t channel = Task::outputs + K;
  constexpr int batch = sizeof(element) <= 4 ? 8 : sizeof(element) <= 16 ? 4 : 1;
  index_t* const table = t.addresses(channel);

  const int log_rows = log2_of(t.shape.rows);
  const int row = thread_number() & (t.shape.rows - 1);
  const index_t start = table[t.shape.columns + row];
  const fill_mask row_filled = t.masks()[t.shape.columns + row];
  VF_UNROLL_BY(1)
  for (int first = (thread_number() >> log_rows) * batch; first < t.shape.columns;
       first += (block_threads >> log_rows) * batch) {
    index<batch, element> loaded{};
    VF_UNROLL
    for (int k = 0; k < batch; ++k) {
      if (!Task::has_fills || !task.hidden(channel, row_filled | t.masks()[first + k]))
        loaded[k] = Task::template load<K>(start + table[first + k]);
    }
    using stored = bytes<sizeof(loaded)>;
    t.at_byte<stored>(plan.buffer + row * plan.pitch)[first / batch] = pun<stored>(loaded);
  }
  __syncthreads();

  VF_UNROLL_BY(1)
  for (int e = thread_number(); e < t.shape.entries(); e += block_threads) {
    const int own_row = e - t.shape.columns;
    table[e] = own_row < 0 ? e * int{sizeof(element)}
                           : reinterpret_cast<index_t>(t.shared + plan.buffer + own_row * plan.pitch);
  }
}

}  // namespace viewfuse::detail
