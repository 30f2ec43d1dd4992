// Shared ownership. It stands in for std::shared_ptr, whose counting is inlined wherever one is copied or dropped, and
// so at every step of every chain of views.
#pragma once

#include <cstddef>

namespace viewfuse::detail {

/// The base of an object that counts its owners.
class counted {
 public:
  counted() = default;
  counted(const counted&) = delete;
  counted& operator=(const counted&) = delete;
  virtual ~counted() = default;

 private:
  friend class ownership;

  /// Called once the last owner has gone.
  virtual void drop() noexcept { delete this; }

  long owners_ = 0;  ///< atomic
};

/// A share in a counted object, or in none.
class ownership {
 public:
  ownership() = default;
  [[gnu::noinline]] explicit ownership(counted* object) noexcept : owned_(object) {
    if (owned_ != nullptr) __atomic_add_fetch(&owned_->owners_, 1, __ATOMIC_RELAXED);
  }
  ownership(const ownership& other) noexcept : ownership(other.owned_) {}
  ownership(ownership&& other) noexcept : owned_(other.owned_) { other.owned_ = nullptr; }
  ownership& operator=(ownership other) noexcept {
    counted* const old = owned_;
    owned_ = other.owned_;
    other.owned_ = old;
    return *this;
  }
  [[gnu::noinline]] ~ownership() {
    if (owned_ != nullptr && __atomic_sub_fetch(&owned_->owners_, 1, __ATOMIC_ACQ_REL) == 0) owned_->drop();
  }

 protected:
  counted* owned_ = nullptr;
};

/// Points to a T, which is derived from `counted`.
template <class T>
class shared : public ownership {
 public:
  shared() = default;
  shared(std::nullptr_t) {}  // NOLINT(google-explicit-constructor)
  /// `object` was made by `new`, and may have other owners.
  explicit shared(T* object) : ownership(object) {}

  [[nodiscard]] T* get() const { return static_cast<T*>(owned_); }
  T& operator*() const { return *get(); }
  T* operator->() const { return get(); }
  explicit operator bool() const { return owned_ != nullptr; }
};

}  // namespace viewfuse::detail
