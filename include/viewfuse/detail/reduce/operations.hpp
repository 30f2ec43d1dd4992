// What each reduction does to elements. An operation has
//   accumulator  the type that each element is converted to;
//   operator()   which combines two accumulators, in any order;
//   finish       from the last accumulator to the `result`;
//   initial      the result for no elements, if there is one.
// It may declare `finishes_as_is`, and `ignores_repeats` if a term may be combined twice. One that users name says
// whether it `takes_elements` of its type.
#pragma once

#include <viewfuse/detail/memory/borrow.hpp>
#include <viewfuse/detail/numbers/functions.hpp>

namespace viewfuse::detail {

template <class T>
struct widened {
  using type = std::conditional_t<inexact<T> && sizeof(T) < sizeof(double), double, T>;
};
template <whole_number T>
struct widened<T> {
  using type = std::conditional_t<std::is_unsigned_v<T> && !std::same_as<T, bool>, std::uint64_t, std::int64_t>;
};
template <complex_number T>
struct widened<T> : rebound<T, typename widened<real_part_t<T>>::type> {};
template <class T>
using widened_t = typename widened<T>::type;

/// An `int` holds the sum of `most_terms_in_int` of these.
template <class T>
concept short_integer = whole_number<T> && sizeof(T) <= 2;
inline constexpr index_t most_terms_in_int = 1 << 15;

template <class Op>
concept ignores_repeats = Op::ignores_repeats;

template <class Op>
concept sums_in_int = Op::fits_in_int;

/// Enough for `most_terms_in_int` terms of type T.
template <class Op, class T>
using few_terms_t = std::conditional_t<sums_in_int<Op> && short_integer<T>, int, typename Op::accumulator>;

/// What an operation is told of its reduction.
struct term_count {
  index_t value;
};

template <class T>
struct summing : add {
  static constexpr bool takes_elements = accepts<add, T, T>;
  static_assert(takes_elements, "viewfuse: vf::sum needs elements that have `+`: convert them with vf::mapped");
  using accumulator = widened_t<T>;
  using result = std::conditional_t<std::integral<T>, accumulator, T>;
  static constexpr bool fits_in_int = short_integer<T>;
  result initial = converted<result>(accumulator{});

  [[nodiscard]] VF_INLINE result finish(const accumulator& total) const { return converted<result>(total); }
};

/// The sum of a filter. Its products are rounded to T, so floats may be added as floats too.
template <class T>
struct filtering : summing<T> {
  static constexpr bool is_filter = true;
};
template <class Op, class Term>
concept is_float_filter = Op::is_filter && std::same_as<Term, float>;

template <class T>
struct multiplying : multiply {
  static constexpr bool takes_elements = numeric<T>;
  static_assert(takes_elements, "viewfuse: vf::prod needs numbers: for other elements give vf::reduce a functor");
  using accumulator = widened_t<T>;
  using result = std::conditional_t<std::integral<T>, accumulator, T>;
  result initial = converted<result>(1);

  [[nodiscard]] VF_INLINE result finish(const accumulator& total) const { return converted<result>(total); }
};

template <class T>
using mean_t = std::conditional_t<whole_number<T>, double, T>;

template <class T, class Result>
struct averaging_as : add {
  static constexpr bool takes_elements = numeric<T>;
  static_assert(takes_elements, "viewfuse: vf::mean and vf::var need numbers: convert the elements with vf::mapped");
  using accumulator = widened_t<std::conditional_t<short_integer<T>, T, mean_t<T>>>;
  using result = Result;
  static constexpr bool fits_in_int = short_integer<T>;
  double count;
  double share = 1 / count;  ///< of each term
  result initial = finish(accumulator{});

  explicit averaging_as(term_count terms) : count(static_cast<double>(terms.value)) {}
  [[nodiscard]] VF_INLINE result finish(const accumulator& total) const {
    // Doubles divide slowly, and the product's error is far below the last digit of a shorter result.
    if constexpr (sizeof(real_part_t<result>) < sizeof(double)) {
      return converted<result>(multiply{}(total, share));
    } else {
      return converted<result>(divide{}(total, count));
    }
  }
};
template <class T>
using averaging = averaging_as<T, mean_t<T>>;

template <class T, bool Greatest>
struct finding_extreme : math::extreme_of<Greatest> {
  static constexpr bool takes_elements = accepts<math::extreme_of<Greatest>, T, T>;
  static_assert(takes_elements,
                "viewfuse: vf::min and vf::max need elements with an order: of complex ones take vf::abs or vf::real");
  using accumulator = T;
  using result = T;
  static constexpr bool finishes_as_is = true;
  static constexpr bool ignores_repeats = true;

  [[nodiscard]] VF_INLINE T finish(const T& extreme) const { return extreme; }
};
template <class T>
using finding_min = finding_extreme<T, false>;
template <class T>
using finding_max = finding_extreme<T, true>;

template <class T, bool All>
struct testing {
  static constexpr bool takes_elements = numeric<T>;
  static_assert(takes_elements,
                "viewfuse: vf::any_of and vf::all_of need truths or numbers: compare the elements first");
  using author = library;
  using accumulator = bool;
  using result = bool;
  static constexpr bool finishes_as_is = true;
  static constexpr bool ignores_repeats = true;
  bool initial = All;

  VF_INLINE bool operator()(bool a, bool b) const { return (All ? int{a} & int{b} : int{a} | int{b}) != 0; }
  [[nodiscard]] VF_INLINE bool finish(bool found) const { return found; }
};
template <class T>
using testing_any = testing<T, false>;
template <class T>
using testing_all = testing<T, true>;

/// A user's functor, to be called in `Space`.
template <class T, class F, class Space>
struct folding {
  using accumulator = T;
  using result = T;
  using space = typename functor_space<F>::type;
  T initial;
  F users_own;

  VF_INLINE T operator()(const T& a, const T& b) const { return call<Space>(users_own, a, b); }
  [[nodiscard]] VF_INLINE T finish(const T& total) const { return (*this)(initial, total); }

  template <class Where>
  [[nodiscard]] auto borrowed_for() const {
    return folding<T, decltype(borrow_callable<Where>(users_own)), Where>{initial, borrow_callable<Where>(users_own)};
  }
};

/// An operation with a `statistic` takes two passes. The first reduces by that. The second reduces
/// `term(element, statistic)`, or `term(element, statistic, position)` with the row-major position among those reduced.
template <class Op>
concept has_statistic = requires(const Op& op) { op.statistic; };

struct squared_distance {
  using author = library;

  template <class T, class Mean>
  VF_INLINE auto operator()(const T& value, const Mean& mean) const {
    const Mean distance = converted<Mean>(value) - mean;
    if constexpr (complex_number<Mean>) {
      return distance.real() * distance.real() + distance.imag() * distance.imag();
    } else {
      return distance * distance;
    }
  }
};

template <class T, class Mean = widened_t<mean_t<T>>>
struct finding_variance_by : averaging_as<real_part_t<Mean>, real_part_t<mean_t<T>>> {
  using term = squared_distance;
  averaging_as<T, Mean> statistic;

  explicit finding_variance_by(term_count terms) : finding_variance_by::averaging_as(terms), statistic(terms) {}
};
template <class T>
using finding_variance = finding_variance_by<T>;

/// If any element is a NaN then so is the extreme, and only those match it.
template <class T>
VF_INLINE bool is_extreme(const T& value, const T& extreme) {
  return (int{equal{}(value, extreme)} | int{!equal{}(value, value)}) != 0;
}

struct position_if_extreme {
  using author = library;

  template <class T>
  VF_INLINE index_t operator()(const T& value, const T& extreme, index_t position) const {
    return is_extreme(value, extreme) ? position : unbounded;
  }
};

template <class T, bool Greatest>
struct locating_extreme : finding_min<index_t> {
  static constexpr bool takes_elements = accepts<equal, T, T>;
  static_assert(takes_elements, "viewfuse: vf::argmin and vf::argmax need elements that have `<` and `==`");
  using term = position_if_extreme;
  finding_extreme<T, Greatest> statistic{};
};
template <class T>
using locating_min = locating_extreme<T, false>;
template <class T>
using locating_max = locating_extreme<T, true>;

}  // namespace viewfuse::detail
