#pragma once
#include <viewfuse/plan/walk.hpp>
namespace viewfuse::detail {
inline std::array<double, 12> last_features, picked;
inline double estimate_cost(const tile_shape& t, const task_facts& facts, const input_walk& lead, int staged_bytes) {
  const double row_bytes = static_cast<double>(t.axes.a.size) * facts.result_bytes;
  const double written_run = lesser<double>(row_bytes, t.owned * facts.result_bytes);
  const double elements = static_cast<double>(t.axes.a.size) * static_cast<double>(t.axes.b.size) / static_cast<double>(t.tiles());
  last_features = {lead.run_bytes(t.owned, t.rows), written_run, t.rows_on_sectors ? 0 : 1 / row_bytes, elements, 1.0 * t.columns, 1.0 * t.rows, 1.0 * t.owned,
     lead.warp_sectors(t.lanes_on_rows), 1.0 * staged_bytes, 1.0 * t.shared_bytes, 1.0 * t.lanes_on_rows, 1.0 * facts.widest};
  const double element_work = 0.25 * t.columns * t.rows + 10.0 * t.entries();
  return 24 / last_features[0] + 16 / written_run + 64 * last_features[2] + 0.4 * element_work / (elements * facts.widest);
}
}
