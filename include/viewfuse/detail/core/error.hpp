// What the library throws.
#pragma once

#include <stdexcept>
#include <string>
#include <type_traits>

namespace viewfuse {

/// The base of everything the library throws. The message names the call and the value at fault.
class __attribute__((visibility("default"))) error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

// Text is cold and never inlined: optimising a copy of it for each message would take longer than compiling a kernel.
template <class Part>
[[gnu::cold, gnu::noinline]] void append(std::string& out, const Part& part) {
  if constexpr (std::is_same_v<Part, char> || requires { out.append(part); }) {
    out += part;
  } else if constexpr (std::is_integral_v<Part>) {
    out += std::to_string(part);
  } else {
    out += '(';
    for (const auto& item : part) {
      if (out.back() != '(') out += ", ";
      append(out, item);
    }
    out += ')';
  }
}

/// Joins strings, integers and lists of them.
template <class... Parts>
[[gnu::cold]] std::string text(const Parts&... parts) {
  std::string out;
  (append<std::decay_t<const Parts>>(out, parts), ...);
  return out;
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  throw error(text(parts...));
}

}  // namespace detail
}  // namespace viewfuse
