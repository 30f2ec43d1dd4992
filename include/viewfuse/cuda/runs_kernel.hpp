// The runs kernel: a thread locates the first element of a packet, and moves the whole packet if the run is that long.
#pragma once

#include <viewfuse/cuda/packet.hpp>
#include <viewfuse/plan/gpu_plan.hpp>

namespace viewfuse::detail {

/// The shared memory of a warp for regrouping its stores; none if each output's packet is one store.
template <class Task>
inline constexpr int exchange_bytes = []<std::size_t... Ks>(std::index_sequence<Ks...>) {
  constexpr int width = facts_of<Task>.packet;
  const bool needed = (!is_one_store(width * sizeof(typename Task::template output<Ks>)) || ...);
  return needed ? warp_threads * width * int{Task::widest} : 0;
}(std::make_index_sequence<Task::outputs>{});

template <class Locator>
__device__ __forceinline__ auto locate_element(const Locator& locator, const axis_group& axes, index_t flat) {
  if constexpr (requires { locator.pieces; }) {  // a fold is small enough to compile twice
    if (axes.size <= INT32_MAX) return locator.template locate<true>(axes, static_cast<int>(flat));
  }
  return locator.template locate<true>(axes, flat);
}

/// The warp shares out the elements of the packets that a bend cuts, which `broken` marks by lane.
template <int Width, class Task, class Locator>
__device__ __forceinline__ void finish_broken_packets(const Task& task, const Locator& locator, const axis_group& axes,
                                                      index_t warp_first, std::uint32_t broken) {
  const int lane = thread_number() % warp_threads;
  VF_UNROLL_BY(1)
  for (int skip = lane / Width; broken != 0; skip = warp_threads / Width) {
    VF_UNROLL_BY(1)
    for (; skip > 0 && broken != 0; --skip) broken &= broken - 1;
    const index_t flat = warp_first + (__ffs(static_cast<int>(broken)) - 1) * Width + lane % Width;
    if (broken == 0 || flat < 0 || flat >= axes.size) continue;
    const auto found = locate_element(locator, axes, flat);
    task.assign(found.offset, found.filled);
  }
}

template <class Task, class Locator>
__device__ __forceinline__ void run_packets(const Task& task, const Locator& locator, const runs_plan& plan,
                                            std::byte* shared) {
  constexpr int width = facts_of<Task>.packet;
  const index_t first = (index_t{blockIdx.x} * block_threads + thread_number()) * width - plan.lead_in;
  const bool inside = first >= 0 && first < plan.axes.size;
  const auto found = locate_element(locator, plan.axes, inside ? first : 0);
  const bool whole = inside && found.run >= width;

  const auto packets = with_numbers<Task::inputs>([&](auto... k) {
    [[maybe_unused]] const auto load = [&](auto input) {
      constexpr std::size_t c = Task::outputs + input;
      decltype(load_packet<Task, input, width>({}, 0, 0)) packet{};
      if (whole && !task.hidden(c, found.filled))
        packet = load_packet<Task, input, width>(task.operands[c], found.offset[c], found.slope[c]);
      return packet;
    };
    return pack<decltype(load(k))...>{{load(k)}...};
  });

  using result = typename Task::result;
  index<width, bytes_of<result>> results{};
  if (whole) {
    VF_UNROLL
    for (int v = 0; v < width; ++v) {
      typename Task::values values;
      for_numbers<Task::inputs>([&](auto k) {
        at<k>(values) = pun<index<width, std::remove_cvref_t<decltype(at<k>(values))>>>(at<k>(packets))[v];
      });
      results[v] = pun<bytes_of<result>>(task.evaluate(values, found.filled));
    }
  }

  for_numbers<Task::outputs>([&](auto k) {
    index<width, bytes_of<typename Task::template output<k>>> parts;
    VF_UNROLL
    for (int v = 0; v < width; ++v) parts[v] = Task::template part<k>(pun<result>(results[v]));
    store_packet(parts, task.operands[k].address + found.offset[k], found.slope[k],
                 whole && !task.hidden(k, found.filled),
                 shared + thread_number() / warp_threads * exchange_bytes<Task>);
  });

  if constexpr (width > 1) {
    const std::uint32_t broken = __ballot_sync(~0U, !whole && first + width > 0 && first < plan.axes.size);
    finish_broken_packets<width>(task, locator, plan.axes, first - thread_number() % warp_threads * width, broken);
  }
}

}  // namespace viewfuse::detail
