// A range of addresses.
#pragma once

#include <viewfuse/detail/core/index.hpp>

namespace viewfuse::detail {

/// The addresses [begin, end).
struct byte_range {
  index_t begin = 0;
  index_t end = 0;

  [[nodiscard]] index_t size() const { return end - begin; }
  [[nodiscard]] bool meets(const byte_range& other) const {
    return greater(begin, other.begin) < lesser(end, other.end);
  }
  [[nodiscard]] bool holds(const byte_range& other) const { return begin <= other.begin && other.end <= end; }
  friend bool operator==(const byte_range&, const byte_range&) = default;
};

inline byte_range hull(const byte_range& a, const byte_range& b) {
  return {lesser(a.begin, b.begin), greater(a.end, b.end)};
}

inline byte_range bytes_at(const void* first, std::size_t count) {
  const auto begin = reinterpret_cast<index_t>(first);
  return {begin, begin + static_cast<index_t>(count)};
}

/// From the lowest element of strided memory to the end of the highest. `first` is the element at index 0.
inline byte_range strided_span(byte_range first, std::size_t rank, const index_t* shape, const index_t* byte_strides) {
  byte_range span = first;
  for (std::size_t k = 0; k < rank; ++k) {
    if (shape[k] == 0) return {};
    (byte_strides[k] < 0 ? span.begin : span.end) += (shape[k] - 1) * byte_strides[k];
  }
  return span;
}

}  // namespace viewfuse::detail
