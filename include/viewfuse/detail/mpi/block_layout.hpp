// An array cut into blocks over a grid of ranks. A *cell* is a place in that grid. This needs no MPI.
#pragma once

#include <viewfuse/detail/lower/box.hpp>

namespace viewfuse::detail {

/// Ranks are the cells in row-major order; any beyond the grid have no block. Where an extent does not divide, the
/// first blocks are one longer. One more axis in the grid than in the shape gives each block to several ranks.
struct block_layout {
  list_of<index_t> shape;
  list_of<index_t> grid;

  [[nodiscard]] index_box all_cells() const { return whole_box(grid); }

  [[nodiscard]] bool has_elements_on(index_t rank) const {
    return rank < box_size(all_cells()) && !is_empty(block_of(cell_of(rank)));
  }

  /// The elements of some cells.
  [[nodiscard]] index_box block_of(const index_box& cells) const {
    index_box box;
    for (index_t k = 0; k < std::ssize(shape); ++k)
      box.push_back({start(k, cells[k].low), start(k, cells[k].high + 1) - 1});
    return box;
  }

  /// The cells that hold some elements.
  [[nodiscard]] index_box cells_of(index_box box) const {
    for (index_t k = 0; k < std::ssize(shape); ++k) box[k] = {owner(k, box[k].low), owner(k, box[k].high)};
    return box;
  }

  [[nodiscard]] index_box cell_of(index_t rank) const { return element_of(all_cells(), rank); }

  [[nodiscard]] int rank_of(const index_box& cell) const {
    index_t rank = 0;
    for (std::size_t k = 0; k < grid.size(); ++k) rank = rank * grid[k] + cell[k].low;
    return static_cast<int>(rank);
  }

  /// The box of one element, at a row-major position in another.
  static index_box element_of(index_box box, index_t position) {
    for (index_t k = std::ssize(box) - 1; k >= 0; --k) {
      const index_t coordinate = box[k].low + position % box[k].length();
      position /= box[k].length();
      box[k] = {coordinate, coordinate};
    }
    return box;
  }

  /// For another shape: the same grid where there are axes for it, with the rest of it along the first.
  [[nodiscard]] block_layout adapted_to(span_of<const index_t> other) const {
    block_layout made{{other.begin(), other.end()}, {}};
    for (index_t k = 0; k < other.size(); ++k) made.grid.push_back(k < std::ssize(grid) ? grid[k] : 1);
    for (index_t k = other.size(); k > 0 && k < std::ssize(grid); ++k) made.grid[0] *= grid[k];
    return made;
  }

 private:
  [[nodiscard]] index_t start(index_t axis, index_t cell) const {
    return cell * (shape[axis] / grid[axis]) + lesser(cell, shape[axis] % grid[axis]);
  }

  [[nodiscard]] index_t owner(index_t axis, index_t coordinate) const {
    const index_t usual = shape[axis] / grid[axis];
    const index_t longer = shape[axis] % grid[axis];
    return coordinate < longer * (usual + 1) ? coordinate / (usual + 1) : (coordinate - longer) / usual;
  }
};

}  // namespace viewfuse::detail
