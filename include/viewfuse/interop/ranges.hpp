// Host views as standard ranges.
#pragma once

#include <viewfuse/detail/core/config.hpp>

VF_BEGIN_PUBLIC_HEADER

#include <compare>
#include <memory>
#include <ranges>
#include <viewfuse/detail/lower/flat_access.hpp>
#include <viewfuse/detail/memory/use_list.hpp>

namespace viewfuse {

/// The elements of a host view in row-major order. It keeps the view alive, and its iterators last while a copy does.
template <view V>
class element_range : public std::ranges::view_interface<element_range<V>> {
  static_assert(!std::same_as<space_t<V>, device>,
                "viewfuse: device data is no standard range: use vf::thrust_begin, or fetch it with vf::to_host");
  using access = detail::flat_access<V>;

 public:
  class iterator {
   public:
    using iterator_category = std::random_access_iterator_tag;
    using value_type = element_t<V>;
    using difference_type = index_t;
    using reference = typename access::reference;

    iterator() = default;
    iterator(const access* elements, index_t position) : elements_(elements), position_(position) {}

    reference operator*() const { return (*elements_)(position_); }
    reference operator[](index_t n) const { return *(*this + n); }
    auto* operator->() const
      requires std::is_reference_v<reference>
    {
      return std::addressof(**this);
    }

    iterator& operator+=(index_t n) { return *this = *this + n; }
    iterator& operator-=(index_t n) { return *this += -n; }
    iterator& operator++() { return *this += 1; }
    iterator& operator--() { return *this -= 1; }
    iterator operator++(int) { return std::exchange(*this, *this + 1); }
    iterator operator--(int) { return std::exchange(*this, *this - 1); }

    friend iterator operator+(iterator i, index_t n) { return {i.elements_, i.position_ + n}; }
    friend iterator operator+(index_t n, iterator i) { return i + n; }
    friend iterator operator-(iterator i, index_t n) { return i + -n; }
    friend index_t operator-(iterator a, iterator b) { return a.position_ - b.position_; }
    friend bool operator==(iterator a, iterator b) { return a.position_ == b.position_; }
    friend std::strong_ordering operator<=>(iterator a, iterator b) { return a.position_ <=> b.position_; }

   private:
    const access* elements_ = nullptr;
    index_t position_ = 0;
  };

  explicit element_range(const V& v)
      : elements_(std::make_shared<const access>(v)), size_(detail::size_of(detail::shape_of(v))) {}

  [[nodiscard]] iterator begin() const { return {elements_.get(), 0}; }
  [[nodiscard]] iterator end() const { return {elements_.get(), size_}; }

 private:
  std::shared_ptr<const access> elements_;  // a standard view is assignable, which one that holds a lambda is not
  index_t size_;
};

/// `v` as a random-access range, which is mutable if `v` is writable and has no fill.
template <view V>
element_range<V> as_range(const V& v) {
  detail::await_on_host(detail::access::write, v);
  return element_range<V>(v);
}

}  // namespace viewfuse

VF_END_PUBLIC_HEADER
