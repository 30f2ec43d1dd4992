// Turns the lists that users pass (braces, std::array, a shape) into checked indices.
#pragma once

#include <array>
#include <concepts>
#include <viewfuse/detail/core/index.hpp>

namespace viewfuse {

/// An integer of any type, so that one pair of braces may mix `int`, `size_t` and `int64_t`.
class integer {
 public:
  constexpr integer() = default;
  template <std::integral I>
  VF_INLINE constexpr integer(I value)  // NOLINT(google-explicit-constructor)
      : bits_(static_cast<index_t>(value)), beyond_(std::is_unsigned_v<I> && bits_ < 0) {}

  /// Unsigned values past the signed range saturate.
  [[nodiscard]] VF_INLINE constexpr index_t value() const { return beyond_ ? detail::unbounded : bits_; }
  /// The exact remainder, in [0, n).
  [[nodiscard]] VF_INLINE constexpr index_t modulo(index_t n) const {
    return beyond_ ? static_cast<index_t>(static_cast<std::uint64_t>(bits_) % n) : detail::floor_mod(bits_, n);
  }

 private:
  index_t bits_ = 0;
  bool beyond_ = false;
};

/// Names the one axis of a shift: `shifted(x, 3, vf::along{1})`.
struct along {
  integer axis;
};

template <std::size_t N>
using braces = integer[N];  // NOLINT(modernize-avoid-c-arrays): only an array deduces its length from braces

namespace detail {

template <class List>
inline constexpr index_t list_length = -1;
template <std::convertible_to<integer> I, std::size_t N>
inline constexpr index_t list_length<I[N]> = N;  // NOLINT(modernize-avoid-c-arrays)
template <std::convertible_to<integer> I, std::size_t N>
inline constexpr index_t list_length<std::array<I, N>> = N;
template <std::convertible_to<integer> I, std::size_t N>
inline constexpr index_t list_length<cuda::std::array<I, N>> = N;

}  // namespace detail

/// Integers whose number is known at compile time.
template <class List>
concept integer_list = (detail::list_length<std::remove_cvref_t<List>> >= 0);

namespace detail {

template <integer_list List>
inline constexpr std::size_t length_v = list_length<std::remove_cvref_t<List>>;

/// A list that must have one entry an axis.
template <std::size_t R, integer_list List>
index<R, integer> per_axis(const List& list) {
  static_assert(length_v<List> == R,
                "viewfuse: the list must have one entry for each axis (its length is not the rank)");
  index<R, integer> out{};
  for (const index_t k : axes<lesser(R, length_v<List>)>()) out[k] = list[k];
  return out;
}

template <std::size_t R, integer_list List>
index<R> to_index(const List& list) {
  const auto given = per_axis<R>(list);
  index<R> out{};
  for (const index_t k : axes<R>()) out[k] = given[k].value();
  return out;
}

template <integer_list List>
auto to_index(const List& list) {
  return to_index<length_v<List>>(list);
}

/// A position in [0, count); negative ones count from the end.
[[gnu::noinline]] inline index_t checked_position(const char* call, const char* what, integer given, index_t count) {
  const index_t position = given.value();
  if (position < -count || position >= count) {
    fail(call, ": ", what, " ", position, " is outside [", -count, ", ", count, ")");
  }
  return position < 0 ? position + count : position;
}

inline index_t checked_axis(const char* call, integer axis, std::size_t rank) {
  return checked_position(call, "axis", axis, static_cast<index_t>(rank));
}

/// For each of R axes, whether `list` names it.
template <std::size_t R, integer_list List>
index<R, bool> chosen_axes(const char* call, const List& list) {
  index<R, bool> chosen{};
  for (const index_t given : to_index(list)) {
    const index_t axis = checked_axis(call, given, R);
    if (chosen[axis]) fail(call, ": axis ", given, " is repeated in ", to_index(list));
    chosen[axis] = true;
  }
  return chosen;
}

/// `amount` on one axis and 0 on the others.
template <std::size_t R>
index<R, integer> on_axis(const char* call, integer amount, along chosen) {
  index<R, integer> amounts{};
  amounts[checked_axis(call, chosen.axis, R)] = amount;
  return amounts;
}

}  // namespace detail
}  // namespace viewfuse
