// Parses one of einops' patterns, such as "b (h p) w -> b h (p w)", at compile time.
#pragma once

#include <string_view>
#include <viewfuse/detail/core/index.hpp>

namespace viewfuse::detail {

/// Text as a template argument.
template <std::size_t Room>
struct fixed_text {
  char letters[Room]{};  // NOLINT(modernize-avoid-c-arrays): only this do compilers quote as text

  constexpr fixed_text(const char (&given)[Room]) {  // NOLINT(google-explicit-constructor, modernize-avoid-c-arrays)
    for (std::size_t k = 0; k < Room; ++k) letters[k] = given[k];
  }

  /// The word must fit.
  constexpr explicit fixed_text(std::string_view word) {
    for (std::size_t k = 0; k < word.size(); ++k) letters[k] = word[k];
  }

  [[nodiscard]] constexpr std::string_view view() const { return letters; }
};

/// Compilers quote these names, each beside the word that it is about.
enum class pattern_fault : std::uint8_t {
  none,
  needs_an_arrow,
  has_more_axes_than_the_view,
  has_fewer_axes_than_the_view,
  has_over_32_axes,
  brackets_must_pair_and_not_nest,
  neither_a_name_nor_a_number,
  axis_is_only_on_the_left,
  axis_is_on_one_side_twice,
  ellipsis_must_be_on_both_sides,
  ellipsis_is_in_brackets_on_the_left,
};

inline constexpr int max_pattern_axes = 32;

/// An axis that a pattern names, or that its ellipsis or a number stands for.
struct pattern_axis {
  std::string_view name;
  int position = 0;     ///< among those of the ellipsis
  index_t extent = -1;  ///< that of a number
  int group = 0;        ///< the axis of the view that it is, or is part of
  int source = -1;      ///< on the right, the same axis on the left; -1 for a new one
};

struct pattern_side {
  index<max_pattern_axes, pattern_axis> axes{};
  int count = 0;
  int groups = 0;

  [[nodiscard]] constexpr int find(const pattern_axis& wanted) const {
    for (int k = 0; k < count; ++k) {
      if (axes[k].extent < 0 && axes[k].name == wanted.name && axes[k].position == wanted.position) return k;
    }
    return -1;
  }

  /// Whether each axis of the view is one of the pattern's.
  [[nodiscard]] constexpr bool is_plain() const {
    for (int k = 0; k < count; ++k) {
      if (axes[k].group != k) return false;
    }
    return count == groups;
  }
};

class pattern {
 public:
  std::string_view text;
  pattern_side left;
  pattern_side right;
  pattern_fault fault = pattern_fault::none;
  std::string_view culprit;

  /// For a view of this rank. The text must outlive this.
  constexpr pattern(std::string_view given, std::size_t rank) : text(given) {
    const std::size_t arrow = given.find("->");
    if (arrow == std::string_view::npos) refuse(pattern_fault::needs_an_arrow);
    if (!is_valid()) return;
    parse(given.substr(0, arrow), left);  // to count the axes beside the ellipsis
    const bool has_ellipsis = given.substr(0, arrow).find(ellipsis) != std::string_view::npos;
    ellipsis_axes_ = static_cast<int>(rank) - left.groups;
    if (ellipsis_axes_ < 0) refuse(pattern_fault::has_more_axes_than_the_view);
    if (ellipsis_axes_ > 0 && !has_ellipsis) refuse(pattern_fault::has_fewer_axes_than_the_view);
    if (has_ellipsis != (given.find(ellipsis, arrow) != std::string_view::npos))
      refuse(pattern_fault::ellipsis_must_be_on_both_sides);
    if (!is_valid()) return;
    parse(given.substr(0, arrow), left);
    parse(given.substr(arrow + 2), right);
    match_sides();
  }

  [[nodiscard]] constexpr bool is_valid() const { return fault == pattern_fault::none; }
  [[nodiscard]] constexpr bool repeats() const { return right.count > left.count; }

 private:
  static constexpr std::string_view ellipsis = "...";
  static constexpr std::string_view digits = "0123456789";
  static constexpr std::string_view separators = " ().";

  /// Only the first fault is kept.
  constexpr void refuse(pattern_fault found, std::string_view word = {}) {
    if (!is_valid()) return;
    fault = found;
    culprit = word;
  }

  constexpr void parse(std::string_view rest, pattern_side& side) {
    side = {};
    bool is_in_group = false;
    bool has_ellipsis = false;
    while (!rest.empty()) {
      const std::size_t length =
          rest.starts_with(ellipsis) ? ellipsis.size() : greater<std::size_t>(rest.find_first_of(separators), 1);
      const std::string_view word = rest.substr(0, length);
      rest.remove_prefix(word.size());
      if (word == " ") continue;
      if (word == "(" || word == ")") {
        if (is_in_group == (word == "(")) refuse(pattern_fault::brackets_must_pair_and_not_nest);
        is_in_group = word == "(";
        side.groups += is_in_group ? 0 : 1;
      } else if (word == ellipsis) {
        if (std::exchange(has_ellipsis, true)) refuse(pattern_fault::axis_is_on_one_side_twice, word);
        if (is_in_group && &side == &left) refuse(pattern_fault::ellipsis_is_in_brackets_on_the_left);
        for (int k = 0; k < ellipsis_axes_; ++k, side.groups += is_in_group ? 0 : 1) add(side, {word, k});
      } else {
        add_word(side, word);
        side.groups += is_in_group ? 0 : 1;
      }
    }
    if (is_in_group) refuse(pattern_fault::brackets_must_pair_and_not_nest);
  }

  constexpr void add_word(pattern_side& side, std::string_view word) {
    constexpr std::size_t most_digits = 18;
    if (word.find_first_not_of(digits) == std::string_view::npos && word.size() <= most_digits) {
      index_t extent = 0;
      for (const char digit : word) extent = 10 * extent + (digit - '0');
      if (extent != 1 && &side == &left) refuse(pattern_fault::axis_is_only_on_the_left, word);
      if (extent != 1) add(side, {word, 0, extent});
      return;
    }
    bool is_name = digits.find(word[0]) == std::string_view::npos;
    for (const char c : word)
      is_name &= c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    if (!is_name) refuse(pattern_fault::neither_a_name_nor_a_number, word);
    add(side, {word});
  }

  constexpr void add(pattern_side& side, pattern_axis next) {
    if (next.extent < 0 && side.find(next) >= 0) refuse(pattern_fault::axis_is_on_one_side_twice, next.name);
    if (side.count == max_pattern_axes) return refuse(pattern_fault::has_over_32_axes);
    next.group = side.groups;
    side.axes[side.count++] = next;
  }

  constexpr void match_sides() {
    for (int k = 0; k < left.count; ++k) {
      const int found = right.find(left.axes[k]);
      if (found < 0) return refuse(pattern_fault::axis_is_only_on_the_left, left.axes[k].name);
      right.axes[found].source = k;
    }
  }

  int ellipsis_axes_ = 0;
};

}  // namespace viewfuse::detail
