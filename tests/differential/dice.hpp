// Seeded random choices, biased towards the values at which index code goes wrong.
#pragma once

#include <initializer_list>
#include "reference.hpp"

namespace differential {

using reference::integers;
using std::int64_t;

/// SplitMix64, so that a seed means the same with every standard library.
class dice {
 public:
  explicit dice(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }
  int64_t below(int64_t count) { return static_cast<int64_t>(bits() % count); }
  int64_t between(int64_t low, int64_t high) { return low + below(high - low + 1); }
  bool one_in(int64_t count) { return below(count) == 0; }
  int64_t one_of(std::initializer_list<int64_t> choices) { return choices.begin()[below(std::ssize(choices))]; }

  integers permutation(int64_t count) {
    integers order = reference::count_to(count);
    for (int64_t k = count; k > 1; --k) std::swap(order[k - 1], order[below(k)]);
    return order;
  }

  /// A position among `count`, counted from the start or from the end.
  int64_t spelled(int64_t position, int64_t count) { return one_in(3) ? position - count : position; }

  /// A shape of about `size` elements, rich in axes of 1, narrow axes and powers of two.
  integers shape(int64_t rank, int64_t size) {
    integers extents(rank, 1);
    int64_t axes_left = rank;
    for (const int64_t k : permutation(rank)) {
      int64_t even_share = 1;
      while (reference::product(integers(axes_left, even_share * 2)) <= size) even_share *= 2;
      const int64_t ordinary = between(even_share, 2 * even_share);
      extents[k] = --axes_left == 0 ? size : one_of({1, between(2, 4), even_share, ordinary, ordinary, 3 * ordinary});
      if (axes_left == 0 && size > 32 && one_in(2)) extents[k] += -size & 31;
      size = (size + extents[k] - 1) / extents[k];
    }
    if (rank > 0 && one_in(100)) extents[below(rank)] = 0;
    return extents;
  }

  /// A shape of exactly `size` elements.
  integers factors(int64_t rank, int64_t size) {
    integers extents(rank, 1);
    for (int64_t prime = 2; prime * prime <= size; ++prime) {
      for (; size % prime == 0; size /= prime) extents[below(rank)] *= prime;
    }
    extents[below(rank)] *= size;
    return extents;
  }

 private:
  std::uint64_t state_;
};

}  // namespace differential
