// Strided memory with shared ownership.
#pragma once

#include <viewfuse/detail/memory/array.hpp>

namespace viewfuse {

/// Laid out like a ref, but kept alive and ordered across streams like an array. `const T` makes it read-only.
template <class T, std::size_t R, class Space>
class shared_ref : public detail::view_interface<shared_ref<T, R, Space>, R, Space> {
 public:
  using value_type = typename ref<T, R, Space>::value_type;

  shared_ref(const ref<T, R, Space>& elements, detail::storage owner) : elements_(elements), owner_(std::move(owner)) {}
  // There is no move, which would leave it pointing at memory that it does not own.
  shared_ref(const shared_ref&) = default;
  shared_ref& operator=(const shared_ref&) & = default;
  using detail::assigned_only_as_handle<shared_ref>::operator=;
  ~shared_ref() = default;

  [[nodiscard]] VF_INLINE const index<R>& shape() const { return elements_.shape(); }
  [[nodiscard]] VF_INLINE const index<R>& byte_strides() const { return elements_.byte_strides(); }
  [[nodiscard]] static const char* name() { return "shared_ref"; }

  /// The element at index 0. Device memory whose pointer has been taken is kept until the whole GPU has been idle.
  [[nodiscard]] T* data() const {
    if (std::same_as<Space, device> && block() != nullptr) block()->handed_out = true;
    return elements_.data();
  }

  template <class Where>
  [[nodiscard]] VF_INLINE T& element(const index<R>& i) const {
    return elements_.template element<Where>(i);
  }

  [[nodiscard]] VF_INLINE auto elements_along(const detail::row_indices<R>& i) const {
    return elements_.elements_along(i);
  }

  // For the library, which orders its own uses.
  [[nodiscard]] const detail::storage& owner() const { return owner_; }
  [[nodiscard]] detail::block* block() const { return owner_.get(); }
  [[nodiscard]] ref<T, R, Space> borrow() const { return elements_; }

 private:
  ref<T, R, Space> elements_;
  detail::storage owner_;
};

namespace detail {

/// Consecutive elements of an array, in row-major order.
template <class T, std::size_t R, class Space>
shared_ref<T, 1, Space> flat_part(const array<T, R, Space>& whole, index_t first, index_t count) {
  return {{unchecked, whole.borrow().data() + first, {count}, {sizeof(T)}}, whole.owner()};
}

}  // namespace detail
}  // namespace viewfuse
