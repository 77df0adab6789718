#pragma once
#include <span>
#include <vector>

#include "kiln/fem/function.hpp"
#include "kiln/form/algebra.hpp"

namespace kiln::test {

/// A value of some shape whose entries differ, and are smooth and no polynomials.
[[nodiscard]] fe::Expr smooth_field(const Mesh& mesh, const fe::Extents& shape = {});

/// Seeded values in [-1, 1], on one rank.
[[nodiscard]] fe::Function random_function(const fe::FunctionSpace& space);

/// The greatest magnitude, or NaN if there is one.
[[nodiscard]] double largest(std::span<const double> values);
/// The same for an expression's entries at points that are scattered over the unit box.
[[nodiscard]] double largest(const fe::Expr& value, int dimension);

}  // namespace kiln::test
