// Finds the memory that a user's functor, rule or wrapper can reach, by searching the object's own bytes.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <viewfuse/detail/core/bytes.hpp>
#include <viewfuse/detail/core/remap.hpp>
#include <viewfuse/detail/core/tree.hpp>
#include <viewfuse/detail/core/zip.hpp>
#include <viewfuse/detail/memory/array.hpp>

namespace viewfuse::detail {

class holdings {
 public:
  /// The arrays and refs that were found, as reads.
  [[nodiscard]] const list_of<use>& uses() const { return uses_; }

  /// Adds what any object holds, apart from the bytes in `skipped`.
  template <class T>
  void search_object(const T& object, const byte_range& skipped = {}) {
    if constexpr (may_hold_memory<T>) {
      // nvcc ends such a lambda with a pointer to a copy of itself.
      constexpr std::size_t own_bytes = sizeof(T) - (is_host_device_lambda<T> ? sizeof(void*) : 0);
      search_bytes(reinterpret_cast<const char*>(std::addressof(object)), own_bytes, skipped);
    }
  }

  /// Adds what the user's code in one node of a tree holds.
  template <class Node>
  void search_node(const Node& node) {
    if constexpr (user_wrapper<Node>) {
      search_object(node, bytes_of_parent(node));
    } else if constexpr (requires { users_part(node.rule()); }) {
      search_object(users_part(node.rule()));
    } else if constexpr (requires { node.operation().users_own; }) {
      search_object(node.operation().users_own);
    } else if constexpr (requires { requires !built_in_functor<std::remove_cvref_t<decltype(node.functor())>>; }) {
      search_object(node.functor());
    }
  }

  /// Whether code in a space might reach some memory through what was found. A pointer on the host may lead anywhere,
  /// by way of a container or a captured reference. On the device it is taken to stay in the array that it points to.
  template <class Space>
  [[nodiscard]] bool may_reach(const byte_range& span) const {
    for (const use& held : uses_) {
      if (held.span.meets(span)) return true;
    }
    for (const index_t word : other_words_) {
      if (span.holds({word, word + 1})) return true;
      if (std::same_as<Space, host> && !is_in_a_use(word) && is_mapped(word)) return true;
    }
    return false;
  }

  /// Whether a type has room for an address of data.
  template <class T>
  static constexpr bool may_hold_memory =
      sizeof(T) >= sizeof(void*) && alignof(T) >= alignof(void*) && !std::is_function_v<std::remove_pointer_t<T>>;

 private:
  static constexpr std::size_t word_bytes = sizeof(index_t);
  /// Linux maps nothing outside these.
  static constexpr byte_range possible_addresses{index_t{1} << 16, index_t{1} << 56};

  /// A walk over the tree visits the parent anyway, and knows which of its pointers matter.
  template <class Wrapper>
  static byte_range bytes_of_parent(const Wrapper& wrapper) {
    if constexpr (requires { requires std::is_lvalue_reference_v<decltype(wrapper.parent())>; }) {
      return bytes_at(std::addressof(wrapper.parent()), sizeof(wrapper.parent()));
    } else {
      return {};
    }
  }

  [[gnu::noinline]] void search_bytes(const char* object, std::size_t size, const byte_range& skipped) {
    for (const char* place = object; place + word_bytes <= object + size;) {
      const std::size_t left = object + size - place;
      place += skipped.holds(bytes_at(place, word_bytes)) ? word_bytes : note_member(place, left);
    }
  }

  /// Notes the array, ref or other word that starts at a place, and returns its size.
  std::size_t note_member(const char* place, std::size_t bytes_left) {
    if (storage::starts_at(place)) {
      block* const owner = reinterpret_cast<const storage*>(place)->get();
      if (owner != nullptr) uses_.push_back({owner, owner->span(), access::read});
      return sizeof(storage);
    }
    if (const found_ref found = ref_at(place, bytes_left); found.bytes > 0) {
      uses_.push_back({nullptr, found.span, access::read});
      return found.bytes;
    }
    index_t word = 0;
    std::memcpy(&word, place, word_bytes);
    if (possible_addresses.holds({word, word})) other_words_.push_back(word);
    return word_bytes;
  }

  /// An array points into its own block.
  [[nodiscard]] bool is_in_a_use(index_t address) const {
    for (const use& held : uses_) {
      if (held.span.holds({address, address})) return true;
    }
    return false;
  }

  /// This tells an address from a large number.
  static bool is_mapped(index_t address) {
    unsigned char resident = 0;
    return mincore(&memory_at<char>(address & -index_t{getpagesize()}), 1, &resident) == 0;
  }

  list_of<use> uses_;
  list_of<index_t> other_words_;  ///< those that might be addresses
};

/// Whether a tree has code of a user's that might hold memory. Most have none, and need no search.
template <class V>
inline constexpr bool has_users_code = user_wrapper<V>;
template <std::size_t R, class Rule, class... Parents>
inline constexpr bool has_users_code<remap<R, Rule, Parents...>> =
    is_users_rule<Rule> || (has_users_code<Parents> || ...);
template <class F, class... Parents>
inline constexpr bool has_users_code<zip<F, Parents...>> =
    (!built_in_functor<F> && holdings::may_hold_memory<F>) || (has_users_code<Parents> || ...);

/// What the user's code anywhere in a tree holds.
template <view V>
holdings holdings_of([[maybe_unused]] const V& tree) {
  holdings found;
  if constexpr (has_users_code<V>) for_each_view(tree, [&](const auto& node) { found.search_node(node); });
  return found;
}

}  // namespace viewfuse::detail
