// The bytes of an object, which stay valid while the original lives.
#pragma once

#include <cstring>
#include <memory>
#include <type_traits>
#include <viewfuse/detail/core/config.hpp>

namespace viewfuse {

/// An object that holds arrays, less its ownership. Its members are reached through `->` or `*`.
template <class T>
class adapted {
 public:
  explicit adapted(const T& object) : original_(std::addressof(object)) {
    std::memcpy(bytes_, static_cast<const void*>(std::addressof(object)), sizeof(T));
  }

  /// A kernel sees the bytes. The host sees the original, as a `std::map` or a `std::string` works only where it was
  /// made.
  VF_INLINE const T& operator*() const {
#ifndef __CUDA_ARCH__
    if constexpr (!std::is_trivially_copyable_v<T>) return *original_;
#endif
    return *reinterpret_cast<const T*>(bytes_);
  }
  VF_INLINE const T* operator->() const { return &**this; }

 private:
  alignas(T) unsigned char bytes_[sizeof(T)];  // NOLINT(modernize-avoid-c-arrays)
  const T* original_;
};

}  // namespace viewfuse
