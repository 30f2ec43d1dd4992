// Counts the paths that jobs take, so that a test can fail if one of them was never tried.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <viewfuse/viewfuse.hpp>

namespace differential {

using tally = std::map<std::string, std::int64_t>;

inline constexpr std::array common_paths{"by elements", "folded locator", "formula locator", "no overlap",
                                         "in place",    "temporary",      "public call"};
inline constexpr std::array cpu_paths{
    "boxes",           "rows",  "blocked",      "shared reads", "listed strips", "strips cut as they come",
    "repeated strips", "dense", "nearly dense", "uniform",      "stretched",     "listed"};
inline constexpr std::array gpu_paths{"runs",
                                      "tiles",
                                      "tiles, by formula",
                                      "lanes on rows",
                                      "lanes on columns",
                                      "margin",
                                      "no margin",
                                      "dense writes",
                                      "element-wise writes",
                                      "several tiles",
                                      "tiles, in place",
                                      "octets",
                                      "joined rows",
                                      "walks",
                                      "walks, by formula",
                                      "packets",
                                      "packets, by formula",
                                      "still packets",
                                      "indirections",
                                      "indirections, by formula",
                                      "indirect packets",
                                      "variables in shared memory",
                                      "walks along the first axis",
                                      "walks along a later axis",
                                      "grids",
                                      "grids, by formula",
                                      "grids of several rounds",
                                      "slabs",
                                      "several slabs",
                                      "slabs of several lines",
                                      "slabs along the tiled axis",
                                      "slabs with outer axes"};

inline void note(tally& paths, const viewfuse::detail::cpu_plan& plan) {
  if (plan.method == plan.elements) ++paths["by elements"];
  if (plan.method != plan.boxes && plan.method != plan.rows) return;
  ++paths[plan.is_folded ? "folded locator" : "formula locator"];
  ++paths[plan.method == plan.boxes ? "boxes" : "rows"];
  if (plan.is_blocked) ++paths["blocked"];
  if (plan.reads.channels.size() < plan.reads.of_input.size()) ++paths["shared reads"];
  if (plan.method != plan.rows) return;
  ++paths[plan.by_rows.is_listed ? "listed strips" : "strips cut as they come"];
  for (const auto& s : plan.by_rows.strips.strips) paths["repeated strips"] += s.repeats > 1 ? 1 : 0;
  constexpr std::array placements{"dense", "nearly dense", "uniform", "stretched", "listed", "shuffled"};
  for (const auto& p : plan.by_rows.strips.placements) ++paths[placements.at(p.how)];
}

inline void note(tally& paths, const viewfuse::detail::gpu_plan& plan, bool in_place) {
  if (plan.method == plan.elements) ++paths["by elements"];
  if (plan.method == plan.elements || plan.method == plan.nothing) return;
  ++paths[plan.locator.is_folded() ? "folded locator" : "formula locator"];
  const std::string how = plan.locator.is_folded() ? "" : ", by formula";
  if (plan.method == plan.runs) ++paths["runs"];
  if (plan.method == plan.walks) {
    ++paths["walks" + how];
    ++paths[plan.walk.walked == 0 ? "walks along the first axis" : "walks along a later axis"];
    if (plan.walk.in_packets) ++paths["packets" + how];
    if (std::ranges::any_of(plan.bindings.indirect_strides, std::identity{}))
      ++paths[plan.walk.in_packets ? "indirect packets" : "indirections" + how];
    if (plan.walk.still_inputs != 0) ++paths["still packets"];
    if (plan.walk.shared_bytes != 0) ++paths["variables in shared memory"];
  }
  if (plan.method == plan.grids) {
    ++paths["grids" + how];
    if (plan.grid.block_rows > plan.grid.round_rows) ++paths["grids of several rounds"];
  }
  if (plan.method == plan.slabs) {
    ++paths["slabs"];
    if (plan.slab.slabs[1].end_chunk > 0) ++paths["several slabs"];
    if (plan.slab.lines_axis >= 0) ++paths["slabs of several lines"];
    if (plan.slab.tiled_axis == plan.slab.walk.walked) ++paths["slabs along the tiled axis"];
    if (plan.slab.outer_axes != 0) ++paths["slabs with outer axes"];
  }
  if (plan.method != plan.tiles) return;
  const auto& tiles = plan.tile;
  ++paths["tiles" + how];
  ++paths[tiles.lanes_on_rows ? "lanes on rows" : "lanes on columns"];
  ++paths[tiles.columns > tiles.owned ? "margin" : "no margin"];
  ++paths[tiles.dense_rows ? "dense writes" : "element-wise writes"];
  if (tiles.column_axes.size > tiles.columns && tiles.row_axes.size > tiles.rows) ++paths["several tiles"];
  if (tiles.by_octets) ++paths["octets"];
  if (tiles.joins_rows) ++paths["joined rows"];
  if (in_place) ++paths["tiles, in place"];
}

}  // namespace differential
