#include "support/fail.hpp"

namespace kiln {

void throw_formatted(ErrorKind kind, fmt::string_view message, fmt::format_args args) {
  throw Error(kind, fmt::vformat(message, args));
}

}  // namespace kiln
