// Prefetches the next box while this one is worked on.
#pragma once

#include <viewfuse/detail/cpu/kernels/box_lists.hpp>

namespace viewfuse::detail::cpu {

/// Into the second-level cache, which can wait for more lines at once than the first.
VF_SIMD_INLINE void prefetch_line(index_t address) { __builtin_prefetch(pointer_to(address), 0, 2); }

/// Ranges of whole cache lines.
template <class = on_demand>
class line_list {
 public:
  void clear() { count_ = bytes_ = 0; }

  void add(span_of<const byte_range> ranges, index_t shift) {
    byte_range* out = ranges_.reserve(count_ + ranges.size()) + count_;
    index_t bytes = 0;
    for (const byte_range& r : ranges) {
      const byte_range lines{(r.begin + shift) & -cache_line, (r.end + shift + cache_line - 1) & -cache_line};
      bytes += lines.end - lines.begin;
      *out++ = lines;
    }
    bytes_ += bytes;
    count_ += ranges.size();
  }

  [[nodiscard]] span_of<const byte_range> ranges() { return {ranges_.reserve(0), count_}; }
  [[nodiscard]] index_t bytes() const { return bytes_; }

 private:
  table<byte_range> ranges_;
  index_t count_ = 0;
  index_t bytes_ = 0;
};

/// A core drops prefetches that come faster than memory answers, so they are spread evenly over the work: kernels
/// report the bytes that they handle, a little at a time. Kernels work on a copy, which stays in registers.
class lookahead {
 public:
  /// The most bytes to handle between reports.
  static constexpr index_t stride = 1024;

  lookahead() = default;
  /// Will have fetched these lines once so much work is reported.
  lookahead(span_of<const byte_range> lines, index_t bytes, index_t work)
      : next_(lines.data()), last_(next_ + lines.size()), rate_(bytes * unit / greater<index_t>(work, 1)) {}

  VF_SIMD_INLINE void report(index_t bytes) {
    reported_ += bytes;
    for (credit_ += bytes * rate_; credit_ > 0; credit_ -= cache_line * unit) {
      if (at_ >= end_) {
        if (next_ == last_) return;
        at_ = next_->begin;
        end_ = next_++->end;
      }
      prefetch_line(at_);
      at_ += cache_line;
    }
  }

  [[nodiscard]] index_t reported() const { return reported_; }

 private:
  static constexpr index_t unit = 256;  ///< of the rate and the credit, which are fractions

  const byte_range* next_ = nullptr;
  const byte_range* last_ = nullptr;
  index_t at_ = 0;
  index_t end_ = 0;
  index_t rate_ = 0;
  index_t credit_ = 0;
  index_t reported_ = 0;
};

/// Lists the cache lines that boxes of one route touch.
template <class = on_demand>
class line_lister {
 public:
  line_lister(const route& r, const box& full) : route_(&r), cell_{0, r.memory.size} {
    for (const index_t k : r.own_order().first(r.rank - 1)) {
      index_t low = unbounded;
      index_t high = -unbounded;
      for (const leg& s : r.along(k)) {
        low = lesser(low, lesser(s.offset, s.offset_at(s.end - 1)));
        high = greater(high, greater(s.offset, s.offset_at(s.end - 1)));
      }
      if (full.extent[k] < r.shape[k] || !leaves_no_gap((high - low) / greater<index_t>(r.shape[k] - 1, 1))) break;
      cell_ = {cell_.begin + low, cell_.end + high};
      ++cell_axes_;
    }
  }

  void list(const box& b, line_list<>& lines) {
    if (stretches_.update(*route_, b, route_->own_order().after(cell_axes_))) {
      ranges_.clear();
      for (const stretch& s : stretches_.items()) add_ranges(s);
    }
    lines.add(ranges_, stretches_.shift());
  }

 private:
  [[nodiscard]] bool leaves_no_gap(index_t step) const { return step < cell_.end - cell_.begin + cache_line; }

  void add_ranges(const stretch& s) {
    const bool joined = leaves_no_gap(magnitude(s.slope));
    const index_t reach = joined ? s.slope * (s.count - 1) : 0;
    for (index_t k = 0; k < (joined ? 1 : s.count); ++k) {
      const index_t at = s.address + k * s.slope;
      ranges_.push_back({at + cell_.begin + lesser<index_t>(reach, 0), at + cell_.end + greater<index_t>(reach, 0)});
    }
  }

  const route* route_;
  int cell_axes_ = 0;  ///< so many of its fastest axes lie within `cell_` of a position
  byte_range cell_;
  stretch_list<> stretches_;
  list_of<byte_range> ranges_;
};

}  // namespace viewfuse::detail::cpu
