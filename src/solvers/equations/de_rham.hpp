#pragma once
#include "solvers/equations/system.hpp"

// Nedelec's and Raviart-Thomas's elements beside their neighbours in de Rham's sequence.
namespace kiln::solvers {

/// The space whose gradients, or curls, are the fields of `space` with no curl, or no divergence.
[[nodiscard]] fe::FunctionSpace potentials_of(const fe::FunctionSpace& space);
/// That derivative, of a function in it.
[[nodiscard]] fe::Expr field_of(const fe::Expr& potential, const fe::FunctionSpace& space);

/// Interpolates into the system's space: the fields of a system on its potentials, or else the
/// vectors of a system of Lagrange elements. It has a transpose, and leaves out fixed entries.
[[nodiscard]] LinearOperator interpolation(const System& from, const System& to);

}  // namespace kiln::solvers
