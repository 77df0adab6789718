#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace kiln::okl {

struct Preprocessed;

/// One parameter of a function to be differentiated. Each is a pointer to `count` objects.
struct Dependence {
  enum Role : std::uint8_t {
    fixed,      ///< An input that does not vary.
    varied,     ///< An input that does.
    result,     ///< An output whose change is wanted.
    discarded,  ///< Any other output.
  };
  Role role = fixed;
  int count = 1;
};

struct Differential {
  std::string source;  ///< OKL that needs no define or include.
  /// The floating-point operations of one call, if they do not depend on the data.
  std::optional<std::int64_t> flops;
};

/// Forward-mode differentiation of the `void` function called `function`.
///
///   void f(const double* u, const double* c, double* v) { v[0] = c[0] * sin(u[0]); }
///   =>
///   void name(const double* u, const double* d_u, const double* c, double* d_v) {
///     d_v[0] = c[0] * (cos(u[0]) * d_u[0]);
///   }
///
/// The new function takes each input, followed by its change if it varies, and the change of each
/// result. Throws a located compilation error for what has no derivative.
[[nodiscard]] Differential differentiate(const Preprocessed& input, const std::string& function,
                                         const std::vector<Dependence>& parameters,
                                         const std::string& name);

}  // namespace kiln::okl
