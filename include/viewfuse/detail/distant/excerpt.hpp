// A part of an array, as it is held in memory while the rest is not.
#pragma once

#include <viewfuse/detail/core/coordinate.hpp>
#include <viewfuse/detail/core/sort_few.hpp>
#include <viewfuse/detail/lower/box.hpp>

namespace viewfuse::detail {

/// The elements whose coordinates each lie in one of a few intervals, packed in row-major order. So both ends of an
/// axis that a box wraps round are held, without what lies between.
class excerpt {
 public:
  static constexpr index_t most_intervals = 3;
  using side = list_of<interval>;  ///< in order, and apart

  /// Elements that follow one another both in the array and in the excerpt.
  struct run {
    index_t in_array;
    index_t in_excerpt;
    index_t length;
  };

  /// `shape` is the array's, and must outlive this.
  VF_PLANNER excerpt(span_of<const index_t> shape, const index_box& box) : shape_(shape) {
    for (const interval& own : box) sides_.push_back({own});
  }

  [[nodiscard]] span_of<const index_t> array_shape() const { return shape_; }
  [[nodiscard]] const side& along(index_t axis) const { return sides_[axis]; }

  [[nodiscard]] index_t extent(index_t axis) const {
    index_t total = 0;
    for (const interval& piece : sides_[axis]) total += piece.length();
    return total;
  }

  [[nodiscard]] index_t size() const {
    index_t total = 1;
    for (index_t k = 0; k < shape_.size(); ++k) total *= extent(k);
    return total;
  }

  [[nodiscard]] VF_PLANNER bool holds(const excerpt& other) const { return joined(other).sides_ == sides_; }

  /// An excerpt that holds both.
  [[nodiscard]] VF_PLANNER excerpt joined(const excerpt& other) const {
    excerpt both = *this;
    for (index_t k = 0; k < shape_.size(); ++k) {
      side& own = both.sides_[k];
      for (const interval& piece : other.sides_[k]) own.push_back(piece);
      sort_few(own.data(), std::ssize(own), [](const interval& piece) { return piece.low; });
      close_gaps_under(own, 1);
      while (std::ssize(own) > most_intervals) close_gaps_under(own, least_gap(own) + 1);
    }
    return both;
  }

  /// Takes in the gaps between runs that have fewer elements than this.
  VF_PLANNER void close_gaps(index_t elements) {
    for (index_t k = shape_.size() - 1; k >= 0 && elements > 1; elements = ceil_div(elements, shape_[k--])) {
      close_gaps_under(sides_[k], elements);
      if (shape_[k] - extent(k) >= elements) return;
      sides_[k] = {{0, shape_[k] - 1}};
    }
  }

  [[nodiscard]] VF_PLANNER index_t run_count() const {
    index_t count = 1;
    bool is_whole = true;
    for (index_t k = shape_.size() - 1; k >= 0; --k) {
      count *= is_whole ? std::ssize(sides_[k]) : extent(k);
      is_whole &= extent(k) == shape_[k];
    }
    return count;
  }

  /// The longest that starts at a position in the excerpt.
  [[nodiscard, gnu::noinline]] run run_from(index_t position) const {
    run found{0, position, 1};
    index_t stride = 1;
    bool is_whole = true;  // of the axes after this one
    for (index_t k = shape_.size() - 1; k >= 0; stride *= shape_[k--]) {
      const index_t own_extent = extent(k);
      index_t offset = position % own_extent;
      position /= own_extent;
      const interval* piece = sides_[k].begin();
      for (; offset >= piece->length(); ++piece) offset -= piece->length();
      if (is_whole) found.length = (piece->length() - offset) * stride - found.in_array;
      found.in_array += (piece->low + offset) * stride;
      is_whole &= own_extent == shape_[k];
    }
    return found;
  }

  /// Calls `visit(run)` for the elements of the excerpt from `first` up to `end`.
  template <class Visit>
  void for_each_run(index_t first, index_t end, const Visit& visit) const {
    while (first < end) {
      run next = run_from(first);
      next.length = lesser(next.length, end - first);
      visit(next);
      first += next.length;
    }
  }

  /// Calls `visit(in_array, in_excerpt)` for each of the boxes that make it up.
  template <class Visit>
  void for_each_box(const Visit& visit) const {
    index_t count = 1;
    for (const side& own : sides_) count *= std::ssize(own);
    for (index_t number = 0; number < count; ++number) {
      index_box in_array;
      index_box in_excerpt;
      for (index_t rest = number; const side& own : sides_) {
        const index_t chosen = rest % std::ssize(own);
        rest /= std::ssize(own);
        index_t before = 0;
        for (index_t k = 0; k < chosen; ++k) before += own[k].length();
        in_array.push_back(own[chosen]);
        in_excerpt.push_back({before, before + own[chosen].length() - 1});
      }
      visit(in_array, in_excerpt);
    }
  }

 private:
  static index_t least_gap(const side& own) {
    index_t least = unbounded;
    for (index_t k = 1; k < std::ssize(own); ++k) least = lesser(least, own[k].low - own[k - 1].high - 1);
    return least;
  }

  /// The intervals are in order of their starts, but may overlap.
  static void close_gaps_under(side& own, index_t length) {
    side closed;
    for (const interval& piece : own) {
      if (closed.empty() || piece.low - closed.back().high - 1 >= length) closed.push_back(piece);
      closed.back() = hull(closed.back(), piece);
    }
    own = std::move(closed);
  }

  span_of<const index_t> shape_;
  list_of<side> sides_;
};

/// From an array's index to its excerpt's. An index that the excerpt lacks lands somewhere inside it.
template <std::size_t R>
struct excerpt_rule {
  static constexpr int bends = 2 * excerpt::most_intervals;
  index<R, index<excerpt::most_intervals, interval>> sides;
  index<R> counts;

  excerpt_rule() : sides{}, counts(repeat<R>(1)) {}
  explicit excerpt_rule(const excerpt& part) : excerpt_rule() {
    for (const index_t k : axes<R>()) {
      counts[k] = std::ssize(part.along(k));
      for (index_t n = 0; n < counts[k]; ++n) sides[k][n] = part.along(k)[n];
    }
  }
  [[nodiscard]] static const char* name() { return "excerpt"; }

  /// The excerpt's.
  [[nodiscard]] index<R> shape() const {
    index<R> extents{};
    for (const index_t k : axes<R>()) {
      for (index_t n = 0; n < counts[k]; ++n) extents[k] += sides[k][n].length();
    }
    return extents;
  }

  /// The array's index of the excerpt's first element.
  [[nodiscard]] index<R> corner() const {
    index<R> first{};
    for (const index_t k : axes<R>()) first[k] = sides[k][0].low;
    return first;
  }

  /// A coordinate becomes the number of held ones before it.
  template <coordinate C>
  VF_INLINE index<R, C> operator()(const index<R, C>& i) const {
    index<R, C> packed{};
    for (const index_t k : axes<R>()) {
      packed[k] = 0;
      for (index_t n = 0; n < counts[k]; ++n) {
        const interval& piece = sides[k][n];
        const index_t last = piece.high - piece.low + (n + 1 < counts[k] ? 1 : 0);
        packed[k] = packed[k] + clamped(i[k] - piece.low, 0, last);
      }
    }
    return packed;
  }
};

}  // namespace viewfuse::detail
