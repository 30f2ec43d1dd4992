// Counts the paths that jobs take, so that a test can fail if one of them was never tried.
#pragma once

#include <array>
#include <map>
#include <string>
#include <viewfuse/viewfuse.hpp>

namespace differential {

using tally = std::map<std::string, std::int64_t>;

inline constexpr std::array common_paths{"by elements", "folded locator", "traced locator", "no overlap",
                                         "in place",    "temporary",      "public call",    "bundled axes"};
inline constexpr std::array gpu_paths{
    "runs",          "runs, traced",    "tiles",  "tiles, traced", "lanes on rows", "lanes on columns",
    "staged",        "not staged",      "halo",   "no halo",       "dense writes",  "element-wise writes",
    "several tiles", "tiles, in place", "octets", "joined rows",   "direct stores"};

/// Notes what the GPU's planner makes of a layout.
struct gpu_observer {
  template <class Task>
  static void note(tally& paths, viewfuse::detail::layout<Task::channel_count> l, bool in_place,
                   const viewfuse::detail::gpu_traits& gpu) {
    using namespace viewfuse::detail;
    const gpu_plan<Task::channel_count, Task::inputs> plan(l, facts_of<Task>, in_place, gpu);
    const std::string kernel = plan.tiles ? "tiles" : "runs";
    ++paths[l.folded.exact ? kernel : kernel + ", traced"];
    if (!plan.tiles) return;
    const auto& tiles = *plan.tiles;
    ++paths[tiles.lanes_on_rows ? "lanes on rows" : "lanes on columns"];
    ++paths[tiles.columns > tiles.owned ? "halo" : "no halo"];
    ++paths[tiles.dense_rows ? "dense writes" : "element-wise writes"];
    for (const staging& input : tiles.stages) ++paths[input.pitch > 0 ? "staged" : "not staged"];
    if (tiles.axes.a.size > tiles.columns && tiles.axes.b.size > tiles.rows) ++paths["several tiles"];
    if (tiles.by_octets) ++paths["octets"];
    if (tiles.joins_rows) ++paths["joined rows"];
    if (tiles.stores_directly) ++paths["direct stores"];
    if (in_place) ++paths["tiles, in place"];
  }
};

/// A backend that plans every job, however small, and notes its path before handing it on.
template <class Observer, class Backend>
struct observed {
  Backend backend;
  tally& paths;
  bool in_place;
  viewfuse::detail::gpu_traits gpu{};
  viewfuse::index_t min_planned_elements = 1;

  template <class Job>
  void by_elements(const Job& job, const char* reason) const {
    ++paths["by elements"];
    backend.by_elements(job, reason);
  }

  template <class Task, class Layout, class WithLocator>
  void planned(const Task& task, Layout& layout, const WithLocator& with_locator) const {
    ++paths[layout.folded.exact ? "folded locator" : "traced locator"];
    if (layout.folded.has_bundles()) ++paths["bundled axes"];
    Observer::template note<Task>(paths, layout, in_place, gpu);
    backend.planned(task, layout, with_locator);
  }
};

}  // namespace differential
