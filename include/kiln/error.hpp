#pragma once
#include <stdexcept>
#include <string>

namespace kiln {

enum class ErrorKind {
  invalid_argument,  ///< A call or its data is wrong: sizes, types, ranges, a malformed file.
  compilation,       ///< A kernel does not compile; the message gives the place.
  unavailable,       ///< A device, compiler or library that was asked for is missing.
  out_of_memory,
  io,        ///< A file cannot be read or written.
  device,    ///< A driver reported a failure.
  internal,  ///< A fault in Kiln itself.
};

/// What Kiln throws. The message names the cause and, where there is one, the place.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  [[nodiscard]] ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace kiln
