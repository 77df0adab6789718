#pragma once
#include <functional>
#include <string>

#include "fem/generator/glue.hpp"

namespace kiln::fem {

/// One number at a point.
struct Quantity {
  static constexpr int value = -1;

  int channel = 0;
  int direction = value;  ///< That of a derivative, or `value`.
  int component = 0;
};

/// Where a schedule keeps the numbers of the current point.
struct PointAccess {
  /// An expression for an input.
  std::function<std::string(const Quantity&)> read;
  /// Writes the statement that stores an output.
  std::function<void(const Quantity&, const std::string& expression)> write;
  /// An expression for the quadrature weight.
  std::string weight;
  /// Writes the statement that adds to the energy.
  std::function<void(const std::string& expression)> add_energy;
};

/// Writes the work at one point: read every input, call the point function, write every output.
/// An output may therefore take an input's place.
void write_point(Glue& glue, const PointAccess& access);

[[nodiscard]] bool uses_weight(const Plan& plan);

/// `kiln_point`, through which the kernel calls the user's function.
[[nodiscard]] std::string point_signature(const Plan& plan);
[[nodiscard]] std::string point_definition(const Plan& plan);

}  // namespace kiln::fem
