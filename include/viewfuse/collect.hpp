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

/// The source is converted to the destination's elements. Both views must outlive the job.
template <class Where, class Destination, class Source>
auto make_job(const Destination& destination, const Source& source) {
  if constexpr (std::same_as<element_t<Source>, element_t<Destination>>) {
    using borrowed = job<Where, decltype(borrow<Where>(destination)), decltype(borrow<Where>(source))>;
    return borrowed{borrow<Where>(destination), borrow<Where>(source)};
  } else {
    return make_job<Where>(destination, zip(convert<element_t<Destination>>{}, borrow<Where>(source)));
  }
}

template <class Job>
concept ends_in_reshape = is_ref<decltype(Job::destination)> && requires(const Job& j) {
  requires std::remove_cvref_t<decltype(j.source.rule())>::keeps_order;
};

/// Calls `use` on a job or its simpler equal. A dense destination can take the shape of a final reshape's parent, which
/// then folds as if nothing were reshaped.
template <class Job, class Use>
void with_simplified(const Job& j, const Use& use) {
  if constexpr (ends_in_reshape<Job>) {
    if (j.destination.is_dense() && j.destination.size() == j.source.size()) {
      const auto& parent = j.source.parent();
      const ref<typename Job::result, rank_v<decltype(parent)>, typename Job::where> reshaped(
          unchecked, j.destination.data(), parent.shape(), dense_strides(parent.shape(), sizeof(typename Job::result)));
      return with_simplified(make_job<typename Job::where>(reshaped, parent), use);
    }
  }
  use(j);
}

/// Whether a job writes every byte of its destination's memory.
template <class Job>
access access_of(const Job& j) {
  index_t bytes = 0;
  for_each_span(j.destination, [&](const byte_range& span) { bytes += span.size(); });
  constexpr bool writes_each_index = channels<decltype(j.destination)>::fills == 0 && Job::outputs::size == 1;
  const bool covers = writes_each_index && bytes == size_of(j.shape()) * index_t{sizeof(typename Job::result)};
  return covers ? access::overwrite : access::write;
}

inline namespace VF_BUILD {

/// Runs a job in order with other work on the memory of its destination, and on what its source `uses`.
template <class Job, class Destination>
void run(Job j, bool in_place, stream on, const Destination& destination, use_list uses) {
  uses.add(access_of(j), destination);
  ordered_use<typename Job::where> order(uses.items(), on);
  order.watch(j);
  with_simplified(j, [&](const auto& simple) { execute(simple, in_place, on); });
}

template <class Where, class V>
auto collect_in(const V& v, stream on) {
  array<element_t<V>, rank_v<V>, Where> result(shape_of(v), uninitialized, on);
  if (result.size() > 0) run(make_job<Where>(result, v), false, on, result, {access::read, v});
  return result;
}

/// `collect_into`, for a destination whose rules do not read it.
template <class Where, class Destination, class Source>
void assign(const Destination& destination, const Source& source, stream on) {
  const auto j = make_job<Where>(destination, source);
  check_destination(j);
  if (size_of(j.shape()) == 0) return;
  const overlap found = find_overlap(j, source);
  if (found != overlap::unknown) return run(j, found == overlap::in_place, on, destination, {access::read, source});
  const auto copy = collect_in<Where>(source, on);
  run(make_job<Where>(destination, copy), false, on, destination, {access::read, copy});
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
    constexpr bool writable = detail::writable<decltype(detail::borrow<where>(destination))>;
    static_assert(
        writable,
        "viewfuse: the destination is not writable: it must be a one-to-one view (no broadcast, repeat, take or "
        "mapped) of memory that is not const");
    static_assert(rank_v<Source> <= rank_v<Destination>, "viewfuse: the source has more axes than the destination");
    if constexpr (fits && writable && rank_v<Source> <= rank_v<Destination>) {
      if constexpr (detail::has_reading_rule<Destination>) {
        if (detail::users_code_reaches(detail::make_job<where>(destination, source), destination)) {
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
