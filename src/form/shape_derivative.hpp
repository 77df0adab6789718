#pragma once
// When the mesh moves along a velocity, every function keeps its values on the reference cell.
#include "kiln/form/form.hpp"

namespace kiln::form {

/// The rate at which a value changes, at a point that moves with the mesh.
[[nodiscard]] fe::Expr shape_derivative(const fe::Expr& value, const fe::Expr& velocity);

/// The relative rate at which cells, or faces, grow.
[[nodiscard]] fe::Expr stretch(fe::Measure::Kind kind, const fe::Expr& velocity);

}  // namespace kiln::form
