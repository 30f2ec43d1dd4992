// A job as rows and columns, in which every offset is `column[i] + row[j]`. The columns are worked out once, as strips,
// and serve every row.
#pragma once

#include <viewfuse/detail/cpu/plan/choices.hpp>
#include <viewfuse/detail/cpu/plan/strip_cutter.hpp>

namespace viewfuse::detail::cpu {

/// Whether some axes, in this order, take a channel to many cache lines before they use the rest of the first.
VF_PLANNER inline bool is_transposed(const layout& l, axis_list axes, index_t channel) {
  constexpr index_t few_streams = 8;
  index_t near_bytes = l.operands[channel].size;
  index_t streams = 1;
  for (const folded_axis& a : axes) {
    const index_t slope = magnitude(usual_slope(a, channel));
    if (slope == 0 || near_bytes == 0 || near_bytes >= 2 * cache_line) continue;
    if (slope > greater(near_bytes, cache_line / 2)) {
      streams = saturating_mul(streams, a.extent);
    } else if (streams > few_streams) {
      return true;
    } else {
      near_bytes = greater(near_bytes, slope * a.extent);
    }
  }
  return false;
}

inline bool any_is_transposed(const layout& l, axis_list axes) {
  bool found = false;
  for (index_t c = 0; c < l.channels(); ++c) found |= is_transposed(l, axes, c);
  return found;
}

/// The most places in a channel that the positions of some axes lead to.
VF_PLANNER inline index_t count_places(const layout& l, axis_list axes, index_t channel) {
  const axis_set by_formula = l.addresses.steps.axes_of(l.addresses.offsets[channel]);
  index_t places = 1;
  for (const folded_axis& a : axes) {
    const bool moves = l.folded.exact ? reach({&a, 1}, channel) != interval{0, 0} : (by_formula & only_axis(a.id)) != 0;
    places *= moves ? a.extent : 1;
  }
  return places;
}

inline constexpr index_t most_recurring_places = 64;

/// Whether so many rows come back to the same places often enough for their copies to be kept.
inline bool recurs(index_t places, index_t rows) {
  constexpr index_t least_returns = 4;
  return places <= lesser(most_recurring_places, rows / least_returns);
}

/// The longest strip that stays in cache, if so many bytes of each element are copied.
inline index_t longest_strip_for(index_t copied_bytes, const tuning& limits) {
  constexpr index_t between_loops = sizeof(double);
  const index_t fitting = limits.strip_bytes / (copied_bytes + between_loops);
  return clamped(fitting / strip_rules::sliver * strip_rules::sliver, limits.shortest_strip, limits.longest_strip);
}

/// How many of the first axes should be columns, if nothing is tied. A short row costs a call of each loop, whereas a
/// strip of several rows must copy the channels in which they do not join up, unless it keeps their copies. A
/// reduction has `more_rows` besides.
VF_PLANNER inline index_t count_column_axes(const layout& l, axis_list axes, const tuning& limits,
                                            axis_list more_rows = {}) {
  const index_t call_cost = limits.call_cost_bytes + limits.channel_cost_bytes * l.channels();
  const bool looks_up = l.addresses.steps.count_of(step::lookup) > 0;
  index_t element_bytes = 0;
  for (const operand& o : l.operands) element_bytes += element_size(o);
  bool bends = false;
  index_t count = 1;
  for (index_t length = axes[0].extent; count < axes.size(); length *= axes[count++].extent) {
    index_t copied = 0;
    const folded_axes rows = joined_lists(axes.after(count + 1), more_rows);
    for (index_t c = 0; c < l.channels(); ++c) {
      const index_t size = l.operands[c].size;
      const bool joins_up = size > 0 && usual_slope(axes[count], c) == length * size;
      const bool is_kept = c >= l.outputs && recurs(count_places(l, rows, c), size_of(axis_list(rows)));
      if (!joins_up && !is_kept) copied += length * element_size(l.operands[c]);
    }
    // Indices in the columns are looked up once for all rows. Bent rows must fit in a strip, which can then repeat.
    bends |= axes[count - 1].pieces.size() > 1;
    const index_t longest = bends ? longest_strip_for(element_bytes, limits) : limits.longest_strip;
    const index_t long_enough = looks_up ? limits.shortest_strip : longest / 2;
    if (length >= strip_rules::sliver && (length > long_enough || copied > call_cost)) break;
  }
  return count;
}

/// Some rows of some columns.
struct patch {
  index_t first_row = 0;
  index_t end_row = 0;
  index_t first_column = 0;
  index_t end_column = 0;
};

/// What the first few row axes add, if they are short, as those of a window are. Other rows then need not be located
/// anew every few.
struct row_cycle {
  index_t axes = 0;
  list_of<fill_mask> marks;  ///< of each of its rows
  list_of<index_t> offsets;  ///< for each followed channel, of each row
};

template <class = on_demand>
struct row_plan {
  layout geometry;
  read_list reads;
  strip_rules rules;
  folded_axes rows;
  index_t row_count = 0;
  index_t column_count = 0;
  index_t band = 0;  ///< about so many columns are done in every row before the next are begun
  row_cycle cycle;
  read_set same_in_each_row = 0;
  read_set recurring = 0;  ///< rows come back to a few places in these
  /// If so, `strips` covers every column. If not, threads cut each band as they come to it.
  bool is_listed = false;
  bool repays_tables = false;
  strip_list<> strips;

  row_plan() = default;

  /// Only the first `outputs` outputs are followed. A `unit` is the first few axes of the columns.
  /// @pre no column axis is tied to a row axis
  VF_PLANNER row_plan(layout l, split sides, index_t outputs, index_t unit, const tuning& limits)
      : geometry(std::move(l)),
        reads(geometry),
        rules{.columns = std::move(sides.columns), .channels = {}, .outputs = outputs, .unit = unit, .set = limits.set},
        rows(std::move(sides.rows)),
        row_count(size_of(axis_list(rows))),
        column_count(size_of(axis_list(rules.columns))) {
    for (int c = 0; c < outputs; ++c) rules.channels.push_back(c);
    for (const int c : reads.channels) rules.channels.push_back(c);
    find_still_reads();
    choose_lengths(limits);
    list_cycle();
    list_strips(limits);
  }

  [[nodiscard]] index_t bands() const { return ceil_div(column_count, band); }
  [[nodiscard]] index_t widest_band() const { return lesser(band + rules.capacity(), column_count); }

  [[nodiscard]] index_t start_of_band(index_t number) const {
    if (number >= bands()) return column_count;
    return is_listed ? strips.repeat_around(number * band).low : number * band;
  }

 private:
  VF_PLANNER void choose_lengths(const tuning& limits) {
    const axis_list columns = rules.columns;
    const folded_axes walked = joined_lists(columns, rows);
    index_t copied_bytes = 0;
    bool crosses = false;
    for (index_t k = 0; k < std::ssize(rules.channels); ++k) {
      const int c = rules.channels[k];
      const operand& o = geometry.operands[c];
      if (columns.size() > 1 || usual_slope(columns[0], c) != o.size) copied_bytes += element_size(o);
      const bool is_kept = k >= rules.outputs && (recurring & only_read(k - rules.outputs)) != 0;
      crosses |= !is_kept && is_transposed(geometry, walked, c);
    }
    rules.longest = crosses ? limits.shortest_strip : longest_strip_for(copied_bytes, limits);

    const auto wants_cell = [&](index_t size) {
      return 2 * size <= rules.longest || size <= lesser(rules.unit, rules.longest);
    };
    while (rules.cell_axes + 1 < columns.size() && wants_cell(size_of(columns.first(rules.cell_axes + 1))))
      ++rules.cell_axes;
    rules.may_repeat = rules.cell_axes == 0 || can_split(columns, rules.cell_axes, geometry.folded.exact);

    const index_t wanted = crosses && row_count > 1 ? rules.capacity() : limits.band_columns;
    const index_t even = ceil_div(column_count, ceil_div(column_count, wanted));
    band = round_up(greater(even, lesser(column_count, rules.capacity())), std::lcm(rules.grain(), rules.unit));
  }

  VF_PLANNER void find_still_reads() {
    read_set moving = 0;
    read_set roaming = 0;
    for (index_t read = 0; read < std::ssize(reads.channels); ++read) {
      const index_t places = count_places(geometry, rows, reads.channels[read]);
      if (places > 1) moving |= only_read(read);
      if (places == 1 || !recurs(places, row_count)) roaming |= only_read(read);
    }
    same_in_each_row = row_count > 1 ? ~moving : 0;
    recurring = ~roaming;
  }

  VF_PLANNER void list_cycle() {
    constexpr index_t short_axis = 16;
    constexpr index_t longest_cycle = 128;
    index_t length = 1;
    for (const folded_axis& a : rows) {
      if (!geometry.folded.exact || a.extent > short_axis || length * a.extent > longest_cycle) break;
      length *= a.extent;
      ++cycle.axes;
    }
    cycle.marks.grow_to(length);
    cycle.offsets.grow_to(length * rules.channels.size());
    const erased_lookups none(geometry.addresses.steps);
    run_finder<> finder(geometry, rules.channels, none);
    for (index_t row = 0; row < length && cycle.axes > 0; ++row) {
      const piece& run = finder.locate(axis_list(rows).first(cycle.axes), row);
      cycle.marks[row] = run.filled;
      for (std::size_t k = 0; k < rules.channels.size(); ++k)
        cycle.offsets[k * length + row] = run.lines[k].value - geometry.folded.start[rules.channels[k]];
    }
  }

  VF_PLANNER void list_strips(const tuning& limits) {
    repays_tables = row_count >= limits.least_rows_for_tables;
    if (geometry.addresses.steps.count_of(step::lookup) > 0) return;
    const erased_lookups none(geometry.addresses.steps);
    run_finder<> finder(geometry, rules.channels, none);
    is_listed = strip_cutter<>(geometry, rules, finder, true).cut(0, column_count, strips, limits.most_listed_columns);
    if (!is_listed) strips = {};
  }
};

}  // namespace viewfuse::detail::cpu
