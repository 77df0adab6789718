#pragma once
#include <fmt/core.h>

#include "kiln/error.hpp"

namespace kiln {

[[noreturn]] void throw_formatted(ErrorKind kind, fmt::string_view message, fmt::format_args args);

/// Throws an `Error` with a formatted message.
template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> message, Args&&... args) {
  throw_formatted(kind, message, fmt::make_format_args(args...));
}

/// Throws `ErrorKind::invalid_argument` unless `condition` holds.
template <class... Args>
void require(bool condition, fmt::format_string<Args...> message, Args&&... args) {
  if (!condition) {
    throw_formatted(ErrorKind::invalid_argument, message, fmt::make_format_args(args...));
  }
}

}  // namespace kiln
