// Paints the fills of a task that only moves elements over a dense copy of a box.
#pragma once

#include <viewfuse/detail/cpu/kernels/loop_tree.hpp>
#include <viewfuse/detail/cpu/plan/route.hpp>

namespace viewfuse::detail::cpu {

using any_element = index<max_planned_element, char>;

inline constexpr index_t max_masked_period = 8;  ///< bytes; longer ones are painted as fast one by one

/// Does the start of `paint`'s range through a mask, many short periods to a vector, and returns where it stopped.
template <class = on_demand>
index_t paint_through_mask(const byte_range& range, index_t length, index_t period, const any_element& value,
                           index_t size) {
  using bytes = simd<std::uint8_t, 16>;
  index<max_masked_period * bytes::lanes, char> kept;
  index<max_masked_period * bytes::lanes, char> painted;
  const index_t pattern = period * bytes::lanes;
  for (index_t k = 0; k < pattern; ++k) {
    kept[k] = k % period < length ? char{0} : char(~0);
    painted[k] = k % period < length ? value[k % size] : char{0};
  }
  index_t start = range.begin;
  for (const index_t last = range.end - pattern; start <= last; start += pattern) {
    for (index_t k = 0; k < pattern; k += bytes::lanes) {
      bytes::vector old, mask, added;
      bytes::load(old, start + k);
      bytes::load(mask, address_of(&kept[k]));
      bytes::load(added, address_of(&painted[k]));
      bytes::store(start + k, (old & mask) | added);
    }
  }
  return start;
}

/// Repeats a value over the first `length` bytes of every `period` in a range.
template <class = on_demand>
void paint(byte_range range, index_t length, index_t period, any_element value, index_t size) {
  if (period <= max_masked_period && range.end - range.begin >= 512 * period)
    range.begin = paint_through_mask(range, length, period, value, size);
  constexpr index_t widest_brush = 32;
  const bool widens = is_word_size(size);
  for (; widens && 2 * size <= lesser(length, widest_brush); size *= 2)
    __builtin_memcpy(&value[size], value.data(), size);
  with_size<widest_brush>(size, [=, end = range.end](auto brush) {
    any_element local;  // which no store can alias
    __builtin_memcpy(local.data(), value.data(), brush);
    const index_t last = length - static_cast<index_t>(brush);
    for (index_t start = range.begin; start < end; start += period) {
      char* const out = &memory_at<char>(start);
      for (index_t k = 0; k < last; k += brush) __builtin_memcpy(out + k, local.data(), brush);
      __builtin_memcpy(out + last, local.data(), brush);
    }
  });
}

/// Each fill covers whole slabs of a box. The innermost is painted first, as the outermost wins.
template <class = on_demand>
void paint_fills(const loop_tree<>& program, const route& input, const box& b, index_t copy) {
  const index_t size = input.element_size();
  const index_t end = copy + size * b.size(input.destination_order());
  for (fill_mask left = input.guards; left != 0;) {
    const fill_mask fill = fill_mask{1} << (31 - __builtin_clz(left));
    left ^= fill;
    any_element value;
    __builtin_memcpy(value.data(), program.value_of_fill(fill), size);
    index_t stride = size;
    for (int k = 0; k < input.rank; stride *= b.extent[k++]) {
      const fill_mask everywhere = k + 1 == input.rank ? input.always_filled : 0;
      input.for_each_leg(b, k, [&](const leg& s) {
        if (((s.filled | everywhere) & fill) == 0) return;
        paint({copy + (s.begin - b.first[k]) * stride, end}, s.count() * stride, stride * b.extent[k], value, size);
      });
    }
  }
}

}  // namespace viewfuse::detail::cpu
