// Moves a packet, a few consecutive elements, between one thread and global memory.
#pragma once

#include <viewfuse/detail/gpu/kernels/thread.hpp>
#include <viewfuse/detail/gpu/plan/gpu_facts.hpp>

namespace viewfuse::detail {

/// `Width` elements of a task's one input on their way from memory. Nothing waits for them before `get`, so that the
/// loads of several packets overlap.
template <class Task, int Width, int WidestLoad = chunk_bytes>
class incoming_packet {
  using element = bytes_of<typename Task::template input<0>>;
  static constexpr int size = Width * sizeof(element);
  static constexpr int unit = lesser<int>(natural_alignment(size), WidestLoad);
  static constexpr bool has_wide_loads = size % 4 == 0;

 public:
  /// Whether elements this far apart are neighbours in falling order, which `load` fetches in rising order.
  __device__ __forceinline__ static bool falls(index_t slope) {
    return has_wide_loads && Width > 1 && slope == -index_t{sizeof(element)};
  }

  /// The elements at `address`, `address + slope` and so on. If they fall, `get` must be told.
  __device__ __forceinline__ void load(index_t address, index_t slope, const byte_range& span) {
    if (has_wide_loads && (Width == 1 || slope == sizeof(element) || falls(slope)))
      return load_neighbours(falls(slope) ? address + (Width - 1) * slope : address, span);
    element last;
    gather([&](int v) {
      if (v == 0 || slope != 0) last = Task::template load<0>(address + v * slope);
      return last;
    });
  }

  /// Neighbours in memory from `address` up.
  __device__ __forceinline__ void load_neighbours(index_t address, const byte_range& span) {
    may_overhang(address, span) ? gather_neighbours(address) : load_covering_units(address);
  }

  /// Whether the aligned units that cover a packet may reach outside its input. Only those that hold the input's two
  /// ends can, and 32 bits of an address tell those well enough.
  __device__ __forceinline__ static bool may_overhang(index_t address, const byte_range& span) {
    const auto unit_of = [](index_t byte) { return static_cast<int>(byte) & -unit; };
    if constexpr (!has_wide_loads || alignof(element) >= unit) return !has_wide_loads;
    const bool is_first = unit_of(address) == unit_of(span.begin);
    const bool is_last = unit_of(address) == unit_of(span.end - size);
    return is_first | is_last;  // `||` would be a branch
  }

  __device__ __forceinline__ void load_covering_units(index_t address) {
    const index_t first_unit = address & -index_t{unit};
    body_ = pun<bytes<size>>(load_at<bytes<size, unit>>(first_unit));
    skipped_ = alignof(element) >= unit ? 0 : static_cast<int>(address) & (unit - 1);
    if (skipped_ != 0) tail_ = load_at<bytes<unit>>(first_unit + size);
  }

  __device__ __forceinline__ void gather_neighbours(index_t address) {
    gather([&](int v) { return Task::template load<0>(address + v * index_t{sizeof(element)}); });
  }

  /// Takes element v from `load(v)`.
  template <class Load>
  __device__ __forceinline__ void gather(const Load& load) {
    index<Width, element> elements;
    VF_UNROLL
    for (int v = 0; v < Width; ++v) elements[v] = load(v);
    body_ = pun<bytes<size>>(elements);
  }

  [[nodiscard]] __device__ __forceinline__ bytes<size> get([[maybe_unused]] bool falling = false) const {
    bytes<size> packet = body_;
    if constexpr (has_wide_loads) {
      if (unit == 4 || skipped_ != 0) packet = realigned();
      if (falling) packet = turned_round(packet);
    }
    return packet;
  }

 private:
  [[nodiscard]] __device__ __forceinline__ bytes<size> realigned() const {
    constexpr int words = size / 4;
    constexpr int covering = words + unit / 4;
    index<covering, std::uint32_t> all;
    VF_UNROLL
    for (int k = 0; k < covering; ++k) all[k] = k < words ? body_.words[k % words] : tail_.words[greater(k - words, 0)];
    const auto skip_words = [&](int count) {  // registers cannot be indexed
      VF_UNROLL
      for (int k = 0; k + count < covering; ++k) all[k] = (skipped_ & 4 * count) != 0 ? all[k + count] : all[k];
    };
    if constexpr (unit > 8) skip_words(2);
    if constexpr (unit > 4 && alignof(element) < 8) skip_words(1);
    bytes<size> packet;
    VF_UNROLL
    for (int k = 0; k < words; ++k)
      packet.words[k] = alignof(element) >= 4 ? all[k] : __funnelshift_r(all[k], all[k + 1], 8 * skipped_);
    return packet;
  }

  __device__ __forceinline__ static bytes<size> turned_round(const bytes<size>& packet) {
    constexpr bool narrow = sizeof(element) <= 2;  // these turn within their word
    using part = std::conditional_t<narrow, std::uint32_t, element>;
    constexpr int count = size / sizeof(part);
    const auto forwards = pun<index<count, part>>(packet);
    index<count, part> backwards;
    VF_UNROLL
    for (int k = 0; k < count; ++k) {
      backwards[k] = forwards[count - 1 - k];
      if constexpr (narrow) backwards[k] = __byte_perm(backwards[k], 0, sizeof(element) == 1 ? 0x0123 : 0x1032);
    }
    return pun<bytes<size>>(backwards);
  }

  bytes<size> body_{};
  bytes<unit> tail_{};
  int skipped_ = 0;
};

/// Runs a task's program on each element of a packet of its one input.
template <int Width, class Task, class Packet>
__device__ __forceinline__ auto evaluate_packet(const Task& task, const Packet& packet,
                                                const index<Width, fill_mask>& filled) {
  using result = bytes_of<typename Task::result>;
  const auto elements = pun<index<Width, bytes_of<typename Task::template input<0>>>>(packet);
  index<Width, result> results;
  VF_UNROLL
  for (int v = 0; v < Width; ++v) results[v] = pun<result>(task.evaluate({{elements[v]}}, filled[v]));
  return pun<bytes<sizeof(results)>>(results);
}

/// Stores outputs K and K + 1 of a result at once and returns true, if they are an aligned pair, as fields of one
/// struct may be. Each store to a part of a sector costs the cache as much as one to all of it.
template <std::size_t K, class Task, class AddressOf>
__device__ __forceinline__ bool stores_pair(const Task& task, const typename Task::result& result, fill_mask filled,
                                            const AddressOf& address_of) {
  constexpr index_t size = sizeof(typename Task::template output<K>);
  const index_t address = address_of(K);
  const bool is_pair = address % (2 * size) == 0 && address_of(K + 1) == address + size;
  if (!is_pair || task.hidden(K, filled) || task.hidden(K + 1, filled)) return false;
  const index<2, bytes<size>> pair{pun<bytes<size>>(Task::template part<K>(result)),
                                   pun<bytes<size>>(Task::template part<K + 1>(result))};
  store_whole(address, pun<bytes<2 * size>>(pair));
  return true;
}

/// Whether output K starts a pair that one store could hold. Narrower ones seldom lie in aligned pairs.
template <std::size_t K, class Task>
inline constexpr bool may_start_pair = K % 2 == 0 && K + 1 < Task::outputs && Task::sizes[K] == Task::sizes[K + 1] &&
                                       (Task::sizes[K] == 4 || Task::sizes[K] == 8);

/// Stores neighbouring results, for each output at `address_of(output)`. In packets that is naturally aligned.
template <bool InPackets, class Task, class Result, std::size_t Width, class AddressOf>
__device__ __forceinline__ void store_results(const Task& task, const index<Width, Result>& results, fill_mask filled,
                                              const AddressOf& address_of) {
  [[maybe_unused]] bool is_in_stored_pair = false;
  for_numbers<Task::outputs>([&](auto k) {
    if constexpr (!InPackets && may_start_pair<k, Task>) {
      is_in_stored_pair = stores_pair<k>(task, pun<typename Task::result>(results[0]), filled, address_of);
    } else if constexpr (k % 2 == 0) {
      is_in_stored_pair = false;
    }
    if (is_in_stored_pair || task.hidden(k, filled)) return;
    using output = typename Task::template output<k>;
    index<Width, bytes_of<output>> parts;
    VF_UNROLL
    for (std::size_t v = 0; v < Width; ++v) parts[v] = Task::template part<k>(pun<typename Task::result>(results[v]));
    store_whole(address_of(k), pun<std::conditional_t<InPackets, bytes<sizeof parts>, bytes_of<output>>>(parts));
  });
}

/// Every lane of the warp calls this; those not `wanted` store nothing. `exchange` holds a packet for each lane.
template <class Element, std::size_t Size>
__device__ __forceinline__ void store_packet(const bytes<Size>& packet, index_t address, index_t slope, bool wanted,
                                             [[maybe_unused]] void* exchange) {
  constexpr int width = Size / sizeof(Element);
  constexpr int unit = natural_alignment(Size);
  const bool contiguous = wanted && (width == 1 || slope == sizeof(Element)) && address % unit == 0;
  if constexpr (Size != unit) {
    // Several stores a lane would each write parts of sectors, so the warp regroups its bytes first.
    const int lane = thread_number() % warp_threads;
    const index_t first = __shfl_sync(~0U, address, 0);
    if (__all_sync(~0U, contiguous && address == first + lane * index_t{Size})) {
      static_cast<bytes<Size>*>(exchange)[lane] = packet;
      __syncwarp();
      VF_UNROLL
      for (int k = lane; k < warp_threads * int{Size / unit}; k += warp_threads) {
        (&memory_at<bytes<unit>>(first))[k] = static_cast<bytes<unit>*>(exchange)[k];
      }
      __syncwarp();
      return;
    }
  }
  if (contiguous) {
    store_whole(address, packet);
  } else if (wanted) {
    VF_UNROLL
    for (int v = 0; v < width; ++v) memory_at<Element>(address + v * slope) = pun<index<width, Element>>(packet)[v];
  }
}

}  // namespace viewfuse::detail
