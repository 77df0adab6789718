#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "kiln/build.hpp"

namespace kiln {

/// A point function that runs on the host, on many points at once: entry k of input i at point p is
/// `inputs[i][k * points + p]`. `context` is a host address of the context's bytes, or null.
using HostFunction = std::function<void(void* context, std::int32_t points,
                                        const double* const* inputs, double* const* outputs)>;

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

  /// Empty if there is no context. "void" passes bytes of any size, or a null pointer for none.
  std::string context_type;
  std::vector<std::byte> context;  ///< Its first value.
  /// Whether the pointer is not `const`. Points run in any order, and many at once.
  bool writes_context = false;

  /// If set, it takes the place of `source`, in an unfused operator of double precision. On a CPU
  /// that needs no compiler.
  HostFunction host;
  /// The same function as `source`, compiled in. A CPU calls it, in either precision, until the
  /// operator's work would pay for a kernel, and always where there is no compiler. It gets a few
  /// points at a time, in any order and, unless it writes its context, on many threads at once.
  HostFunction twin;

  /// A promise that the outputs are linear in the active inputs, and proportional to the weight if
  /// that is an input. It saves the trial before a diagonal or a matrix, and much work on simplices
  /// where all other inputs are constant in each element.
  bool is_linear = false;

  /// Passes the function a `const type*` to a copy of `value`, before its other arguments. `type`
  /// is the source's name for `T`. `Operator::set_context` changes the value with no new build.
  template <class T>
  [[nodiscard]] PointFunction with_context(const std::string& type, const T& value) const {
    static_assert(std::is_trivially_copyable_v<T>, "a context is copied to the device as bytes");
    const auto bytes = std::as_bytes(std::span(&value, 1));
    PointFunction result = *this;
    result.context_type = type;
    result.context.assign(bytes.begin(), bytes.end());
    return result;
  }
};

}  // namespace kiln
