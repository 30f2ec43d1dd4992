// Moves a packet, a few consecutive elements, between one thread and global memory.
#pragma once

#include <viewfuse/cuda/stage.hpp>

namespace viewfuse::detail {

/// `Size` bytes from any address, through the aligned loads that cover them. The caller makes sure that those exist.
template <std::size_t Size>
__device__ __forceinline__ bytes<Size> load_unaligned(index_t address) {
  constexpr int unit = natural_alignment(Size);
  constexpr int words = Size / 4;
  const int skipped = static_cast<int>(address) & (unit - 1);
  struct {
    bytes<Size> body;
    bytes<unit> tail;
  } covering{memory_at<const bytes<Size>>(address - skipped), {}};
  if (skipped == 0) return covering.body;
  covering.tail = memory_at<const bytes<unit>>(address - skipped + Size);

  auto all = pun<index<words + unit / 4, std::uint32_t>>(covering);
  VF_UNROLL
  for (int shift = unit / 8; shift > 0; shift /= 2) {  // by 2 words, then by 1: registers cannot be indexed
    VF_UNROLL
    for (int k = 0; k + shift < words + unit / 4; ++k) all[k] = (skipped & 4 * shift) != 0 ? all[k + shift] : all[k];
  }
  bytes<Size> out;
  VF_UNROLL
  for (int k = 0; k < words; ++k) out.words[k] = __funnelshift_r(all[k], all[k + 1], 8 * (skipped & 3));
  return out;
}

template <class Task, std::size_t K, int Width>
__device__ __forceinline__ auto load_packet(const operand& in, index_t offset, index_t slope) {
  using element = decltype(Task::template load<K>(0));
  using packet = index<Width, element>;
  constexpr index_t size = sizeof(element);
  const index_t address = in.address + offset;
  if constexpr (sizeof(packet) % 4 == 0 && !std::same_as<typename Task::template input<K>, position>) {
    const index_t low = slope < 0 ? address - (Width - 1) * size : address;
    constexpr index_t unit = natural_alignment(sizeof(packet));
    const bool covered = (low & -unit) >= in.span.begin && ((low + Width * size + unit - 1) & -unit) <= in.span.end;
    if ((Width == 1 || magnitude(slope) == size) && covered) {
      const auto rising = pun<packet>(load_unaligned<sizeof(packet)>(low));
      packet falling;
      VF_UNROLL
      for (int v = 0; v < Width; ++v) falling[v] = rising[Width - 1 - v];
      return slope < 0 ? pun<bytes<sizeof(packet)>>(falling) : pun<bytes<sizeof(packet)>>(rising);
    }
  }
  packet gathered;
  gathered[0] = Task::template load<K>(address);
  VF_UNROLL
  for (int v = 1; v < Width; ++v) gathered[v] = slope == 0 ? gathered[0] : Task::template load<K>(address + v * slope);
  return pun<bytes<sizeof(packet)>>(gathered);
}

/// Whether one store moves a packet of this size.
constexpr bool is_one_store(std::size_t size) { return natural_alignment(size) == size; }

/// Every lane of the warp calls this; those not `wanted` store nothing. `exchange` holds a packet for each lane.
template <class Element, std::size_t Width>
__device__ __forceinline__ void store_packet(const index<Width, Element>& packet, index_t address, index_t slope,
                                             bool wanted, [[maybe_unused]] std::byte* exchange) {
  constexpr int size = sizeof(packet);
  using whole = bytes<size>;
  const bool contiguous = wanted && (Width == 1 || slope == sizeof(Element)) && address % alignof(whole) == 0;
  if constexpr (size != alignof(whole)) {
    // Several stores a lane would each write parts of sectors, so the warp regroups its bytes first.
    const int lane = thread_number() % warp_threads;
    const index_t first = __shfl_sync(~0U, address, 0);
    if (__all_sync(~0U, contiguous && address == first + lane * size)) {
      using unit = bytes<alignof(whole)>;
      reinterpret_cast<whole*>(exchange)[lane] = pun<whole>(packet);
      __syncwarp();
      VF_UNROLL
      for (int k = 0; k < int{size / sizeof(unit)}; ++k) {
        (&memory_at<unit>(first))[k * warp_threads + lane] = reinterpret_cast<unit*>(exchange)[k * warp_threads + lane];
      }
      __syncwarp();
      return;
    }
  }
  if (contiguous) {
    memory_at<whole>(address) = pun<whole>(packet);
  } else if (wanted) {
    VF_UNROLL
    for (int v = 0; v < int{Width}; ++v) memory_at<Element>(address + v * slope) = packet[v];
  }
}

}  // namespace viewfuse::detail
