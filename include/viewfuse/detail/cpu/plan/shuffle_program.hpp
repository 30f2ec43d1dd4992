// Works out the vector shuffles that pack a repeating arrangement of bytes. Reversals, strides, broadcasts, colour
// channels and short rows with their wraps are all such arrangements.
#pragma once

#include <viewfuse/detail/cpu/kernels/lookahead.hpp>

namespace viewfuse::detail::cpu {

/// Packs stretches of one slope. Each of their positions is a cell: some elements at fixed offsets from it. The steps
/// of one round pack about a vector of cells.
template <class = on_demand>
struct shuffle_program {
  static constexpr int max_width = shuffle_width(instruction_set::avx512);

  /// Loads a vector at `from`, and shuffles some of its bytes into the vector being built.
  struct alignas(max_width) step {
    index<max_width, std::uint8_t> picks;
    index<max_width, std::uint8_t> taken;  ///< all ones where a pick counts
    index_t from;
  };
  /// One vector of a round's result.
  struct output {
    index_t to;
    index_t first_step;
    index_t steps;
  };

  index_t slope;
  index_t cells;           ///< in a round
  index_t rounds_a_batch;  ///< between reports to a `lookahead`
  bool copies;             ///< the bytes are already in order, so there are no steps
  list_of<step> steps;
  list_of<output> outputs;   ///< the last first, as it may spill into the next round
  list_of<index_t> sources;  ///< of each byte of a round
  byte_range reach;          ///< of a round's loads

  shuffle_program(span_of<const spot> cell, index_t element_size, index_t cell_step, int width) : slope(cell_step) {
    const index_t cell_bytes = cell.size() * element_size;
    cells = magnitude(slope) >= width ? 1 : greater<index_t>(width / cell_bytes, 1);
    sources.grow_to(cells * cell_bytes);
    rounds_a_batch = greater<index_t>(lookahead::stride / std::ssize(sources), 4);
    index_t* out = sources.data();
    reach = {unbounded, -unbounded};
    for (index_t k = 0; k < cells; ++k) {
      for (const spot& element : cell) {
        const index_t first = k * slope + element.offset;
        reach = {lesser(reach.begin, first), greater(reach.end, first + element_size)};
        for (index_t byte = 0; byte < element_size; ++byte) *out++ = first + byte;
      }
    }
    reach.end = greater(reach.end, reach.begin + width);
    copies = slope == cell_bytes;
    for (index_t k = 0; k < cell_bytes; ++k) copies &= sources[k] == sources[0] + k;
    for (index_t to = (std::ssize(sources) - 1) / width * width; !copies && to >= 0; to -= width) add_output(to, width);
  }

 private:
  /// Covers the sources of one vector with as few loads as can be.
  void add_output(index_t to, int width) {
    const auto wanted = span_of(&sources[to], lesser<index_t>(width, std::ssize(sources) - to));
    output added{to, std::ssize(steps), 0};
    for (index_t covered = reach.begin;; covered = steps.back().from + width, ++added.steps) {
      index_t lowest = unbounded;
      for (const index_t source : wanted) lowest = lesser(lowest, source < covered ? unbounded : source);
      if (lowest == unbounded) break;
      step& next = steps.emplace_back();
      next.from = lesser(lowest, reach.end - width);
      for (index_t k = 0; k < wanted.size(); ++k) {
        next.picks[k] = static_cast<std::uint8_t>((wanted[k] - next.from) & (width - 1));
        next.taken[k] = wanted[k] >= lowest ? 0xff : 0;  // later steps replace what this one cannot reach
      }
    }
    outputs.push_back(added);
  }
};

}  // namespace viewfuse::detail::cpu
