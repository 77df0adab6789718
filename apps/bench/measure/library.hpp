#pragma once
#include <string>
#include <vector>

#include "bench/measure/timing.hpp"

namespace kiln::bench {

/// A peer's shared library, opened at run time. It stays loaded until the process ends.
class Library {
 public:
  /// Opens the first of `files` that loads. Throws `ErrorKind::unavailable` if none does.
  Library(std::string name, const std::vector<std::string>& files);

  /// The address of a function or variable of the library, or of one that it links.
  [[nodiscard]] void* symbol(const std::string& name) const;

  /// Calls a C function. The arguments must have exactly the types of its parameters.
  template <class Result = int, class... Arguments>
  Result call(const std::string& name, Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(symbol(name))(arguments...);
  }

 private:
  std::string name_;
  void* handle_ = nullptr;
};

/// Measures between two events on the default stream of the GPU runtime that `library` links.
/// `prefix` starts the names of that runtime's functions: "cuda" or "hip".
[[nodiscard]] Stopwatch default_stream_stopwatch(const Library& library, const std::string& prefix);

}  // namespace kiln::bench
