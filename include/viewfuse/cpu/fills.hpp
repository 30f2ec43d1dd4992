// Paints the fills of a task that only moves elements over a dense copy of a box.
#pragma once

#include <viewfuse/cpu/evaluate.hpp>
#include <viewfuse/cpu/route.hpp>

namespace viewfuse::detail::cpu {

using any_element = index<max_planned_element, char>;

/// Repeats a value over the first `length` bytes of every `period` in a range.
template <class = on_demand>
void paint(const byte_range& range, index_t length, index_t period, any_element value, index_t size) {
  for (; is_word_size(2 * size) && 2 * size <= length; size *= 2) __builtin_memcpy(&value[size], value.data(), size);
  with_size(size, [=, end = range.end](auto brush) {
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
void paint_fills(const erased_task& task, const route& input, const box& b, index_t copy) {
  const index_t size = input.element_size();
  const index_t end = copy + size * b.size(input.destination_order());
  for (fill_mask left = input.memory.guards; left != 0;) {
    const fill_mask fill = fill_mask{1} << (31 - __builtin_clz(left));
    left ^= fill;
    any_element value;
    const index_t value_address = address_of(value.data());
    task.evaluate(&value_address, series{1, 1, fill});
    index_t stride = size;
    for (int k = 0; k < input.rank; stride *= b.extent[k++]) {
      const fill_mask everywhere = k + 1 == input.rank ? input.always_filled : 0;
      input.for_each_segment(b, k, [&](const segment& s) {
        if (((s.filled | everywhere) & fill) == 0) return;
        paint({copy + (s.begin - b.first[k]) * stride, end}, s.count() * stride, stride * b.extent[k], value, size);
      });
    }
  }
}

}  // namespace viewfuse::detail::cpu
