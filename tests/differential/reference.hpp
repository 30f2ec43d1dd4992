// An eager model of NumPy's index operations. It shares no code with the library, and prefers the obvious to the fast.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <vector>

namespace reference {

using std::int64_t;
using integers = std::vector<int64_t>;

/// Names a value without holding it, so that one model serves every element type, and destinations too.
using cell = int64_t;

inline int64_t product(const integers& values) {
  return std::accumulate(values.begin(), values.end(), int64_t{1}, std::multiplies{});
}

inline integers count_to(int64_t count) {
  integers all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

struct array {
  integers shape;
  std::vector<cell> cells;

  [[nodiscard]] int64_t rank() const { return std::ssize(shape); }

  /// Broadcasts: `i` may have more axes, and any position on an axis of 1.
  [[nodiscard]] cell at(const integers& i) const {
    int64_t flat = 0;
    for (int64_t k = 0; k < rank(); ++k) flat = flat * shape[k] + (shape[k] == 1 ? 0 : i[i.size() - rank() + k]);
    return cells.at(flat);
  }
};

inline array tabulate(const integers& shape, const std::function<cell(const integers&)>& cell_at) {
  array out{shape, std::vector<cell>(product(shape))};
  integers i(shape.size());
  for (cell& c : out.cells) {
    c = cell_at(i);
    for (int64_t k = out.rank() - 1; k >= 0 && ++i[k] == shape[k]; --k) i[k] = 0;
  }
  return out;
}

/// `out[i] = x[j]`, where `move` turns a copy of i into j, or returns false for the fill.
inline array gather(const array& x, const integers& shape, const std::function<bool(integers&)>& move, cell fill = -1) {
  integers j;
  return tabulate(shape, [&](const integers& i) { return move(j = i) ? x.at(j) : fill; });
}

/// `numpy.take`, but a position outside the axis gives the fill.
inline array take(const array& x, int64_t axis, const integers& positions, cell fill = -1) {
  const int64_t outer = product({x.shape.begin(), x.shape.begin() + axis});
  const int64_t inner = product({x.shape.begin() + axis + 1, x.shape.end()});
  array out{x.shape, {}};
  out.shape[axis] = std::ssize(positions);
  for (int64_t o = 0; o < outer; ++o) {
    for (const int64_t p : positions) {
      const bool inside = p >= 0 && p < x.shape[axis];
      for (int64_t i = 0; i < inner; ++i)
        out.cells.push_back(inside ? x.cells[(o * x.shape[axis] + p) * inner + i] : fill);
    }
  }
  return out;
}

enum class border { fill, edge, wrap, reflect, symmetric };

/// Where position `p` of an endlessly padded axis of `n` comes from.
inline int64_t unpad(int64_t p, int64_t n, border mode) {
  while (mode != border::fill && (p < 0 || p >= n)) {
    if (mode == border::edge || n == 1) return p < 0 ? 0 : n - 1;
    if (mode == border::wrap) p += p < 0 ? n : -n;
    if (mode == border::reflect) p = p < 0 ? -p : 2 * (n - 1) - p;
    if (mode == border::symmetric) p = p < 0 ? -p - 1 : 2 * n - 1 - p;
  }
  return p;
}

/// The part of the padded array that has this shape and starts at `first`.
inline array window(array x, const integers& first, const integers& shape, border mode, cell fill = -1) {
  for (int64_t k = 0; k < x.rank(); ++k) {
    integers positions = count_to(shape[k]);
    for (int64_t& p : positions) p = unpad(p + first[k], x.shape[k], mode);
    x = take(x, k, positions, fill);
  }
  return x;
}

inline array shift(const array& x, integers amounts, border mode, cell fill = -1) {
  for (int64_t& amount : amounts) amount = -amount;
  return window(x, amounts, x.shape, mode, fill);
}

/// Python's `start:stop:step`.
struct slice {
  std::optional<int64_t> start;
  std::optional<int64_t> stop;
  int64_t step = 1;
};

inline array sliced(const array& x, int64_t axis, const slice& s) {
  const int64_t n = x.shape[axis];
  const auto reached = [&](int64_t p, int64_t bound) {
    if (bound < 0) bound += n;
    return s.step > 0 ? p >= bound : p <= bound;
  };
  integers walk = count_to(n);
  if (s.step < 0) std::ranges::reverse(walk);
  integers positions;
  int64_t seen = 0;
  for (const int64_t p : walk) {
    if (s.stop && reached(p, *s.stop)) break;
    if ((!s.start || reached(p, *s.start)) && seen++ % s.step == 0) positions.push_back(p);
  }
  return take(x, axis, positions);
}

inline array transpose(const array& x, const integers& order) {
  integers shape;
  for (const int64_t axis : order) shape.push_back(x.shape[axis]);
  integers j(order.size());
  return tabulate(shape, [&](const integers& i) {
    for (int64_t k = 0; k < x.rank(); ++k) j[order[k]] = i[k];
    return x.at(j);
  });
}

inline array repeat(array x, const integers& counts) {
  for (int64_t k = 0; k < x.rank(); ++k) {
    integers positions;
    for (const int64_t p : count_to(x.shape[k])) positions.insert(positions.end(), counts[k], p);
    x = take(x, k, positions);
  }
  return x;
}

inline array broadcast(const array& x, const integers& shape) {
  return tabulate(shape, [&](const integers& i) { return x.at(i); });
}

inline array diagonal(const array& x, int64_t offset, int64_t row_axis, int64_t column_axis) {
  integers order = count_to(x.rank());
  std::erase_if(order, [&](int64_t k) { return k == row_axis || k == column_axis; });
  order.insert(order.end(), {row_axis, column_axis});
  array matrices = transpose(x, order);
  const int64_t columns = x.shape[column_axis];
  matrices.shape.pop_back();
  matrices.shape.back() *= columns;
  integers positions;
  for (const int64_t row : count_to(x.shape[row_axis])) {
    if (row + offset >= 0 && row + offset < columns) positions.push_back(row * columns + row + offset);
  }
  return take(matrices, matrices.rank() - 1, positions);
}

inline array sliding_windows(const array& x, int64_t axis, int64_t length) {
  integers shape = x.shape;
  shape[axis] -= length - 1;
  shape.push_back(length);
  return gather(x, shape, [&](integers& i) {
    i[axis] += i.back();
    i.pop_back();
    return true;
  });
}

inline array concatenate(int64_t axis, const array& a, const array& b) {
  integers shape = a.shape;
  shape[axis] += b.shape[axis];
  return tabulate(shape, [&](integers i) {
    if (i[axis] < a.shape[axis]) return a.at(i);
    i[axis] -= a.shape[axis];
    return b.at(i);
  });
}

}  // namespace reference
