// The distinct reads of a job, each of which the CPU fetches once, however many inputs make it.
#pragma once

#include <viewfuse/detail/lower/layout.hpp>

namespace viewfuse::detail::cpu {

/// A bit for each read. The last bit stands for all further ones.
using read_set = std::uint64_t;
inline constexpr read_set all_reads = ~read_set{0};
constexpr read_set only_read(index_t read) { return read_set{1} << lesser<index_t>(read, 63); }

/// A counter has no memory, and its values are copied as integers.
inline index_t element_size(const operand& o) { return o.size == 0 ? index_t{sizeof(index_t)} : o.size; }

struct read_list {
  list_of<int> channels;   ///< the first that makes each read
  list_of<index_t> sizes;  ///< of each read's elements
  list_of<int> of_input;   ///< the read that each input makes

  read_list() = default;
  VF_PLANNER explicit read_list(const layout& l) {
    for (index_t c = l.outputs; c < l.channels(); ++c) {
      int read = 0;
      while (read < std::ssize(channels) && l.operands[channels[read]].read != l.operands[c].read) ++read;
      of_input.push_back(read);
      if (read < std::ssize(channels)) continue;
      channels.push_back(static_cast<int>(c));
      sizes.push_back(element_size(l.operands[c]));
    }
  }
};

}  // namespace viewfuse::detail::cpu
