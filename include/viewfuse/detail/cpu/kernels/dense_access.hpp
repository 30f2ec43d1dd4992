// Loads and stores of the elements of dense arrays, in the forms that compilers vectorise.
#pragma once

#include <new>
#include <viewfuse/detail/core/number_kinds.hpp>
#include <viewfuse/detail/cpu/raw_memory.hpp>

namespace viewfuse::detail::cpu {

/// What an element is loaded and stored as. Compilers vectorise numbers, but not structs of them.
template <class T>
auto carrier_for() {
  if constexpr (std::same_as<T, float> || std::same_as<T, double>) {
    return T{};
  } else if constexpr (is_word_size(sizeof(T))) {
    return word<sizeof(T)>{};
  } else {
    return bytes<sizeof(T), 1>{};
  }
}
template <class T>
using carrier = decltype(carrier_for<T>());

template <class T>
concept has_two_parts = complex_number<T> && numeric<T>;

template <class T>
VF_SIMD_INLINE T load_element(index_t array, index_t k) {
  if constexpr (has_two_parts<T>) {
    return T(load_element<real_part_t<T>>(array, 2 * k), load_element<real_part_t<T>>(array, 2 * k + 1));
  } else if constexpr (std::same_as<T, bool>) {
    return load_element<std::uint8_t>(array, k) != 0;
  } else {
    carrier<T> value;
    __builtin_memcpy(&value, &memory_at<char>(array) + k * sizeof(T), sizeof(T));
    return pun<T>(value);
  }
}

template <class T>
VF_SIMD_INLINE void store_element(index_t array, index_t k, const T& value) {
  [[maybe_unused]] char* const to = &memory_at<char>(array) + k * sizeof(T);
  if constexpr (has_two_parts<T>) {
    store_element<real_part_t<T>>(array, 2 * k, value.real());
    store_element<real_part_t<T>>(array, 2 * k + 1, value.imag());
  } else if constexpr (std::same_as<T, bool>) {
    store_element<std::uint8_t>(array, k, value ? 1 : 0);
  } else if constexpr (std::is_class_v<T> && !half_precision<T> && alignof(T) <= cache_line) {
    ::new (static_cast<void*>(to)) T(value);  // member by member: joining them into a word would go through memory
  } else {
    const auto carried = pun<carrier<T>>(value);
    __builtin_memcpy(to, &carried, sizeof(T));
  }
}

/// A loop does best with its own copy of what it runs, which no store can alias, unless a functor holds a table.
template <class T>
using loop_copy = std::conditional_t<std::is_trivially_copyable_v<T> && sizeof(T) <= 512, T, const T&>;

}  // namespace viewfuse::detail::cpu
