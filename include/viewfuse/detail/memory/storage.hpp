// Shared ownership of a block of memory.
#pragma once

#include <atomic>
#include <cstring>
#include <viewfuse/detail/core/concepts.hpp>
#include <viewfuse/detail/core/shared.hpp>
#include <viewfuse/detail/memory/byte_range.hpp>
#include <viewfuse/detail/memory/mutex.hpp>
#include <viewfuse/detail/memory/stream.hpp>

namespace viewfuse::detail {

class mark;

/// What a call does with some memory. To overwrite is to write every byte.
enum class access : std::uint8_t { read, write, overwrite };

struct block : counted {
  void* data = nullptr;
  std::size_t bytes = 0;

  // The rest orders the uses of memory that a GPU can reach.
  int gpu = -1;                          ///< that of device memory
  std::atomic<bool> handed_out = false;  ///< work that the library cannot see may be using it
  detail::mutex mutex;
  shared<mark> last_write;
  list_of<shared<mark>> reads;  ///< since that write; the last on each stream
  /// Set for page-locked host memory. It is a pointer so that a program with no such memory need not link CUDA.
  void (*await_on_host)(block&, access) = nullptr;

  [[nodiscard]] byte_range span() const { return bytes_at(data, bytes); }
  [[nodiscard]] bool is_ordered() const { return gpu >= 0 || await_on_host != nullptr; }
};

/// A counted reference to a block. Kernels receive its bytes and never touch them.
class storage {
 public:
  storage() = default;
  explicit storage(shared<block> owned) : block_(std::move(owned)) {}
  [[gnu::noinline]] storage(const storage& other) : block_(other.block_) {
    if (copies() != nullptr && block_) copies()->push_back(block_);
  }
  storage(storage&& other) noexcept : block_(std::move(other.block_)) {}
  storage& operator=(storage other) noexcept {
    block_ = std::move(other.block_);
    return *this;
  }
  [[gnu::noinline]] ~storage() {
    *static_cast<volatile std::uintptr_t*>(&seal_) = 0;
  }  // a plain store would be optimised away

  [[nodiscard]] block* get() const { return block_.get(); }

  /// Whether a live storage starts at this place in some object. C++ cannot list an object's members, so each storage
  /// starts with a word that is right only at its own address, and only until it is destroyed.
  static bool starts_at(const void* place) {
    std::uintptr_t word = 0;
    std::memcpy(&word, place, sizeof word);
    return word == seal_for(place);
  }

  /// The blocks that a copy of an object shares with it, those in its containers included.
  template <std::copy_constructible T>
  static list_of<shared<block>> shared_by_copies_of(const T& object) {
    struct listing {
      list_of<shared<block>> found;
      decltype(found)* outer = std::exchange(copies(), &found);
      ~listing() { copies() = outer; }
    } list;
    static_cast<void>(T(object));
    return list.found;
  }

 private:
  static std::uintptr_t seal_for(const void* place) { return reinterpret_cast<std::uintptr_t>(place) ^ seal_pattern; }

  /// Where this thread lists the storage that it copies, if anywhere.
  VF_ONE_A_PROCESS static list_of<shared<block>>*& copies() {
    thread_local list_of<shared<block>>* list = nullptr;
    return list;
  }

  static constexpr std::uintptr_t seal_pattern = 0x9d1c'5eb7'a3f2'684b;  // arbitrary
  std::uintptr_t seal_ = seal_for(this);
  shared<block> block_;
};

/// Allocation and copies in a memory space.
template <class Space>
struct memory {
  static_assert(sizeof(Space) == 0, "viewfuse: device memory needs the CUDA Toolkit's headers on the include path");
};

/// Some memory that a call touches.
struct use {
  block* owner;  ///< null if the memory is borrowed
  byte_range span;
  access kind;
};

/// While this lives, work in a space follows the earlier uses of some memory, and precedes the later ones.
template <class Space>
class ordered_use : memory<Space> {};

}  // namespace viewfuse::detail
