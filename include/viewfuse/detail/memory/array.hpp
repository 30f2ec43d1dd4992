// Owned memory.
#pragma once

#include <viewfuse/detail/memory/ref.hpp>

namespace viewfuse {

/// Skips zeroing, for an array that is about to be overwritten.
inline constexpr struct uninitialized_t {
} uninitialized;

/// A dense row-major array. Copies share their storage; `collect` makes a deep copy.
template <class T, std::size_t R, class Space>
class array : public detail::view_interface<array<T, R, Space>, R, Space> {
 public:
  using value_type = typename detail::checked_element<T>::type;

  /// Empty; at rank 0, where nothing is, one zeroed element.
  array() {
    if constexpr (R == 0) *this = array(index<0>{});
  }

  template <integer_list Shape>
  [[gnu::noinline]] array(const Shape& shape, uninitialized_t /*tag*/, stream on = {})
      : shape_(detail::to_index<R>(shape)) {
    const index_t count = detail::checked_size(name(), shape_, sizeof(T));
    storage_ = detail::memory<Space>::allocate(count * sizeof(T), alignof(T), on);
    data_ = static_cast<T*>(storage_.get()->data);
  }
  template <integer_list Shape>
  explicit array(const Shape& shape, stream on = {}) : array(shape, uninitialized, on) {
    detail::memory<Space>::zero(*storage_.get(), on);
  }
  template <std::size_t N>
  array(const braces<N>& shape, uninitialized_t tag, stream on = {}) : array(detail::to_index(shape), tag, on) {}
  template <std::size_t N>
  explicit array(const braces<N>& shape, stream on = {}) : array(detail::to_index(shape), on) {}

  array(const array&) = default;
  array& operator=(const array&) & = default;
  using detail::assigned_only_as_handle<array>::operator=;
  // A moved-from array is empty, and never points at memory that it does not own. At rank 0, which cannot be empty, a
  // move is a copy.
  array(array&& other) noexcept
    requires(R > 0)
      : data_(std::exchange(other.data_, nullptr)),
        shape_(std::exchange(other.shape_, {})),
        storage_(std::move(other.storage_)) {}
  array& operator=(array&& other) & noexcept
    requires(R > 0)
  {
    data_ = std::exchange(other.data_, nullptr);
    shape_ = std::exchange(other.shape_, {});
    storage_ = std::exchange(other.storage_, {});
    return *this;
  }
  ~array() = default;

  [[nodiscard]] VF_INLINE const index<R>& shape() const { return shape_; }
  [[nodiscard]] static const char* name() { return std::same_as<Space, device> ? "device_array" : "host_array"; }

  /// Device memory whose pointer has been taken is not reused until the whole GPU has been waited for.
  [[nodiscard]] T* data() const {
    if (std::same_as<Space, device> && block() != nullptr) block()->handed_out = true;
    return data_;
  }

  template <class Where>
  [[nodiscard]] VF_INLINE T& element(const index<R>& i) const {
    index_t offset = 0;
    VF_UNROLL
    for (index_t k = 0; k < index_t{R}; ++k) offset = offset * shape_[k] + i[k];
    return data_[offset];
  }

  [[nodiscard]] VF_INLINE detail::row_in_memory<T> elements_along(const detail::row_indices<R>& i) const {
    return {data_, detail::dense_strides(shape_, sizeof(T)), i};
  }

  // For the library, which orders its own uses.
  array(detail::unchecked_t /*tag*/, const index<R>& shape, detail::storage memory)
      : data_(static_cast<T*>(memory.get()->data)), shape_(shape), storage_(std::move(memory)) {}
  [[nodiscard]] const detail::storage& owner() const { return storage_; }
  [[nodiscard]] detail::block* block() const { return storage_.get(); }
  [[nodiscard]] ref<T, R, Space> borrow() const {
    return {detail::unchecked, data_, shape_, detail::dense_strides(shape_, sizeof(T))};
  }

 private:
  T* data_ = nullptr;
  index<R> shape_{};
  detail::storage storage_;
};

template <class T, std::size_t R>
using host_array = array<T, R, host>;
template <class T, std::size_t R>
using device_array = array<T, R, device>;

namespace detail {

template <class V>
inline constexpr bool is_array = false;
template <class T, std::size_t R, class Space>
inline constexpr bool is_array<array<T, R, Space>> = true;

/// A leaf that keeps its memory alive: an array or a `shared_ref`.
template <class V>
concept owning = builtin_view<V> && requires(const V& v) { v.owner(); };

template <class V>
auto as_ref(const V& v) {
  if constexpr (owning<V>) {
    return v.borrow();
  } else {
    return v;
  }
}

template <class V>
concept in_memory = owning<V> || is_ref<V>;

}  // namespace detail
}  // namespace viewfuse
