// The plan for reductions of many short rows. It is a walk across the rows, in which a thread has whole rows of its
// own, and finds their terms from a table.
#pragma once

#include <viewfuse/detail/gpu/plan/row_axes.hpp>
#include <viewfuse/detail/gpu/plan/walking.hpp>
#include <viewfuse/detail/lower/plan_memory.hpp>

namespace viewfuse::detail {

template <std::size_t C>
struct threadwise_table {
  static constexpr int most_terms = lesser<int>(threadwise_tuning{}.most_terms, 1024 / C);

  index<C, int> steps;  ///< of each channel, for a move
  int terms;
  short_fold<C> folded;                           ///< of the axes across the rows
  index<most_terms, index<C, int>> term_offsets;  ///< from the start of a row
};

/// The rows that a thread works on together. They are so many moves of its walk, or else one packet.
template <class Task>
inline constexpr int threadwise_rows = Task::inputs <= 16 && Task::widest <= 8 ? 4 : 1;

struct threadwise_plan {
  walk_plan walk;  ///< no threads if there is no plan
  task_bindings bindings;
  stored_locator locator;
};

struct threadwise_request {
  index_t length;              ///< of a row
  index_t numbering_channels;  ///< as for `axes_of_rows`
  index_t rows_together;
};

/// Whether all terms of a row fall into the same fills, and neighbouring threads read memory that lies close together.
VF_PLANNER inline bool suits_threadwise(const layout& l, const row_axis_lists& axes) {
  for (const folded_axis& a : axes.along) {
    for (const piece& p : a.pieces) {
      if (p.filled != 0) return false;
    }
  }
  for (index_t c = 0; c < l.channels(); ++c) {
    if (!interval{INT32_MIN, INT32_MAX}.holds(reach(axes.along, c))) return false;
  }
  index_t shortest_stride = 0;
  for (const folded_axis& a : axes.across) {
    const index_t stride = magnitude(usual_slope(a, l.largest_input()));
    if (stride != 0 && (shortest_stride == 0 || stride < shortest_stride)) shortest_stride = stride;
  }
  return shortest_stride <= threadwise_tuning{}.widest_stride;
}

/// What position `flat` of some axes, the first fastest, adds to a channel.
VF_PLANNER inline index_t offset_at(axis_list axes, index_t flat, index_t channel) {
  index_t offset = 0;
  for (const folded_axis& a : axes) {
    index_t position = flat % a.extent;
    flat /= a.extent;
    const piece* holder = a.pieces.data();
    for (; position >= holder->length; ++holder) position -= holder->length;
    offset += holder->lines[channel].after(position);
  }
  return offset;
}

template <class = on_demand>
VF_PLANNER walk_choice choose_walk_across(const layout& l, const row_axis_lists& axes,
                                          const threadwise_request& request) {
  const auto rows = static_cast<int>(request.rows_together);
  const bool has_packets = rows > 1 && packet_check(l, joined_lists(axes.across, axes.along), rows).passes_from(0);
  constexpr threadwise_tuning tuned;
  const index_t wanted_rows = std::ssize(axes.across) * ceil_div(tuned.terms_an_axis, request.length);
  const walk_facts facts{.packet = has_packets ? rows : 0, .batch = rows, .elements = static_cast<int>(wanted_rows)};
  return walker::choose(l, axes.across, facts, {});
}

template <std::size_t C>
VF_PLANNER threadwise_plan plan_threadwise(const outline& o, const threadwise_request& request) {
  const layout l = layout_maker::of(o, short_fold<C>::capacity);
  const row_axis_lists axes = axes_of_rows(l, request.length, request.numbering_channels);
  if (axes.along.empty() || !suits_threadwise(l, axes) || !short_fold<C>::fits(l.folded, axes.across)) return {};
  const walk_choice chosen = choose_walk_across(l, axes, request);
  if (chosen.walk.threads == 0) return {};
  threadwise_table<C> table{narrowed_steps<C>(chosen.steps),
                            static_cast<int>(request.length),
                            short_fold<C>::of(l, l.folded, axes.across),
                            {}};
  for (int term = 0; term < table.terms; ++term) {
    for (index_t c = 0; c < index_t{C}; ++c)
      table.term_offsets[term][c] = static_cast<int>(offset_at(axes.along, term, c));
  }
  return {chosen.walk, task_bindings(l), stored_locator(table, true)};
}

template <class Job>
concept may_be_threadwise = Job::plannable && Job::channel_count <= threadwise_tuning{}.most_channels;

/// Null unless the rows of a job, each of `length` elements, are many and short.
template <may_be_threadwise Job>
shared_plan<threadwise_plan> threadwise_plan_for(const outline& o, index_t length, index_t numbering_channels) {
  if (length > threadwise_table<Job::channel_count>::most_terms) return nullptr;
  if (o.size() / length < threadwise_tuning{}.least_rows_a_term * length) return nullptr;
  const threadwise_request request{length, numbering_channels, threadwise_rows<task_for<Job, false>>};
  const auto found = remembered(o, plan_threadwise<Job::channel_count>, request);
  return found->walk.threads > 0 ? found : nullptr;
}

}  // namespace viewfuse::detail
