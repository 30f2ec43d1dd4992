// Settings of the long test modes.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

/// The integer in an environment variable.
inline std::int64_t setting(const char* name, std::int64_t otherwise) {
  const char* const given = std::getenv(name);
  return given == nullptr ? otherwise : std::stoll(given);
}
