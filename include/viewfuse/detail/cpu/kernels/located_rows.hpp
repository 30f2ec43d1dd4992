// Where some consecutive rows start in each channel.
#pragma once

#include <viewfuse/detail/cpu/plan/row_plan.hpp>

namespace viewfuse::detail::cpu {

/// Where a channel's leaf lies in one call.
struct leaf_memory {
  index_t address;  ///< of element 0
  byte_range span;  ///< no byte outside this may be touched
};

template <class = on_demand>
class located_rows {
 public:
  static constexpr index_t capacity = 64;

  /// Both must outlive this.
  located_rows(const row_plan<>& plan, run_finder<>& finder)
      : plan_(plan),
        channels_(std::ssize(plan.rules.channels)),
        finder_(finder),
        origin_(finder.locate({}, 0).lines),
        starts_(lesser(capacity, plan.row_count) * channels_) {}

  /// They are then known by their numbers among these. `leaves` are those of all channels.
  void locate(index_t first, index_t count, span_of<const leaf_memory> leaves) {
    assert(count <= capacity);
    const row_cycle& cycle = plan_.cycle;
    const index_t length = std::ssize(cycle.marks);
    for (index_t done = 0, within = first % length; done < count; within = 0) {
      const piece& run = finder_.locate(axis_list(plan_.rows).after(cycle.axes), (first + done) / length);
      const index_t end = done + lesser(lesser(run.length, count) * length - within, count - done);
      for (index_t k = 0; k < channels_; ++k) {
        const line cycles{leaves[plan_.rules.channels[k]].address + run.lines[k].value - origin_[k].value,
                          run.lines[k].slope};
        list_starts(k, {done, end - 1}, cycles, within);
      }
      for (; done < end; ++done) {
        marks_[done] = run.filled | cycle.marks[within];
        if (++within == length) within = 0;
      }
    }
  }

  /// In each followed channel.
  [[nodiscard]] const index_t* starts_of(index_t row) const { return &starts_[row * channels_]; }
  [[nodiscard]] fill_mask marks_of(index_t row) const { return marks_[row]; }

 private:
  /// The first of the rows is number `within` of the first of the `cycles`.
  void list_starts(index_t k, interval rows, line cycles, index_t within) {
    const index_t length = std::ssize(plan_.cycle.marks);
    const index_t* const offsets = &plan_.cycle.offsets[k * length];
    const index_t channels = channels_;
    index_t* to = &starts_[rows.low * channels + k];
    for (index_t left = rows.length(); left > 0; --left, to += channels) {
      *to = cycles.value + offsets[within];
      if (++within < length) continue;
      within = 0;
      cycles.value += cycles.slope;
    }
  }

  const row_plan<>& plan_;
  index_t channels_;
  run_finder<>& finder_;
  list_of<line> origin_;
  list_of<index_t> starts_;
  index<capacity, fill_mask> marks_{};
};

}  // namespace viewfuse::detail::cpu
