// Cuts columns into strips: long ones where every channel is straight, which repeat, and short ones round the bends.
#pragma once

#include <viewfuse/detail/cpu/plan/strips.hpp>
#include <viewfuse/detail/cpu/tuning.hpp>
#include <viewfuse/detail/lower/run_finder.hpp>

namespace viewfuse::detail::cpu {

/// What the strips of a job have in common.
struct strip_rules {
  folded_axes columns;
  list_of<int> channels;  ///< the outputs, and then the first of each read
  index_t outputs = 0;
  index_t cell_axes = 0;   ///< a strip holds whole cells of so many of the first axes
  index_t longest = 0;     ///< but for a sliver at the end, which a strip takes along
  index_t unit = 1;        ///< a strip holds whole units of so many columns, or lies within one
  bool may_repeat = true;  ///< no axis of a cell is tied to a later one
  instruction_set set{};

  static constexpr index_t sliver = 64;  ///< fewer elements may not fill a vector

  [[nodiscard]] index_t cell() const { return size_of(axis_list(columns).first(cell_axes)); }
  [[nodiscard]] index_t capacity() const { return longest + sliver; }
  /// Strips start at multiples of this where they can, so that their loads and stores are aligned.
  [[nodiscard]] index_t grain() const {
    const index_t aligned = std::lcm(cell(), sliver);
    return aligned <= longest ? aligned : cell();
  }
};

template <class = on_demand>
class strip_cutter {
 public:
  /// Tables and short strips are made only if the strips will serve often enough to `repay` them.
  strip_cutter(const layout& l, const strip_rules& rules, run_finder<>& finder, bool repay)
      : layout_(l),
        rules_(rules),
        finder_(finder),
        repay_(repay),
        cell_(rules.cell()),
        grain_(rules.grain()),
        full_(rules.longest / grain_ * grain_),
        worth_own_strip_(repay ? lesser(greater(least_straight, 2 * grain_), full_) : 2 * full_),
        stretches_of_(rules.channels.size()) {}

  /// Replaces `made` by the strips of some whole cells. It gives up once they describe more than `most` columns.
  bool cut(index_t first, index_t end, strip_list<>& made, index_t most = unbounded) {
    made.clear();
    for (; first < end && most >= 0; first = made.strips.back().end()) {
      const bool stays_in_unit = rules_.unit > rules_.longest;
      add(next_strip(first, stays_in_unit ? lesser(end, round_up(first + 1, rules_.unit)) : end), made);
      most -= made.strips.back().length;
    }
    return first == end;
  }

 private:
  static constexpr index_t least_straight = 256;

  /// The run of whole cells from a column on.
  const piece& cells_from(index_t column) {
    return finder_.locate(axis_list(rules_.columns).after(rules_.cell_axes), column / cell_);
  }
  index_t straight_from(index_t column) { return rules_.may_repeat ? cells_from(column).length * cell_ : cell_; }

  strip next_strip(index_t first, index_t end) {
    const index_t room = end - first;
    const index_t straight = lesser(straight_from(first), room);
    if (straight == room && room < full_ + strip_rules::sliver) return {first, room};
    if (straight >= worth_own_strip_) {
      const index_t usable =
          straight == room && room % full_ == 0 ? room : lesser(straight, room - strip_rules::sliver);
      if (usable >= full_) return {first, full_, usable / full_};
      if (usable >= grain_) return {first, usable / grain_ * grain_};
    }
    const index_t length = repay_ ? lesser(round_up(bent_from(first, end), grain_), full_) : full_;
    return {first, room < length + strip_rules::sliver ? room : length};
  }

  /// How many columns come before the next long straight run, up to a strip's worth.
  index_t bent_from(index_t first, index_t end) {
    index_t column = first + straight_from(first);
    while (column < lesser(end, first + full_)) {
      const index_t straight = straight_from(column);
      if (straight >= worth_own_strip_ + grain_) break;
      column += straight;
    }
    return greater(column - first, strip_rules::sliver);
  }

  void add(strip s, strip_list<>& made) {
    s.first_placement = std::ssize(made.placements);
    trace(s, made.marks);
    list_runs(s, made);
    for (index_t k = 0; k < std::ssize(rules_.channels); ++k) {
      made.placements.push_back(place(k, s.length, made));
      const bool varies = k >= rules_.outputs && made.placements.back().how != placement::uniform;
      if (varies) s.varying |= only_read(k - rules_.outputs);
    }
    if (s.repeats > 1) {
      const piece& cells = cells_from(s.first);
      for (std::size_t k = 0; k < cells.lines.size(); ++k)
        made.placements[s.first_placement + k].step = cells.lines[k].slope * (s.length / cell_);
    }
    made.strips.push_back(s);
  }

  /// Finds the marks of a strip, and each channel's stretches.
  void trace(strip& s, list_of<fill_mask>& marks) {
    for (list_of<stretch>& own : stretches_of_) own.clear();
    s.first_mark = std::ssize(marks);
    s.everywhere = ~fill_mask{0};
    for (index_t done = 0, count = 0; done < s.length; done += count) {
      const piece& run = finder_.locate(rules_.columns, s.first + done);
      count = lesser(run.length, s.length - done);
      const fill_mask before = s.somewhere;
      s.everywhere &= run.filled;
      s.somewhere |= run.filled;
      if (s.everywhere != s.somewhere) {
        while (std::ssize(marks) < s.first_mark + done) marks.push_back(before);
        for (index_t k = 0; k < count; ++k) marks.push_back(run.filled);
      }
      for (std::size_t k = 0; k < run.lines.size(); ++k) {
        const bool is_hidden = (run.filled & layout_.guards[rules_.channels[k]]) != 0;
        if (!is_hidden) append(stretches_of_[k], {run.lines[k].value, run.lines[k].slope, count, done, 0});
      }
    }
  }

  /// Of the marks that only some elements have.
  static void list_runs(strip& s, strip_list<>& made) {
    s.first_run = std::ssize(made.runs);
    const span_of<const fill_mask> marks = span_of<const fill_mask>(made.marks).after(s.first_mark);
    for (index_t first = 0, end = 0; first < marks.size(); first = end) {
      while (end < marks.size() && marks[end] == marks[first]) ++end;
      if (marks[first] != s.everywhere) made.runs.push_back({first, end - first, marks[first]});
    }
    s.run_count = std::ssize(made.runs) - s.first_run;
  }

  /// A stretch that only continues the last one lengthens it.
  static void append(list_of<stretch>& all, const stretch& next) {
    if (!all.empty() && all.back().position + all.back().count == next.position) {
      stretch& last = all.back();
      const index_t slope = last.count == 1 ? next.address - last.address : last.slope;
      if (next.address == last.address + slope * last.count && (next.count == 1 || next.slope == slope)) {
        last.slope = slope;
        last.count += next.count;
        return;
      }
    }
    all.push_back(next);
  }

  placement place(index_t k, index_t length, strip_list<>& made) {
    const span_of<const stretch> own = stretches_of_[k];
    const index_t size = layout_.operands[rules_.channels[k]].size;
    const bool is_output = k < rules_.outputs;
    placement p{.first_stretch = std::ssize(made.stretches), .stretch_count = own.size()};
    if (own.size() == 0) return p;

    const index_t dense_start = own[0].address - own[0].position * size;
    bool is_dense = size > 0;
    bool is_uniform = !is_output;
    index_t visible = 0;
    p.reach = {unbounded, -unbounded};
    for (const stretch& s : own) {
      made.stretches.push_back(s);
      const index_t last = s.address + s.slope * (s.count - 1);
      is_dense &= s.address == dense_start + s.position * size && last == s.address + size * (s.count - 1);
      is_uniform &= s.address == own[0].address && last == s.address;
      visible += s.count;
      p.reach = hull(p.reach, {lesser(s.address, last), greater(s.address, last) + size});
    }

    if (is_dense && (visible == length || !is_output)) {
      p.how = visible == length ? placement::dense : placement::nearly_dense;
      p.offset = dense_start;
    } else if (is_uniform) {
      p.how = placement::uniform;
      p.offset = own[0].address;
    } else if (repay_) {
      tabulate(p, own, size, length, is_output, made);
    }
    return p;
  }

  /// Finds a faster way than stretch by stretch, if there is one.
  void tabulate(placement& p, span_of<const stretch> own, index_t size, index_t length, bool is_output,
                strip_list<>& made) const {
    constexpr index_t long_copy = 256;  // bytes
    constexpr index_t short_stretch = 8;
    if (own[0].slope == size && length * size >= own.size() * long_copy) return;
    const bool has_long_stretches = length >= own.size() * short_stretch;
    if (size == 0 && has_long_stretches) return;
    list_of<index_t> offsets(length);
    for (index_t& offset : offsets) offset = nowhere;
    for (const stretch& s : own) {
      for (index_t k = 0; k < s.count; ++k) offsets[s.position + k] = s.address + k * s.slope;
    }

    const int width = shuffle_width(rules_.set);
    const bool can_shuffle =
        is_output ? rules_.set == instruction_set::avx512 : shuffles_bytes(vector_width(rules_.set));
    // More windows cost as much as moving each element.
    const int most_windows = size == 0 ? 0 : static_cast<int>(width / size / 2);
    if (can_shuffle && length * size >= width && most_windows > 0) {
      const byte_range reach{p.reach.begin, greater(p.reach.end, p.reach.begin + width)};
      const auto way = is_output ? made.tables.scatter : made.tables.gather;
      p.table = made.tables.add(way, offsets, size, reach, width, most_windows);
      if (p.table.windows_a_vector > 0) {
        p.how = placement::shuffled;
        return;
      }
    }
    if (is_output || has_long_stretches) return;
    p.how = placement::listed;
    p.first_offset = std::ssize(made.offsets);
    for (const index_t offset : offsets) made.offsets.push_back(offset == nowhere ? own[0].address : offset);
  }

  const layout& layout_;
  const strip_rules& rules_;
  run_finder<>& finder_;
  bool repay_;
  index_t cell_;
  index_t grain_;
  index_t full_;             ///< the usual length of a long strip
  index_t worth_own_strip_;  ///< the least length of a straight run that is
  list_of<list_of<stretch>> stretches_of_;
};

}  // namespace viewfuse::detail::cpu
