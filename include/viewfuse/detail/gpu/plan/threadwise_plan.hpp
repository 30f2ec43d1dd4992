// The plan for reductions of many short rows. It is a walk across the rows, in which a thread has whole rows of its
// own, and finds their terms from a table.
#pragma once

#include <viewfuse/detail/gpu/plan/border_cases.hpp>
#include <viewfuse/detail/gpu/plan/walking.hpp>
#include <viewfuse/detail/lower/plan_memory.hpp>

namespace viewfuse::detail {

/// `Capacity` is for the terms of all cases.
template <std::size_t C, int Capacity>
struct row_table {
  static constexpr std::size_t channels = C;
  static constexpr int capacity = Capacity;

  index<C, int> steps;                          ///< of each channel, for a move
  int terms;                                    ///< of a row
  short_fold<C> folded;                         ///< of the axes across the rows
  index<Capacity, index<C, int>> term_offsets;  ///< from the start of a row
};

/// For rows that are all alike.
template <std::size_t C>
struct plain_row_table : row_table<C, lesser<int>(threadwise_tuning{}.most_terms, 1024 / C)> {
  static constexpr bool has_cases = false;
};

/// For `border_cases`.
template <std::size_t C>
struct bordered_row_table : row_table<C, threadwise_tuning{}.case_table_words / (C + 1)> {
  static constexpr bool has_cases = true;
  decltype(border_cases::first_terms) first_terms;
  index<bordered_row_table::capacity, fill_mask> term_marks;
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

/// Whether the terms of a row fit in a table, and neighbouring threads read memory that lies close together.
VF_PLANNER inline bool suits_threadwise(const layout& l, const row_axis_lists& axes) {
  for (index_t c = 0; c < l.channels(); ++c) {
    if (!interval{INT32_MIN, INT32_MAX}.holds(reach(axes.along, c))) return false;
  }
  index_t shortest_stride = 0;
  for (const folded_axis& a : axes.across) {
    const index_t stride = l.stride_along(a, l.largest_input());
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

/// For each axis across the rows, how many of those that follow a row along it start at one of its terms.
template <class = on_demand>
VF_PLANNER list_of<index_t> overlaps_of_rows(const layout& l, const row_axis_lists& axes, index_t first_term,
                                             index_t length) {
  const index_t lead = l.largest_input();
  list_of<index_t> depths;
  for (const folded_axis& a : axes.across) {
    const index_t slope = usual_slope(a, lead);
    index_t depth = 0;
    for (index_t term = 1; slope != 0 && term < length; ++term)
      depth += offset_at(axes.along, first_term + term, lead) == (depth + 1) * slope ? 1 : 0;
    depths.push_back(depth);
  }
  return depths;
}

/// `overlaps` are as for `walker::choose`.
template <class = on_demand>
VF_PLANNER walk_choice choose_walk_across(const layout& l, const row_axis_lists& axes,
                                          const threadwise_request& request, span_of<const index_t> overlaps) {
  const auto rows = static_cast<int>(request.rows_together);
  const bool has_packets = rows > 1 && packet_check(l, joined_lists(axes.across, axes.along), rows).passes_from(0);
  constexpr threadwise_tuning tuned;
  const index_t terms_an_axis = overlaps.size() > 0 ? tuned.window_terms_an_axis : tuned.terms_an_axis;
  const index_t wanted_rows = std::ssize(axes.across) * ceil_div(terms_an_axis, request.length);
  const walk_facts facts{.packet = has_packets ? rows : 0, .batch = rows, .elements = static_cast<int>(wanted_rows)};
  return walker::choose(l, axes.across, facts, {}, overlaps);
}

/// Completes a table, of which the plan keeps a copy.
template <class Table>
VF_PLANNER threadwise_plan plan_with_table(Table& table, const layout& l, const row_axis_lists& axes,
                                           const threadwise_request& request, span_of<const index_t> overlaps) {
  using fold_type = decltype(table.folded);
  if (!suits_threadwise(l, axes) || !fold_type::fits(l.folded, axes.across)) return {};
  const walk_choice chosen = choose_walk_across(l, axes, request, overlaps);
  if (chosen.walk.threads == 0) return {};
  table.terms = static_cast<int>(request.length);
  table.steps = narrowed_steps<Table::channels>(chosen.steps);
  table.folded = fold_type::of(l, l.folded, axes.across);
  for (index_t c = 0; c < l.channels(); ++c) {
    for (index_t term = 0; term < size_of(axes.along); ++term)
      table.term_offsets[term][c] = static_cast<int>(offset_at(axes.along, term, c));
  }
  return {chosen.walk, task_bindings(l), stored_locator(table, true)};
}

/// All terms of a row must fall into the same fills.
template <std::size_t C>
VF_PLANNER threadwise_plan plan_threadwise(const outline& o, const threadwise_request& request) {
  const layout l = layout_maker::of(o, short_fold<C>::capacity);
  const row_axis_lists axes = axes_of_rows(l, request.length, request.numbering_channels);
  if (axes.along.empty()) return {};
  for (const folded_axis& a : axes.along) {
    for (const piece& p : a.pieces) {
      if (p.filled != 0) return {};
    }
  }
  plain_row_table<C> table{};
  return plan_with_table(table, l, axes, request, {});
}

/// For a job whose destination stands still along its rows. Its threads load what fills hide, too.
template <std::size_t C>
VF_PLANNER threadwise_plan plan_bordered_rows(const outline& o, const threadwise_request& request) {
  layout l = layout_maker::of(o, 0);
  if (l.obstacle != nullptr) return {};
  bordered_row_table<C> table{};
  border_cases cases = border_splitter<>::split(l.addresses, table.capacity);
  if (cases.axes.along.empty()) return {};
  table.first_terms = cases.first_terms;
  for (index_t term = 0; const piece& p : cases.axes.along[0].pieces) table.term_marks[term++] = p.filled;

  const int usual_case = cases.usual_case();
  l.guards = list_of<fill_mask>(C);
  cases.axes.across = merged(cases.axes.across, l.guards);
  l.folded = {cases.axes.across, cases.start, 0, true};
  const auto overlaps = overlaps_of_rows(l, cases.axes, table.first_terms[usual_case], request.length);
  return plan_with_table(table, l, cases.axes, request, overlaps);
}

inline bool are_many_rows(index_t rows, index_t length) {
  return length <= threadwise_tuning{}.most_terms && rows >= threadwise_tuning{}.least_rows_a_term * length;
}

template <class Job>
concept may_be_threadwise = Job::plannable && Job::channel_count <= threadwise_tuning{}.most_channels;

/// Null unless the rows of a job, each of `length` elements, are many and short.
template <may_be_threadwise Job, bool HasCases = false>
shared_plan<threadwise_plan> threadwise_plan_for(const outline& o, index_t length, index_t numbering_channels) {
  constexpr std::size_t channels = Job::channel_count;
  if (length > plain_row_table<channels>::capacity || !are_many_rows(o.size() / length, length)) return nullptr;
  const threadwise_request request{length, numbering_channels, threadwise_rows<task_for<Job, false>>};
  shared_plan<threadwise_plan> found = nullptr;
  if constexpr (HasCases) {
    found = remembered(o, plan_bordered_rows<channels>, request);
  } else {
    found = remembered(o, plan_threadwise<channels>, request);
  }
  return found->walk.threads > 0 ? found : nullptr;
}

}  // namespace viewfuse::detail
