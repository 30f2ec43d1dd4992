// The base of the functors behind operators and functions.
#pragma once

#include <viewfuse/detail/numbers/scalars.hpp>

// NOLINTBEGIN(bugprone-crtp-constructor-accessibility): no base casts itself to its `Op`
namespace viewfuse::detail {

/// What an operation returns for elements that it does not take.
struct refused {};

/// What elements lack, if an operation refuses them.
enum class refusal : std::uint8_t { no_operator, no_integers, no_order, no_reals, no_complex, no_common_type };

template <class Op, class... Elements>
concept accepts = !std::same_as<std::invoke_result_t<const Op&, const Elements&...>, refused>;

/// `Op` has
///   on_numbers(x...)  the library's rule: the true value or NumPy's, or else `refused`;
///   plain(x...)       the bare operator or function, which is all that users' own types get;
///   advice            what to say of elements that it refuses.
template <class Op>
struct operation {
  using author = library;

  template <class... Ts>
  VF_INLINE auto operator()([[maybe_unused]] const Ts&... values) const {
    if constexpr ((numeric<Ts> && ...)) {
      return Op::on_numbers(values...);
    } else if constexpr (requires { Op::plain(values...); }) {
      return Op::plain(values...);
    } else {
      return refused{};
    }
  }
};

/// Gives an operation its name for `explain`, and its advice.
#define VF_DESCRIBE_OPERATION(label, given_advice)          \
  [[nodiscard]] static const char* name() { return label; } \
  static constexpr refusal advice = refusal::given_advice;

/// A number in the precision in which a `Result` is computed. A real one stays real, as `z * 2` needs no cross terms.
template <class Result, class T>
VF_INLINE auto operand_for(const T& value) {
  return converted<std::conditional_t<complex_number<T>, Result, working_t<real_part_t<Result>>>>(value);
}

}  // namespace viewfuse::detail
// NOLINTEND(bugprone-crtp-constructor-accessibility)
