// The runs kernel. A thread moves a whole packet wherever one run covers it; the few packets that a bend cuts are done
// an element at a time.
#pragma once

#include <viewfuse/detail/gpu/kernels/packet.hpp>
#include <viewfuse/detail/gpu/plan/runs_plan.hpp>

namespace viewfuse::detail {

template <class Task>
class runs_kernel {
  static constexpr int width = facts_of<Task>.packet;
  using locator = unary_locator;
  using result = bytes_of<typename Task::result>;
  using results = bytes<width * sizeof(result)>;

  /// A packet that takes several stores goes through shared memory: see `store_packet`.
  static constexpr int exchange_bytes =
      natural_alignment(sizeof(results)) == sizeof(results) ? 0 : warp_threads * sizeof(results);

 public:
  static constexpr int min_blocks = 0;  // any number
  static constexpr int shared_bytes = block_threads / warp_threads * exchange_bytes;
  static_assert(shared_bytes <= max_shared_bytes);

  __device__ __forceinline__ static void run(const Task& task, const locator& pieces, const runs_plan& plan,
                                             std::byte* shared) {
    wait_for_previous_kernel();
    const index_t flat = (index_t{blockIdx.x} * block_threads + thread_number()) * width - plan.lead_in;
    const bool starts_inside = is_inside(flat, plan.axes.size);
    const place<2> start = locate_element(pieces, plan.axes, starts_inside ? flat : 0);
    const bool is_whole = starts_inside && start.run >= width;

    const index_t destination = is_whole ? task.addresses[0] + start.offset[0] : 0;
    store_packet<result>(evaluate(task, start, is_whole), destination, start.slope[0],
                         is_whole && !task.hidden(0, start.filled),
                         shared + thread_number() / warp_threads * exchange_bytes);
    const bool is_broken = !is_whole && flat + width > 0 && flat < plan.axes.size;
    finish_broken_packets(task, pieces, plan, flat, __ballot_sync(~0U, is_broken));
  }

 private:
  /// Rubbish unless the packet is whole.
  __device__ __forceinline__ static results evaluate(const Task& task, const place<2>& start, bool is_whole) {
    const bool is_hidden = task.hidden(1, start.filled);
    incoming_packet<Task, width> loaded;
    if (is_whole && !is_hidden) loaded.load(task.addresses[1] + start.offset[1], start.slope[1], task.last_span);
    const auto packet = loaded.get(loaded.falls(start.slope[1]));
    if constexpr (Task::only_moves) {  // no need to take the packet apart
      return is_hidden ? pun<results>(repeat<width, result>(task.evaluate({}, start.filled))) : packet;
    } else {
      return is_whole ? evaluate_packet<width>(task, packet, repeat<width, fill_mask>(start.filled)) : results{};
    }
  }

  /// The warp shares out the elements of the packets that `broken` marks by lane.
  __device__ __forceinline__ static void finish_broken_packets(const Task& task, const locator& pieces,
                                                               const runs_plan& plan, index_t own_flat,
                                                               std::uint32_t broken) {
    const int lane = thread_number() % warp_threads;
    VF_UNROLL_BY(1)
    for (int skip = lane / width; broken != 0; skip = warp_threads / width) {
      VF_UNROLL_BY(1)
      for (; skip > 0 && broken != 0; --skip) broken &= broken - 1;
      const int owner = __ffs(static_cast<int>(broken)) - 1;
      const index_t flat = own_flat + (owner - lane) * width + lane % width;
      if (broken != 0 && is_inside(flat, plan.axes.size)) task.assign(locate_element(pieces, plan.axes, flat));
    }
  }
};

}  // namespace viewfuse::detail
