// The functors that stand for reductions, and for some operations on them, in a kernel that works a row at a time.
#pragma once

#include <viewfuse/detail/reduce/node.hpp>

namespace viewfuse::detail {

/// Stands where a reduction stood, as a function of its terms. A kernel works `value` out for a row before it evaluates
/// anything above, and the compiler then drops the unused argument.
template <class Op>
struct statistic {
  using author = library;
  using result = typename Op::result;
  static constexpr bool holds_statistic = true;
  Op op;
  reduction_identity identity;
  bytes_of<result> value{};
  bool is_known = false;

  VF_INLINE result operator()(const auto& /*term*/) const { return pun<result>(value); }
};

template <class Op>
inline constexpr bool holds_lambda<statistic<Op>> = false;  // the operation is borrowed already

/// `divide`, for floats by something that is constant in a row. All but six instructions depend on the divisor alone,
/// and so leave the loop. Exact quotients stay exact. Others are within one unit in the last place, and nearly always
/// the nearest.
struct divide_by_constant {
  using author = library;

  VF_INLINE float operator()(float dividend, float divisor) const {
    constexpr float huge = 0x1p64F;
    const float size = std::fabs(divisor);
    const float scale = std::copysign(size >= huge ? 1 / huge : size < 1 / huge ? huge : 1, divisor);
    const float moderate = divisor * scale;  // so that its inverse is a normal number

#ifdef __CUDA_ARCH__
    const float inverse = __fdividef(1, moderate);
#else
    const float inverse = 1 / moderate;
#endif

    const float estimate = dividend * inverse;
    const float corrected = std::fma(-std::fma(moderate, estimate, -dividend), inverse, estimate);
    return (corrected == corrected ? corrected : estimate) * scale;  // an infinity has no remainder
  }
};

template <class T, class Position>
struct placed_term {
  T value;
  Position position;
};

template <class Position>
struct make_placed_term {
  using author = library;
  template <class T>
  VF_INLINE placed_term<T, Position> operator()(const T& value, index_t position) const {
    return {value, static_cast<Position>(position)};
  }
};

template <class Op>
concept locates_extreme = std::same_as<typename Op::term, position_if_extreme>;

/// `argmin` or `argmax` in one pass, for rows whose positions fit in a `Position`.
template <class Op, class T, class Position>
struct locating_at_once {
  using accumulator = placed_term<T, Position>;
  using result = typename Op::result;
  Op op;

  VF_INLINE accumulator operator()(const accumulator& a, const accumulator& b) const {
    const T extreme = op.statistic(a.value, b.value);
    const int may_take_b = int{!is_extreme(a.value, extreme)} | int{b.position < a.position};
    return {extreme, (may_take_b & int{is_extreme(b.value, extreme)}) != 0 ? b.position : a.position};
  }
  [[nodiscard]] VF_INLINE result finish(const accumulator& found) const { return op.finish(found.position); }
};

/// Passes on a value beside the number of its row, which is there only for the planner to see.
struct with_row_number {
  using author = library;
  template <class T>
  VF_INLINE T operator()(const T& value, index_t /*row*/) const {
    return value;
  }
};

}  // namespace viewfuse::detail
