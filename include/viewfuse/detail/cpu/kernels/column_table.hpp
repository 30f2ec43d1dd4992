// Where some columns of a block lie in every channel, to be added to the start of each row.
#pragma once

#include <viewfuse/detail/core/span.hpp>
#include <viewfuse/detail/lower/locator.hpp>

namespace viewfuse::detail::cpu {

template <std::size_t C>
struct single_column {
  index<C> offset;
  fill_mask filled;
};

/// Short runs are taken apart, as one loop over their columns costs less than a loop for each.
template <std::size_t C>
class column_table {
 public:
  [[nodiscard]] bool has_room() const {
    return run_count_ < std::ssize(runs_) && single_count_ + short_run <= std::ssize(singles_);
  }

  /// Adds at most `most` columns from a place on, and returns how many.
  index_t add(const place<C>& start, index_t most) {
    const index_t length = lesser(start.run, most);
    if (length > short_run) runs_[run_count_++] = {start.offset, start.slope, start.filled, length};
    for (index_t k = 0; length <= short_run && k < length; ++k) {
      single_column<C>& column = singles_[single_count_++];
      singles_filled_ |= column.filled = start.filled;
      for (std::size_t c = 0; c < C; ++c) column.offset[c] = start.offset[c] + k * start.slope[c];
    }
    return length;
  }

  [[nodiscard]] span_of<const place<C>> runs() const { return {runs_.data(), run_count_}; }
  [[nodiscard]] span_of<const single_column<C>> singles() const { return {singles_.data(), single_count_}; }
  [[nodiscard]] fill_mask singles_filled() const { return singles_filled_; }

 private:
  static constexpr index_t short_run = 8;

  index<lesser<std::size_t>(64, 256 / C + 1), place<C>> runs_;
  index<(24 << 10) / sizeof(single_column<C>), single_column<C>> singles_;
  index_t run_count_ = 0;
  index_t single_count_ = 0;
  fill_mask singles_filled_ = 0;
};

}  // namespace viewfuse::detail::cpu
