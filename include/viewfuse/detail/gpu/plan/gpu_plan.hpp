// Picks the GPU kernel for a job. This is host code, and needs no GPU.
#pragma once

#include <viewfuse/detail/gpu/plan/grid_plan.hpp>
#include <viewfuse/detail/gpu/plan/runs_plan.hpp>
#include <viewfuse/detail/gpu/plan/slab_shaping.hpp>
#include <viewfuse/detail/gpu/plan/tiling.hpp>
#include <viewfuse/detail/gpu/plan/walking.hpp>
#include <viewfuse/detail/lower/lookups.hpp>
#include <viewfuse/detail/lower/plan_memory.hpp>
#include <viewfuse/detail/lower/repeats.hpp>
#include <viewfuse/detail/lower/unstacked.hpp>

namespace viewfuse::detail {

struct gpu_plan {
  enum kind : std::uint8_t {
    nothing,   ///< the destination's fills hide every element
    elements,  ///< the whole tree, once an element
    runs,
    tiles,
    walks,
    slabs,
    grids,
  };

  kind method = elements;
  const char* reason = "";
  task_bindings bindings{};
  stored_locator locator{};
  // The one that `method` names.
  runs_plan run{};
  tile_plan tile{};
  walk_plan walk{};
  grid_plan grid{};
  slab_plan slab{};
};

/// All that a GPU's plan depends on beside the job.
struct gpu_request {
  task_facts facts;
  bool in_place;
  gpu_traits gpu;
};

inline constexpr const char* formula_too_often = "it has no fold, and its runs are too short to repay a formula";

/// `axes` are the layout's, merged.
template <std::size_t C>
walk_table<C> table_of(const layout& l, axis_list axes) {
  return l.folded.exact ? walk_table(short_fold<C>::of(l, l.folded, axes)) : walk_table(packed_formula<C>(l.addresses));
}

/// `axes` are the layout's, merged.
template <std::size_t C>
VF_PLANNER gpu_plan plan_walks(const layout& l, axis_list axes, const walk_choice& chosen, const gpu_request& request,
                               const char* reason) {
  const index_t leg_elements =
      index_t{chosen.walk.moves_a_leg} * (chosen.walk.in_packets ? request.facts.walk.packet : 1);
  if (!l.folded.exact && leg_elements < lesser<index_t>(request.gpu.formula_elements, chosen.walk.moves))
    return {gpu_plan::elements, formula_too_often};
  if (!l.folded.exact && !packed_formula<C>::fits(l.addresses)) return {gpu_plan::elements, "its rules are very long"};
  if (chosen.walk.threads == 0) return {gpu_plan::elements, "it would take too many threads"};
  if (l.longest_counter > INT32_MAX) return {gpu_plan::elements, "it counts past the range of an int"};
  walk_table<C> table = table_of<C>(l, axes);
  table.steps = narrowed_steps<C>(chosen.steps);
  return {gpu_plan::walks, reason, task_bindings(l), stored_locator(table, l.folded.exact), {}, {}, chosen.walk};
}

/// The most that an element may cost in slabs, for them to beat a walk through the cache. That waits on memory for
/// narrow elements, and runs out of registers for many inputs. Otherwise it suffers only from misaligned rows.
inline double cost_to_beat(const layout& l, const slab_plan& plan) {
  constexpr slab_tuning tuned;
  bool is_slow = l.channels() - l.outputs > index_t{few_walked_inputs};
  for (const operand& memory : l.operands) is_slow |= memory.size > 0 && memory.size < 4;
  if (is_slow) return tuned.slow_walk_move + tuned.slow_walk_channel * static_cast<double>(l.channels());
  return plan.is_aligned ? 0 : tuned.misaligned_walk_move;
}

template <std::size_t C>
VF_PLANNER gpu_plan plan_slabs(const layout& l, const slab_choice& chosen) {
  const slab_table<C> table{narrowed_steps<C>(chosen.steps), short_fold<C>::of(l, chosen.folded, chosen.folded.axes)};
  gpu_plan plan{gpu_plan::slabs, "its operands cannot all be loaded in aligned packets", task_bindings(l),
                stored_locator(table, true)};
  plan.slab = chosen.plan;
  return plan;
}

inline gpu_plan plan_without_layout(const layout& l) {
  if (l.obstacle != nullptr) return {gpu_plan::elements, l.obstacle};
  return {gpu_plan::nothing, "the destination's fills hide every element"};
}

/// For any job of C channels. The flags say which kernels it has beside the walk.
template <std::size_t C, bool HasSlabs, bool HasGrids>
VF_PLANNER gpu_plan plan_program(const outline& o, const gpu_request& request) {
  layout l = layout_maker::of(o, short_fold<C>::capacity);
  if (l.obstacle != nullptr || l.writes_nothing) return plan_without_layout(l);
  if (l.folded.exact && !short_fold<C>::fits(l.folded, l.merged_axes()))
    l = layout_maker::of(o, 0);  // the formula has 64 bits
  const folded_axes axes = l.merged_axes();
  const walk_choice walks = walker::choose(l, axes, request.facts.walk, request.gpu);

  if constexpr (HasSlabs) {
    // Merging can turn a stencil's step along one axis into many steps along another, too many for a slab to hold.
    for (const axis_list tried : {axis_list(axes), axis_list(l.folded.axes)}) {
      if (!l.folded.exact || walks.walk.in_packets) break;
      const slab_choice slabs = slab_shaper<>::choose(l, tried, short_fold<C>::capacity, request.gpu);
      if (slabs.plan.blocks > 0 && request.gpu.slab_weight * slabs.cost <= cost_to_beat(l, slabs.plan))
        return plan_slabs<C>(l, slabs);
      if (axes.size() == l.folded.axes.size()) break;
    }
  }
  if constexpr (HasGrids) {
    const bool walks_badly =
        l.folded.exact ? !walks.walk.in_packets : walks.walk.moves_a_leg < grid_tuning{}.short_walk;
    if (walks_badly && (l.folded.exact || packed_formula<C>::fits(l.addresses))) {
      gpu_plan plan{gpu_plan::grids, "it looks indices up along several axes", task_bindings(l),
                    stored_locator(table_of<C>(l, axes), l.folded.exact)};
      plan.grid = plan_grid(l, axes, request.gpu);
      if (plan.grid.block_rows > 0) return plan;
    }
  }
  return plan_walks<C>(l, axes, walks, request, "it has several operands, or reads no array");
}

/// For a job that turns one array into one other.
template <bool MayNotFold>
VF_PLANNER gpu_plan plan_unary(const outline& o, const gpu_request& request) {
  constexpr std::size_t channel_count = 2;
  const layout l = layout_maker::of(o, unary_locator::capacity);
  if (l.obstacle != nullptr || l.writes_nothing) return plan_without_layout(l);
  const folded_axes axes = l.merged_axes();
  const char* const obstacle = obstacle_to_runs(l, axes, request.facts);
  const char* const reason = obstacle == nullptr ? "every operand is contiguous in long runs"
                                                 : "the axes cannot be split into columns and rows";

  bool prefers_tiles = obstacle != nullptr;
  [[maybe_unused]] walk_choice walks;
  if constexpr (MayNotFold) {
    if (!l.folded.exact) {
      // Walks evaluate the formula once for each thread, and tiles once for each column and each row.
      walks = walker::choose(l, axes, request.facts.walk, request.gpu);
      const bool walks_well = walks.walk.in_packets && walks.walk.moves_a_leg >= walk_tuning{}.packet_moves;
      prefers_tiles = !walks_well && packed_formula<channel_count>::fits(l.addresses);
    }
  }
  if (prefers_tiles) {
    const tile_choice chosen = tiler::choose(l, request.facts, request.in_place, request.gpu);
    if (!chosen.axes.columns.empty()) {
      const index_t shorter_side = lesser(size_of(chosen.axes.columns), size_of(chosen.axes.rows));
      if (!l.folded.exact && shorter_side < request.gpu.formula_elements)
        return {gpu_plan::elements, formula_too_often};
      const auto locator =
          stored_locator::of<channel_count, unary_locator, MayNotFold>(l, chosen.axes.columns, chosen.axes.rows);
      return {gpu_plan::tiles,
              obstacle != nullptr ? obstacle : "tiles evaluate the rules least often",
              task_bindings(l),
              locator,
              {},
              chosen.tiles};
    }
  }
  if constexpr (MayNotFold) {
    if (!l.folded.exact)
      return plan_walks<channel_count>(l, axes, walks, request, "it has no fold, and tiles would gain nothing");
  }
  return {gpu_plan::runs, reason, task_bindings(l), stored_locator(unary_locator(l.folded, axes, {}), true),
          plan_runs(l, axes, request.facts)};
}

/// Which kernels are compiled for a type of job.
template <class Job>
struct gpu_kernels_for {
  static constexpr bool any = false;
};
template <class Job>
  requires(Job::plannable)
struct gpu_kernels_for<Job> {
  using task = task_for<Job>;
  static constexpr std::size_t table_bytes = greater(sizeof(walk_table<Job::channel_count>), sizeof(unary_locator));
  static constexpr std::size_t plan_bytes = greater(sizeof(slab_plan), sizeof(tile_plan));

  static constexpr bool any = sizeof(task) + sizeof(data_for<Job>) + table_bytes + plan_bytes < max_parameter_bytes;
  static constexpr bool may_not_fold = Job::may_not_fold(unary_locator::capacity);
  static constexpr bool tiles_and_runs = task::is_unary;
  static constexpr bool walks = !task::is_unary || may_not_fold;

  static constexpr bool slabs = !task::is_unary && !Job::looks_up && task::reads_memory &&
                                Job::channel_count <= slab_tuning{}.most_channels &&
                                task::widest <= slab_tuning{}.widest;
  static constexpr bool grids = !task::is_unary && Job::looks_up && task::indirections != 1;

  static constexpr auto planner() {
    if constexpr (tiles_and_runs) {
      return plan_unary<may_not_fold>;
    } else {
      return plan_program<Job::channel_count, slabs, grids>;
    }
  }
};

/// Whether the parts of a stack do enough to gain from it, and fit in a thread's registers together.
template <class Job, class Apart = decltype(unstacked(std::declval<Job>()))>
constexpr bool repays_unstacking() {
  const std::size_t few_inputs = clamped(layers_of<Job>, stack_tuning{}.few_inputs, few_walked_inputs);
  return Apart::plannable && Apart::channel_count <= stack_tuning{}.most_channels && Job::inputs::size > few_inputs;
}

template <class Job>
concept runs_unstacked = unstackable<Job> && repays_unstacking<Job>();

template <class Job>
bool repays_gpu_planning(const outline& o) {
  return o.size() >= min_gpu_planned_reads / index_t{greater<std::size_t>(Job::inputs::size, 1)};
}

/// Whether a job with indirections has no packets, and long rows to look up.
template <class = on_demand>
VF_PLANNER bool has_long_unpacked_rows(const outline& o, const index_t& packet) {
  const layout l = layout_maker::of(o, folder::max_pieces);
  if (l.obstacle != nullptr || l.writes_nothing) return false;
  const folded_axes axes = l.merged_axes();
  index_t row = 1;
  for (const folded_axis& a : axes) row *= l.moves_indices(a) ? 1 : a.extent;
  return row >= tile_tuning{}.least_looked_up_row && !packet_check(l, axes, packet).passes_from(0);
}

/// Calls `use` on a job's `indirect` form. A chain of narrow elements in such rows stays as it is, as tiles load
/// several of those at once where a walk would load one.
template <class Job, class Use>
auto with_best_lookups(const Job& j, const Use& use) {
  const auto changed = indirect(j);
  if constexpr (gains_indirections<Job>) {
    using changed_task = task_for<std::remove_const_t<decltype(changed)>>;
    if constexpr (facts_of<task_for<Job>>.moves_narrow && changed_task::indirections == 1) {
      constexpr index_t packet = walk_facts_of<changed_task>.packet;
      const outline o(changed);
      if (repays_gpu_planning<Job>(o) && *remembered(o, {packet}, has_long_unpacked_rows<>, packet)) return use(j);
    }
  }
  return use(changed);
}

/// Whether a job that is run in `Where` is first changed by `with_gpu_form`.
template <class Where, class Job>
concept has_gpu_form = std::same_as<Where, device> && (runs_unstacked<Job> || gains_indirections<Job> ||
                                                       may_repeat<decltype(Job::source), repeat_tuning{}.elsewhere>);

/// Calls `use` on the job that a GPU runs in place of one that only assigns.
template <class Job, class Use>
auto with_gpu_form(const Job& j, const Use& use) {
  return with_fewest_inputs<repeat_tuning{}.elsewhere>(j.source, [&](const auto& source) {
    const auto fewest = with_source(j, source);
    if constexpr (runs_unstacked<std::remove_const_t<decltype(fewest)>>) {
      return with_best_lookups(unstacked(fewest), use);
    } else {
      return with_best_lookups(fewest, use);
    }
  });
}

/// The plan for a job that is not empty, however small it is.
template <class Job>
gpu_plan plan_on_gpu(const Job& /*job*/, [[maybe_unused]] const outline& o, [[maybe_unused]] bool in_place,
                     [[maybe_unused]] const gpu_traits& gpu) {
  using kernels = gpu_kernels_for<Job>;
  if constexpr (kernels::any) {
    return kernels::planner()(o, {facts_of<typename kernels::task>, in_place, gpu});
  } else {
    return {gpu_plan::elements, Job::plannable ? "its functors leave no room for a plan" : Job::obstacle};
  }
}

}  // namespace viewfuse::detail
