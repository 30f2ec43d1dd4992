// What a rank sends and receives for one job, from footprints alone. This needs no MPI.
#pragma once

#include <viewfuse/detail/mpi/block_layout.hpp>

namespace viewfuse::detail {

struct box_message {
  int peer;
  int source;
  index_box box;  ///< in the source's own axes
};

/// The messages between two ranks are in the same order in both plans.
struct exchange_plan {
  list_of<box_message> sends;
  list_of<box_message> receives;
};

/// A rank finds those that need its blocks by halving the grid of results, and drops each half whose footprint misses
/// them, so its work follows its neighbours and not the ranks. A footprint may hold more than is read, and a half's
/// more than the whole's. So a receiver goes down the same halves, and expects nothing from a rank that dropped one.
template <class Footprint>
class exchange_planner {
 public:
  /// `footprint(box of results)` gives a list of `source_box`.
  static exchange_plan of(const block_layout& results, const list_of<block_layout>& sources, int rank,
                          const Footprint& footprint) {
    exchange_planner planner(results, sources, rank, footprint);
    list_of<int> held;
    for (int source = 0; source < std::ssize(sources); ++source) {
      if (sources[source].has_elements_on(rank)) held.push_back(source);
    }
    planner.find_sends(results.all_cells(), held);
    if (results.has_elements_on(rank)) planner.find_receives();
    return std::move(planner.plan_);
  }

 private:
  exchange_planner(const block_layout& results, const list_of<block_layout>& sources, int rank,
                   const Footprint& footprint)
      : results_(results), sources_(sources), rank_(rank), footprint_(footprint) {}

  void find_sends(const index_box& cells, list_of<int> wanted) {
    const index_box block = results_.block_of(cells);
    if (is_empty(block)) return;
    const list_of<source_box> needed = footprint_(block);
    wanted.erase_if([&](int source) { return !meets(needed, source, block_on(source, rank_)); });
    if (wanted.empty()) return;
    if (box_size(cells) > 1) {
      for (const index_box& half : halves_of(cells)) find_sends(half, wanted);
      return;
    }
    const int peer = results_.rank_of(cells);
    if (peer == rank_) return;
    for (const source_box& next : made_disjoint(needed)) {
      for (const int source : wanted) {
        if (source != next.source) continue;
        const index_box own = common_part(next.box, block_on(source, rank_));
        if (!is_empty(own)) plan_.sends.push_back({peer, source, own});
      }
    }
  }

  void find_receives() {
    const index_box own_cell = results_.cell_of(rank_);
    index_box cells = results_.all_cells();
    list_of<list_of<source_box>> on_the_way{footprint_(results_.block_of(cells))};
    while (box_size(cells) > 1) {
      const index<2, index_box> halves = halves_of(cells);
      cells = halves[is_empty(common_part(halves[0], own_cell)) ? 1 : 0];
      on_the_way.push_back(footprint_(results_.block_of(cells)));
    }
    for (const source_box& next : made_disjoint(on_the_way.back())) {
      const block_layout& layout = sources_[next.source];
      const index_box owners = layout.cells_of(next.box);
      for (index_t k = 0; k < box_size(owners); ++k) {
        const int peer = layout.rank_of(block_layout::element_of(owners, k));
        const index_box block = block_on(next.source, peer);
        bool is_sent = peer != rank_;
        for (const list_of<source_box>& needed : on_the_way) is_sent = is_sent && meets(needed, next.source, block);
        if (is_sent) plan_.receives.push_back({peer, next.source, common_part(next.box, block)});
      }
    }
  }

  [[nodiscard]] index_box block_on(int source, int rank) const {
    return sources_[source].block_of(sources_[source].cell_of(rank));
  }

  static index<2, index_box> halves_of(const index_box& cells) {
    index_t longest = 0;
    for (index_t k = 0; k < std::ssize(cells); ++k) longest = cells[k].length() > cells[longest].length() ? k : longest;
    return halves_along(cells, longest);
  }

  static bool meets(const list_of<source_box>& needed, int source, const index_box& block) {
    for (const source_box& next : needed) {
      if (next.source == source && !is_empty(common_part(next.box, block))) return true;
    }
    return false;
  }

  /// So that an element travels once.
  static list_of<source_box> made_disjoint(const list_of<source_box>& boxes) {
    list_of<source_box> apart;
    for (const source_box& next : boxes) {
      list_of<index_box> pieces{next.box};
      for (const source_box& known : apart) {
        if (known.source != next.source) continue;
        list_of<index_box> rest;
        for (const index_box& piece : pieces) add_difference(rest, piece, known.box);
        pieces = std::move(rest);
      }
      for (const index_box& piece : pieces) add_box(apart, {next.source, piece});
    }
    return apart;
  }

  static void add_difference(list_of<index_box>& pieces, index_box box, const index_box& removed) {
    const index_box both = common_part(box, removed);
    if (is_empty(both)) return pieces.push_back(box);
    for (std::size_t k = 0; k < box.size(); ++k) {
      for (const interval& side : {interval{box[k].low, both[k].low - 1}, interval{both[k].high + 1, box[k].high}}) {
        index_box slab = box;
        slab[k] = side;
        if (!is_empty(slab)) pieces.push_back(slab);
      }
      box[k] = both[k];
    }
  }

  const block_layout& results_;
  const list_of<block_layout>& sources_;
  int rank_;
  const Footprint& footprint_;
  exchange_plan plan_;
};

}  // namespace viewfuse::detail
