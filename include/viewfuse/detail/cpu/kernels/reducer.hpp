// One thread's share of a reduction.
#pragma once

#include <viewfuse/detail/cpu/kernels/row_reader.hpp>
#include <viewfuse/detail/cpu/kernels/running_totals.hpp>

namespace viewfuse::detail::cpu {

template <class Demand = on_demand>
class reducer {
 public:
  /// The job's first leaf is the dense memory of the results.
  reducer(const reduction_plan<Demand>& plan, const bound_job& job, const reduction_loops& loops)
      : plan_(plan),
        grid_(plan.grid),
        groups_(plan.groups),
        loops_(loops),
        root_(job.program.roots()[0]),
        arguments_(job.program.operands_of(job.program.nodes[root_])),
        results_(job.leaves[0]),
        reader_(grid_, job),
        result_finder_(grid_.geometry, result_channel, job.lookups),
        totals_(loops, grid_.rules.set, grid_.rules.capacity()),
        lanes_(loops, grid_.rules.set, groups_.period > 1 ? grid_.rules.capacity() : 0) {
    // No factor of a term is wider than the term.
    const index_t widest = greater(greater(loops.term_size, loops.accumulator_size), loops.result_size);
    room_bytes_ = staggered_room(grid_.rules.capacity() * widest);
    rooms_ = memory_.reserve(room_count * room_bytes_);
  }

  /// Combines the elements of some whole bands. If that is only a share of an item, the accumulators are left among
  /// the `partials`, which have a place for each result.
  void run(const patch& area, index_t partials = 0) {
    partials_ = partials;
    located_ = {0, -1};
    end_row_ = area.end_row;
    const index_t first_band = ceil_div(area.first_column, grid_.band);
    index_t before = area.first_row / groups_.depth * grid_.column_count;  // columns, in rows that are done
    for (index_t row = area.first_row, end = 0; row < area.end_row; row = end, before += grid_.column_count) {
      end = lesser(row + groups_.depth, area.end_row);
      for (index_t band = first_band, column = area.first_column; column < area.end_column;) {
        const index_t first = std::exchange(column, grid_.start_of_band(++band));
        for (const strip_repeat& at : reader_.use_columns(first, column)) add_strip(at, before, row, end);
      }
    }
    flush();
  }

  /// Finishes all results, from the `partials` of each share in turn.
  void join_shares(index_t partials, index_t results) {
    partials_ = 0;
    for (first_result_ = 0; first_result_ < results; first_result_ += grid_.rules.longest) {
      totals_.start(lesser(grid_.rules.longest, results - first_result_));
      for (index_t share = 0; share < plan_.shares; ++share)
        totals_.merge(partials + (share * results + first_result_) * loops_.accumulator_size);
      flush();
    }
  }

 private:
  static constexpr index<1, int> result_channel{0};
  static constexpr index_t room_count = 5;
  static constexpr index_t most_rows_at_once = 16;

  [[nodiscard]] index_t room(index_t number) const { return rooms_ + number * room_bytes_; }

  void add_strip(const strip_repeat& at, index_t before, index_t first_row, index_t end_row) {
    const index_t length = at.shape->length;
    const index_t first_result = (before + at.column) / groups_.unit * groups_.period;
    if (totals_.length() == 0 || first_result != first_result_) {
      flush();
      first_result_ = first_result;
      totals_.start(ceil_div(length, groups_.unit) * groups_.period);
    }

    if (groups_.unit == 1) {
      const bool is_direct =
          loops_.finish == nullptr && plan_.is_in_order && partials_ == 0 && groups_.depth < terms_a_partial;
      return add_rows(totals_, at, first_row, end_row, is_direct ? place_of_results() : 0);
    }
    if (groups_.period > 1) {
      if (lanes_.length() != length) fold_lanes();
      lanes_.start(length);
      return add_rows(lanes_, at, first_row, end_row);
    }
    for (index_t row = first_row; row < end_row; ++row) fold_row(at, row);
  }

  void fold_row(const strip_repeat& at, index_t row) {
    static constexpr index_t no_position = unbounded;
    const index_t length = at.shape->length;
    reader_.turn_to(at, located(row));
    if (loops_.screen != nullptr && length < groups_.unit && lacks_extreme(length))
      return totals_.merge(address_of(&no_position));
    const index<2> operands{reader_.values_of(root_, room(0)), lesser(length, groups_.unit)};
    loops_.fold(loops_.op, operands.data(), room(1), totals_.length(), grid_.rules.set);
    totals_.merge(room(1));
  }

  /// For a strip that lies within one result's terms.
  bool lacks_extreme(index_t length) {
    const index_t values = reader_.values_of(arguments_[0], room(2));
    const index_t extreme = reader_.one_or_all_of(arguments_[1], room(3));
    return !loops_.screen(values, magnitude(extreme), length, grid_.rules.set);
  }

  /// Rows that are read in place need no room, so more of them go together.
  void add_rows(running_totals<Demand>& into, const strip_repeat& at, index_t row, index_t end_row, index_t place = 0) {
    const bool is_in_place = reader_.is_dense(at, root_);
    while (row < end_row) {
      index<most_rows_at_once, term_row> rows;
      index_t count = 0;
      for (index_t used = 0; count < most_rows_at_once && row < end_row && used + 2 <= room_count; ++row) {
        const index_t number = located(row);
        rows[count++] =
            is_in_place ? term_row{reader_.address_of_dense(at, number, root_)} : terms_of(at, number, used);
      }
      if (is_in_place) reader_.report(count * at.shape->length);
      into.add({rows.data(), count}, row == end_row ? place : 0);
    }
  }

  /// It may take two rooms after those that are `used`, which it counts.
  VF_SIMD_INLINE term_row terms_of(const strip_repeat& at, index_t located_row, index_t& used) {
    reader_.turn_to(at, located_row);
    const auto claimed = [&](index_t address) {
      if (magnitude(address) == room(used)) ++used;
      return address;
    };
    term_row row{};
    row[0] = claimed(reader_.values_of(loops_.adds_products ? arguments_[0] : root_, room(used)));
    if (!loops_.adds_products) return row;
    row[1] = arguments_[0] == arguments_[1] ? row[0] : claimed(reader_.one_or_all_of(arguments_[1], room(used)));
    return row;
  }

  /// The number by which the reader knows a row.
  VF_SIMD_INLINE index_t located(index_t row) {
    if (row < located_.low || row > located_.high) {
      located_ = {row, lesser(row + reader_.most_rows, end_row_) - 1};
      reader_.use_rows(row, located_.length());
    }
    return row - located_.low;
  }

  /// Halves the lanes until they are one period long.
  void fold_lanes() {
    index_t periods = lanes_.length() / groups_.period;
    if (periods == 0) return;
    const index_t bytes = groups_.period * loops_.accumulator_size;
    for (index_t lanes = lanes_.take(), turn = 0; periods > 0; periods /= 2, turn = 1 - turn) {
      const index_t half = periods / 2;
      if (periods % 2 == 1) totals_.merge(lanes + 2 * half * bytes);
      const term_row upper{lanes + half * bytes};
      loops_.merge(loops_.op, {lanes, {&upper, 1}, room(turn), half * groups_.period}, grid_.rules.set);
      lanes = room(turn);
    }
  }

  void flush() {
    const index_t count = totals_.length();
    if (count == 0) return;
    if (groups_.period > 1) fold_lanes();
    const index_t totals = totals_.take();
    if (partials_ != 0) {
      copy_bytes(partials_ + first_result_ * loops_.accumulator_size, totals, count * loops_.accumulator_size);
    } else if (loops_.finish == nullptr) {
      plan_.is_in_order ? copy_bytes(place_of_results(), totals, count * loops_.result_size) : scatter(totals, count);
    } else {
      loops_.finish(loops_.finisher, &totals, plan_.is_in_order ? place_of_results() : room(0), count, grid_.rules.set);
      if (!plan_.is_in_order) scatter(room(0), count);
    }
  }

  /// Of the present totals, if results are in order.
  [[nodiscard]] index_t place_of_results() const { return results_.address + first_result_ * loops_.result_size; }

  void scatter(index_t from, index_t count) {
    with_size(loops_.result_size, [&](auto size) {
      const auto bytes = static_cast<index_t>(size);
      for (index_t done = 0; done < count;) {
        const piece& run = result_finder_.locate(plan_.kept, first_result_ + done);
        const line numbers = run.lines[0];
        for (index_t k = 0; k < run.length && done < count; ++k, ++done)
          copy_bytes(results_.address + numbers.after(k) * bytes, from + done * bytes, bytes);
      }
    });
  }

  const reduction_plan<Demand>& plan_;
  const row_plan<>& grid_;
  grouping groups_;
  const reduction_loops& loops_;
  int root_;
  span_of<const int> arguments_;  ///< of the root
  const leaf_memory& results_;
  row_reader<Demand> reader_;
  run_finder<> result_finder_;
  running_totals<Demand> totals_;
  running_totals<Demand> lanes_;  ///< where results take turns, one for each column of a strip
  scratch_memory memory_;
  index_t rooms_ = 0;
  index_t room_bytes_ = 0;

  index_t partials_ = 0;
  index_t first_result_ = 0;  ///< of the totals
  interval located_{0, -1};   ///< the rows that the reader knows
  index_t end_row_ = 0;
};

}  // namespace viewfuse::detail::cpu
