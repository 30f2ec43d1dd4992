// The kernel that walks through shared memory, for any program.
#pragma once

#include <viewfuse/detail/gpu/kernels/batch.hpp>
#include <viewfuse/detail/gpu/kernels/slab_load.hpp>
#include <viewfuse/detail/gpu/kernels/walk_locate.hpp>

namespace viewfuse::detail {

/// The moves of a thread for which every channel takes its usual step.
template <class Task, bool MayFill>
class slab_leg {
  static constexpr std::size_t channels = Task::channel_count;
  static constexpr int batch =
      channels > 16 || Task::widest > 4 ? slab_batch / 2 : slab_batch;  // for want of registers

 public:
  /// Locates the one that follows so many moves.
  __device__ __forceinline__ slab_leg(const Task& task, const slab_table<channels>& table, const slab_plan& plan,
                                      std::uint32_t shared, int done)
      : task_(task), steps_(table.steps), plan_(plan) {
    walk_digits<int> digits(plan.walk, static_cast<int>(blockIdx.x), thread_number(), done);

    for_numbers<channels>([&](auto c) { offset_[c] = is_in_slab(c) ? shared + done * plan.after_moves[1] : 0; });
    bool is_outside = thread_number() >= plan.walk.threads;
    VF_UNROLL_BY(1)
    for (int k = 0; k < plan.walk.count; ++k) {
      const auto extent = static_cast<int>(plan.walk.axes[k].extent);
      const int wanted = digits.position_on(k);
      const int i = lesser(wanted, extent - 1);
      is_outside |= wanted >= extent;
      const auto& own = table.folded.pieces[table.folded.piece_at(plan.walk.axes[k].first_piece, i)];
      filled_ |= MayFill ? own.filled : 0;
      for_numbers<channels>([&](auto c) {
        if (!is_in_slab(c)) offset_[c] += own.lines[c].offset + own.lines[c].slope * i;
      });
      if ((plan.outer_axes >> k & 1) != 0) continue;
      for_numbers<channels>([&](auto c) {
        if (is_in_slab(c)) offset_[c] += own.lines[c].offset + own.lines[c].slope * digits.last_near_digit();
      });
      if (k == plan.walk.walked) moves_ = own.takes_usual_steps ? digits.moves_within(own.end - i) : 1;
    }
    if (is_outside) moves_ = 0;
  }

  /// 0 if the thread is outside the job.
  [[nodiscard]] __device__ __forceinline__ int moves() const { return moves_; }

  __device__ __forceinline__ void walk() {
    int left = moves_;
    VF_UNROLL_BY(1)
    for (; left >= batch; left -= batch) make_moves<batch>();
    VF_UNROLL_BY(1)
    for (; left > 0; --left) make_moves<1>();
  }

  /// Input K, so many moves on.
  template <std::size_t K>
  [[nodiscard]] __device__ __forceinline__ auto get(int moves) const {
    constexpr std::size_t c = Task::outputs + K;
    if constexpr (Task::sizes[c] == 0) {
      return Task::template load<K>(offset_after(c, moves));
    } else {
      const std::uint32_t address = offset_[c] + (moves == 0 ? 0 : plan_.after_moves[moves]);
      return *static_cast<const bytes_of<typename Task::template input<K>>*>(__cvta_shared_to_generic(address));
    }
  }

  [[nodiscard]] __device__ __forceinline__ bool is_steady(std::size_t input) const {
    return steps_[Task::outputs + input] == 0;
  }

 private:
  template <std::size_t C>
  __device__ __forceinline__ static constexpr bool is_in_slab(number<C> /*channel*/) {
    constexpr bool is_input_in_memory = C >= Task::outputs && Task::sizes[C] > 0;
    return is_input_in_memory;
  }

  [[nodiscard]] __device__ __forceinline__ int offset_after(std::size_t channel, int moves) const {
    return static_cast<int>(offset_[channel] + static_cast<std::uint32_t>(steps_[channel]) * moves);
  }

  template <int Count>
  __device__ __forceinline__ void make_moves() {
    const auto results = evaluate_batch<Count>(task_, task_.program, *this, filled_);
    VF_UNROLL
    for (int k = 0; k < Count; ++k) {
      store_results<false>(task_, index<1, typename Task::result>{results[k]}, filled_, [&](std::size_t c) {
        return stepped(task_.addresses[c] + offset_after(c, 0), steps_[c], k);
      });
    }
    for_numbers<channels>([&](auto c) {
      offset_[c] += is_in_slab(c) ? plan_.after_moves[Count] : Count * static_cast<std::uint32_t>(steps_[c]);
    });
  }

  const Task& task_;
  const index<channels, int>& steps_;
  const slab_plan& plan_;
  index<channels, std::uint32_t> offset_;  ///< of a channel in a slab, its address in shared memory
  fill_mask filled_ = 0;
  int moves_ = 0;
};

/// `MayFill` is false if nothing in the job has a fill.
template <class Task, bool MayFill>
struct slab_kernel {
  static constexpr int min_blocks = Task::channel_count <= 32 ? 4 : 2;

  __device__ __forceinline__ static void run(const Task& task, const slab_table<Task::channel_count>& table,
                                             const slab_plan& plan, std::byte* shared) {
    wait_for_previous_kernel();
    load_slabs(task.addresses, table.folded, plan, shared);
    const auto start = static_cast<std::uint32_t>(__cvta_generic_to_shared(shared));
    VF_UNROLL_BY(1)
    for (int done = 0; done < plan.walk.moves;) {
      slab_leg<Task, MayFill> leg(task, table, plan, start, done);
      if (done == 0) {  // the first leg is located while the copies arrive
        await_copies();
        __syncthreads();
      }
      if (leg.moves() == 0) return;
      leg.walk();
      done += leg.moves();
    }
  }
};

}  // namespace viewfuse::detail
