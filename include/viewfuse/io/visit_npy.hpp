// Opens a .npy file whose type and rank are known only at run time.
#pragma once

#include <viewfuse/io/npy.hpp>

namespace viewfuse {

/// The element types that `visit_npy` tries. Each compiles the function once.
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

template <bool AsBits, class T, std::size_t R, class Visit>
bool visit_as(const shared<npy_source<>>& source, memory_limit limit, Visit& visit) {
  if constexpr (AsBits) {
    if (source->header().dtype.bytes != sizeof(T)) return false;
  } else {
    if (source->header().dtype != npy_dtype_of<T>) return false;
  }
  visit(view_of<T, R>(source, limit), source->header());
  return true;
}

template <bool AsBits, std::size_t R, class... Elements, class Visit>
void visit_one_of(const file_path& path, one_of_types<Elements...> /*elements*/, memory_limit limit, Visit& visit) {
  const auto refuse = [&](const auto&... reason) { fail("visit_npy: ", path.string(), ": the file has ", reason...); };
  npy_reader<> reader("visit_npy", path);
  const std::size_t rank = reader.header().shape.size();
  if (rank > R) refuse(rank, " axes, and this program takes at most ", R);
  const shared<npy_source<>> source(new npy_source<>(std::move(reader), R));
  if (!(visit_as<AsBits, Elements, R>(source, limit, visit) || ...))
    refuse("elements of ", source->header().dtype.name(), ", which this program does not take");
}

}  // namespace detail

/// Calls `visit(view, header)` for a file of at most R axes, whose type is one of `elements`. The view is as
/// `open_npy`'s, with leading axes of extent 1 to make up the rank.
template <std::size_t R, class Types, class Visit>
void visit_npy(const file_path& path, Types elements, Visit visit, memory_limit limit = {}) {
  detail::visit_one_of<std::same_as<Types, as_bits_t>, R>(path, elements, limit, visit);
}

}  // namespace viewfuse
