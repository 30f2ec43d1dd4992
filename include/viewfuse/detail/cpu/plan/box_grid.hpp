// Cuts a job into boxes that fit in cache and are long in the fastest axes of every operand.
#pragma once

#include <viewfuse/detail/cpu/plan/route.hpp>
#include <viewfuse/detail/cpu/tuning.hpp>

namespace viewfuse::detail::cpu {

template <class = on_demand>
class box_grid {
 public:
  box full;                   ///< the first box, which no other exceeds
  index_t element_bytes = 0;  ///< of all operands together

  box_grid() = default;

  /// The destination comes first.
  box_grid(span_of<const route> operands, const tuning& limits) : rank_(operands[0].rank), shape_(operands[0].shape) {
    for (const route& r : operands) element_bytes += r.element_size();
    grow(operands, limits);
    even_out(operands);
    for (int k = 0; k < rank_; ++k) count_ *= across_[k] = ceil_div(shape_[k], full.extent[k]);
  }

  [[nodiscard]] index_t count() const { return count_; }

  /// Boxes are numbered in the destination's order.
  [[nodiscard]] box operator[](index_t number) const {
    box b = full;
    for (int k = 0; k < rank_; number /= across_[k++]) start_at(b, k, number % across_[k] * full.extent[k]);
    return b;
  }

  /// From one box to the next.
  void advance(box& b) const {
    for (int k = 0; k < rank_; ++k) {
      const index_t end = b.first[k] + b.extent[k];
      start_at(b, k, end < shape_[k] ? end : 0);
      if (end < shape_[k]) return;
    }
  }

 private:
  /// Memory is about as fast in ranges of this many bytes as in one.
  static constexpr index_t long_range = 4096;

  /// The fastest axis of an operand that the box does not cover, and the bytes visited before it leaves off there.
  struct cut {
    index_t axis = -1;
    index_t bytes = long_range;
  };

  [[nodiscard]] cut first_cut(const route& r) const {
    index_t bytes = r.memory.size;
    for (const index_t k : r.own_order()) {
      if (r.counts() || r.slope[k] == 0) break;
      bytes *= full.extent[k];
      if (full.extent[k] < shape_[k]) return {k, bytes};
    }
    return {};
  }

  /// Doubles the shortest ranges until all are long or the box is large, and then the destination's until it is no
  /// longer small. Those of the destination count double, as the next box continues them.
  void grow(span_of<const route> operands, const tuning& limits) {
    full.extent = repeat<max_planned_rank>(1);
    for (;;) {
      const index_t bytes = element_bytes * full.size(operands[0].destination_order());
      const cut written = first_cut(operands[0]);
      cut shortest{written.axis, 2 * written.bytes};
      for (const route& r : operands.after(1)) {
        if (const cut read = first_cut(r); read.bytes < lesser(shortest.bytes, long_range)) shortest = read;
      }
      const index_t limit = shortest.bytes < long_range ? limits.large_box_bytes : limits.small_box_bytes;
      if (shortest.axis < 0 || 3 * bytes > 2 * limit) return;
      index_t& extent = full.extent[shortest.axis];
      extent = 3 * extent >= shape_[shortest.axis] ? shape_[shortest.axis] : 2 * extent;
    }
  }

  /// Leaves no sliver at the end of an axis, and makes ranges whole cache lines. The destination's become an odd
  /// number of them: rows of scratch memory that are a power of two apart compete for a few sets of the cache.
  void even_out(span_of<const route> operands) {
    for (int k = 0; k < rank_; ++k) full.extent[k] = ceil_div(shape_[k], ceil_div(shape_[k], full.extent[k]));
    for (const route& r : operands) {
      const auto [axis, bytes] = first_cut(r);
      if (axis < 0) continue;
      index_t& extent = full.extent[axis];
      const index_t unit = cache_line / std::gcd(cache_line, bytes / extent);
      const index_t odd = &r == operands.data() ? 1 : 0;
      if (extent >= 2 * unit) extent = lesser(shape_[axis], (ceil_div(extent, unit) | odd) * unit);
    }
  }

  void start_at(box& b, int axis, index_t first) const {
    b.first[axis] = first;
    b.extent[axis] = lesser(full.extent[axis], shape_[axis] - first);
  }

  int rank_ = 0;
  per_axis_t shape_{};
  per_axis_t across_{};
  index_t count_ = 1;
};

}  // namespace viewfuse::detail::cpu
