// Cuts a job into boxes whose footprints fit in memory, and are cheap to read and to write.
#pragma once

#include <bit>
#include <viewfuse/detail/distant/source.hpp>
#include <viewfuse/detail/lower/footprint.hpp>

namespace viewfuse::detail {

/// Where the results of a box go.
struct box_output {
  list_of<index_t> shape;  ///< of all results: the job's, but 1 along axes that are reduced
  index_t held_bytes;      ///< of each, while its box is worked on
  double run_cost;

  [[nodiscard]] excerpt part_for(index_box box) const {
    for (index_t k = 0; k < std::ssize(box); ++k) box[k] = shape[k] == 1 ? interval{} : box[k];
    return {shape, box};
  }
};

struct source_part {
  distant_source* source;
  excerpt part;
  list_of<index_t> leaves;  ///< that read it
  strided_bytes held{};     ///< once it is in memory

  [[nodiscard]] index_t bytes() const { return round_up(part.size() * source->element_bytes, alignment); }
  [[nodiscard]] index_t working_bytes() const { return part.size() * source->working_bytes; }

  static constexpr index_t alignment = 64;
};

struct box_needs {
  list_of<source_part> parts;
  index_t output_bytes = 0;
  index_t bytes = 0;  ///< with the output's, and without those of parts that are in memory already
  double cost = 0;
};

template <class = on_demand>
class box_planner {
 public:
  lowered_job job;  ///< unused if there are no leaves
  list_of<distant_source*> leaves;
  list_of<index_t> leaf_of_source;  ///< for each of the job's sources; -1 if it is in memory
  shared<lookup_reader> lookups;
  box_output output;
  index_t element_bytes = 1;  ///< of the job
  list_of<source_part> kept;  ///< in memory for all boxes

  [[nodiscard]] VF_PLANNER box_needs needs_of(const index_box& box, index_t room) const {
    box_needs needs{parts_for(box)};
    const excerpt results = output.part_for(box);
    needs.bytes = needs.output_bytes = round_up(results.size() * output.held_bytes, source_part::alignment);
    needs.cost = distant_tuning::box_cost + static_cast<double>(box_size(box)) * static_cast<double>(element_bytes) +
                 static_cast<double>(needs.bytes) + static_cast<double>(results.run_count()) * output.run_cost;
    constexpr index_t gaps_in_least_room = 16;
    const index_t most_gap_bytes = room / (gaps_in_least_room + 2 * std::ssize(needs.parts));
    for (source_part& wanted : needs.parts) {
      if (find_in(kept, wanted)) continue;
      wanted.part.close_gaps(lesser(wanted.source->gap_bytes, most_gap_bytes) / wanted.source->element_bytes);
      needs.bytes = saturating_add(needs.bytes, wanted.bytes() + wanted.working_bytes());
      needs.cost += wanted.source->cost_of(wanted.part);
    }
    return needs;
  }

  /// Leaves that read much the same elements of a source, as those of a stencil do, share a part.
  [[nodiscard]] VF_PLANNER list_of<source_part> parts_for(const index_box& box) const {
    list_of<source_part> parts;
    if (leaves.empty()) return parts;
    const list_of<source_box> footprint = footprint_finder::of(job, box, lookups.get());
    for (index_t leaf = 0; leaf < std::ssize(leaves); ++leaf) {
      list_of<excerpt> own;
      for (const source_box& found : footprint) {
        if (leaf_of_source[found.source] != leaf) continue;
        const excerpt next(leaves[leaf]->shape, found.box);
        own = {own.empty() ? next : own.back().joined(next)};
      }
      if (!own.empty()) add_part(parts, {leaves[leaf], own.back(), {leaf}});
    }
    return parts;
  }

  /// Points `wanted` at one of the parts that holds it, if any does.
  static bool find_in(const list_of<source_part>& parts, source_part& wanted) {
    for (const source_part& known : parts) {
      if (known.source != wanted.source || !known.part.holds(wanted.part)) continue;
      wanted.part = known.part;
      wanted.held = known.held;
      return true;
    }
    return false;
  }

  /// Calls `visit(box, needs)` for boxes that make up a region, each needing at most `room`. Of two boxes that differ
  /// along one axis, the lower comes first.
  template <class Visit>
  void for_each_box(const index_box& region, index_t room, const Visit& visit) const {
    const list_of<index_t> shape = choose_shape(region, room);
    index_box box = region;
    for (index_t k = 0; k < std::ssize(box); ++k) box[k] = side_from(region[k].low, shape[k], region[k]);
    for (index_t k = 0; k >= 0;) {
      visit_or_halve(box, room, visit);
      for (k = std::ssize(box) - 1; k >= 0; --k) {
        const bool is_last = box[k].high == region[k].high;
        box[k] = side_from(is_last ? region[k].low : box[k].high + 1, shape[k], region[k]);
        if (!is_last) break;
      }
    }
  }

 private:
  struct trial {
    list_of<index_t> halvings;  ///< how often each axis is halved
    list_of<index_t> shape{};
    double cost = 0;  ///< for each element
    bool fits = true;
  };

  static interval side_from(index_t low, index_t extent, const interval& within) {
    return {low, lesser(low + extent - 1, within.high)};
  }

  static void add_part(list_of<source_part>& parts, source_part next) {
    for (source_part& known : parts) {
      if (known.source != next.source) continue;
      const excerpt both = known.part.joined(next.part);
      if (both.size() > known.part.size() + next.part.size()) continue;
      known.part = both;
      return known.leaves.push_back(next.leaves.back());
    }
    parts.push_back(std::move(next));
  }

  /// Grows a box from one element, each time doubling the axis that leaves the least cost for each element. It goes
  /// on while the box fits, since a larger box may repay a step that did not.
  VF_PLANNER list_of<index_t> choose_shape(const index_box& region, index_t room) const {
    const trial whole = tried(list_of<index_t>(region.size()), region, room);
    const double least_worth_cutting = distant_tuning::box_cost / distant_tuning::tolerated_excess;
    if (whole.fits && whole.cost * static_cast<double>(box_size(region)) < least_worth_cutting) return whole.shape;

    list_of<index_t> halvings;
    for (const interval& side : region)
      halvings.push_back(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(side.length() - 1))));
    list_of<trial> path{tried(halvings, region, room)};
    for (bool has_grown = true; has_grown;) {
      has_grown = false;
      halvings = path.back().halvings;
      for (index_t k = std::ssize(region) - 1; k >= 0; --k) {
        if (halvings[k] == 0) continue;
        list_of<index_t> fewer = halvings;
        --fewer[k];
        trial next = tried(fewer, region, room);
        if (!next.fits || (has_grown && next.cost >= path.back().cost)) continue;
        if (std::exchange(has_grown, true)) path.pop_back();
        path.push_back(std::move(next));
      }
    }

    double least = path.back().cost;
    for (const trial& step : path) least = lesser(least, step.cost);
    const trial* chosen = path.begin();
    while (chosen->cost > least * (1 + distant_tuning::tolerated_excess)) ++chosen;
    return chosen->shape;
  }

  /// Tries boxes at several places, since a fill may hide what any one of them reads.
  VF_PLANNER trial tried(const list_of<index_t>& halvings, const index_box& region, index_t room) const {
    constexpr index_t places = 3;
    trial made{halvings};
    for (index_t k = 0; k < std::ssize(region); ++k)
      made.shape.push_back(((region[k].length() - 1) >> halvings[k]) + 1);
    index_box before;
    double cost = 0;
    for (index_t place = 0; place < places; ++place) {
      index_box box = region;
      for (index_t k = 0; k < std::ssize(region); ++k) {
        const index_t slack = region[k].length() - made.shape[k];
        box[k] = side_from(region[k].low + slack / (2 * places) * (2 * place + 1), made.shape[k], region[k]);
      }
      if (place == 0 || !(box == before)) {
        const box_needs needs = needs_of(box, room);
        made.fits &= needs.bytes <= room;
        cost = needs.cost / static_cast<double>(box_size(box));
      }
      made.cost += cost / places;
      before = box;
    }
    return made;
  }

  /// A box may need more than those that were tried.
  template <class Visit>
  void visit_or_halve(const index_box& box, index_t room, const Visit& visit) const {
    box_needs needs = needs_of(box, room);
    if (needs.bytes <= room) return visit(box, needs);
    if (box_size(box) == 1)
      fail("the memory limit is too small: one element needs ", needs.bytes, " bytes, and may have ", room);
    index<2, index_box> best;
    double least = 0;
    for (index_t k = 0; k < std::ssize(box); ++k) {
      if (box[k].length() == 1) continue;
      const index<2, index_box> halves = halves_along(box, k);
      const double cost = needs_of(halves[0], room).cost + needs_of(halves[1], room).cost;
      if (!best[0].empty() && cost >= least) continue;
      best = halves;
      least = cost;
    }
    for (const index_box& half : best) visit_or_halve(half, room, visit);
  }
};

}  // namespace viewfuse::detail
