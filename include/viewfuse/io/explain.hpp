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

inline std::string describe_axes(const axis_group& group) {
  std::vector<int> ids;
  for (const axis& a : group) ids.insert(ids.begin(), a.id);
  return text(ids);
}

/// A backend that only writes down what it is asked to do.
template <class Where>
struct explainer {
  std::string& out;
  gpu_traits gpu;
  index_t min_planned_elements =
      std::same_as<Where, device> ? min_gpu_planned_elements : cpu_backend{}.min_planned_elements;

  template <class Job>
  void by_elements(const Job& /*job*/, const char* reason) const {
    conclude("one element at a time", reason);
  }

  template <class Task, class WithLocator>
  void planned(const Task& /*task*/, layout<Task::channel_count>& l, const WithLocator& /*with_locator*/) const {
    describe_fold(l);
    if constexpr (std::same_as<Where, host>) {
      const cpu_plan<Task::channel_count> plan(l);
      conclude(plan.describe(), plan.reason);
    } else {
      const gpu_plan<Task::channel_count, Task::inputs> plan(l, facts_of<Task>, false, gpu);
      conclude(plan.tiles ? describe_tiles(*plan.tiles) : text("runs, in packets of ", facts_of<Task>.packet),
               plan.reason);
    }
  }

 private:
  template <std::size_t C>
  void describe_fold(const layout<C>& l) const {
    if (!l.folded.exact) {
      out +=
          "fold:   none, as long axes are tied, indices are looked up or the pieces are many; the kernel follows the "
          "rules\n";
      return;
    }
    const char* label = "fold:   ";
    for (const axis& a : l.axes) {
      std::vector<index_t> steps;
      for (std::size_t c = l.outputs; c < C; ++c) steps.push_back(l.slope(a, c));
      out += text(std::exchange(label, "        "), "axis ", int{a.id},
                  l.folded.ties_others(a) ? ", with those tied to it," : "", " is ", int{a.pieces},
                  a.pieces == 1 ? " piece" : " pieces", ", with source steps of ", steps, " bytes\n");
    }
  }

  template <std::size_t Inputs>
  static std::string describe_tiles(const tile_plan<Inputs>& t) {
    int staged = 0;
    for (const staging& s : t.stages) staged += s.pitch > 0 ? 1 : 0;
    return text("tiles of ", t.owned, " columns over axes ", describe_axes(t.axes.a), " by ", t.rows,
                " rows over axes ", describe_axes(t.axes.b), ", read along the ", t.lanes_on_rows ? "rows" : "columns",
                t.by_octets ? " eight elements a lane" : "",
                t.owned < t.columns ? text(", with a halo of ", t.columns - t.owned) : "",
                staged > 0 ? text(", staging ", staged, " of ", Inputs, " inputs") : "",
                t.stores_directly ? ", stored from registers" : "");
  }

  void conclude(const std::string& kernel, const char* reason) const {
    out += text(std::same_as<Where, device> ? "GPU:    " : "CPU:    ", kernel, "\nwhy:    ", reason, "\n");
  }
};

}  // namespace detail

/// The tree of `v`, what it folds to, the kernel that `collect` chooses, and why. Nothing runs, so
/// `explain<vf::device>(host_view)` shows a GPU's plan on a machine without one.
template <class Where = anywhere, view V>
std::string explain(const V& v) {
  using home = detail::home_t<V>;
  using element = element_t<V>;
  const auto shape = detail::shape_of(v);
  std::string out = detail::text("view:   ", detail::describe_tree(v), "\nresult: shape ", shape, ", ", sizeof(element),
                                 "-byte elements\n");
  if (detail::size_of(shape) == 0) return out + "nothing runs, as the result is empty\n";
  const ref<element, rank_v<V>, home> result(detail::unchecked, nullptr, shape,
                                             detail::dense_strides(shape, sizeof(element)));
  detail::gpu_traits gpu;
#ifdef VF_HAS_CUDA_RUNTIME
  if constexpr (std::same_as<home, device>) gpu = detail::current_traits();
#endif
  detail::with_simplified(detail::make_job<home>(result, v), [&](const auto& job) {
    detail::dispatch(job, detail::explainer<std::conditional_t<std::same_as<Where, anywhere>, home, Where>>{out, gpu});
  });
  return out;
}

}  // namespace viewfuse
