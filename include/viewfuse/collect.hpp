// Turns a view into data.
#pragma once

#include <viewfuse/detail/cpu/execute.hpp>
#include <viewfuse/detail/gpu/execute.hpp>
#include <viewfuse/detail/lower/destination.hpp>
#include <viewfuse/detail/lower/frozen.hpp>
#include <viewfuse/detail/lower/overlap.hpp>
#include <viewfuse/detail/memory/use_list.hpp>
#include <viewfuse/views/generated.hpp>

namespace viewfuse {
namespace detail {

/// Whether a job writes every byte of its destination's memory.
template <class Job>
access access_of(const outline& o) {
  constexpr bool writes_each_index = channels<decltype(Job::destination)>::fills == 0 && Job::outputs::size == 1;
  const bool covers = writes_each_index && o.destination_bytes() == o.size() * index_t{sizeof(typename Job::result)};
  return covers ? access::overwrite : access::write;
}

inline namespace VF_BUILD {

/// Assigns sources that have reductions. It is defined where they are.
template <class Where>
class staged;

/// Assigns sources that read files. It is defined where those are.
template <class Where>
class streamed;

/// Runs a job, of which `o` is the outline, in order with other work on the memory that it `uses`.
template <class Job>
void run_in_order(Job& j, const outline& o, bool in_place, stream on, use_list& uses) {
  const auto plan = plan_for(j, o, in_place);
  ordered_use<typename Job::where> order(uses.items(), on);
  order.watch(j);
  execute(j, o, plan.get(), on);
}

/// The same, where `uses` is only the source's memory. The job must not be empty.
template <class Job, class Destination>
void run(Job& j, const outline& o, bool in_place, stream on, const Destination& destination, use_list&& uses) {
  uses.add(access_of<Job>(o), destination);
  [[maybe_unused]] const auto run_changed = [&](auto changed) {
    run_in_order(changed, outline(changed), in_place, on, uses);
  };
  if constexpr (has_gpu_form<typename Job::where, Job>) {
    with_gpu_form(j, run_changed);
  } else if constexpr (has_cpu_form<typename Job::where, Job>) {
    with_cpu_form(j, run_changed);
  } else {
    run_in_order(j, o, in_place, on, uses);
  }
}

/// `collect_into`, for a source that shares no memory with the destination, and broadcasts to it.
template <class Where, class Destination, class Source>
void assign_apart(const Destination& destination, const Source& source, stream on) {
  auto j = make_job<Where>(destination, source);
  if (size_of(j.shape()) > 0) run(j, outline(j), false, on, destination, {access::read, source});
}

/// Assigns a view to a new array of its shape, converting its elements.
template <class Where, class Array, class V>
void fill(const Array& result, const V& v, stream on) {
  if constexpr (reads_distant<V>) {
    streamed<Where>::fill(result.borrow(), v, streamed<Where>::limit_of(v));
  } else if constexpr (has_reductions<V>) {
    staged<Where>::fill(result, v, on);
  } else {
    assign_apart<Where>(result, v, on);
  }
}

template <class Where, class V>
auto collect_in(const V& v, stream on) {
  array<element_t<V>, rank_v<V>, Where> result(shape_of(v), uninitialized, on);
  fill<Where>(result, v, on);
  return result;
}

/// `collect_into`, for a destination whose rules do not read it.
template <class Where, class Destination, class Source>
void assign(const Destination& destination, const Source& source, stream on) {
  auto j = make_job<Where>(destination, source);
  const outline o(j);
  check_destination(j, o);
  if (o.size() == 0) return;
  const overlap found = find_overlap<Where>(o, source);
  if (found == overlap::unknown) return assign_apart<Where>(destination, collect_in<Where>(source, on), on);
  run(j, o, found == overlap::in_place, on, destination, {access::read, source});
}
template <class Where, class Destination, class Source>
  requires has_reductions<Source> || reads_distant<Source>
void assign(const Destination& destination, const Source& source, stream on) {
  std::conditional_t<reads_distant<Source>, streamed<Where>, staged<Where>>::assign(destination, source, on);
}

}  // namespace VF_BUILD
}  // namespace detail

inline namespace VF_BUILD {

/// A new dense array of the elements of `v`, in its memory space: one allocation and one kernel.
template <view V>
auto collect(const V& v, stream on = {}) {
  return detail::collect_in<detail::home_t<V>>(v, on);
}

template <class Step>
  requires detail::is_pipeable<Step>
auto collect(const Step& /*step*/, stream /*on*/ = {}) {
  static_assert(view<Step>, "viewfuse: the view lacks its parent: write `x | name(...)` or `name(x, ...)`");
}

/// Writes `source` (a view that broadcasts to it, or a scalar) to an array or a writable view: one kernel, and no wait.
/// The result is as if the source were read first. Only an overlap that cannot be ruled out costs a temporary.
template <view Destination, class Source>
void collect_into(const Destination& destination, const Source& source, stream on = {}) {
  using element = element_t<Destination>;
  if constexpr (!view<Source>) {
    static_assert(!detail::is_pipeable<Source>, "viewfuse: the source lacks its parent: write `x | step`");
    collect_into(destination, detail::scalar(detail::as_element<element>(source)), on);
  } else {
    using where = detail::common_space_t<detail::home_t<Destination>, space_t<Source>>;
    constexpr bool fits = std::same_as<element_t<Source>, element> || detail::fits_in<element_t<Source>, element>;
    static_assert(fits,
                  "viewfuse: the source's elements do not fit the destination's without loss: convert them with "
                  "vf::cast<T>, or vf::value_or if they may be missing");
    static_assert(!detail::reads_sharded<Destination>,
                  "viewfuse: a view of a sharded array is not writable: write to the array, or to its local()");
    constexpr bool writable = detail::writable<decltype(detail::borrow<where>(destination))>;
    static_assert(
        writable,
        "viewfuse: the destination is not writable: it must be a one-to-one view (no broadcast, repeat, take or "
        "mapped) of memory that is not const");
    static_assert(rank_v<Source> <= rank_v<Destination>, "viewfuse: the source has more axes than the destination");
    if constexpr (fits && writable && rank_v<Source> <= rank_v<Destination>) {
      if constexpr (detail::has_reading_rule<Destination>) {
        const auto j = detail::make_job<where>(destination, destination);
        if (detail::users_code_reaches<where>(detail::outline(j), destination)) {
          const auto tabulate = [&](const auto& rule) { return detail::collect_in<where>(rule, on); };
          return detail::assign<where>(detail::frozen<where>(destination, tabulate), source, on);
        }
      }
      detail::assign<where>(destination, source, on);
    }
  }
}

}  // namespace VF_BUILD
}  // namespace viewfuse
