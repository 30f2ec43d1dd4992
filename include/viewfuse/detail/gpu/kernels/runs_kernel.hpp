// The runs kernel. A thread moves a whole packet wherever one run covers it; the few packets that a bend cuts are done
// an element at a time.
#pragma once

#include <viewfuse/detail/gpu/kernels/packet.hpp>
#include <viewfuse/detail/gpu/plan/runs_plan.hpp>

namespace viewfuse::detail {

template <class Task, class Locator>
class runs_block {
  static constexpr int width = facts_of<Task>.packet;
  static constexpr int stretches = stretches_a_block<Task::channel_count>;
  using located = place<Task::channel_count>;
  using result = typename Task::result;

  static constexpr bool regroups = []<std::size_t... Ks>(std::index_sequence<Ks...>) {
    constexpr auto one_store = [](std::size_t size) { return natural_alignment(size) == size; };
    return (!one_store(width * sizeof(typename Task::template output<Ks>)) || ...);
  }(std::make_index_sequence<Task::outputs>{});
  static constexpr int exchange_bytes = regroups ? warp_threads * width * Task::widest : 0;
  static constexpr int first_runs = block_threads / warp_threads * exchange_bytes;

 public:
  static constexpr int shared_bytes = first_runs + (is_folded<Locator> ? 0 : 2 * stretches * sizeof(located));
  static_assert(shared_bytes <= max_shared_bytes);

  __device__ __forceinline__ runs_block(const Task& task, const Locator& locator, const runs_plan& plan,
                                        std::byte* shared)
      : task_(task), locator_(locator), plan_(plan), shared_(shared) {}

  __device__ __forceinline__ void run() const {
    wait_for_previous_kernel();
    if constexpr (is_folded<Locator>) {
      const index_t flat = (index_t{blockIdx.x} * block_threads + thread_number()) * width - plan_.lead_in;
      move(flat, locate_element(locator_, plan_.axes, in_array(flat) ? flat : 0), true);
    } else {
      run_stretches();
    }
  }

 private:
  [[nodiscard]] __device__ __forceinline__ bool in_array(index_t flat) const {
    return flat >= 0 && flat < plan_.axes.size;
  }

  /// Traces the first two runs of each stretch, and then moves the packets of all of them in order.
  __device__ __forceinline__ void run_stretches() const {
    auto* const runs = reinterpret_cast<index<2, located>*>(shared_ + first_runs);
    const int packets = static_cast<int>(plan_.stretch.divisor());
    const index_t first = index_t{blockIdx.x} * stretches * packets * width - plan_.lead_in;
    if (thread_number() < stretches) {
      index_t flat = first + thread_number() * packets * width;
      const index_t end = flat + packets * width;
      VF_UNROLL_BY(1)
      for (located& run : runs[thread_number()]) {
        if (flat < end && in_array(flat)) run = locate_element(locator_, plan_.axes, flat);
        flat += run.run = lesser(in_array(flat) && flat < end ? run.run : greater<index_t>(-flat, 0), end - flat);
      }
    }
    __syncthreads();

    VF_UNROLL_BY(1)
    for (int packet = thread_number(); packet < stretches * packets; packet += block_threads) {
      int stretch = packet;
      int skip = plan_.stretch.take_remainder(stretch) * width;
      const auto first_run = static_cast<int>(runs[stretch][0].run);
      located run = runs[stretch][skip < first_run ? 0 : 1];
      if (skip >= first_run) skip -= first_run;
      const bool known = skip < run.run && in_array(first + packet * width);
      VF_UNROLL
      for (std::size_t c = 0; c < Task::channel_count; ++c) run.offset[c] += known ? run.slope[c] * skip : 0;
      run.run -= skip;
      move(first + packet * width, run, known);
    }
  }

  /// Moves the packet that starts at `flat`, which lies at `start` if that is `known`. The whole warp calls this.
  __device__ __forceinline__ void move(index_t flat, const located& start, bool known) const {
    const bool whole = known && in_array(flat) && start.run >= width;
    const auto address = [&](std::size_t c) { return whole ? task_.operands[c].address + start.offset[c] : 0; };
    incoming_packets<Task, width> loaded;
    for_numbers<Task::inputs>([&](auto k) {
      constexpr std::size_t c = Task::outputs + k;
      if (whole && !task_.hidden(c, start.filled))
        at<k>(loaded).load(address(c), start.slope[c], task_.operands[c].span);
    });

    bytes<width * sizeof(result)> results{};
    if constexpr (Task::only_moves) {  // no need to take the packet apart
      results = at<0>(loaded).get(at<0>(loaded).falls(start.slope[1]));
      if (whole && task_.hidden(1, start.filled)) {
        results = pun<decltype(results)>(
            repeat<width, bytes_of<result>>(pun<bytes_of<result>>(task_.evaluate({}, start.filled))));
      }
    } else if (whole) {
      results = evaluate_packets<Task, width>(
          task_, loaded, [&](int /*position*/) { return start.filled; },
          [&](std::size_t k) { return start.slope[Task::outputs + k]; });
    }

    for_numbers<Task::outputs>([&](auto k) {
      store_packet<bytes_of<typename Task::template output<k>>>(
          part<k>(results), address(k), start.slope[k], whole && !task_.hidden(k, start.filled),
          shared_ + thread_number() / warp_threads * exchange_bytes);
    });
    finish_broken_packets(flat, __ballot_sync(~0U, !whole && flat + width > 0 && flat < plan_.axes.size));
  }

  /// What destination K receives of a packet of results.
  template <std::size_t K>
  __device__ __forceinline__ static auto part(const bytes<width * sizeof(result)>& results) {
    if constexpr (std::same_as<result, typename Task::template output<K>>) {
      return results;
    } else {
      index<width, bytes_of<typename Task::template output<K>>> parts;
      VF_UNROLL
      for (int v = 0; v < width; ++v)
        parts[v] = Task::template part<K>(pun<result>(pun<index<width, bytes_of<result>>>(results)[v]));
      return pun<bytes<sizeof(parts)>>(parts);
    }
  }

  /// The warp shares out the elements of the packets that `broken` marks by lane.
  __device__ __forceinline__ void finish_broken_packets(index_t own_flat, std::uint32_t broken) const {
    const int lane = thread_number() % warp_threads;
    VF_UNROLL_BY(1)
    for (int skip = lane / width; broken != 0; skip = warp_threads / width) {
      VF_UNROLL_BY(1)
      for (; skip > 0 && broken != 0; --skip) broken &= broken - 1;
      const index_t flat = own_flat + (__ffs(static_cast<int>(broken)) - 1 - lane) * width + lane % width;
      if (broken == 0 || !in_array(flat)) continue;
      const located found = locate_element(locator_, plan_.axes, flat);
      task_.assign(found.offset, found.filled);
    }
  }

  const Task& task_;
  const Locator& locator_;
  const runs_plan& plan_;
  std::byte* shared_;
};

}  // namespace viewfuse::detail
