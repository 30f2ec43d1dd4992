// One pass of a reduction on the CPU. A row of accumulators advances along the source's fastest long axis: several for
// one output where that axis is reduced, and one for each of several outputs where it is kept.
#pragma once

#include <bit>
#include <viewfuse/detail/cpu/kernels/accumulate.hpp>
#include <viewfuse/detail/cpu/parallel.hpp>
#include <viewfuse/detail/cpu/plan/reduction_pass.hpp>
#include <viewfuse/detail/cpu/tuning.hpp>

namespace viewfuse::detail {

template <class Task, class Locator, class Target>
class cpu_reducer {
  using accumulator = typename Target::accumulator;
  /// The accumulators of a row, which stay in the first-level cache.
  static constexpr index_t row = greater<index_t>((24 << 10) / sizeof(accumulator), 1);
  static constexpr index_t all_lanes = -1;

 public:
  cpu_reducer(const Task& task, const Locator& locator, const cpu_reduction_pass& pass, const Target& target)
      : kernel_{task, target.op, cpu::best_instruction_set()}, locator_(locator), pass_(pass), target_(target) {
    if (pass.axes.size * index_t{Task::widest} >= cpu::tuning{}.min_prefetched_bytes) look_ahead();
  }

  void run() const {
    const index_t rows = pass_.across_outputs ? ceil_div(pass_.outputs, row) : pass_.outputs;
    const index_t outputs_a_row = ceil_div(pass_.outputs, rows);
    parallel_for(rows * pass_.segments, pass_.axes.size >= cpu::tuning{}.min_threaded_elements, [&](index_t share) {
      alignas(cpu::cache_line) alignas(accumulator) index<2 * row, bytes_of<accumulator>> room;
      auto* const totals = reinterpret_cast<accumulator*>(room.data());
      const index_t first = share % rows * outputs_a_row;
      if (!pass_.across_outputs) return reduce_one(first, share / rows, totals);
      reduce_several(first, lesser(outputs_a_row, pass_.outputs - first), share / rows, totals);
    });
  }

 private:
  /// Finds the distance to a later row, or to a later part of a long one. A core cannot guess where a row starts.
  void look_ahead() {
    constexpr index_t distance = greater<index_t>((8 << 10) / Task::widest, 1);
    const index_t period = pass_.across_outputs ? pass_.outputs : pass_.axes.axes[0].extent.divisor();
    const index_t rows = ceil_div(distance, lesser(period, row));
    const index_t sample = pass_.axes.size / 3;  // fills lie at the ends, and an fftshift's seam in the middle
    const index_t later = sample + (pass_.across_outputs || period < 4 * distance ? rows * period : distance);
    for (std::size_t c = 0; c < Task::channel_count && later < pass_.axes.size; ++c)
      kernel_.ahead[c] = locate(later).offset[c] - locate(sample).offset[c];
  }

  [[nodiscard]] index_t length_of(index_t segment) const {
    return lesser(pass_.segment_length, pass_.reduced_size - segment * pass_.segment_length);
  }

  /// Calls `visit(start, done, length)` on the runs that make up `count` positions from `flat` on.
  template <class Visit>
  void for_each_run(index_t flat, index_t count, const Visit& visit) const {
    for (index_t done = 0, length = 0; done < count; done += length) {
      const auto start = locate(flat + done);
      visit(start, done, length = lesser(start.run, count - done));
    }
  }

  [[nodiscard]] place<Task::channel_count> locate(index_t flat) const { return locate_run(locator_, pass_.axes, flat); }

  template <bool Fresh>
  void add_row(index_t flat, index_t count, accumulator* totals) const {
    for_each_run(flat, count, [&](const auto& start, index_t done, index_t length) {
      kernel_.template add_run<Fresh>(start, length, totals + done, all_lanes);
    });
  }

  void add_second_half(accumulator* totals, index_t half) const {
    for (index_t k = 0; k < half; ++k) totals[k] = target_.op(totals[k], totals[half + k]);
  }

  void reduce_several(index_t first, index_t count, index_t segment, accumulator* totals) const {
    const index_t flat = segment * pass_.segment_length * pass_.outputs + first;
    for (index_t begin = 0; begin < length_of(segment); begin += pass_.depth) {
      accumulator* const part = begin == 0 ? totals : totals + count;
      const index_t end = lesser(begin + pass_.depth, length_of(segment));
      add_row<true>(flat + begin * pass_.outputs, count, part);
      for (index_t r = begin + 1; r < end; ++r) add_row<false>(flat + r * pass_.outputs, count, part);
      if (begin > 0) add_second_half(totals, count);
    }
    for_each_run(first, count, [&](const auto& start, index_t done, index_t length) {
      for (index_t k = 0; k < length; ++k)
        target_.store(start.offset[0] + k * start.slope[0], segment, totals[done + k]);
    });
  }

  void reduce_one(index_t output, index_t segment, accumulator* totals) const {
    const index_t flat = output * pass_.reduced_size + segment * pass_.segment_length;
    const index_t count = length_of(segment);
    const auto wanted =
        static_cast<std::uint64_t>(lesser(lesser(count, row), clamped(count / 16, 16, pass_.most_lanes)));
    auto lanes = static_cast<index_t>(std::bit_floor(wanted));
    index_t result = 0;
    for_each_run(flat, count, [&](auto start, index_t done, index_t length) {
      result = start.offset[0];
      const index_t fresh = clamped(lanes - done, 0, length);
      if (fresh > 0) kernel_.template add_run<true>(start, fresh, totals + done, all_lanes);
      for (std::size_t c = 0; c < Task::channel_count; ++c) start.offset[c] += fresh * start.slope[c];
      kernel_.template add_run<false>(start, length - fresh, totals, lanes - 1);
    });
    while ((lanes /= 2) > 0) add_second_half(totals, lanes);
    target_.store(result, segment, totals[0]);
  }

  cpu::accumulate_kernel<Task, decltype(Target::op)> kernel_;
  const Locator& locator_;
  const cpu_reduction_pass& pass_;
  const Target& target_;
};

template <class Task, class Locator, class Target>
void reduce_pass(const Task& task, const Locator& locator, const cpu_reduction_pass& pass, const Target& target,
                 stream /*on*/) {
  cpu_reducer(task, locator, pass, target).run();
}

}  // namespace viewfuse::detail
