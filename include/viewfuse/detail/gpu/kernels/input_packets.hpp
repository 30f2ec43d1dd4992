// What a thread has loaded of every input of a task, for a few moves. At each move it takes some neighbouring elements.
#pragma once

#include <viewfuse/detail/gpu/kernels/indirect_place.hpp>

namespace viewfuse::detail {

/// With `InPackets`, each input is still or lies in aligned packets. Without, `Width` is 1.
template <class Task, int Moves, int Width, bool InPackets = (Width > 1),
          class Inputs = std::make_index_sequence<Task::inputs>>
class input_packets;

template <class Task, int Moves, int Width, bool InPackets, std::size_t... Ks>
class input_packets<Task, Moves, Width, InPackets, std::index_sequence<Ks...>> {
  template <std::size_t K>
  using element = bytes_of<typename Task::template input<K>>;
  template <std::size_t K>
  static constexpr bool is_counter = std::same_as<typename Task::template input<K>, position>;

 public:
  /// Of a counter it is the first value.
  template <std::size_t K>
  using packet = std::conditional_t<InPackets && !is_counter<K>, bytes<Width * sizeof(element<K>)>, element<K>>;

  /// The `Inputs` of a `batch_evaluator`, for one move.
  struct at_move {
    const input_packets& all;
    int move;

    template <std::size_t K>
    [[nodiscard]] __device__ __forceinline__ element<K> get(int number) const {
      return all.template get<K>(move, number);
    }
  };

  input_packets() = default;

  /// Issues every load before it waits for any. `place` has `is_wanted(channel)` and `address(channel, move)`,
  /// and says if that `may_be_shared` memory.
  /// Bit k of `still` says that input k is the same all through a packet.
  template <class Place>
  __device__ __forceinline__ input_packets(const Place& place, std::uint32_t still) : still_(InPackets ? still : 0) {
    // Most jobs have no still input, and pay only these two tests.
    [[maybe_unused]] pack<index<Moves, element<Ks>>...> lone{};
    if (still_ != 0) (load<Ks>(at<Ks>(lone), place, is_still(Ks) && !is_counter<Ks>), ...);
    (load<Ks>(at<Ks>(packets_), place, !is_still(Ks) || is_counter<Ks>), ...);
    if (still_ != 0) (spread<Ks>(at<Ks>(lone)), ...);
  }

  template <std::size_t K>
  [[nodiscard]] __device__ __forceinline__ element<K> get(int move, int number) const {
    if constexpr (is_counter<K>) {
      return pun<element<K>>(pun<index_t>(at<K>(packets_)[move]) + (is_still(K) ? 0 : number));
    } else {
      return pun<index<Width, element<K>>>(at<K>(packets_)[move])[number];
    }
  }

  /// One element of each input.
  [[nodiscard]] __device__ __forceinline__ typename Task::values values([[maybe_unused]] int move,
                                                                        [[maybe_unused]] int number) const {
    return {{get<Ks>(move, number)}...};
  }

 private:
  [[nodiscard]] __device__ __forceinline__ bool is_still(std::size_t input) const {
    return InPackets && (still_ >> input & 1) != 0;
  }

  template <std::size_t K, class Loaded, class Place>
  __device__ __forceinline__ static void load(index<Moves, Loaded>& into, const Place& place, bool is_its_turn) {
    constexpr std::size_t channel = Task::outputs + K;
    if (!is_its_turn || !(is_counter<K> || place.is_wanted(channel))) return;
    VF_UNROLL
    for (int move = 0; move < Moves; ++move) {
      if constexpr (is_counter<K>) {
        into[move] = pun<Loaded>(place.address(channel, move));
      } else if constexpr (requires { requires Place::may_be_shared; }) {
        into[move] = memory_at<const Loaded>(place.address(channel, move));
      } else {
        into[move] = load_at<Loaded>(place.address(channel, move));
      }
    }
  }

  template <std::size_t K>
  __device__ __forceinline__ void spread([[maybe_unused]] const index<Moves, element<K>>& lone) {
    if constexpr (!is_counter<K>) {
      if (!is_still(K)) return;
      VF_UNROLL
      for (int move = 0; move < Moves; ++move)
        at<K>(packets_)[move] = pun<packet<K>>(repeat<Width, element<K>>(lone[move]));
    }
  }

  pack<index<Moves, packet<Ks>>...> packets_{};
  std::uint32_t still_ = 0;
};

}  // namespace viewfuse::detail
