#pragma once
#include <fmt/core.h>

#include "kiln/error.hpp"

namespace kiln::solve {

/// Throws the error for bad input.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(ErrorKind::invalid_argument, fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace kiln::solve
