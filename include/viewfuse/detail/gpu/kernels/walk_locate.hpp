// Finds the next leg of a thread's walk: the moves for which every channel takes its usual step.
#pragma once

#include <viewfuse/detail/gpu/kernels/thread.hpp>
#include <viewfuse/detail/gpu/plan/walk_plan.hpp>

namespace viewfuse::detail {

template <std::size_t C>
struct walk_leg {
  index<C> address;
  fill_mask filled = 0;
  int moves = 0;  ///< 0 if the thread is outside the job
};

/// How far a thread has come on a leg. `steps` are the bytes of a move in each channel.
template <std::size_t C>
class leg_cursor {
 public:
  __device__ __forceinline__ leg_cursor(const walk_leg<C>& leg, const index<C, int>& steps)
      : steps_(steps), move_(-leg.moves) {
    // An address that has been stepped lies in a pair of registers. nvcc would copy others there for each load.
    VF_UNROLL
    for (std::size_t c = 0; c < C; ++c) end_[c] = stepped(leg.address[c], steps[c], leg.moves);
  }

  /// Returns whether any move is left.
  __device__ __forceinline__ bool advance(int moves) { return (move_ += moves) < 0; }

  [[nodiscard]] __device__ __forceinline__ bool has_move(int ahead) const { return ahead == 0 || move_ + ahead < 0; }

  /// Moves past the end repeat the last, as loading that again costs less than a test.
  [[nodiscard]] __device__ __forceinline__ index_t address(std::size_t channel, int ahead, int offset = 0) const {
    return stepped(end_[channel] + offset, steps_[channel], ahead == 0 ? move_ : lesser(move_ + ahead, -1));
  }

  /// @pre `has_move(ahead)`
  [[nodiscard]] __device__ __forceinline__ index_t address_within(std::size_t channel, int ahead) const {
    return stepped(end_[channel], steps_[channel], move_ + ahead);
  }

 private:
  const index<C, int>& steps_;
  index<C> end_;  ///< the addresses after the last move
  int move_;      ///< counts up to 0
};

/// The blocks that a multiprocessor has registers for, if a thread keeps an address and a value of C channels.
template <std::size_t C>
inline constexpr int walk_blocks = [] {
  constexpr index<3, std::size_t> most_channels{42, 14, 8};  // for two, three and four blocks
  int blocks = 1;
  for (const std::size_t most : most_channels) blocks += C <= most ? 1 : 0;
  return blocks;
}();

/// Takes a thread's number apart, an axis at a time.
template <class Position>
class walk_digits {
 public:
  __device__ __forceinline__ walk_digits(const walk_plan& plan, int thread, int done)
      : plan_(plan), far_(thread), near_(plan.near_threads.take_remainder(far_)), done_(done) {}

  __device__ __forceinline__ walk_digits(const walk_plan& plan, int far, int near, int done)
      : plan_(plan), far_(far), near_(near), done_(done) {}

  /// Needs k to count up from 0.
  __device__ __forceinline__ Position position_on(int k) {
    const walk_axis& a = plan_.axes[k];
    const Position near = last_near_digit_ = a.near.take_remainder(near_);
    const Position far = a.far.take_remainder(far_);
    const Position walked = k == plan_.walked ? done_ * plan_.move : 0;
    return near * static_cast<Position>(a.near_step) + far * static_cast<Position>(a.far_step) + walked;
  }

  [[nodiscard]] __device__ __forceinline__ int last_near_digit() const { return last_near_digit_; }

  /// Of those that are left, the moves that stay within `room` positions.
  [[nodiscard]] __device__ __forceinline__ int moves_within(Position room) const {
    const int left = plan_.moves - done_;
    return room > (left - 1) * plan_.move ? left : (static_cast<int>(room) - 1) / plan_.move + 1;
  }

 private:
  const walk_plan& plan_;
  int far_;
  int near_;
  int done_;
  int last_near_digit_ = 0;
};

template <class Task, std::size_t C>
__device__ __forceinline__ walk_leg<C> locate_leg(const Task& task, const short_fold<C>& table, const walk_plan& plan,
                                                  int thread, int done) {
  walk_leg<C> leg;
  walk_digits<int> digits(plan, thread, done);
  index<C, std::uint32_t> offset{};
  int walked_piece = 0;
  int walked_position = 0;
  bool is_outside = false;
  VF_UNROLL_BY(1)
  for (int k = 0; k < plan.count; ++k) {
    const auto extent = static_cast<int>(plan.axes[k].extent);
    const int wanted = digits.position_on(k);
    const int i = lesser(wanted, extent - 1);  // leaving at once would cost the warp its shared arithmetic
    is_outside |= wanted >= extent;
    const int p = table.piece_at(plan.axes[k].first_piece, i);
    const auto& own = table.pieces[p];
    VF_UNROLL
    for (std::size_t c = 0; c < C; ++c) offset[c] += own.lines[c].offset + own.lines[c].slope * i;
    leg.filled |= own.filled;
    if (k != plan.walked) continue;
    walked_piece = p;
    walked_position = i;
  }
  const auto& walked = table.pieces[walked_piece];
  if (is_outside) return leg;
  leg.moves = walked.takes_usual_steps ? digits.moves_within(walked.end - walked_position) : 1;
  VF_UNROLL
  for (std::size_t c = 0; c < C; ++c) leg.address[c] = task.addresses[c] + static_cast<int>(offset[c]);
  return leg;
}

/// A thread's variables of a formula. In shared memory those of other threads lie between them.
struct spaced_lines {
  line* first;
  int spacing;

  __device__ __forceinline__ line& operator[](index_t k) const { return first[static_cast<int>(k) * spacing]; }
};

template <class Task, std::size_t C, class Data>
__device__ __forceinline__ walk_leg<C> locate_leg(const Task& task, const packed_formula<C>& formula,
                                                  const index<C, int>& steps, const Data& data, const walk_plan& plan,
                                                  int thread, int done, std::byte* shared) {
  walk_leg<C> leg;
  walk_digits<index_t> digits(plan, thread, done);
  typename packed_formula<C>::template variables<> local;
  const spaced_lines at = plan.shared_bytes > 0
                              ? spaced_lines{reinterpret_cast<line*>(shared) + thread_number(), block_threads}
                              : spaced_lines{local.data(), 1};
  VF_UNROLL_BY(1)
  for (int k = 0; k < plan.count; ++k) {
    const index_t i = digits.position_on(k);
    if (i >= plan.axes[k].extent) return leg;
    at[plan.axes[k].id] = {i, k == plan.walked ? plan.move : 0};
  }
  const walk_axis& walked = plan.axes[plan.walked];
  const int moves_left = digits.moves_within(walked.extent - at[walked.id].value);

  const place<C> found = formula.evaluate(at, all_axes, data);
  leg.filled = found.filled;
  leg.moves = static_cast<int>(lesser<index_t>(found.run, moves_left));
  VF_UNROLL
  for (std::size_t c = 0; c < C; ++c) {
    leg.address[c] = task.addresses[c] + found.offset[c];
    if (found.slope[c] != steps[c] && !task.hidden(c, found.filled)) leg.moves = 1;
  }
  return leg;
}

/// With many inputs a thread has few moves in flight, too few to cover the latency of memory. So it asks L2 for the
/// moves to come.
template <class Task>
class prefetcher {
  using cursor = leg_cursor<Task::channel_count>;
  static constexpr int burst = lesser(lanes_a_sector<Task>, walk_tuning{}.most_moves_a_prefetch);

 public:
  __device__ __forceinline__ explicit prefetcher(const walk_plan& plan) : plan_(plan) {}

  /// Must be called once for each batch, of so many moves.
  __device__ __forceinline__ void keep_ahead_of([[maybe_unused]] const cursor& now, [[maybe_unused]] int moves) {
    if constexpr (walk_prefetches<Task>) {
      if (plan_.prefetched_inputs == 0) return;
      VF_UNROLL_BY(1)
      for (; asked_ < plan_.prefetch_moves; asked_ += burst) {
        const int ahead = asked_ + thread_number() % burst;
        const auto address_of = [&](std::size_t c) { return now.address_within(c, ahead); };
        if (now.has_move(ahead)) prefetch_inputs<Task>(plan_.prefetched_inputs, address_of);
      }
      asked_ -= moves;
    }
  }

 private:
  const walk_plan& plan_;
  int asked_ = 1;  ///< moves from the present one on
};

}  // namespace viewfuse::detail
