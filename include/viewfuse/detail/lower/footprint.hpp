// Which boxes of each source does a box of the output read?
#pragma once

#include <viewfuse/detail/core/shared.hpp>
#include <viewfuse/detail/lower/box.hpp>
#include <viewfuse/detail/lower/fold.hpp>
#include <viewfuse/detail/lower/lowering.hpp>

namespace viewfuse::detail {

/// A job's arrays of indices, with their types forgotten.
class lookup_reader : public counted {
 public:
  /// Holds the value of a look-up for each of some row-major positions in its array.
  [[nodiscard]] virtual interval positions(const step& lookup, const interval& flat) const = 0;
};

template <class Data>
class typed_lookup_reader : public lookup_reader {
 public:
  explicit typed_lookup_reader(const Data& data) : data_(data) {}

  [[nodiscard]] interval positions(const step& lookup, const interval& flat) const override {
    constexpr index_t most_indices_read = 1 << 16;
    if (flat.length() > most_indices_read) return lookup.range;
    const index_t number = lookup.b.constant;
    const interval inside = held_within(flat, {0, data_.size_of(number) - 1});
    interval found{lookup.range.high, lookup.range.low};
    for (index_t k = inside.low; k <= inside.high; ++k) {
      const index_t value = data_.look_up(number, {k, 0}).value;
      found = {lesser(found.low, value), greater(found.high, value)};
    }
    return found;
  }

 private:
  Data data_;
};

class footprint_finder {
 public:
  /// The boxes that the inputs read for a box of the job's indices, which must lie in its shape. Arrays of indices and
  /// tables are left out: any part of those may be read. Without `lookups`, an index may be any in range.
  /// @post every element that is read, and that no fill hides, lies in a box
  /// @post where a read is affine, its box is the least that holds them
  VF_PLANNER static list_of<source_box> of(const lowered_job& job, const index_box& output,
                                           const lookup_reader* lookups = nullptr) {
    assert(std::ssize(output) == job.steps.rank());
    footprint_finder finder;
    finder.lookups_ = lookups;
    for (index_t c = job.outputs; c < std::ssize(job.channels); ++c) {
      const read& r = job.read_of(c);
      finder.cuts_left_ = most_cuts;
      addressing whole{job.steps, {}};
      for (const bounded_sum& coordinate : r.coordinates) whole.offsets.push_back(coordinate.value);
      finder.add(r, whole, output);
    }
    return std::move(finder.found_);
  }

 private:
  /// Boxes are cut where a read bends, so that a wrap gives two small boxes, but only so often for each read.
  static constexpr int most_cuts = 64;

  VF_PLANNER void add(const read& r, const addressing& whole, const index_box& output) {
    addressing own = restricted(whole, output, r.guards);
    if (is_hidden(own.steps)) return;
    if (lookups_ != nullptr) own = with_known_lookups(std::move(own), r.guards);
    for (index_t axis = 0; cuts_left_ > 0 && axis < own.steps.rank(); ++axis) {
      const index_t straight = first_run(own, axis);
      if (straight >= own.steps.shape[axis]) continue;
      --cuts_left_;
      index_box before = output;
      index_box after = output;
      after[axis].low += straight;
      before[axis].high = after[axis].low - 1;
      add(r, whole, before);
      return add(r, whole, after);
    }

    // Restricting loses what the rules knew of their ranges.
    index_box box;
    for (index_t k = 0; k < std::ssize(own.offsets); ++k)
      box.push_back(held_within(range_of(own.steps, own.offsets[k]), r.coordinates[k].range));
    add_box(found_, {r.source, std::move(box)});
  }

  static addressing restricted(const addressing& whole, const index_box& box, fill_mask guards) {
    list_of<index_t> shape;
    for (const interval& side : box) shape.push_back(side.length());
    substitution next(whole, shape);
    for (index_t axis = 0; axis < std::ssize(box); ++axis) {
      next.set(axis, box[axis].low);
      next.add(axis, axis);
    }
    return std::move(next).finish(guards);
  }

  /// Narrows each look-up to the indices that it can meet. One may decide where the next looks, so this is repeated.
  [[nodiscard]] addressing with_known_lookups(addressing a, fill_mask guards) const {
    for (int left = a.steps.count_of(step::lookup); left > 0; --left) {
      for (step& s : a.steps.steps) {
        if (s.operation == step::lookup) s.range = lookups_->positions(s, range_of(a.steps, s.a));
      }
      a = restricted(a, whole_box(a.steps.shape), guards);
    }
    return a;
  }

  static bool is_hidden(const formula& f) {
    for (const step& s : f.steps) {
      const interval operand = range_of(f, s.a);
      if (s.marks != 0 && (operand.high < s.range.low || operand.low > s.range.high)) return true;
    }
    return false;
  }

  /// From index 0 along an axis, where that can be known.
  static index_t first_run(const addressing& a, index_t axis) {
    if (a.steps.count_of(step::lookup) + a.steps.count_of(step::opaque) > 0) return unbounded;
    return trace(a, only_axis(axis), 0).length;
  }

  list_of<source_box> found_;
  int cuts_left_ = 0;
  const lookup_reader* lookups_ = nullptr;
};

}  // namespace viewfuse::detail
