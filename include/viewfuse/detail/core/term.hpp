// The symbolic coordinate. A rule that is run on terms records what it computes in a formula.
#pragma once

#include <concepts>
#include <viewfuse/detail/core/formula_builder.hpp>

// Rules are compiled for both sides, so terms must be too, but they are only ever used on the host.
#ifdef __CUDA_ARCH__
#define VF_RECORDED(call) (__builtin_unreachable(), term())
#else
#define VF_RECORDED(call) (call)
#endif

namespace viewfuse::detail {

class term {
 public:
  constexpr term() = default;
  VF_INLINE constexpr term(index_t constant)  // NOLINT(google-explicit-constructor)
      : sum_(bounded_sum::constant(constant)) {}
  term(formula_builder& home, const bounded_sum& sum) : home_(&home), sum_(sum) {}

  [[nodiscard]] VF_INLINE const bounded_sum& sum() const { return sum_; }

  VF_HOST_DEVICE friend term operator+([[maybe_unused]] const term& a, [[maybe_unused]] const term& b) {
    return VF_RECORDED(a.plus_multiple(1, b));
  }
  VF_HOST_DEVICE friend term operator-([[maybe_unused]] const term& a, [[maybe_unused]] const term& b) {
    return VF_RECORDED(a.plus_multiple(-1, b));
  }
  VF_HOST_DEVICE friend term operator-(const term& a) { return 0 - a; }
  VF_HOST_DEVICE friend term operator*([[maybe_unused]] const term& a, [[maybe_unused]] const term& b) {
    return VF_RECORDED(a.times(b));
  }
  /// Truncates, as integers do.
  VF_HOST_DEVICE friend term operator/([[maybe_unused]] const term& a, [[maybe_unused]] index_t divisor) {
    return VF_RECORDED(a.quotient(divisor));
  }
  VF_HOST_DEVICE friend term operator%([[maybe_unused]] const term& a, [[maybe_unused]] index_t divisor) {
    return VF_RECORDED(a.remainder(divisor));
  }

  VF_HOST_DEVICE term& operator+=(const term& b) { return *this = *this + b; }
  VF_HOST_DEVICE term& operator-=(const term& b) { return *this = *this - b; }
  VF_HOST_DEVICE term& operator*=(const term& b) { return *this = *this * b; }
  VF_HOST_DEVICE term& operator/=(index_t divisor) { return *this = *this / divisor; }
  VF_HOST_DEVICE term& operator%=(index_t divisor) { return *this = *this % divisor; }

  // A branch would hide a bend from the planner, and a fraction would be cut off silently.
  template <class T>
  VF_HOST_DEVICE friend constexpr int operator<=>(const term& /*a*/, const T& /*b*/) {
    static_assert(sizeof(T) == 0,
                  "viewfuse: a rule on `auto` coordinates cannot branch: use vf::if_less, or take vf::index<R>");
    return 0;
  }
  template <class T>
  VF_HOST_DEVICE friend constexpr bool operator==(const term& a, const T& b) {
    return (a <=> b) == 0;
  }
  template <std::floating_point F>
  term(F) = delete;
  template <std::floating_point F>
  friend term operator/(const term&, F) = delete;
  template <std::floating_point F>
  term& operator/=(F) = delete;

  // A constant belongs to no formula, so each of these first does without one.

  /// `a < b ? x : y`.
  [[gnu::noinline]] static term choice(const term& a, const term& b, const term& x, const term& y) {
    formula_builder* const home = a.home_with(b);
    if (home == nullptr) return a.constant() < b.constant() ? x : y;
    return {*home, home->choice(a.sum_, b.sum_, x.sum_, y.sum_)};
  }

  [[nodiscard, gnu::noinline]] term clamped_to(const interval& limits) const {
    if (home_ == nullptr) return held_within(sum_.range, limits).low;
    return {*home_, home_->clamp(sum_, limits)};
  }

  /// This term, which it is an error of `call` to find outside an axis.
  [[nodiscard, gnu::noinline]] term checked(const char* call, index_t extent) const {
    if (home_ != nullptr) return {*home_, home_->check(call, sum_, extent)};
    if (!is_inside(constant(), extent)) fail_out_of_range(call, constant(), extent);
    return *this;
  }

  [[noreturn]] static void fail_out_of_range(const char* call, index_t value, index_t extent) {
    fail(call, ": index ", value, " is out of range for an axis of ", extent);
  }

 private:
  [[nodiscard]] index_t constant() const { return sum_.value.constant; }
  [[nodiscard]] formula_builder* home_with(const term& other) const { return home_ != nullptr ? home_ : other.home_; }

  [[nodiscard, gnu::noinline]] term plus_multiple(index_t factor, const term& b) const {
    formula_builder* const home = home_with(b);
    if (home == nullptr) return constant() + factor * b.constant();
    return {*home, home->add_multiple(sum_, factor, b.sum_)};
  }
  [[nodiscard, gnu::noinline]] term times(const term& b) const {
    formula_builder* const home = home_with(b);
    if (home == nullptr) return constant() * b.constant();
    return {*home, home->product(sum_, b.sum_)};
  }
  [[nodiscard, gnu::noinline]] term quotient(index_t divisor) const {
    if (home_ == nullptr) return constant() / divisor;
    return {*home_, home_->truncated_quotient(sum_, divisor)};
  }
  [[nodiscard, gnu::noinline]] term remainder(index_t divisor) const {
    if (home_ == nullptr) return constant() % divisor;
    return {*home_, home_->remainder(sum_, divisor)};
  }

  formula_builder* home_ = nullptr;
  bounded_sum sum_;
};

}  // namespace viewfuse::detail
