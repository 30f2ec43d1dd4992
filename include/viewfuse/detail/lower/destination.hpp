// What only run-time values can show to be wrong with a destination.
#pragma once

#include <cstdlib>
#include <viewfuse/detail/core/unflatten.hpp>
#include <viewfuse/detail/lower/overlap.hpp>

namespace viewfuse::detail {

/// Whether each axis steps over all that the finer axes cover, so that no two indices share a byte.
inline bool strides_nest(const outline_node& leaf) {
  for (index_t k = 0; k < leaf.shape.size(); ++k) {
    const index_t stride = magnitude(leaf.strides[k]);
    index_t covered = leaf.element_bytes;
    for (index_t other = 0; other < leaf.shape.size(); ++other) {
      const index_t finer = magnitude(leaf.strides[other]);
      if (other != k && finer <= stride) covered += (leaf.shape[other] - 1) * finer;
    }
    if (leaf.shape[k] > 1 && stride < covered) return leaf.is_empty();
  }
  return true;
}

/// Whether the outputs of a job are seen to lie apart without visiting their cells.
VF_PLANNER inline bool outputs_plainly_apart(const outline& o) {
  const channel_geometry geometry(o);
  if (!geometry.is_known()) return false;
  for (index_t second = 1; second < geometry.job().outputs; ++second) {
    for (index_t first = 0; first < second; ++first) {
      if (!lie_apart(geometry, first, second)) return false;
    }
  }
  return true;
}

/// One bit for each byte of some ranges. Pages of it that are never touched cost nothing.
template <class = on_demand>
class byte_claims {
 public:
  byte_claims() = default;
  byte_claims(const byte_claims&) = delete;
  byte_claims& operator=(const byte_claims&) = delete;
  ~byte_claims() {
    for (const region& r : regions_) std::free(r.bits);
  }

  /// Every range must be added before the first claim.
  void add(const byte_range& span) {
    for (region& r : regions_) {
      if (!r.span.meets(span)) continue;
      const byte_range joined{lesser(r.span.begin, span.begin), greater(r.span.end, span.end)};
      r.span = {};
      return add(joined);
    }
    regions_.push_back({span, nullptr});
  }

  /// Returns whether none of these bytes had been claimed.
  bool claim(const byte_range& cell) {
    region* r = regions_.data();
    while (!r->span.holds(cell)) ++r;
    if (r->bits == nullptr) r->bits = static_cast<unsigned char*>(std::calloc(r->span.size() / 8 + 1, 1));
    if (r->bits == nullptr) fail("collect_into: out of host memory while checking zipped destinations");
    for (index_t byte = cell.begin - r->span.begin; byte < cell.end - r->span.begin; ++byte) {
      unsigned char& eight = r->bits[byte / 8];
      if ((eight >> byte % 8 & 1) != 0) return false;
      eight |= 1 << byte % 8;
    }
    return true;
  }

 private:
  struct region {
    byte_range span;
    unsigned char* bits;
  };
  list_of<region> regions_;
};

/// The sure way, which visits every cell on the host.
template <class Where, class Destination>
[[gnu::cold]] bool no_cell_is_shared(const Destination& destination) {
  byte_claims<> claims;
  for_each_span(destination, [&](const byte_range& span) { claims.add(span); });
  const unflattener unflatten(destination.shape());
  bool apart = true;
  for (index_t flat = 0; apart && flat < destination.size(); ++flat) {
    for_each_cell<Where>(destination, unflatten(flat), [&](auto /*output*/, const auto& cell) {
      apart &= claims.claim(bytes_at(&cell, sizeof cell));
    });
  }
  return apart;
}

template <class Where, class Destination>
void check_outputs_apart(const Destination& destination) {
  if (destination.size() == 0) return;
  const job<Where, Destination, counter<1>> writes{destination, counter<1>(1)};
  if (*remembered(outline(writes), {}, outputs_plainly_apart)) return;
  // A rule on plain integers may read device memory, or run nowhere else.
  if constexpr (std::same_as<Where, host> || !channels<Destination>::is_opaque) {
    if (no_cell_is_shared<Where>(destination)) return;
  }
  fail("collect_into: zipped destinations may overlap: write them one at a time");
}

[[gnu::noinline]] inline void check_destination_nodes(const outline& o) {
  for (const outline_node& node : o.destination_nodes()) {
    if (node.role == outline_node::memory && !strides_nest(node)) {
      fail("collect_into: the destination's elements overlap: shape ", node.shape, ", byte strides ",
           span_of(node.strides, node.shape.size()));
    }
    if (node.role != outline_node::zip) continue;
    for (int parent = node.first_parent; parent != no_node; parent = o.nodes[parent].next_sibling) {
      if (o.nodes[parent].size() != node.size())
        fail("collect_into: zipped destinations must all have shape ", node.shape);
    }
  }
}

template <class Job>
void check_destination(const Job& j, const outline& o) {
  check_broadcasts_to("collect_into", j.source.shape(), j.shape());
  check_destination_nodes(o);
  if constexpr (Job::outputs::size > 1) check_outputs_apart<typename Job::where>(j.destination);
}

}  // namespace viewfuse::detail
