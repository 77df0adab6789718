#pragma once
#include <cstddef>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "kiln/build.hpp"

namespace kiln {

/// The physics of an operator: a C function that turns the inputs at one point into the outputs
/// there. It takes a pointer for each of the operator's inputs and then for each output, and sets
/// every output. `real` is the operator's precision.
///
///   void mass(const real* u, const real* scale, real* v) { v[0] = scale[0] * u[0]; }
///
/// Names that start with `kiln_` are reserved.
struct PointFunction {
  Source source;  ///< The function, with any types and helpers that it needs.
  std::string name;
  BuildOptions options;  ///< Defines and include paths for the source.

  std::string context_type;        ///< Empty if there is no context.
  std::vector<std::byte> context;  ///< Its first value.

  /// Passes the function a `const type*` to a copy of `value`, before its other arguments. `type`
  /// is the source's name for `T`. `Operator::set_context` changes the value with no new build.
  template <class T>
  [[nodiscard]] PointFunction with_context(const std::string& type, const T& value) const {
    static_assert(std::is_trivially_copyable_v<T>, "a context is copied to the device as bytes");
    const auto bytes = std::as_bytes(std::span(&value, 1));
    return {source, name, options, type, {bytes.begin(), bytes.end()}};
  }
};

}  // namespace kiln
