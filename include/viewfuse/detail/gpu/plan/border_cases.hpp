// Padding ties the terms of a window to its position, so windows have no fold. But their positions fall into a few
// *cases*, such as a corner, an edge and the interior, and within each the terms lie at fixed distances from the first.
#pragma once

#include <viewfuse/detail/gpu/plan/row_axes.hpp>

namespace viewfuse::detail {

/// A case's number has a field of bits for each axis, which holds the number of its piece.
inline constexpr int border_case_bits = 6;

struct border_cases {
  /// The fold across the rows is that of their first terms, and its marks are the number of the case. The one axis
  /// along them has a piece for each term of each case.
  row_axis_lists axes;
  list_of<index_t> start;  ///< each channel's offset at index 0
  index<1 << border_case_bits, std::int16_t> first_terms{};

  /// The one in the longest piece of each axis.
  [[nodiscard]] VF_PLANNER int usual_case() const {
    fill_mask number = 0;
    for (const folded_axis& a : axes.across) {
      const piece* longest = a.pieces.data();
      for (const piece& p : a.pieces) longest = p.length > longest->length ? &p : longest;
      number |= longest->filled;
    }
    return static_cast<int>(number);
  }
};

template <class = on_demand>
class border_splitter {
 public:
  /// The job's destination stands still along its rows. The result has no axes if the cases have too many terms in all.
  VF_PLANNER static border_cases split(const addressing& a, index_t most_terms) {
    border_splitter splitter(a);
    if (!splitter.has_untied_positions()) return {};
    border_cases made;
    for (const line& offset : splitter.term_at(splitter.origin(), 0).lines) made.start.push_back(offset.value);
    for (index_t k = a.steps.rank() - 1; k >= 0; --k) {
      if ((splitter.across_ & only_axis(k)) != 0 && !splitter.add_axis(made, k)) return {};
    }
    folded_axis terms;
    for (int number = 0; number < 1 << splitter.used_bits_; ++number) {
      made.first_terms[number] = static_cast<std::int16_t>(terms.extent);
      splitter.add_terms(terms, made.axes.across, number);
      if (terms.extent > most_terms) return {};
    }
    made.axes.along.push_back(std::move(terms));
    return made;
  }

 private:
  using position = list_of<line>;

  explicit border_splitter(const addressing& a) : addresses_(a), across_(a.steps.axes_of(a.offsets[0])) {
    for (index_t k = 0; k < a.steps.rank(); ++k) terms_ *= (across_ & only_axis(k)) == 0 ? a.steps.shape[k] : 1;
  }

  [[nodiscard]] bool has_untied_positions() const {
    const formula& f = addresses_.steps;
    bool are_untied = across_ != 0 && f.is_affine(addresses_.offsets[0]) && f.count_of(step::lookup) == 0;
    for (const step& s : f.steps) are_untied &= std::popcount(s.depends & across_) <= 1;
    return are_untied;
  }

  [[nodiscard]] position origin() const { return position(addresses_.steps.variables()); }

  /// Terms count in row-major order.
  [[nodiscard]] VF_PLANNER piece term_at(position at, index_t term) const {
    for (index_t k = addresses_.steps.rank() - 1; k >= 0; --k) {
      if ((across_ & only_axis(k)) != 0) continue;
      at[k].value = term % addresses_.steps.shape[k];
      term /= addresses_.steps.shape[k];
    }
    return piece_from(addresses_, at, all_axes, unbounded);
  }

  /// Of the first term, as far as all terms move alike.
  [[nodiscard]] VF_PLANNER piece common_piece(index_t axis, index_t start) const {
    position at = origin();
    at[axis] = {start, 1};
    piece first = term_at(at, 0);
    first.length = lesser(first.length, addresses_.steps.shape[axis] - start);
    for (index_t term = 1; term < terms_; ++term) {
      const piece other = term_at(at, term);
      first.length = lesser(first.length, other.length);
      for (std::size_t c = 0; c < first.lines.size(); ++c) {
        if (other.lines[c].slope != first.lines[c].slope) first.length = 1;
      }
    }
    return first;
  }

  /// Fails if the number of a case has no room for its pieces.
  VF_PLANNER bool add_axis(border_cases& made, index_t axis) {
    folded_axis added{static_cast<int>(axis), only_axis(axis), 0, {}};
    while (added.extent < addresses_.steps.shape[axis]) {
      piece next = common_piece(axis, added.extent);
      next.filled = static_cast<fill_mask>(added.pieces.size()) << used_bits_;
      if (next.filled >> border_case_bits != 0) return false;
      for (std::size_t c = 0; c < next.lines.size(); ++c) next.lines[c].value -= made.start[c];
      added.extent += next.length;
      added.pieces.push_back(std::move(next));
    }
    used_bits_ += bits_for(added);
    made.axes.across.push_back(std::move(added));
    return true;
  }

  static int bits_for(const folded_axis& a) { return static_cast<int>(std::bit_width(a.pieces.size() - 1)); }

  /// Adds none if no case has the number.
  VF_PLANNER void add_terms(folded_axis& terms, axis_list across, int number) const {
    position corner = origin();
    for (const folded_axis& a : across) {
      const int own = number % (1 << bits_for(a));
      number >>= bits_for(a);
      if (own >= std::ssize(a.pieces)) return;
      for (const piece& earlier : span_of(a.pieces.data(), own)) corner[a.id].value += earlier.length;
    }
    const piece first = term_at(corner, 0);
    for (index_t term = 0; term < terms_; ++term) {
      piece own = term_at(corner, term);
      own.length = 1;
      for (std::size_t c = 0; c < own.lines.size(); ++c) own.lines[c].value -= first.lines[c].value;
      terms.pieces.push_back(std::move(own));
    }
    terms.extent += terms_;
  }

  const addressing& addresses_;
  axis_set across_;
  index_t terms_ = 1;  ///< of a row
  int used_bits_ = 0;
};

}  // namespace viewfuse::detail
