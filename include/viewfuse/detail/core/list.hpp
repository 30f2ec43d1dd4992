// A growing list. It stands in for std::vector, each type of which takes nvcc a tenth of a second to instantiate and
// optimise: a single collect needs twenty.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

namespace viewfuse::detail {

/// The part of a list that is the same for all items, and so is compiled once.
class list_memory {
 public:
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

 protected:
  /// Moves the items' bytes to where there is room for at least `count`.
  [[gnu::noinline]] void grow(std::size_t count, std::size_t item_bytes, std::align_val_t alignment) {
    const std::size_t usual = size_ < least_capacity ? least_capacity : 2 * size_;
    const std::size_t room = count < usual ? usual : count;
    void* const larger = ::operator new(room * item_bytes, alignment);
    if (items_ != nullptr) {
      __builtin_memcpy(larger, items_, size_ * item_bytes);
      ::operator delete(items_, alignment);
    }
    items_ = larger;
    capacity_ = room;
  }

  void* items_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;

 private:
  static constexpr std::size_t least_capacity = 8;
};

/// Its members mean what std::vector's do. Items move as plain bytes, so none may point into itself, as a std::string
/// does.
template <class T>
class list_of : public list_memory {
 public:
  list_of() = default;
  explicit list_of(std::size_t count) : list_of() { resize(count); }
  list_of(std::initializer_list<T> items) : list_of(items.begin(), items.end()) {}
  [[gnu::noinline]] list_of(const T* first, const T* last) : list_of() {
    if (first == last) return;
    reserve(last - first);
    if constexpr (std::is_trivially_copyable_v<T>) {
      size_ = last - first;
      __builtin_memcpy(items_, first, size_ * sizeof(T));
    } else {
      for (; first != last; ++size_) new (end()) T(*first++);
    }
  }

  list_of(const list_of& other) : list_of(other.begin(), other.end()) {}
  list_of(list_of&& other) noexcept : list_memory(other) { static_cast<list_memory&>(other) = {}; }
  [[gnu::noinline]] list_of& operator=(list_of other) noexcept {
    std::swap<list_memory>(*this, other);
    return *this;
  }
  [[gnu::noinline]] ~list_of() {
    if (items_ == nullptr) return;
    clear();
    ::operator delete(items_, std::align_val_t{alignof(T)});
  }

  operator std::vector<T>() const { return {begin(), end()}; }  // NOLINT(google-explicit-constructor)

  [[nodiscard]] T* data() { return static_cast<T*>(items_); }
  [[nodiscard]] const T* data() const { return static_cast<const T*>(items_); }
  [[nodiscard]] T* begin() { return data(); }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] T* end() { return data() + size_; }
  [[nodiscard]] const T* end() const { return data() + size_; }
  T& operator[](std::size_t k) { return data()[k]; }
  const T& operator[](std::size_t k) const { return data()[k]; }
  [[nodiscard]] T& back() { return data()[size_ - 1]; }
  [[nodiscard]] const T& back() const { return data()[size_ - 1]; }

  void reserve(std::size_t count) {
    if (count > capacity_) grow(count, sizeof(T), std::align_val_t{alignof(T)});
  }

  void push_back(T item) {
    reserve(size_ + 1);
    new (end()) T(static_cast<T&&>(item));
    ++size_;
  }

  /// No argument may lie in this list.
  template <class... Arguments>
  T& emplace_back(const Arguments&... arguments) {
    reserve(size_ + 1);
    new (end()) T(arguments...);
    return data()[size_++];
  }

  void pop_back() { data()[--size_].~T(); }
  void clear() { keep_first(0); }

  [[gnu::noinline]] void resize(std::size_t count) {
    reserve(count);
    T* const items = data();
    for (std::size_t k = size_; k < count; ++k) new (items + k) T();
    keep_first(count);
  }

  template <class Test>
  void erase_if(const Test& test) {
    std::size_t kept = 0;
    for (T& item : *this) {
      if (!test(item)) data()[kept++] = static_cast<T&&>(item);
    }
    keep_first(kept);
  }

 private:
  void keep_first(std::size_t count) {
    if constexpr (!std::is_trivially_destructible_v<T>) {
      while (size_ > count) pop_back();
    }
    size_ = count;
  }
};

}  // namespace viewfuse::detail
