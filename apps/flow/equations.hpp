#pragma once
#include <array>
#include <cstdint>

#include "kiln/operator.hpp"

namespace kiln::flow {

// These mirror navier_stokes.okl.

inline constexpr int pressure = 0, velocity = 1, temperature = 4, unknowns = 5;

struct Gas {
  double compressibility, eckert, viscosity, conductivity;
};

struct Volume {
  Gas gas;
  double order;
  double shift;
};

struct Boundary {
  Gas gas;
  std::array<double, unknowns> outside;
  std::int64_t gives_pressure;
};

inline constexpr int geometric_factors = 10;

[[nodiscard]] Gas air(double mach, double reynolds);

/// The residual inside the elements, where the unknowns change at the rate shift * u + offset.
[[nodiscard]] Operator interior_residual(const Space& space, const Function& geometry,
                                         const Memory& offset, const Volume& volume,
                                         OperatorOptions options = {});

/// The flux out through `faces`.
[[nodiscard]] Operator boundary_residual(const Space& space, const Function& geometry,
                                         std::span<const Face> faces, const Boundary& boundary);

}  // namespace kiln::flow
