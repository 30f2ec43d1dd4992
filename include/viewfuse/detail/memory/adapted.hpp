// The bytes of an object, which stay valid while the original lives.
#pragma once

#include <cstring>
#include <viewfuse/detail/core/config.hpp>

namespace viewfuse {

/// An object that holds arrays, less its ownership. Its members are reached through `->` or `*`.
template <class T>
class adapted {
 public:
  explicit adapted(const T& object) { std::memcpy(bytes_, static_cast<const void*>(&object), sizeof(T)); }
  VF_INLINE const T& operator*() const { return *reinterpret_cast<const T*>(bytes_); }
  VF_INLINE const T* operator->() const { return &**this; }

 private:
  alignas(T) unsigned char bytes_[sizeof(T)];  // NOLINT(modernize-avoid-c-arrays)
};

}  // namespace viewfuse
