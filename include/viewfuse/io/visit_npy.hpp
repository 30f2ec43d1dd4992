// Opens a .npy file whose type and rank are known only at run time.
#pragma once

#include <viewfuse/io/npy.hpp>

namespace viewfuse {

/// The element types that `visit_npy` tries. Each compiles the function once for each rank.
template <class... Elements>
struct one_of_types {};

template <class... Elements>
inline constexpr one_of_types<Elements...> as_one_of;

inline constexpr one_of_types<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t, std::uint16_t,
                              std::uint32_t, std::uint64_t, float, double>
    as_numbers;

/// For code that only moves elements: any dtype as the unsigned integer of its size, and `complex128` as two of them.
inline constexpr struct as_bits_t
    : one_of_types<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, index<2, std::uint64_t>> {
} as_bits;

namespace detail {

template <bool AsBits, class T, std::size_t... Ranks, class Visit>
bool visit_as(const file_path& path, const npy_header& header, Visit& visit) {
  if constexpr (AsBits) {
    if (header.dtype.bytes != sizeof(T)) return false;
  } else {
    if (header.dtype != npy_dtype_of<T>) return false;
  }
  const auto visit_rank = [&]<std::size_t R>(number<R>) {
    if (header.shape.size() == R) visit(open_npy<T, R>(path, header.dtype), header.dtype);
  };
  (visit_rank(number<Ranks>{}), ...);
  return true;
}

template <bool AsBits, std::size_t... Ranks, class... Elements, class Visit>
void visit_one_of(const file_path& path, one_of_types<Elements...> /*elements*/, Visit& visit) {
  const npy_header header = npy_reader<>("visit_npy", path).header();
  const auto refuse = [&](const auto&... reason) { fail("visit_npy: ", path.string(), ": the file has ", reason...); };
  if (((header.shape.size() != Ranks) && ...))
    refuse("rank ", header.shape.size(), ", and this program takes ranks ", index<sizeof...(Ranks)>{Ranks...});
  if (!(visit_as<AsBits, Elements, Ranks...>(path, header, visit) || ...))
    refuse("elements of ", header.dtype.name(), ", which this program does not take");
}

}  // namespace detail

/// Calls `visit(open_npy<T, R>(path), dtype)` with the file's own T and R, which must be among those given, as in
/// `vf::visit_npy<2, 3>(path, vf::as_numbers, [](const auto& x, vf::npy_dtype) {...})`.
template <std::size_t... Ranks, class Types, class Visit>
void visit_npy(const file_path& path, Types elements, Visit visit) {
  static_assert(sizeof...(Ranks) > 0, "viewfuse: visit_npy needs the ranks that it may meet, as in visit_npy<2, 3>");
  detail::visit_one_of<std::same_as<Types, as_bits_t>, Ranks...>(path, elements, visit);
}

}  // namespace viewfuse
