// A strip is some consecutive columns that are evaluated together. It says where each channel has them in any row.
#pragma once

#include <viewfuse/detail/cpu/kernels/box_lists.hpp>
#include <viewfuse/detail/cpu/plan/read_set.hpp>
#include <viewfuse/detail/cpu/plan/shuffle_table.hpp>

namespace viewfuse::detail::cpu {

/// Where the elements of a strip lie in one channel. Offsets are those of row 0 and of the strip's first repeat.
struct placement {
  enum kind : std::uint8_t {
    dense,         ///< side by side from `offset` on
    nearly_dense,  ///< the same, but for those that a fill hides, whose places may lie outside the source
    uniform,       ///< all at `offset`
    stretched,     ///< as its stretches say
    listed,        ///< each at an offset of its own
    shuffled,      ///< as its table says
  };

  kind how = stretched;
  index_t offset = 0;
  index_t step = 0;    ///< from one repeat to the next
  byte_range reach{};  ///< of all that is touched
  index_t first_stretch = 0;
  index_t stretch_count = 0;  ///< of the elements that no fill hides, for every kind
  index_t first_offset = 0;
  shuffle_table table{};
};

/// Consecutive elements of a strip that have the same marks, which not all of its elements have.
struct marked_run {
  index_t position;
  index_t count;
  fill_mask marks;
};

struct strip {
  index_t first = 0;
  index_t length = 0;
  index_t repeats = 1;       ///< so many like it follow one another
  fill_mask everywhere = 0;  ///< the marks of all its elements
  fill_mask somewhere = 0;
  read_set varying = 0;  ///< the reads that are not uniform
  index_t first_mark = 0;
  index_t first_run = 0;
  index_t run_count = 0;
  index_t first_placement = 0;

  [[nodiscard]] index_t end() const { return first + repeats * length; }
};

/// Consecutive strips, with the lists that they point into.
template <class = on_demand>
struct strip_list {
  list_of<strip> strips;
  list_of<placement> placements;  ///< of each strip: the outputs', and then the reads'
  list_of<fill_mask> marks;       ///< of each element of the strips in which they differ
  list_of<marked_run> runs;
  list_of<stretch> stretches;
  list_of<index_t> offsets;
  shuffle_tables<> tables;

  /// Keeps its memory.
  void clear() {
    strips.clear();
    placements.clear();
    marks.clear();
    runs.clear();
    stretches.clear();
    offsets.clear();
    tables.windows.clear();
    tables.patterns.clear();
  }

  /// The strip that holds a column.
  [[nodiscard]] const strip& at(index_t column) const {
    span_of<const strip> left = strips;
    while (left.size() > 1) {
      const index_t half = left.size() / 2;
      left = column < left[half].first ? left.first(half) : left.after(half);
    }
    return left[0];
  }

  /// The columns of the repeat that holds a column.
  [[nodiscard]] interval repeat_around(index_t column) const {
    const strip& s = at(column);
    const index_t first = column - (column - s.first) % s.length;
    return {first, first + s.length - 1};
  }
};

}  // namespace viewfuse::detail::cpu
