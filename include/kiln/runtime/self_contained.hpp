#pragma once
#include <string>
#include <vector>

#include "kiln/build.hpp"

namespace kiln {

struct SelfContained {
  std::string text;                ///< With its macros and includes expanded.
  std::vector<std::string> files;  ///< Those that were read from disk.
};

/// For a function that a C or C++ compiler has built from the same files, and for which a kernel is
/// to stand in. Throws `ErrorKind::compilation`, with the place, if the flags of that build or the
/// program around the function could make it compute something else, or if its calls cannot be
/// reordered:
///
/// - A file tests or uses a macro that it does not define itself. Exempt are its include guard, the
///   macros of `source` and `options.headers`, and `unset_macros`, which that build did not define.
/// - The function uses a global that is not constant, or a function that is neither defined nor one
///   of C's maths functions with the same meaning in C++.
/// - It writes other memory than what its last parameter leads to.
[[nodiscard]] SelfContained self_contained(const Source& source, const BuildOptions& options,
                                           const std::string& function,
                                           const std::vector<std::string>& unset_macros = {});

}  // namespace kiln
