// Some consecutive items. It stands in for std::span, each type of which costs compilers tens of milliseconds: together
// a quarter of the time that these headers take to read.
#pragma once

#include <concepts>
#include <viewfuse/detail/core/index.hpp>

namespace viewfuse::detail {

template <class T>
class span_of {
 public:
  span_of() = default;
  span_of(T* first, index_t count) : first_(first), count_(count) {}
  template <std::same_as<T> End>  // so that 0 is a count
  span_of(T* first, End* end) : span_of(first, end - first) {}
  template <class Container>
    requires requires(Container& items, T* first) { first = items.data(); }
  span_of(Container&& items)  // NOLINT(google-explicit-constructor, bugprone-forwarding-reference-overload)
      : span_of(items.data(), static_cast<index_t>(items.size())) {}

  [[nodiscard]] T* data() const { return first_; }
  [[nodiscard]] index_t size() const { return count_; }
  [[nodiscard]] T* begin() const { return first_; }
  [[nodiscard]] T* end() const { return first_ + count_; }
  T& operator[](index_t k) const { return first_[k]; }

  [[nodiscard]] span_of first(index_t count) const { return {first_, count}; }
  [[nodiscard]] span_of after(index_t count) const { return {first_ + count, count_ - count}; }

 private:
  T* first_ = nullptr;
  index_t count_ = 0;
};

template <class T>
[[gnu::noinline]] bool same_items(span_of<const T> a, span_of<const T> b) {
  return a.size() == b.size() && (a.size() == 0 || __builtin_memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0);
}

}  // namespace viewfuse::detail
