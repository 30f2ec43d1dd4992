// The walk kernel, which runs any program.
#pragma once

#include <viewfuse/detail/gpu/kernels/batch.hpp>
#include <viewfuse/detail/gpu/kernels/packet.hpp>
#include <viewfuse/detail/gpu/kernels/walk_locate.hpp>

namespace viewfuse::detail {

/// A thread's work on one leg of its walk, `Width` elements at a time.
template <class Task, int Width, bool InPackets>
class leg_walker {
  using leg = walk_leg<Task::channel_count>;
  using steps = index<Task::channel_count, int>;
  using result = typename Task::result;
  static constexpr int batch = InPackets ? facts_of<Task>.walk_packet_batch : facts_of<Task>.walk_batch;

  template <class T>
  using packet_of = std::conditional_t<InPackets, bytes<Width * sizeof(T)>, bytes_of<T>>;
  template <std::size_t K>
  using loaded_input = std::conditional_t<std::same_as<typename Task::template input<K>, position>, index_t,
                                          packet_of<typename Task::template input<K>>>;

 public:
  __device__ __forceinline__ leg_walker(const Task& task, const walk_plan& plan, const steps& usual, const leg& own)
      : task_(task), plan_(plan), steps_(usual), leg_(own) {}

  /// Issues the loads of a batch before it uses any. `filled` is the leg's marks, which may be a constant.
  __device__ __forceinline__ void run(fill_mask filled) const { run(filled, std::make_index_sequence<Task::inputs>{}); }

  /// Loads an input only where the program reaches it, and so spends nothing on parts that fills hide.
  __device__ __forceinline__ void run_lazily() const {
    prefetcher<1> ahead(leg_, plan_);
    VF_UNROLL_BY(1)
    for (int moves = 0; moves < leg_.moves; ++moves) {
      ahead.fetch_batch(leg_, plan_);
      store(evaluate_batch<1>(task_, task_.program, lazy_inputs{*this, moves}, leg_.filled), moves, leg_.filled);
    }
  }

  template <std::size_t K>
  [[nodiscard]] __device__ __forceinline__ loaded_input<K> load(int moves) const {
    using element = bytes_of<typename Task::template input<K>>;
    const index_t address = address_after(Task::outputs + K, moves);
    if constexpr (std::same_as<typename Task::template input<K>, position>) {
      return address;
    } else {
      if constexpr (InPackets) {
        if (is_still(K)) {
          index<Width, element> elements{};
          elements[0] = memory_at<const element>(address);
          return pun<loaded_input<K>>(elements);
        }
      }
      return memory_at<const loaded_input<K>>(address);
    }
  }

 private:
  struct lazy_inputs {
    const leg_walker& walker;
    int moves;

    template <std::size_t K>
    [[nodiscard]] __device__ __forceinline__ auto get(int /*element*/) const {
      return walker.template load<K>(moves);
    }
  };

  template <class Packets>
  struct loaded_inputs {
    const leg_walker& walker;
    const Packets& packets;

    template <std::size_t K>
    [[nodiscard]] __device__ __forceinline__ auto get(int element) const {
      return walker.template element<K>(at<K>(packets), element);
    }
  };

  [[nodiscard]] __device__ __forceinline__ index_t address_after(std::size_t channel, int moves) const {
    return stepped(leg_.address[channel], steps_[channel], moves);
  }

  [[nodiscard]] __device__ __forceinline__ bool is_still(std::size_t input) const {
    return (plan_.still_inputs >> input & 1) != 0;
  }

  template <std::size_t... Ks>
  __device__ __forceinline__ void run(fill_mask filled, std::index_sequence<Ks...> /*inputs*/) const {
    std::conditional_t<!InPackets && facts_of<Task>.walk_prefetches, prefetcher<batch>, no_prefetcher> ahead(leg_,
                                                                                                             plan_);
    VF_UNROLL_BY(1)
    for (int first = 0; first < leg_.moves; first += batch) {
      ahead.fetch_batch(leg_, plan_);
      [[maybe_unused]] index<batch, pack<loaded_input<Ks>...>> loaded;
      VF_UNROLL
      for (int k = 0; k < batch; ++k) {
        [[maybe_unused]] const int moves =
            lesser(first + k, leg_.moves - 1);  // loading one again costs less than a test
        loaded[k] = {{task_.hidden(Task::outputs + Ks, filled) ? loaded_input<Ks>{} : load<Ks>(moves)}...};
      }
      VF_UNROLL
      for (int k = 0; k < batch; ++k) {
        if (k > 0 && first + k >= leg_.moves) break;
        using packets = pack<loaded_input<Ks>...>;
        store(evaluate_batch<Width>(task_, task_.program, loaded_inputs<packets>{*this, loaded[k]}, filled), first + k,
              filled);
      }
    }
  }

  /// Element v of what was loaded.
  template <std::size_t K>
  [[nodiscard]] __device__ __forceinline__ auto element(const loaded_input<K>& loaded, [[maybe_unused]] int v) const {
    using type = bytes_of<typename Task::template input<K>>;
    if constexpr (std::same_as<typename Task::template input<K>, position>) {
      return pun<type>(InPackets && !is_still(K) ? loaded + v : loaded);
    } else if constexpr (Width == 1) {
      return pun<type>(loaded);
    } else {
      const auto elements = pun<index<Width, type>>(loaded);
      return is_still(K) ? elements[0] : elements[v];
    }
  }

  __device__ __forceinline__ void store(const index<Width, result>& results, int moves, fill_mask filled) const {
    store_results<InPackets>(task_, results, filled, [&](std::size_t c) { return address_after(c, moves); });
  }

  const Task& task_;
  const walk_plan& plan_;
  const steps& steps_;
  const leg& leg_;
};

/// `MayFill` is false if nothing in the job has a fill.
template <class Task, class Data, bool MayFill>
struct walk_kernel {
  /// A thread keeps an address and a value of each channel in its registers.
  static constexpr int min_blocks = [] {
    constexpr index<3, std::size_t> most_channels{42, 14, 9};  // for two, three and four blocks
    int blocks = 1;
    for (const std::size_t most : most_channels) blocks += Task::channel_count <= most ? 1 : 0;
    return blocks;
  }();

  __device__ __forceinline__ static void run(const Task& task, const walk_locator<Task::channel_count, Data>& locator,
                                             const walk_plan& plan, std::byte* /*shared*/) {
    const auto& table = locator.table;
    wait_for_previous_kernel();
    const int thread = static_cast<int>(blockIdx.x) * block_threads + thread_number();
    if (thread >= plan.threads) return;
    VF_UNROLL_BY(1)
    for (int done = 0; done < plan.moves;) {
      const auto leg = table.is_folded ? locate_leg(task, table.folded, plan, thread, done)
                                       : locate_leg(task, table.formula, table.steps, locator.data, plan, thread, done);
      if (leg.moves == 0) return;
      walk(task, plan, table.steps, leg);
      done += leg.moves;
    }
  }

 private:
  __device__ __forceinline__ static void walk(const Task& task, const walk_plan& plan,
                                              const index<Task::channel_count, int>& steps,
                                              const walk_leg<Task::channel_count>& leg) {
    constexpr int packet = facts_of<Task>.walk_packet;
    if constexpr (packet > 0) {
      if (plan.in_packets) return leg_walker<Task, packet, true>(task, plan, steps, leg).run(MayFill ? leg.filled : 0);
    }
    const leg_walker<Task, 1, false> walker(task, plan, steps, leg);
    // With more than a few inputs, legs that no fill touches repay a loop of their own. A warp takes one loop or the
    // other, as it would else take the time of both.
    if constexpr (MayFill && !Task::joins_parts && Task::inputs > few_walked_inputs / 2) {
      if (all_lanes_agree(leg.filled == 0)) return walker.run(0);
    }
    if constexpr (MayFill && Task::inputs > few_walked_inputs) {
      walker.run_lazily();
    } else {
      walker.run(MayFill ? leg.filled : 0);
    }
  }
};

}  // namespace viewfuse::detail
