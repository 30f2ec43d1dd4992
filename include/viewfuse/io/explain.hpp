// What `collect` would do with a view, and why.
#pragma once

#include <viewfuse/collect.hpp>
#include <viewfuse/detail/gpu/current_traits.hpp>

namespace viewfuse {
namespace detail {

template <view V>
std::string describe_tree(const V& v) {
  return walk(v, []<class Node>(const Node& node, const auto&... below) {
    const char* name = name_of(node, "wrapper");
    if constexpr (builtin_view<Node> && requires { node.rule(); }) name = name_of(node.rule(), "remapped");
    if constexpr (builtin_view<Node> && requires { node.functor(); }) name = name_of(node.functor(), "mapped");
    if constexpr (sizeof...(below) == 0) {
      return rank_v<Node> == 0 ? text(name) : text(name, shape_of(node));
    } else if constexpr (sizeof...(below) == 1) {
      return text(below..., " | ", name);
    } else {
      return text(name, std::array{below...});
    }
  });
}

template <class = on_demand>
std::string describe_axes(const axis_group& group) {
  list_of<int> ids;
  for (int k = group.count - 1; k >= 0; --k) ids.push_back(group.axes[k].id);
  return text(ids);
}

template <class = on_demand>
std::string describe_reads(const lowered_job& job) {
  list_of<char> is_source(job.sources.size());
  list_of<char> is_read(job.reads.size());
  index_t sources = 0;
  index_t reads = 0;
  for (index_t c = job.outputs; c < std::ssize(job.channels); ++c) {
    sources += std::exchange(is_source[job.read_of(c).source], 1) == 0 ? 1 : 0;
    reads += std::exchange(is_read[job.channels[c].read], 1) == 0 ? 1 : 0;
  }
  return text("reads:  ", reads, " distinct, of ", sources, sources == 1 ? " source\n" : " sources\n");
}

/// Axes are numbered after those of extent 1 are dropped, and others are joined or split to spare divisions.
template <class = on_demand>
std::string describe_fold(const layout& l) {
  if (!l.folded.exact) {
    return "fold:   none, as long axes are tied, indices are looked up or the pieces are many; the kernel follows the "
           "rules\n";
  }
  std::string out;
  for (const folded_axis& a : l.folded.axes) {
    list_of<index_t> steps;
    for (index_t c = l.outputs; c < l.channels(); ++c) steps.push_back(usual_slope(a, c));
    out += text(out.empty() ? "fold:   " : "        ", "axis ", a.id,
                a.tied != only_axis(a.id) ? ", with those tied to it," : "", " is ", a.pieces.size(),
                a.pieces.size() == 1 ? " piece" : " pieces", " over ", a.extent, " positions, with source steps of ",
                steps, " bytes\n");
  }
  return out;
}

template <class = on_demand>
std::string describe(const cpu_plan& plan) {
  if (plan.method == cpu_plan::elements) return "one element at a time";
  return text(plan.method == cpu_plan::boxes
                  ? "cache blocks, rearranged in vector registers"
                  : text(plan.by_rows.row_count, " rows of ", plan.by_rows.column_count, ", in strips"),
              plan.choices.threads ? ", on all threads" : ", on one thread",
              plan.choices.streams ? ", with streaming stores" : "");
}

template <class = on_demand>
std::string describe(const tile_plan& t) {
  return text("tiles of ", t.owned, " columns over axes ", describe_axes(t.column_axes), " by ", t.rows,
              " rows over axes ", describe_axes(t.row_axes), ", read along the ", t.lanes_on_rows ? "rows" : "columns",
              t.by_octets ? " eight elements a lane" : "",
              t.owned < t.columns ? text(", with a margin of ", t.columns - t.owned) : "");
}

template <class = on_demand>
std::string describe(const walk_plan& w) {
  list_of<index_t> neighbours;
  for (int k = w.count - 1; k >= 0; --k) neighbours.push_back(w.axes[k].near.divisor());
  return text("walks of ", w.moves, w.in_packets ? " packets" : " elements", " along axis ", int{w.axes[w.walked].id},
              ", by threads in groups of ", neighbours);
}

template <class = on_demand>
std::string describe(const gpu_plan& plan) {
  switch (plan.method) {
    case gpu_plan::runs: return "runs, a packet a thread";
    case gpu_plan::tiles: return describe(plan.tile);
    case gpu_plan::grids:
      return text("a grid of columns over axes ", describe_axes(plan.grid.columns), " by rows over axes ",
                  describe_axes(plan.grid.rows));
    case gpu_plan::slabs:
      return text(describe(plan.slab.walk), ", through ", plan.slab.shared_bytes, " bytes of shared memory");
    case gpu_plan::walks: return describe(plan.walk);
    default: return "one element at a time";
  }
}

template <class = on_demand>
bool is_folded(const cpu_plan& plan) {
  return plan.is_folded;
}
inline bool is_folded(const gpu_plan& plan) { return plan.locator.is_folded(); }

template <class Where, class Job>
auto plan_as_collect_does(const Job& j, const outline& o) {
  if constexpr (std::same_as<Where, host>) {
    return plan_on_cpu(j, o, {});
  } else {
    gpu_traits gpu;
#ifdef VF_HAS_CUDA_RUNTIME
    if constexpr (std::same_as<typename Job::where, device>) gpu = current_traits();
#endif
    return repays_gpu_planning<Job>(o) ? plan_on_gpu(j, o, false, gpu)
                                       : gpu_plan{gpu_plan::elements, why_unplanned<Job>};
  }
}

template <class Where, class Job>
std::string describe_plan(const Job& j) {
  const outline o(j);
  const auto plan = plan_as_collect_does<Where>(j, o);
  std::string out;
  if (plan.method != plan.elements)
    out =
        describe_reads(lowering::of(o)) + describe_fold(layout_maker::of(o, is_folded(plan) ? folder::max_pieces : 0));
  return out +
         text(std::same_as<Where, device> ? "GPU:    " : "CPU:    ", describe(plan), "\nwhy:    ", plan.reason, "\n");
}

/// The job that a view with no reductions amounts to.
template <class Where, class V>
std::string describe_job(const V& v) {
  using home = home_t<V>;
  auto j = make_job<home>(stand_in_for<element_t<V>, home>(shape_of(v)), v);
  if constexpr (has_gpu_form<Where, decltype(j)>) {
    const char* const stack = runs_unstacked<decltype(j)> ? "stack:  each position works out all its parts\n" : "";
    return stack + with_gpu_form(j, [](const auto& changed) { return describe_plan<Where>(changed); });
  } else if constexpr (has_cpu_form<Where, decltype(j)>) {
    return with_cpu_form(j, [](const auto& changed) { return describe_plan<Where>(changed); });
  } else {
    return describe_plan<Where>(j);
  }
}

/// It is defined where reductions are.
template <class Home, class Where>
class described_stages;

}  // namespace detail

/// The tree of `v`, what it folds to, the kernel that `collect` chooses, and why. Nothing runs, so
/// `explain<vf::device>(host_view)` shows a GPU's plan on a machine without one.
template <class Where = anywhere, view V>
std::string explain(const V& v) {
  using where = std::conditional_t<std::same_as<Where, anywhere>, detail::home_t<V>, Where>;
  const auto shape = detail::shape_of(v);
  const std::string heading = detail::text("view:   ", detail::describe_tree(v), "\nresult: shape ", shape, ", ",
                                           sizeof(element_t<V>), "-byte elements\n");
  if (detail::size_of(shape) == 0) return heading + "nothing runs, as the result is empty\n";
  if constexpr (detail::has_reductions<V>) {
    detail::described_stages<detail::home_t<V>, where> stages;
    const auto last = stages.stages_of(v);
    if (!last) return heading + stages.lines;
    if constexpr (requires { v.operation(); }) {
      return heading + stages.lines + "why:    the last stage's temporary is the result\n";
    } else {
      return heading + stages.lines + detail::describe_job<where>(*last);
    }
  } else {
    return heading + detail::describe_job<where>(v);
  }
}

}  // namespace viewfuse
