#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "kiln/operator.hpp"

namespace kiln {

/// A number, or an expression in `x`, `y` and `z` (which is 0 in two dimensions), as `kiln solve`
/// reads it: "1/2" is 0.5, and "x^2" a square.
using Coefficient = std::variant<double, std::string>;

/// Where an operator gets its geometric factors.
enum class GeometryMode : std::uint8_t {
  stored,      ///< From memory, at every point.
  recomputed,  ///< From each element's vertices. Needs straight elements and constant coefficients.
  fastest,     ///< `recomputed` where that is possible and faster on the device.
};

/// The terms of (k grad u, grad v) + (c u, v). A coefficient that is the number 0 drops its term.
struct Helmholtz {
  Coefficient diffusivity = 1.0;
  Coefficient reaction = 0.0;
  GeometryMode geometry = GeometryMode::fastest;
  /// A function of doubles on the same elements, whose components the expressions see as p[0],
  /// p[1], ...: a material's numbers, say. A basis of order 0 gives each element its own.
  std::optional<Function> parameters;
};

/// The operator of `form`, for each component of `space` alike. `geometry` is what `coordinates`
/// gives; it is evaluated at the points of `space`. The two may be spaces on faces.
[[nodiscard]] Operator helmholtz(const Space& space, const Function& geometry,
                                 const Helmholtz& form, const OperatorOptions& options = {});

/// Adds (f, v) to `load` for each basis function v of a scalar space, on elements or on faces.
void add_load(const Space& space, const Function& geometry, const Coefficient& f,
              const Buffer<double>& load, const OperatorOptions& options = {});

/// The same, where the expression may use `parameters` as those of `Helmholtz` do.
void add_load(const Space& space, const Function& geometry,
              const std::optional<Function>& parameters, const Coefficient& f,
              const Buffer<double>& load, const OperatorOptions& options = {});

/// The integral of `f`. The volume is that of 1.
[[nodiscard]] double integrate(const Function& geometry, const Coefficient& f);

/// The integral of `f`, whose expression may also use `u`, the value of a scalar function.
[[nodiscard]] double integrate(const Function& geometry, const Function& u, const Coefficient& f);

}  // namespace kiln
