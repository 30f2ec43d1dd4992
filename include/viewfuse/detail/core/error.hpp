// What the library throws.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <viewfuse/detail/core/list.hpp>

namespace viewfuse {

/// The base of everything the library throws. The message names the call and the value at fault.
class __attribute__((visibility("default"))) error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

/// A part of a message that follows a space.
template <class Part>
struct spaced {
  explicit spaced(const Part& given) : part(given) {}
  const Part& part;
};

/// Joins strings, integers and lists of them. It is cold and never inlined: optimising a copy of it for each message
/// would take longer than compiling a kernel.
class message {
 public:
  [[gnu::cold, gnu::noinline]] void add(const char* first, std::size_t count) {
    for (std::size_t k = 0; k < count; ++k) letters_.push_back(first[k]);
  }
  [[gnu::cold, gnu::noinline]] void add(const char* words) { add(words, __builtin_strlen(words)); }
  void add(char letter) { add(&letter, 1); }
  template <class Part>
  void add(const spaced<Part>& next) {
    add(' ');
    add(next.part);
  }

  template <class Part>
  [[gnu::cold, gnu::noinline]] void add(const Part& part) {
    if constexpr (std::is_convertible_v<const Part&, std::string_view>) {
      const std::string_view words = part;
      add(words.data(), words.size());
    } else if constexpr (std::is_integral_v<Part>) {
      add_number(part);
    } else {
      const char* separator = "";
      add('(');
      for (const auto& item : part) {
        add(separator);
        add(item);
        separator = ", ";
      }
      add(')');
    }
  }

  [[nodiscard]] std::string text() const { return {letters_.data(), letters_.size()}; }

  [[noreturn, gnu::cold, gnu::noinline]] void raise() {
    add('\0');
    throw error(letters_.data());
  }

 private:
  [[gnu::cold, gnu::noinline]] void add_number(__int128_t number) {
    if (number < 0) add('-');
    const __int128_t size = number < 0 ? -number : number;
    if (size >= 10) add_number(size / 10);
    add(static_cast<char>('0' + size % 10));
  }

  list_of<char> letters_;
};

template <class... Parts>
[[gnu::cold]] std::string text(const Parts&... parts) {
  message joined;
  (joined.add(parts), ...);
  return joined.text();
}

/// The parts are values, so that literals of all lengths share an instance.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Parts... parts) {  // NOLINT(performance-unnecessary-value-param)
  message joined;
  (joined.add(parts), ...);
  joined.raise();
}

}  // namespace detail
}  // namespace viewfuse
