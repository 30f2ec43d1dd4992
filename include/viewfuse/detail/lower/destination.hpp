// What only run-time values can show to be wrong with a destination.
#pragma once

#include <cstdlib>
#include <optional>
#include <viewfuse/detail/core/unflatten.hpp>
#include <viewfuse/detail/lower/overlap.hpp>

namespace viewfuse::detail {

/// Whether each axis steps over all that the finer axes cover, so that no two indices share a byte.
template <class T, std::size_t R, class Space>
bool strides_nest(const ref<T, R, Space>& leaf) {
  auto order = axes<R>();
  sort_few(order.data(), R, [&](index_t k) { return magnitude(leaf.byte_strides()[k]); });
  index_t covered = sizeof(T);
  for (const index_t k : order) {
    if (leaf.shape()[k] > 1 && magnitude(leaf.byte_strides()[k]) < covered) return leaf.size() == 0;
    covered += (leaf.shape()[k] - 1) * magnitude(leaf.byte_strides()[k]);
  }
  return true;
}

/// Whether two channels of an exact fold share no byte: as wholes, or within the rows that some axis steps over.
template <std::size_t C>
bool lie_apart(const fold<C>& f, const index<C, operand>& operands, std::size_t first, std::size_t second) {
  const auto touched = [&](const axis_group& varied, std::size_t c) {
    return narrowed(f, varied, c, operands[c].address, operands[c].size);
  };
  const auto within_row = [&](index_t row, std::size_t c) {
    axis_group finer;
    for (const axis& a : f.axes) {
      axis_group alone;
      alone.add(a);
      if (f.granularity(alone, c) % row != 0) finer.add(a);
    }
    return touched(finer, c);
  };
  for (const axis& a : f.axes) {
    const index_t row = magnitude(f.slope(a, first));
    if (row != 0 && !within_row(row, first).meets_repeated(within_row(row, second), row)) return true;
  }
  return !touched(f.axes, first).meets(touched(f.axes, second));
}

/// Whether the outputs of a job are seen to lie apart without visiting their cells.
template <class Job>
bool outputs_plainly_apart(const Job& job) {
  path_finder finder;
  finder.find(job.destination, {}, false);
  [[maybe_unused]] std::optional<fold<Job::channel_count>> f;
  for (std::size_t second = 1; second < Job::outputs::size; ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      if (!finder.channels[first].memory.meets(finder.channels[second].memory)) continue;
      if constexpr (Job::plannable) {
        const auto task = make_task(job);
        if (!f && !task.has_empty_view) f.emplace(job);
        if (f && f->exact && lie_apart(*f, task.operands, first, second)) continue;
      }
      return false;
    }
  }
  return true;
}

/// One bit for each byte of some ranges. Pages of it that are never touched cost nothing.
class byte_claims {
 public:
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
    if (!r->bits) r->bits.reset(static_cast<unsigned char*>(std::calloc(r->span.size() / 8 + 1, 1)));
    if (!r->bits) fail("collect_into: out of host memory while checking zipped destinations");
    for (index_t byte = cell.begin - r->span.begin; byte < cell.end - r->span.begin; ++byte) {
      unsigned char& eight = r->bits.get()[byte / 8];
      if ((eight >> byte % 8 & 1) != 0) return false;
      eight |= 1 << byte % 8;
    }
    return true;
  }

 private:
  struct freeing {
    void operator()(void* bits) const { std::free(bits); }
  };
  struct region {
    byte_range span;
    std::unique_ptr<unsigned char, freeing> bits;
  };
  std::vector<region> regions_;
};

/// The sure way, which visits every cell on the host.
template <class Where, class Destination>
[[gnu::cold]] bool no_cell_is_shared(const Destination& destination) {
  byte_claims claims;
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
  using writes = job<Where, Destination, counter<1>>;
  if constexpr (writes::outputs::size > 1) {
    if (destination.size() == 0 || outputs_plainly_apart(writes{destination, counter<1>(1)})) return;
    // A rule on plain integers may read device memory, or run nowhere else.
    if constexpr (std::same_as<Where, host> || channels<Destination>::traceable) {
      if (no_cell_is_shared<Where>(destination)) return;
    }
    fail("collect_into: zipped destinations may overlap: write them one at a time");
  }
}

template <class Job>
void check_destination(const Job& job) {
  check_broadcasts_to("collect_into", job.source.shape(), job.shape());
  walk(job.destination, [&]<class Node>(const Node& node, auto... sizes) {
    if constexpr (is_ref<Node>) {
      if (!strides_nest(node)) {
        fail("collect_into: the destination's elements overlap: shape ", node.shape(), ", byte strides ",
             node.byte_strides());
      }
    } else if constexpr (sizeof...(sizes) > 1) {
      if (((sizes != node.size()) || ...)) fail("collect_into: zipped destinations must all have shape ", node.shape());
    }
    return node.size();
  });
  check_outputs_apart<typename Job::where>(job.destination);
}

}  // namespace viewfuse::detail
