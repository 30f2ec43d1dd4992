// Borrowed memory.
#pragma once

#include <viewfuse/detail/core/access.hpp>
#include <viewfuse/detail/memory/spaces.hpp>

namespace viewfuse {

/// Says that strides count bytes, as the pitch of `cudaMallocPitch` does.
inline constexpr struct in_bytes_t {
} in_bytes;

namespace detail {

/// The first word of each ref, by which it is recognised among the bytes of a user's object.
struct ref_label {
  static constexpr std::uint32_t pattern = 0xc47e'9b35;  // arbitrary

  std::uint32_t recognised = pattern;
  std::uint16_t rank = 0;
  std::uint16_t element_bytes = 0;
};

struct found_ref {
  std::size_t bytes = 0;  ///< of the ref itself; 0 if there is none
  byte_range span;
};

/// The ref of any type that starts at a place, within so many bytes.
inline found_ref ref_at(const char* place, std::size_t bytes_left) {
  ref_label label;
  std::memcpy(&label, place, sizeof label);
  const std::size_t bytes = sizeof label + sizeof(void*) + 2 * label.rank * sizeof(index_t);
  if (label.recognised != ref_label::pattern || bytes > bytes_left) return {};
  const void* data = nullptr;
  std::memcpy(static_cast<void*>(&data), place + sizeof label, sizeof data);
  const auto* const shape = reinterpret_cast<const index_t*>(place + sizeof label + sizeof data);
  return {bytes, strided_span(bytes_at(data, label.element_bytes), label.rank, shape, shape + label.rank)};
}

}  // namespace detail

/// Strided memory that someone else owns. `const T` makes it read-only.
template <class T, std::size_t R, class Space>
class ref : public detail::view_interface<ref<T, R, Space>, R, Space> {
 public:
  using value_type = typename detail::checked_element<T>::type;

  ref() = default;
  VF_INLINE ref(detail::unchecked_t /*tag*/, T* data, const index<R>& shape, const index<R>& byte_strides)
      : data_(data), shape_(shape), byte_strides_(byte_strides) {}
  template <class Writable>
    requires std::same_as<const Writable, T> && (!std::is_const_v<Writable>)
  VF_INLINE ref(const ref<Writable, R, Space>& other)  // NOLINT(google-explicit-constructor)
      : ref(detail::unchecked, other.data(), other.shape(), other.byte_strides()) {}
  VF_COPYABLE_VIEW(ref);

  /// The element at index 0, which is not the lowest address if a stride is negative.
  [[nodiscard]] VF_INLINE T* data() const { return data_; }
  [[nodiscard]] VF_INLINE const index<R>& shape() const { return shape_; }
  [[nodiscard]] VF_INLINE const index<R>& byte_strides() const { return byte_strides_; }
  [[nodiscard]] static const char* name() { return std::same_as<Space, device> ? "device_ref" : "host_ref"; }

  template <class Where>
  [[nodiscard]] VF_INLINE T& element(const index<R>& i) const {
    using byte = std::conditional_t<std::is_const_v<T>, const char, char>;
    return *reinterpret_cast<T*>(reinterpret_cast<byte*>(data_) + byte_offset(i));
  }

  [[nodiscard]] VF_INLINE detail::row_in_memory<T> elements_along(const detail::row_indices<R>& i) const {
    return {data_, byte_strides_, i};
  }

  [[nodiscard]] VF_INLINE index_t byte_offset(const index<R>& i) const {
    index_t offset = 0;
    VF_UNROLL
    for (index_t k = 0; k < index_t{R}; ++k) offset += i[k] * byte_strides_[k];
    return offset;
  }

  /// From the lowest element to the end of the highest.
  [[nodiscard]] detail::byte_range span() const {
    return detail::strided_span(detail::bytes_at(data_, sizeof(T)), R, shape_.data(), byte_strides_.data());
  }

  /// Whether the elements lie in row-major order with no gaps.
  [[nodiscard]] bool is_dense() const {
    const auto dense = detail::dense_strides(shape_, sizeof(T));
    for (const index_t k : detail::axes<R>()) {
      if (shape_[k] > 1 && byte_strides_[k] != dense[k]) return this->size() == 0;
    }
    return true;
  }

 private:
  // `detail::ref_at` reads these in this order.
  detail::ref_label label_{.rank = R, .element_bytes = detail::lesser<std::size_t>(sizeof(T), UINT16_MAX)};
  T* data_ = nullptr;
  index<R> shape_{};
  index<R> byte_strides_{};
};

namespace detail {

template <class V>
inline constexpr bool is_ref = false;
template <class T, std::size_t R, class Space>
inline constexpr bool is_ref<ref<T, R, Space>> = true;

/// The overloads of `host_ref` and `device_ref`.
template <class Space>
class borrower {
 public:
  /// Errors name `call`.
  constexpr explicit borrower(const char* call = std::same_as<Space, device> ? "device_ref" : "host_ref")
      : call_(call) {}

  template <class T, integer_list Shape>
  auto operator()(T* data, const Shape& shape) const {
    checked_size(call_, to_index(shape), sizeof(T));
    return borrow(data, to_index(shape), dense_strides(to_index(shape), 1), sizeof(T));
  }
  template <class T, integer_list Shape, integer_list Strides, std::same_as<in_bytes_t>... Unit>
  auto operator()(T* data, const Shape& shape, const Strides& strides, Unit... /*unit*/) const {
    return borrow(data, to_index(shape), to_index<length_v<Shape>>(strides), sizeof...(Unit) > 0 ? 1 : sizeof(T));
  }

  template <class T, std::size_t R, class... Rest>
  auto operator()(T* data, const braces<R>& shape, const Rest&... rest) const {
    return (*this)(data, to_index(shape), rest...);
  }
  template <class T, integer_list Shape, std::size_t N, class... Unit>
  auto operator()(T* data, const Shape& shape, const braces<N>& strides, Unit... unit) const {
    return (*this)(data, shape, to_index(strides), unit...);
  }
  template <class T, std::size_t R, std::size_t N, class... Unit>
  auto operator()(T* data, const braces<R>& shape, const braces<N>& strides, Unit... unit) const {
    return (*this)(data, to_index(shape), to_index(strides), unit...);
  }

 private:
  template <class T, std::size_t R>
  ref<T, R, Space> borrow(T* data, const index<R>& shape, const index<R>& strides, index_t unit) const {
    if (checked_size(call_, shape, sizeof(T)) == 0) return {unchecked, data, shape, {}};
    if (data == nullptr) fail(call_, ": the pointer is null, but shape ", shape, " is not empty");
    if (reinterpret_cast<std::uintptr_t>(data) % alignof(T) != 0) {
      fail(call_, ": the pointer is not aligned to ", alignof(T), " bytes, as the element type needs");
    }
    index<R> bytes{};
    index_t span = sizeof(T);
    for (const index_t k : axes<R>()) {
      if (shape[k] == 1) continue;
      const index_t step = saturating_mul(magnitude(greater(strides[k], -unbounded)), unit);
      span = saturating_add(span, saturating_mul(step, shape[k] - 1));
      if (span > unbounded / 2)
        fail(call_, ": shape ", shape, " with strides ", strides, " overflows the address space");
      if (step % alignof(T) != 0) fail(call_, ": stride ", strides[k], " is not aligned to ", alignof(T), " bytes");
      bytes[k] = strides[k] * unit;
    }
    memory<Space>::check_borrowed(data);
    return {unchecked, data, shape, bytes};
  }

  const char* call_;
};

}  // namespace detail

/// `host_ref(p, {n...}[, {strides...}[, vf::in_bytes]])`. Strides count elements, and may have any sign.
inline constexpr detail::borrower<host> host_ref;
/// The same for memory that a GPU can address: device, managed or pinned.
inline constexpr detail::borrower<device> device_ref;

}  // namespace viewfuse
