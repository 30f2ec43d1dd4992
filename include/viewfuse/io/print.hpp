// Prints any view as NumPy would lay it out.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>
#include <utility>
#include <vector>

#include <viewfuse/detail/core/concepts.hpp>
#include <viewfuse/detail/core/index.hpp>
#include <viewfuse/detail/core/print_element.hpp>
#include <viewfuse/transfer.hpp>
#include <viewfuse/views/remapped.hpp>

namespace viewfuse {
namespace detail {

// NumPy's defaults.
inline constexpr index_t most_printed_whole = 1000;
inline constexpr index_t printed_at_each_end = 3;
inline constexpr std::size_t print_line_width = 75;

struct printed_axis {
  index_t shown, hidden;
};

inline void hide_middles_if_large(span_of<printed_axis> axes) {
  double size = 1;
  for (const printed_axis& axis : axes) size *= static_cast<double>(axis.shown);
  if (size <= most_printed_whole) return;
  constexpr index_t both_ends = 2 * printed_at_each_end;
  for (printed_axis& axis : axes) {
    if (axis.shown > both_ends) axis = {both_ends, axis.shown - both_ends};
  }
}

/// The index rule that keeps both ends of each axis.
template <std::size_t R>
struct skip_middles {
  index<R> hidden;

  VF_HOST_DEVICE index<R> operator()(index<R> i) const {
    for (std::size_t k = 0; k != R; ++k) i[k] += i[k] < printed_at_each_end ? 0 : hidden[k];
    return i;
  }
};

/// Arranges cells, given in row-major order, in nested brackets and aligned columns. `String` is std::string: as a
/// parameter, it spares files that print nothing.
template <class String>
class bracket_layout {
 public:
  bracket_layout(span_of<const printed_axis> axes, std::vector<String> cells) : axes_(axes), cells_(std::move(cells)) {
    for (const String& cell : cells_) cell_width_ = greater(cell_width_, cell.size());
    append_block(0);
  }

  const String& text() const { return text_; }

 private:
  void append_block(index_t axis) {
    if (axis == axes_.size()) {
      const String& cell = cells_[next_cell_++];
      text_.append(cell_width_ - cell.size(), ' ').append(cell);
      return;
    }
    text_ += '[';
    for (index_t i = 0; i < axes_[axis].shown; ++i) {
      if (i == printed_at_each_end && axes_[axis].hidden > 0) {
        append_separator(axis, 3);
        text_ += "...";
      }
      if (i > 0) append_separator(axis, cell_width_);
      append_block(axis + 1);
    }
    text_ += ']';
  }

  /// A space within a row, a line break between rows, and one more for each axis further out.
  void append_separator(index_t axis, std::size_t next_width) {
    const std::size_t inner_axes = axes_.size() - 1 - axis;
    const std::size_t column = text_.size() - line_start_, closing_brackets = axes_.size();
    if (inner_axes == 0 && column + 1 + next_width + closing_brackets <= print_line_width) {
      text_ += ' ';
      return;
    }
    text_.append(greater<std::size_t>(inner_axes, 1), '\n');
    line_start_ = text_.size();
    text_.append(axis + 1, ' ');
  }

  span_of<const printed_axis> axes_;
  std::vector<String> cells_;
  std::size_t cell_width_ = 0, next_cell_ = 0, line_start_ = 0;
  String text_;
};

}  // namespace detail

inline namespace VF_BUILD {

/// Prints with the stream's precision and flags. Past 1000 elements, only three at each end of an axis are shown.
/// Only what is shown is computed, and from the device it comes in one transfer.
template <class Traits, view V>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const V& source) {
  constexpr std::size_t rank = rank_v<V>;
  detail::list_of<detail::printed_axis> axes;
  for (const index_t extent : detail::shape_of(source)) axes.push_back({extent, 0});
  detail::hide_middles_if_large(axes);

  index<rank> shape{}, hidden{};
  for (std::size_t k = 0; k != rank; ++k) shape[k] = axes[k].shown, hidden[k] = axes[k].hidden;
  const auto shown = to_host(remapped(source, shape, detail::skip_middles<rank>{hidden}));
  if (shown.size() == 0) return out << "[]";

  detail::element_formatter<Traits> format(out);
  std::vector<std::basic_string<typename Traits::char_type>> cells(shown.size());
  for (index_t i = 0; i < shown.size(); ++i) cells[i] = format(shown.data()[i]);
  return out << detail::bracket_layout(axes, std::move(cells)).text();
}

}  // namespace VF_BUILD
}  // namespace viewfuse
