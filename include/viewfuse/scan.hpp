// Running totals along an axis.
#pragma once

#include <viewfuse/detail/core/config.hpp>

VF_BEGIN_PUBLIC_HEADER

#include <viewfuse/detail/cpu/kernels/scanner.hpp>
#include <viewfuse/detail/gpu/scan.hpp>
#include <viewfuse/reduce.hpp>

namespace viewfuse {
namespace detail {

/// A user's functor, to be called in `Space`.
template <class T, class F, class Space>
struct scanning {
  using accumulator = T;
  using result = T;
  F f;

  VF_INLINE T operator()(const T& earlier, const T& later) const { return call<Space>(f, earlier, later); }
  [[nodiscard]] VF_INLINE T finish(const T& total) const { return total; }
};

inline namespace VF_BUILD {

template <class Term, class Op>
void scan_lines(host /*where*/, const Term* terms, typename Op::result* results, const lines_along& lines, const Op& op,
                use_list uses, stream on) {
  const ordered_use<host> order(uses.items(), on);
  cpu::scanner<Term, Op>::scan(terms, results, lines, op);
}

/// `uses` is the memory that `op` reads.
template <view V, class Op>
auto scan_along(const char* call, const V& v, integer axis, const Op& op, use_list uses, stream on) {
  using where = home_t<V>;
  using result = typename Op::result;
  static_assert(!is_optional<element_t<V>> || is_optional<result>,
                "viewfuse: say what missing values count as before scanning them, with vf::value_or");
  const lines_along lines(shape_of(v), checked_axis(call, axis, rank_v<V>));
  array<result, rank_v<V>, where> results(shape_of(v), uninitialized, on);
  if (results.size() == 0) return results;
  uses.add(access::write, results);
  if constexpr (is_array<V>) {
    scan_lines(where{}, v.borrow().data(), results.borrow().data(), lines, op, uses.add(access::read, v), on);
  } else {
    fill<where>(results, v, on);
    scan_lines(where{}, results.borrow().data(), results.borrow().data(), lines, op, uses, on);
  }
  return results;
}

}  // namespace VF_BUILD
}  // namespace detail

inline namespace VF_BUILD {

/// A new array whose element i along `axis` combines elements 0 to i, in that order. `op` is `vf::sum`, `prod`, `min`,
/// `max`, `any_of` or `all_of`, with their types of result, or else an associative functor.
template <view V, class Op>
auto scan(const V& v, integer axis, const Op& op, stream on = {}) {
  using element = detail::present_t<element_t<V>>;
  if constexpr (detail::names_operation<Op>) {
    using operation = typename Op::template operation_on<element>;
    static_assert(std::is_aggregate_v<operation> && !detail::has_statistic<operation>,
                  "viewfuse: a scan takes vf::sum, prod, min, max, any_of or all_of, or a functor");
    return detail::scan_along("scan", v, axis, operation{}, {}, on);
  } else {
    const auto borrowed = detail::borrow_callable<detail::home_t<V>>(op);
    using operation = detail::scanning<element_t<V>, std::remove_const_t<decltype(borrowed)>, detail::home_t<V>>;
    detail::holdings held;
    held.search_object(op);
    return detail::scan_along("scan", v, axis, operation{borrowed}, detail::use_list().add(detail::access::read, held),
                              on);
  }
}

/// `numpy.cumsum`. Floats accumulate in double precision, as in `sum`.
template <view V>
auto cumsum(const V& v, integer axis, stream on = {}) {
  return detail::scan_along("cumsum", v, axis, detail::summing<detail::present_t<element_t<V>>>{}, {}, on);
}

}  // namespace VF_BUILD
}  // namespace viewfuse

VF_END_PUBLIC_HEADER
