// A growing list. It stands in for std::vector, of which a single collect would need twenty types, at a cost of seconds
// of nvcc's time.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <new>
#include <type_traits>
#include <utility>

namespace viewfuse::detail {

/// The part of a list that is the same for all items, and so is compiled once.
class list_size {
 public:
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

 protected:
  /// Moves the bytes of the items to where there is room for at least `count`.
  [[gnu::noinline]] void* grown(void* items, std::size_t count, std::size_t item_bytes, std::size_t alignment) {
    const std::size_t usual = size_ < least_capacity ? least_capacity : 2 * size_;
    const std::size_t room = count < usual ? usual : count;
    void* const larger = ::operator new(room * item_bytes, at_least_usual(alignment));
    if (items != nullptr) __builtin_memcpy(larger, items, size_ * item_bytes);
    release(items, alignment);
    capacity_ = room;
    return larger;
  }

  [[gnu::noinline]] static void release(void* items, std::size_t alignment) noexcept {
    if (items != nullptr) ::operator delete(items, at_least_usual(alignment));
  }

  std::size_t size_ = 0;
  std::size_t capacity_ = 0;

 private:
  static constexpr std::size_t least_capacity = 8;

  /// Bytes may hold any ordinary object, as those from a plain `new` may.
  static std::align_val_t at_least_usual(std::size_t alignment) {
    return std::align_val_t{alignment < alignof(std::max_align_t) ? alignof(std::max_align_t) : alignment};
  }
};

/// Its members mean what std::vector's do. Items move as plain bytes, so none may point into itself, as a std::string
/// does.
template <class T>
class list_of : public list_size {
 public:
  list_of() = default;
  explicit list_of(std::size_t count) : list_of() { grow_to(count); }
  list_of(std::initializer_list<T> items) : list_of(items.begin(), items.end()) {}
  [[gnu::noinline]] list_of(const T* first, const T* last) : list_of() {
    if (first == last) return;
    reserve(last - first);
    if constexpr (std::is_trivially_copyable_v<T>) {
      size_ = last - first;
      __builtin_memcpy(items_, first, size_ * sizeof(T));
    } else {
      for (; first != last; ++size_) new (items_ + size_) T(*first++);
    }
  }

  list_of(const list_of& other) : list_of(other.items_, other.items_ + other.size_) {}
  list_of(list_of&& other) noexcept : list_size(other), items_(other.items_) {
    other.items_ = nullptr;
    other.size_ = other.capacity_ = 0;
  }
  [[gnu::noinline]] list_of& operator=(list_of other) noexcept {
    std::swap<list_size>(*this, other);
    T* const old = items_;
    items_ = other.items_;
    other.items_ = old;
    return *this;
  }
  ~list_of() {
    if constexpr (!std::is_trivially_destructible_v<T>) clear();
    release(static_cast<void*>(items_), alignof(T));
  }

  [[nodiscard]] T* data() { return items_; }
  [[nodiscard]] const T* data() const { return items_; }
  [[nodiscard]] T* begin() { return items_; }
  [[nodiscard]] const T* begin() const { return items_; }
  [[nodiscard]] T* end() { return items_ + size_; }
  [[nodiscard]] const T* end() const { return items_ + size_; }
  T& operator[](std::size_t k) { return items_[k]; }
  const T& operator[](std::size_t k) const { return items_[k]; }
  [[nodiscard]] const T& front() const { return items_[0]; }
  [[nodiscard]] T& back() { return items_[size_ - 1]; }
  [[nodiscard]] const T& back() const { return items_[size_ - 1]; }

  bool operator==(const list_of& other) const {
    bool same = size_ == other.size_;
    for (std::size_t k = 0; same && k < size_; ++k) same = items_[k] == other.items_[k];
    return same;
  }

  void reserve(std::size_t count) {
    if (count > capacity_) items_ = static_cast<T*>(grown(static_cast<void*>(items_), count, sizeof(T), alignof(T)));
  }

  void push_back(T item) {
    reserve(size_ + 1);
    new (static_cast<void*>(items_ + size_++)) T(std::move(item));
  }

  /// No argument may lie in this list.
  template <class... Arguments>
  T& emplace_back(const Arguments&... arguments) {
    reserve(size_ + 1);
    new (items_ + size_) T(arguments...);
    return items_[size_++];
  }

  void pop_back() { items_[--size_].~T(); }

  [[gnu::noinline]] void clear() {
    if constexpr (std::is_trivially_destructible_v<T>) size_ = 0;
    while (size_ > 0) pop_back();
  }

  /// Adds value-initialised items. Needs `count >= size()`.
  [[gnu::noinline]] void grow_to(std::size_t count) {
    reserve(count);
    T* const items = items_;  // a store to a char could change the member
    for (std::size_t k = size_; k < count; ++k) new (items + k) T();
    size_ = count;
  }

  template <class Test>
  void erase_if(const Test& test) {
    std::size_t kept = 0;
    for (std::size_t k = 0; k < size_; ++k) {
      if (!test(items_[k])) items_[kept++] = std::move(items_[k]);
    }
    while (size_ > kept) pop_back();
  }

 private:
  T* items_ = nullptr;
};

}  // namespace viewfuse::detail
